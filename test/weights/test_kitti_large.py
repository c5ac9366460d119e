"""The preset that joins `kitti` and DETR, on real footage."""

import numpy as np
import pytest
from helpers import assert_same_boxes

from vodet_ros import Detector
from vodet_ros.core import boxes
from vodet_ros.core.errors import ConfigError
from vodet_ros.core.weights import Weights


def test_it_is_surer_of_a_streets_people_and_tracks_them_in_metres_under_the_warp(street):
    detector = Detector.load("kitti-large", engine="onnxruntime", device="cpu")
    stream = detector.stream(camera_matrix=[[800, 0, 384], [0, 800, 288], [0, 0, 1]])
    first, second = (stream.step(frame.rgb, frame.stamp_ns).only(["Pedestrian"]) for frame in street[:2])
    assert stream.warp
    assert len(set(first.ids) & set(second.ids)) >= 2
    assert np.isfinite(second.xyz).all()

    alone = Detector.load("kitti", pixels=detector.config.pixels, device="cpu").stream().step(street[0].rgb, 0)
    alone = alone.only(["Pedestrian"])
    assert boxes.iou(first.xyxy[:1], alone.xyxy).max() > 0.7
    assert first.scores[0] > alone.scores[0], "only a proposal in the same place raises a score"

    in_torch = Detector.load("kitti-large", engine="torch", device="cpu").stream().step(street[0].rgb, 0)
    assert_same_boxes(first, in_torch.only(["Pedestrian"]), detector.config.class_thresholds["Pedestrian"])


def test_too_few_pixels_for_detr_are_refused():
    with pytest.raises(ConfigError, match="pixels: DETR misplaces"):
        Detector.load("kitti-large", pixels="640x192")


def test_its_tensors_are_kittis():
    large, small = (Weights.load(name).tensors for name in ("kitti-large", "kitti"))
    np.testing.assert_equal(large, small)
