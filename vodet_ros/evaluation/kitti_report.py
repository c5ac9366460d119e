"""KITTI's scores for every class and difficulty, as a table and as curves."""

from pathlib import Path

import numpy as np

from vodet_ros.core.plural import counted
from vodet_ros.evaluation.kitti_ap import DIFFICULTIES, MIN_IOU, Precision, precision
from vodet_ros.evaluation.plot import plot_curves
from vodet_ros.evaluation.run import Results


class KittiReport:
    def __init__(self, title: str, results: Results) -> None:
        frames = [frame for drive in results.values() for frame in drive]
        self._title, self._size = title, f"{counted(len(frames), 'frame')} of {counted(len(results), 'drive')}"
        self._rows = {name: {level: precision(frames, name, level) for level in DIFFICULTIES} for name in MIN_IOU}
        self._rows["mean"] = {level: _mean([row[level] for row in self._rows.values()]) for level in DIFFICULTIES}

    def __str__(self) -> str:
        heads = "".join(f"{level:>10}" for level in DIFFICULTIES)
        lines = [f"{self._title}: {self._size}", f"{'':12}{'AP (R40)':>30}{'AP (R11)':>30}", f"{'':12}{heads}{heads}"]
        for name, row in self._rows.items():
            scores = [curve.r40 for curve in row.values()] + [curve.r11 for curve in row.values()]
            lines.append(f"{name:<12}" + "".join(f"{score:>10.2f}" for score in scores))
        return "\n".join(lines)

    def headline_scores(self) -> dict[str, float]:
        return {
            f"kitti {self._title}: {name}, moderate, R40": round(row["moderate"].r40, 2)
            for name, row in self._rows.items()
        }

    def plot(self, path: Path) -> None:
        panels = {
            name: {f"{level} {curve.r40:.1f}": curve.at_recall for level, curve in self._rows[name].items()}
            for name in MIN_IOU
        }
        plot_curves(path, f"{self._title}: {self._size}", "AP (R40)", panels)


def _mean(curves: list[Precision]) -> Precision:
    """Of the classes that there are objects of."""
    curves = [curve for curve in curves if curve.objects] or curves
    return Precision(np.mean([curve.at_recall for curve in curves], axis=0), sum(curve.objects for curve in curves))
