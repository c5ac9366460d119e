"""How long each frame lasts when a recording is shown or replayed."""

MAX_PAUSE_NS = 3 * 10**9


class Pace:
    """Follows the stamps, with long gaps cut short.

    Where they stand still or go back, it follows the times of recording, and failing those it keeps the last step.
    """

    def __init__(self) -> None:
        self._last: tuple[int, int] | None = None
        self._step_ns = 10**8

    def pause_ns(self, stamp_ns: int, log_ns: int | None = None) -> int:
        """The time from the last frame to this one."""
        last, self._last = self._last, (stamp_ns, stamp_ns if log_ns is None else log_ns)
        if last is None:
            return 0
        gap_ns = next((now - then for now, then in zip(self._last, last, strict=True) if now > then), self._step_ns)
        self._step_ns = min(gap_ns, MAX_PAUSE_NS)
        return self._step_ns
