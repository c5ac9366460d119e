"""Timing the stages of one piece of work."""

import time


class Stopwatch:
    def __init__(self) -> None:
        self.laps_s: dict[str, float] = {}
        self._last_s = time.perf_counter()

    def lap(self, stage: str) -> None:
        """That stage has just ended. It began when the one before it ended."""
        now_s = time.perf_counter()
        self.laps_s[stage], self._last_s = now_s - self._last_s, now_s
