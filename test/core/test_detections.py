import numpy as np
import pytest

from vodet_ros import Detections
from vodet_ros.core.errors import ConfigError

FOUND = Detections(
    np.zeros((3, 4)),
    np.array([0.9, 0.8, 0.7]),
    np.array(["bus", "car", "dog"]),
    np.array([1, 2, 3]),
    class_scores=np.array([[0.9, 0.5, 0.6], [0, 0.8, 0], [0, 0, 0.7]]),
    class_names=("bus", "car", "dog"),
    xyz=np.array([[0, 0, 9], [np.nan] * 3, [0, 0, 5]]),
)


def test_an_objects_other_classes_follow_its_own():
    assert FOUND.hypotheses() == [[("bus", 0.9), ("dog", 0.6), ("car", 0.5)], [("car", 0.8)], [("dog", 0.7)]]
    rows = FOUND.each_class()
    assert (rows.ids.tolist(), rows.labels.tolist()[3:]) == ([1, 2, 3, 1, 1], ["dog", "car"])


def test_asking_for_cars_keeps_a_bus_that_may_be_one():
    cars = FOUND.only(["car"])
    assert (cars.ids.tolist(), cars.hypotheses()) == ([2, 1], [[("car", 0.8)], [("car", 0.5)]])


def test_classes_are_asked_for_in_any_case_and_an_unknown_one_is_no_clear_road():
    assert FOUND.only(["Car"]).ids.tolist() == FOUND.only("car").ids.tolist() == [2, 1]
    with pytest.raises(ConfigError, match="got 'person'"):
        FOUND.only(["person"])


def test_metres_stay_parallel():
    assert (FOUND.located().ids.tolist(), FOUND.located().xyz[:, 2].tolist()) == ([1, 3], [9, 5])
    assert Detections.empty(metres=True).located().covariance.shape == (0, 3, 3)
    with pytest.raises(ValueError, match=r"xyz: expected the shape \(3, 3\)"):
        Detections(FOUND.xyxy, FOUND.scores, FOUND.labels, FOUND.ids, xyz=np.zeros((2, 3)))
