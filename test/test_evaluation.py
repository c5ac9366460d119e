import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_identical, assert_one_line_error, vodet

from vodet_ros import Detections, Detector
from vodet_ros.core.weights import SHIPPED, Weights
from vodet_ros.datasets.kitti import read_kitti
from vodet_ros.datasets.labelled import Labels
from vodet_ros.evaluation.kitti_ap import DIFFICULTIES, precision
from vodet_ros.evaluation.run import detect_drives


def test_the_scorer_equals_the_oracle(kitti_labels):
    rows = defaultdict(list)
    for path, *numbers in map(str.split, (kitti_labels / "rgb_detection_val.txt").read_text().splitlines()):
        rows[Path(path).name].append(numbers)
    results, names = [], np.array(["", "Pedestrian", "Car", "Cyclist"])
    for frames in read_kitti(kitti_labels, "val").values():
        for frame in frames:
            table = np.array(rows[frame.path.name], float).reshape(-1, 6)
            results.append((frame.labels, Detections(table[:, 2:], table[:, 1], names[table[:, 0].astype(int)])))
    r11 = [precision(results, "Car", difficulty).r11 for difficulty in DIFFICULTIES]
    assert r11 == pytest.approx([96.48, 90.31, 87.63], abs=0.01)
    r40 = [precision(results, name).r40 for name in ("Car", "Pedestrian", "Cyclist")]
    assert r40 == pytest.approx([95.73, 79.09, 73.80], abs=0.01)


@pytest.mark.parametrize(
    ("beside", "extra", "expected"),
    [
        ("Truck", [200, 0, 300, 50], 50),
        ("Van", [200, 0, 300, 50], 100),
        ("DontCare", [210, 0, 250, 50], 100),
        ("Truck", [200, 0, 300, 20], 100),
        ("Truck", [1, 0, 100, 50], 50),
    ],
    ids=["a false alarm", "a van", "inside DontCare", "too small to count", "a second box on the car"],
)
def test_what_counts_as_a_false_alarm(beside, extra, expected):
    car = [0, 0, 100, 50]
    truth = Labels(np.array([car, [200, 0, 300, 50]]), np.array(["Car", beside]), np.zeros(2), np.zeros(2))
    found = Detections(np.array([car, extra]), np.array([0.5, 0.5]), np.array(["Car", "Car"]))
    assert precision([(truth, found)] * 100, "Car").r40 == pytest.approx(expected)


def test_nothing_to_find_scores_zero():
    assert precision([], "Car").r40 == 0


def test_an_interrupted_evaluation_resumes(data, small_model, tmp_path):
    detector = Detector.load(small_model, score_threshold=0.01)
    (frames,) = read_kitti(data / "sample/kitti", "val").values()
    drives = {"a": frames[:5], "b": frames[5:10]}
    interrupted = detect_drives(detector, drives, keep=tmp_path)
    for _ in range(7):
        next(interrupted)
    (stored,) = tmp_path.iterdir()
    written = stored.stat().st_mtime_ns
    resumed = detect_drives(detector, drives, keep=tmp_path)
    for (_, again), (_, whole) in zip(resumed, detect_drives(detector, drives), strict=True):
        assert_identical(again, whole)
    assert stored.stat().st_mtime_ns == written
    list(detect_drives(detector, drives, reset_state=True, keep=tmp_path))
    assert len(list(tmp_path.iterdir())) == 4


def test_vodet_eval(data, tmp_path):
    model = shutil.copy(SHIPPED / "kitti.safetensors", tmp_path)
    run = vodet("eval", model, "--data", data / "sample/kitti", "--record")
    (moderate,) = (float(line.split()[2]) for line in run.stdout.splitlines() if line.startswith("Car"))
    assert 60 <= moderate == Weights.load(model).scores["kitti val: Car, moderate, R40"]


def test_vodet_eval_without_data(tmp_path):
    assert_one_line_error(vodet("eval", "kitti", "--data", tmp_path), tmp_path, "No such file")
