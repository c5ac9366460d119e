"""VOC 2007's score for every class, as a table and as curves."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vodet_ros.core.errors import DataError
from vodet_ros.core.plural import counted
from vodet_ros.evaluation.plot import plot_curves
from vodet_ros.evaluation.run import Results
from vodet_ros.evaluation.voc_ap import precision


class VocReport:
    def __init__(self, title: str, results: Results, classes: Sequence[str]) -> None:
        frames = [frame for drive in results.values() for frame in drive]
        self._title, self._heading = title, f"{title}: {counted(len(frames), 'image')}"
        self._curves = {name: curve for name in classes if (curve := precision(frames, name)) is not None}
        if not self._curves:
            raise DataError(f"{title}: no image has a label of the model's classes ({', '.join(classes)}).")
        self._scores = {name: 100 * float(curve.mean()) for name, curve in self._curves.items()}
        self._mean = float(np.mean(list(self._scores.values())))

    def __str__(self) -> str:
        rows = (f"{name:<24}{score:>10.2f}" for name, score in [*self._scores.items(), ("mean", self._mean)])
        return "\n".join([self._heading, f"{'AP (VOC07)':>34}", *rows])

    def headline_scores(self) -> dict[str, float]:
        return {f"{self._title}: mean, VOC07": round(self._mean, 2)}

    def plot(self, path: Path) -> None:
        curves = {f"{name} {self._scores[name]:.1f}": curve for name, curve in self._curves.items()}
        plot_curves(path, self._heading, "AP (VOC07)", {"": curves})
