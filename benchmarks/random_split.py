"""Remake the random-split table of docs/papers.md: train one recipe on KITTI's `train` and on a random half.

    python benchmarks/random_split.py [--data data] [--out runs/random-split]

The random half holds frames of `val`, so its weights are for this table only. The same command resumes.
"""

import argparse
from pathlib import Path

import numpy as np
from ablation import RECIPE
from tables import by_class, gain, row, scores

from vodet_ros import Detector
from vodet_ros.cli.entry import plain_exit
from vodet_ros.datasets.kitti import read_kitti
from vodet_ros.evaluation.run import SCORE_THRESHOLD, detect_drives
from vodet_ros.evaluation.trial import Trial
from vodet_ros.training.config import read_config
from vodet_ros.training.trainer import Trainer


def lay_out(kitti: Path, root: Path, splits: dict[str, set[str]]) -> None:
    """KITTI's images and labels under `root`, with other lists."""
    (root / "ImageSets").mkdir(parents=True, exist_ok=True)
    for name in ("training", "mapping"):
        (root / name).unlink(missing_ok=True)
        (root / name).symlink_to((kitti / name).resolve())
    for name, numbers in splits.items():
        (root / "ImageSets" / f"{name}.txt").write_text("\n".join(sorted(numbers)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--out", type=Path, default=Path("runs/random-split"))
    args = parser.parse_args()

    kitti = args.data / "kitti"
    train, val = (set((kitti / "ImageSets" / f"{name}.txt").read_text().split()) for name in ("train", "val"))
    half = set(np.random.default_rng(0).permutation(sorted(train | val))[: len(train)].tolist())
    baseline = None
    row("Split", "Its own other half", f"The {len(val - half)} frames that neither saw", "Difference")
    for title, seen in (("By drive", train), ("Random", half)):
        run = args.out / title.lower().replace(" ", "-")
        lay_out(kitti, run / "kitti", {"train": seen, "rest": (train | val) - seen, "common": val - half})
        trainer = Trainer(read_config(RECIPE), run, run)
        for _ in trainer.run():
            pass
        detector = Detector.load(trainer.weights_path, score_threshold=SCORE_THRESHOLD, threads=1)
        parts = (read_kitti(run / "kitti", split) for split in ("rest", "common"))
        rest, common = (
            scores(detect_drives(detector, drives, Trial(), run / "kept"), list(drives)) for drives in parts
        )
        baseline = common if baseline is None else baseline
        row(title, by_class(rest), by_class(common), gain(common, baseline))


if __name__ == "__main__":
    with plain_exit():
        main()
