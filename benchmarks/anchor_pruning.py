"""Remake the pruning table of docs/papers.md: what dropping anchors with few edges does to a model's score and time.

    python benchmarks/anchor_pruning.py WEIGHTS DATA FORMAT SPLIT [--time]

Blurred images are each streaked by 20 px. `--time` times every 25th image instead of scoring them all.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tables import row

from vodet_ros import Detector
from vodet_ros.cli.entry import plain_exit
from vodet_ros.core.anchors import unpruned
from vodet_ros.core.arrays import Array
from vodet_ros.core.resize import fit
from vodet_ros.datasets.formats import read_labelled
from vodet_ros.datasets.labelled import DONT_CARE, Drives
from vodet_ros.evaluation import kitti_ap, voc_ap
from vodet_ros.evaluation.run import SCORE_THRESHOLD
from vodet_ros.evaluation.trial import Cue, Trial
from vodet_ros.runtime.engines.base import Engine

PAPER_MIN_EDGES = 30
TIMED_EVERY = 25


class Shared:
    """An engine that runs once for two streams in step. Pruning changes neither a network's inputs nor its state."""

    def __init__(self, engine: Engine) -> None:
        self.name, self.device, self._engine, self._answers = engine.name, engine.device, engine, list[Any]()

    def run(self, image: Array, state: Any, dt_s: Array, flow: Array) -> tuple[Array, Array, Any]:
        self._answers = self._answers or 2 * [self._engine.run(image, state, dt_s, flow)]
        return self._answers.pop()


def cues(drives: Drives, blurred: bool, max_gap_ns: int) -> Iterator[Cue]:
    rng = np.random.default_rng(0)
    for name, frames in drives.items():
        for number, cue in enumerate(Trial().cues(name, frames, max_gap_ns)):
            yield cue._replace(afresh=number == 0, streak_angle=rng.uniform(0, np.pi) if blurred else None)


def mean_ap(frames: list[Any], format: str, classes: tuple[str, ...]) -> float:
    if format == "kitti":
        return float(np.mean([kitti_ap.precision(frames, name).r40 for name in classes]))
    curves = (voc_ap.precision(frames, name) for name in classes)
    return 100 * float(np.mean([curve for curve in curves if curve is not None]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("weights", "data", "format", "split"):
        parser.add_argument(name)
    parser.add_argument("--time", action="store_true")
    args = parser.parse_args()

    loaded = Detector.load(args.weights, score_threshold=None if args.time else SCORE_THRESHOLD, threads=1)
    off, on = (
        replace(loaded.config, anchors=replace(loaded.config.anchors, min_edges=n)) for n in (0, PAPER_MIN_EDGES)
    )
    engine = loaded.engine if args.time else Shared(loaded.engine)
    drives = read_labelled(args.format, Path(args.data), args.split, [DONT_CARE, *on.classes])
    row("Images", "Anchors dropped", *(f"{'Median ms' if args.time else 'mAP'}, {word}" for word in ("all", "pruned")))
    for blurred in (False, True):
        streams = [Detector(config, engine, loaded.weights_digest).stream() for config in (off, on)]
        answers, times_ms, kept = [], [], []
        for cue in list(cues(drives, blurred, on.max_gap_ns))[:: TIMED_EVERY if args.time else 1]:
            rgb = cue.image()
            kept.append(unpruned(on, fit(rgb, on.pixels)).mean())
            if args.time:
                streams[0].step(rgb, cue.stamp_ns)  # the first frame of each size opens a session
            for stream in streams:
                if cue.afresh or args.time:
                    stream.reset()
                start = time.perf_counter()
                answers.append((cue.truth, stream.step(rgb, cue.stamp_ns)))
                times_ms.append(1000 * (time.perf_counter() - start))
        figures = (
            np.median(times_ms[i::2]) if args.time else mean_ap(answers[i::2], args.format, on.classes) for i in (0, 1)
        )
        row("Blurred" if blurred else "Sharp", f"{1 - np.mean(kept):.0%}", *(f"{figure:.1f}" for figure in figures))


if __name__ == "__main__":
    with plain_exit():
        main()
