"""A fault that is judged frame by frame, and may come and go faster than health is checked."""

from collections import deque
from itertools import pairwise

_LATEST, _MIN_LAPSES = 24, 3


class Lapses:
    """One thread notes, and any may ask."""

    def __init__(self, in_a_row: int = 1, min_share: float = 0.4) -> None:
        self._in_a_row, self._min_share = in_a_row, min_share
        self._latest: deque[str] = deque([""] * in_a_row, maxlen=_LATEST)

    def note(self, fault: str) -> None:
        """Empty for a frame that had none."""
        self._latest.append(fault)

    def amend(self, fault: str) -> None:
        """The last frame had one after all."""
        self._latest[-1] = fault

    @property
    def fault(self) -> str:
        """That of the last frames `in_a_row`, or one that keeps coming back and spoils much."""
        latest = list(self._latest.copy())
        faults, lapses = list(filter(None, latest)), sum(bool(b and not a) for a, b in pairwise(latest))
        recurs = lapses >= _MIN_LAPSES and len(faults) >= self._min_share * len(latest)
        return faults[-1] if recurs or all(latest[-self._in_a_row :]) else ""
