"""The tables and the plot of docs/results.md."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure


class Ratio(NamedTuple):
    title: str
    ours: float
    peer: float

    @property
    def text(self) -> str:
        return f"{self.ours / self.peer:.2f}"


def median(samples: Sequence[float]) -> float:
    return float(np.median(samples))


def table(titles: list[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (titles, None, *rows):
        cells = [f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row or ()]
        print(f"| {' | '.join(cells)} |" if row else "|---" * len(titles) + "|")
    print(flush=True)


def plot(ratios: list[Ratio], path: Path) -> None:
    figure = Figure((9, 1 + 0.3 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh([ratio.title for ratio in ratios], [ratio.ours / ratio.peer for ratio in ratios])
    axes.bar_label(bars, [ratio.text for ratio in ratios], padding=3)
    axes.axvline(1, color="black")
    axes.invert_yaxis()
    axes.set_xlabel("Ours / the peer's. Less is better")
    figure.savefig(path)
