"""Score the track ids with py-motmetrics, on the frames of a split that KITTI's tracking benchmark also labels.

    python benchmarks/track_ids.py [--model kitti] [--data data/kitti] [--tracking data/kitti_tracking]

A match needs an IoU of 0.5. Objects beyond "moderate" are neither hits nor misses, and a gap above `max_gap` starts
a new sequence. KITTI's own tracking protocol differs, so its leaderboard is not comparable.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import motmetrics
import numpy as np

from vodet_ros import Detections, Detector
from vodet_ros.cli.entry import plain_exit
from vodet_ros.core import boxes
from vodet_ros.core.arrays import Array
from vodet_ros.core.text import read_rows
from vodet_ros.datasets.kitti import FRAME_NS, read_kitti
from vodet_ros.datasets.labelled import LabelledFrame
from vodet_ros.evaluation.kitti_ap import DIFFICULTIES, LOOKALIKES, MIN_IOU
from vodet_ros.evaluation.trial import Trial

MATCH_IOU = 0.5
METRICS = ["num_objects", "mota", "idf1", "precision", "recall", "num_switches"]


def read_sequences(tracking: Path) -> list[Array]:
    files = sorted((tracking / "training" / "label_02").glob("*.txt"))
    return [np.array([words for _, words in read_rows(path)]) for path in files]


def fingerprint(frame_number: int, words: list[str]) -> tuple[float, ...]:
    """An object's frame and size in 3D, which both benchmarks give."""
    return frame_number, *(round(float(word), 2) for word in words[8:11])


def sequence_of(frames: list[LabelledFrame], sequences: list[Array]) -> Array | None:
    """The rows of the tracking sequence that shows this drive, if one does."""
    ours = {
        fingerprint(frame.stamp_ns // FRAME_NS, words)
        for frame in frames
        for _, words in read_rows(frame.path.parents[1] / "label_2" / f"{frame.path.stem}.txt")
        if words[0] != "DontCare"
    }
    for rows in sequences:
        if len(ours & {fingerprint(int(row[0]), row[2:]) for row in rows.tolist()}) > len(ours) / 4:
            return rows
    return None


def matches(rows: Array, found: Detections, name: str) -> tuple[Array, Array, Array]:
    """The true ids, our ids, and the distances between them."""
    kinds, xyxy, limits = rows[:, 2], rows[:, 6:10].astype(float), DIFFICULTIES["moderate"]
    truncation, occlusion = rows[:, 3:5].astype(float).T
    clear = (truncation == 0) & (occlusion <= limits.max_occlusion) & (xyxy[:, 3] - xyxy[:, 1] > limits.min_height_px)
    required, akin = (kinds == name) & clear, np.isin(kinds, [name, LOOKALIKES.get(name, name)])
    iou = boxes.iou(xyxy, found.xyxy)
    excused = (
        (iou[akin & ~required] >= MATCH_IOU).any(axis=0)
        | (boxes.covered(found.xyxy, xyxy[kinds == "DontCare"]) > MATCH_IOU).any(axis=1)
        | (found.xyxy[:, 3] - found.xyxy[:, 1] < limits.min_height_px)
    )
    counted = (found.labels == name) & (~excused | (iou[required] >= MATCH_IOU).any(axis=0))
    iou = iou[required][:, counted]
    return rows[required, 1].astype(int), found.ids[counted], np.where(iou >= MATCH_IOU, 1 - iou, np.nan)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="kitti")
    parser.add_argument("--data", type=Path, default=Path("data/kitti"))
    parser.add_argument("--tracking", type=Path, default=Path("data/kitti_tracking"))
    parser.add_argument("--split", default="val")
    args = parser.parse_args()

    sequences = read_sequences(args.tracking)
    detector, count = Detector.load(args.model), 0
    tallies: dict[str, list[motmetrics.MOTAccumulator]] = defaultdict(list)
    for drive, frames in read_kitti(args.data, args.split).items():
        if (rows := sequence_of(frames, sequences)) is None:
            continue
        stream, numbers = detector.stream(), rows[:, 0].astype(int)
        labelled = [frame for frame in frames if frame.stamp_ns // FRAME_NS <= numbers.max()]
        for cue in Trial().cues(drive, labelled, detector.config.max_gap_ns):
            starts = cue.afresh or stream.scene is None
            found, count = stream.step(cue.image(), cue.stamp_ns), count + 1
            for name in MIN_IOU:
                if starts:
                    tallies[name].append(motmetrics.MOTAccumulator(auto_id=True))
                tallies[name][-1].update(*matches(rows[numbers == cue.stamp_ns // FRAME_NS], found, name))

    print(f"{count} frames, at a score threshold of {detector.config.score_threshold}")
    for name, runs in tallies.items():
        total = motmetrics.metrics.create().compute_many(runs, metrics=METRICS, generate_overall=True).loc["OVERALL"]
        print(f"{name}:", ", ".join(f"{metric} {total[metric]:.4g}" for metric in METRICS))


if __name__ == "__main__":
    with plain_exit():
        main()
