"""Whether foveation finds as much as the plain view where the camera is not mounted as KITTI's is.

python benchmarks/other_views.py VIDEO [--model kitti] [--data data/kitti]
"""

import argparse
import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
from tables import by_class, row, scores, unwarped

from vodet_ros import Detector, open_source
from vodet_ros.cli.entry import plain_exit
from vodet_ros.datasets.kitti import read_kitti
from vodet_ros.datasets.labelled import Drives
from vodet_ros.evaluation.run import SCORE_THRESHOLD, Results
from vodet_ros.media.image_file import read_image

FRAMES = 300
SKY_ROWS = 130
"""Without these, KITTI's horizon is a sixth of the way down."""


def objects_a_frame(detector: Detector, video: Path) -> str:
    stream, frames = detector.stream(), itertools.islice(open_source(video), FRAMES)
    names, counts = np.unique(
        np.concatenate([stream.step(frame.rgb, frame.stamp_ns).labels for frame in frames]), return_counts=True
    )
    return ", ".join(f"{count / FRAMES:.2f} {name}" for name, count in zip(names, counts, strict=True))


def without_sky(detector: Detector, drives: Drives) -> str:
    results: Results = {}
    for name, frames in drives.items():
        stream = detector.stream()
        for frame in frames:
            found = stream.step(read_image(frame.path)[SKY_ROWS:], frame.stamp_ns).each_class()
            in_place = replace(found, xyxy=found.xyxy + (0, SKY_ROWS, 0, SKY_ROWS))
            results.setdefault(name, []).append((frame.labels, in_place))
    return by_class(scores(results, list(drives), groups=0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("--model", default="kitti")
    parser.add_argument("--data", type=Path, default=Path("data/kitti"))
    args = parser.parse_args()

    sure, keen = Detector.load(args.model), Detector.load(args.model, score_threshold=SCORE_THRESHOLD)
    row("", "Foveated", "Plain")
    row("Objects in a frame of the video", *(objects_a_frame(one, args.video) for one in (sure, unwarped(sure))))
    drives = read_kitti(args.data, "tune")
    row(f"`tune` without its top {SKY_ROWS} rows", *(without_sky(one, drives) for one in (keen, unwarped(keen))))


if __name__ == "__main__":
    with plain_exit():
        main()
