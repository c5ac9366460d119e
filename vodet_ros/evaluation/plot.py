"""Precision against recall."""

from pathlib import Path

import numpy as np

from vodet_ros.core.arrays import Array
from vodet_ros.core.files import atomic

_LEGEND_ROWS = 10


def plot_curves(path: Path, title: str, legend: str, panels: dict[str, dict[str, Array]]) -> None:
    """Each panel has curves of precision at evenly spaced recalls. The path's suffix names the format."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context({"text.parse_math": False}), atomic(path) as partial:
        figure = Figure(figsize=(12, 4.2), layout="constrained")
        figure.suptitle(title)
        for index, (name, curves) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(1, len(panels), index)
            lines = [axes.plot(np.linspace(0, 1, len(curve)), curve)[0] for curve in curves.values()]
            axes.set(title=name, xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
            axes.legend(lines, list(curves), title=legend, loc="lower left", ncols=1 + len(lines) // _LEGEND_ROWS)
        figure.savefig(partial)
