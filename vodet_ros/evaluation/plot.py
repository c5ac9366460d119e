"""Plots: precision against recall, and anchors among the boxes that they were fitted to."""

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


def plot_anchors(path: Path, title: str, objects_wh: Array, anchors_wh: Array) -> None:
    from matplotlib import colormaps
    from matplotlib.figure import Figure
    from matplotlib.patches import Rectangle

    figure = Figure(figsize=(11, 5.5), layout="constrained")
    figure.suptitle(title)
    sizes, shapes = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
    sizes.scatter(objects_wh[:, 0], objects_wh[:, 1], s=3, color="silver", label="Labelled boxes", rasterized=True)
    colours = colormaps["turbo"](np.linspace(0, 1, len(anchors_wh)))
    sizes.scatter(anchors_wh[:, 0], anchors_wh[:, 1], color=colours, edgecolors="black", label="Anchors")
    sizes.set(xlabel="Width, px", ylabel="Height, px", xscale="log", yscale="log")
    sizes.legend()
    for size, colour in zip(anchors_wh, colours, strict=True):
        shapes.add_patch(Rectangle(-size / 2, *size, fill=False, color=colour))
    shapes.set(xlabel="px", aspect="equal")
    shapes.autoscale()
    with atomic(path) as partial:
        figure.savefig(partial)
