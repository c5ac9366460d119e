"""Whether foveation costs the objects that a vehicle hits: near ones, those at the sides, and those that enter there.

    python benchmarks/safety.py [--model kitti] [--data data/kitti] [--tracking data/kitti_tracking]

An object is found if a box of its class, above the model's threshold, has an IoU of 0.5 with it.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from tables import row, unwarped
from track_ids import MATCH_IOU, read_sequences, sequence_of

from vodet_ros import Detections, Detector
from vodet_ros.cli.entry import plain_exit
from vodet_ros.core import boxes
from vodet_ros.core.arrays import Array
from vodet_ros.datasets.kitti import FRAME_NS, read_kitti
from vodet_ros.datasets.kitti_3d import read_boxes_3d
from vodet_ros.datasets.labelled import Drives, LabelledFrame
from vodet_ros.evaluation.kitti_ap import DIFFICULTIES, MIN_IOU
from vodet_ros.evaluation.run import SCORE_THRESHOLD, Results, detect_drives
from vodet_ros.evaluation.trial import Trial

WIDTH_PX, SIDE_PX, NEAR_PX, TRUCK_RANGE_M = 1242, 200, 100, 30


def at_a_side(xyxy: Array) -> Array:
    return (xyxy[:, 0] < SIDE_PX) | (xyxy[:, 2] > WIDTH_PX - SIDE_PX)


def in_view(frame: LabelledFrame) -> Array:
    """Moderate objects, however much the frame's edge cuts them."""
    labels, limits = frame.labels, DIFFICULTIES["moderate"]
    clear = (labels.occlusion <= limits.max_occlusion) & (boxes.sizes(labels.xyxy)[:, 1] > limits.min_height_px)
    return np.isin(labels.names, list(MIN_IOU)) & clear


def near_trucks(frame: LabelledFrame) -> Array:
    rows = np.isin(frame.labels.names, ["Truck", "Tram"]) & (frame.labels.occlusion == 0)
    return rows & (read_boxes_3d(frame.path).xyz[:, 2] < TRUCK_RANGE_M) if rows.any() else rows


GROUPS: dict[str, Callable[[LabelledFrame], Array]] = {
    f"Over {NEAR_PX} px high": lambda frame: in_view(frame) & (boxes.sizes(frame.labels.xyxy)[:, 1] > NEAR_PX),
    f"Within {SIDE_PX} px of a side": lambda frame: in_view(frame) & at_a_side(frame.labels.xyxy),
    f"Unoccluded trucks and trams within {TRUCK_RANGE_M} m, as any class": near_trucks,
}


def is_found(detector: Detector, xyxy: Array, names: Array, found: Detections) -> Array:
    """`detector` gives the thresholds. A true class that the scorer has no rule for may be found as any."""
    thresholds = dict(zip(detector.defaults.classes, detector.defaults.thresholds, strict=True))
    sure = found.scores > np.array([thresholds[name] for name in found.labels])
    alike = (names[:, None] == found.labels) | ~np.isin(names, list(MIN_IOU))[:, None]
    return ((boxes.iou(xyxy, found.xyxy) > MATCH_IOU) & alike & sure).any(axis=1)


def recall(detector: Detector, drives: Drives, results: Results, chosen: Callable[[LabelledFrame], Array]) -> str:
    hits = [
        is_found(detector, truth.xyxy, truth.names, found)[chosen(frame)]
        for name, frames in drives.items()
        for frame, (truth, found) in zip(frames, results[name], strict=True)
    ]
    return f"{100 * np.concatenate(hits).mean():.1f}% of {sum(map(len, hits))}"


def delay(detector: Detector, drives: Drives, results: Results, sequences: dict[str, Array]) -> str:
    """The mean number of frames that miss an object which enters at a side, before one finds it or it leaves."""
    misses = []
    for name, rows in sequences.items():
        answers = {
            frame.stamp_ns // FRAME_NS: found for frame, (_, found) in zip(drives[name], results[name], strict=True)
        }
        rows = rows[np.isin(rows[:, 2], list(MIN_IOU))]
        for track in np.unique(rows[:, 1]):
            own = rows[rows[:, 1] == track]
            numbers, xyxy = own[:, 0].astype(int), own[:, 6:10].astype(float)
            seen = [
                is_found(detector, xyxy[[i]], own[[i], 2], answers[n])[0] for i, n in enumerate(numbers) if n in answers
            ]
            if seen and numbers[0] > 0 and at_a_side(xyxy[:1])[0]:
                misses.append([*seen, True].index(True))
    return f"{np.mean(misses):.2f}, of {len(misses)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="kitti")
    parser.add_argument("--data", type=Path, default=Path("data/kitti"))
    parser.add_argument("--tracking", type=Path, default=Path("data/kitti_tracking"))
    parser.add_argument("--split", default="val")
    parser.add_argument("--keep", type=Path, help="as for vodet eval")
    args = parser.parse_args()

    detector, drives = Detector.load(args.model, score_threshold=SCORE_THRESHOLD), read_kitti(args.data, args.split)
    ways = ((detector, Trial()), (detector, Trial(reset_state=True)), (unwarped(detector), Trial()))
    runs = [detect_drives(model, drives, trial, args.keep) for model, trial in ways]
    row("Recall", "As a stream", "Reset at every frame", "A stream without the warp")
    for title, chosen in GROUPS.items():
        row(title, *(recall(detector, drives, results, chosen) for results in runs))
    known = read_sequences(args.tracking)
    sequences = {name: rows for name, frames in drives.items() if (rows := sequence_of(frames, known)) is not None}
    row("Frames before one that enters at a side is found", *(delay(detector, drives, run, sequences) for run in runs))


if __name__ == "__main__":
    with plain_exit():
        main()
