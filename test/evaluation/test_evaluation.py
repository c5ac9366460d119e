import re
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_identical, assert_one_line_error, vodet

from vodet_ros import Detections, Detector
from vodet_ros.core.weights import SHIPPED, Weights
from vodet_ros.datasets.kitti import FRAME_NS, read_kitti
from vodet_ros.datasets.labelled import LabelledFrame, Labels
from vodet_ros.evaluation.kitti_ap import DIFFICULTIES, MIN_IOU, precision
from vodet_ros.evaluation.run import detect_drives
from vodet_ros.evaluation.trial import Trial


def test_the_scorer_equals_the_oracle(kitti_labels):
    rows = defaultdict(list)
    for path, *numbers in map(str.split, (kitti_labels / "rgb_detection_val.txt").read_text().splitlines()):
        rows[Path(path).name].append(numbers)
    results, names = [], np.array(["", "Pedestrian", "Car", "Cyclist"])
    for frames in read_kitti(kitti_labels, "val").values():
        for frame in frames:
            table = np.array(rows[frame.path.name], float).reshape(-1, 6)
            labels = names[table[:, 0].astype(int)]
            results.append((frame.labels, Detections(table[:, 2:], table[:, 1], labels, np.arange(len(table)))))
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
    found = Detections(np.array([car, extra]), np.array([0.5, 0.5]), np.array(["Car", "Car"]), np.arange(2))
    assert precision([(truth, found)] * 100, "Car").r40 == pytest.approx(expected)


def test_nothing_to_find_scores_zero():
    assert precision([], "Car").r40 == 0


def test_an_interrupted_evaluation_resumes(data, small_model, tmp_path):
    detector = Detector.load(small_model, score_threshold=0.01)
    (frames,) = read_kitti(data / "sample/kitti", "val").values()
    drives = {"a": frames[:5], "b": frames[5:10]}
    done = []

    def interrupt(count):
        done.append(count)
        if sum(done) == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        detect_drives(detector, drives, Trial(), tmp_path, interrupt)
    (stored,) = tmp_path.iterdir()
    written = stored.stat().st_mtime_ns
    resumed = detect_drives(detector, drives, Trial(), tmp_path)
    for name, whole in detect_drives(detector, drives, Trial()).items():
        for (_, again), (_, once) in zip(resumed[name], whole, strict=True):
            assert_identical(again, once)
            assert again.ids.tolist() == once.ids.tolist()
    assert stored.stat().st_mtime_ns == written
    detect_drives(detector, drives, Trial(reset_state=True), tmp_path)
    assert len(list(tmp_path.iterdir())) == 4


def test_a_stream_scores_no_worse_than_stills(data):
    detector, drives = Detector.load("kitti", score_threshold=0.01), read_kitti(data / "sample/kitti", "val")
    runs = (detect_drives(detector, drives, Trial(reset_state=reset)).popitem()[1] for reset in (False, True))
    stream, stills = (sum(precision(run, name).r40 for name in MIN_IOU) for run in runs)
    assert stream >= stills


def cues(trial, numbers=(0, 1, 3, 7, 12, 13)):
    return trial.cues("drive", [LabelledFrame(None, n * FRAME_NS, f"labels {n}") for n in numbers], 500_000_000)


def test_uniform_stamps_still_cut_at_long_gaps():
    faked = cues(Trial(uniform_stamps=True))
    assert [cue.stamp_ns / FRAME_NS for cue in faked] == [0, 1, 2, 3, 4, 5]
    assert [cue.afresh for cue in faked] == [False, False, False, False, True, False]


def test_every_third_frame_is_blurred():
    assert [cue.streak_angle is not None for cue in cues(Trial(blur=True))] == [False, False, True] * 2


def test_a_forecast_is_scored_against_the_later_frame():
    assert [cue.truth for cue in cues(Trial(forecast_frames=1))] == ["labels 1", None, None, None, "labels 13", None]


def test_dropping_is_repeatable():
    kept = cues(Trial(drop=0.75), range(1000))
    assert 200 < len(kept) < 300
    assert [cue.frame for cue in kept] == [cue.frame for cue in cues(Trial(drop=0.75, blur=True), range(1000))]


def test_val_has_1406_consecutive_pairs(kitti_labels):
    drives, trial = read_kitti(kitti_labels, "val"), Trial(forecast_frames=1)
    assert sum(bool(cue.truth) for name in drives for cue in trial.cues(name, drives[name], 0)) == 1406


def test_vodet_eval(data, tmp_path):
    model = shutil.copy(SHIPPED / "kitti.safetensors", tmp_path)
    run = vodet("eval", model, "--data", data / "sample/kitti", "--record", "--plot", tmp_path / "pr.svg")
    (moderate,) = (float(line.split()[2]) for line in run.stdout.splitlines() if line.startswith("Car"))
    assert 60 <= moderate == Weights.load(model).scores["kitti val: Car, moderate, R40"]
    plotted = re.search(r"moderate ([\d.]+)", (tmp_path / "pr.svg").read_text())[1]
    assert float(plotted) == pytest.approx(moderate, abs=0.06)  # each is rounded
    assert_one_line_error(vodet("eval", model, "--plot", tmp_path / "pr.svg"), "exists")


def test_vodet_eval_scores_the_forecast(data):
    run = vodet("eval", "kitti", "--data", data / "sample/kitti", "--forecast", 1)
    (moderate,) = (float(line.split()[2]) for line in run.stdout.splitlines() if line.startswith("Car"))
    assert moderate >= 40
    assert_one_line_error(vodet("eval", "kitti", "--data", data / "sample/kitti", "--forecast", 5), "at most 4")


def test_vodet_eval_without_data(tmp_path):
    assert_one_line_error(vodet("eval", "kitti", "--data", tmp_path), tmp_path, "no labels of a known kind")
