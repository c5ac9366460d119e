"""Remake the tables of docs/results.md that say what time is worth on KITTI.

python benchmarks/stream_tables.py state|drops|delay [--model kitti] [--data data/kitti]
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from tables import by_class, gain, row, scores, spread, unwarped

from vodet_ros import Detections, Detector
from vodet_ros.cli.entry import plain_exit
from vodet_ros.core.arrays import Array
from vodet_ros.datasets.kitti import FRAME_NS, read_kitti
from vodet_ros.datasets.labelled import Drives
from vodet_ros.evaluation.run import SCORE_THRESHOLD, Results, detect_drives
from vodet_ros.evaluation.trial import Trial
from vodet_ros.media.image_file import read_image
from vodet_ros.runtime.stream import Ablation

DELAYS = (1, 2, 3, 4)


def state(detector: Detector, run: Callable[[Detector, Trial], Array]) -> None:
    row("Frames", "As a stream", "Reset at every frame", "Gain", "Without the state", "Without the warp")
    for title, trial in (("Clean", Trial()), ("Every third blurred", Trial(blur=True))):
        ours, stills = run(detector, trial), run(detector, replace(trial, reset_state=True))
        losses = [gain(run(detector, replace(trial, ablation=Ablation(no_state=True))), ours)]
        losses += [] if trial.blur else [gain(run(unwarped(detector), trial), ours)]
        row(title, f"{by_class(ours)} {spread(ours)}", by_class(stills), gain(ours, stills), *losses)


def drops(detector: Detector, run: Callable[[Detector, Trial], Array]) -> None:
    row("Dropped", "True stamps", "Uniform stamps", "Gain")
    for share in (0, 0.5, 0.75):
        true, faked = (run(detector, Trial(drop=share, uniform_stamps=uniform)) for uniform in (False, True))
        row(f"{share:.0%}", by_class(true), by_class(faked), gain(true, faked))


def extrapolated(found: Detections, last: Detections, gaps_ahead: float) -> Detections:
    """A constant-velocity tracker: each box goes on as it came, in the image. It is given our ids."""
    _, rows, last_rows = np.intersect1d(found.ids, last.ids, return_indices=True)
    xyxy = found.xyxy.copy()
    xyxy[rows] += gaps_ahead * (xyxy[rows] - last.xyxy[last_rows])
    return replace(found, xyxy=xyxy)


def delay(detector: Detector, drives: Drives) -> None:
    ways = ("No delay", "Forecast", "Constant-velocity tracker", "Boxes held")
    results: dict[tuple[int, str], Results] = defaultdict(lambda: defaultdict(list))
    for name, frames in drives.items():
        stream, last, last_ns = detector.stream(), Detections.empty(), -1
        said: dict[tuple[int, int], tuple[Detections, ...]] = {}
        for frame in frames:
            found = stream.step(read_image(frame.path), frame.stamp_ns)
            for ahead in DELAYS:
                if answers := said.pop((frame.stamp_ns, ahead), None):
                    for way, answer in zip(ways, (found, *answers), strict=True):
                        results[ahead, way][name].append((frame.labels, answer))
                then_ns = frame.stamp_ns + ahead * FRAME_NS
                tracked = extrapolated(found, last, ahead * FRAME_NS / (frame.stamp_ns - last_ns))
                said[then_ns, ahead] = (stream.forecast(then_ns), tracked, found)
            last, last_ns = found, frame.stamp_ns
    row("Delay", "Frames", *ways)
    for ahead in DELAYS:
        cells = [by_class(scores(results[ahead, way], list(drives), groups=0)) for way in ways]
        cells[1] += " " + spread(scores(results[ahead, "Forecast"], list(drives)))
        row(f"{ahead * FRAME_NS // 10**6} ms", sum(map(len, results[ahead, "Forecast"].values())), *cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", choices=("state", "drops", "delay"))
    parser.add_argument("--model", default="kitti")
    parser.add_argument("--data", type=Path, default=Path("data/kitti"))
    parser.add_argument("--split", default="val")
    parser.add_argument("--keep", type=Path, help="as for vodet eval")
    args = parser.parse_args()

    detector, drives = Detector.load(args.model, score_threshold=SCORE_THRESHOLD), read_kitti(args.data, args.split)
    if args.table == "delay":
        delay(detector, drives)
    else:
        table = state if args.table == "state" else drops
        table(detector, lambda model, trial: scores(detect_drives(model, drives, trial, args.keep), list(drives)))


if __name__ == "__main__":
    with plain_exit():
        main()
