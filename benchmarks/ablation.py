"""Remake the ablation table of docs/results.md: train each variant of the network by one recipe, and score it.

    python benchmarks/ablation.py [--data data] [--out runs/ablation]

The same command resumes. Each difference is from the whole network.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from tables import by_class, gain, row, scores

from vodet_ros import Detector
from vodet_ros.cli.entry import plain_exit
from vodet_ros.datasets.kitti import read_kitti
from vodet_ros.evaluation.run import SCORE_THRESHOLD, detect_drives
from vodet_ros.evaluation.trial import Trial
from vodet_ros.training.config import read_config
from vodet_ros.training.trainer import Trainer

RECIPE = Path(__file__).parents[1] / "config" / "training" / "ablation.yaml"
VARIANTS: dict[str, dict[str, Any]] = {
    "NODE-ConvGRU": {},
    "ConvGRU": {"temporal": "convgru"},
    "No state": {"temporal": "none"},
    "Without FPN-Up": {"fpn_up": False},
    "Without CBAM": {"cbam": False},
}


def trained(title: str, data: Path, out: Path) -> Path:
    recipe = read_config(RECIPE)
    recipe = replace(recipe, model=replace(recipe.model, **VARIANTS[title]))
    trainer = Trainer(recipe, data, out / title.lower().replace(" ", "-"))
    for _ in trainer.run():
        pass
    return trainer.weights_path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--out", type=Path, default=Path("runs/ablation"))
    args = parser.parse_args()

    models = {title: trained(title, args.data, args.out) for title in VARIANTS}
    drives, whole = read_kitti(args.data / "kitti", "val"), None
    row("Network", "Clean", "Difference", "Every third blurred", "Difference")
    for title, model in models.items():
        detector = Detector.load(model, score_threshold=SCORE_THRESHOLD)
        runs = (detect_drives(detector, drives, trial, args.out / "kept") for trial in (Trial(), Trial(blur=True)))
        tables = [scores(results, list(drives)) for results in runs]
        whole = whole or tables
        row(title, by_class(tables[0]), gain(tables[0], whole[0]), by_class(tables[1]), gain(tables[1], whole[1]))


if __name__ == "__main__":
    with plain_exit():
        main()
