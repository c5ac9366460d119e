"""What has become of one camera's frames."""

import logging
import math
import re
import time
from collections import Counter, deque
from typing import NamedTuple

WINDOW_S = 5.0
_RATE_SPAN_S = 2.0
_MIN_SAMPLES, _MAX_SAMPLES = 10, 1000
_log = logging.getLogger(__name__)


class Sample(NamedTuple):
    steady_s: float
    clock_ns: int
    """The node's clock when the frame arrived."""
    stamp_ns: int
    held_s: float = 0.0
    """How long the node had had the frame."""

    @property
    def age_s(self) -> float:
        return (self.clock_ns - self.stamp_ns) / 1e9 + self.held_s


class Tally:
    """Each field is written by one thread: the executor's for frames that arrive, the worker's for their answers."""

    def __init__(self, topic: str) -> None:
        self.topic = topic
        self.received = self.dropped = self.answered = self.bad = self.engine_faults = 0
        self.blind = self.lost = self.unranged = 0
        self.lost_s, self.bad_since_s = -math.inf, math.inf
        """When a frame was last lost; and since when every frame has been refused."""
        self.events: Counter[str] = Counter()
        """The streams' `counts`."""
        self.arrivals: deque[Sample] = deque(maxlen=_MAX_SAMPLES)
        self.answers: deque[Sample] = deque(maxlen=_MAX_SAMPLES)
        self._troubles: deque[tuple[float, int, str]] = deque(maxlen=8)

    def count_arrival(self, arrival: Sample) -> None:
        self.received += 1
        _note(self.arrivals, arrival)

    def count_answer(self, arrival: Sample) -> None:
        now_s = time.monotonic()
        self.answered += 1
        _note(self.answers, arrival._replace(steady_s=now_s, held_s=now_s - arrival.steady_s))
        self.bad_since_s = math.inf

    def count_bad(self) -> None:
        self.bad += 1
        self.bad_since_s = min(self.bad_since_s, time.monotonic())

    def count_lost(self, frames: int) -> None:
        """0 stands for a number that is not known."""
        self.lost, self.lost_s = self.lost + frames, time.monotonic()

    def complain(self, text: str, level: int = logging.WARNING) -> None:
        """Logs a trouble, and shows it in diagnostics for a while. A repeat in that while, numbers aside, is not."""
        if kind_of(text) not in (kind_of(earlier) for _, earlier in self.troubles()):
            self._troubles.append((time.monotonic(), level, text))
            _log.log(level, "%s: %s", self.topic, text)

    def troubles(self) -> list[tuple[int, str]]:
        since_s = time.monotonic() - WINDOW_S
        return [(level, text) for when_s, level, text in self._troubles.copy() if when_s > since_s]


def _note(samples: deque[Sample], sample: Sample) -> None:
    samples.append(sample)
    while len(samples) > _MIN_SAMPLES and samples[0].steady_s < sample.steady_s - WINDOW_S:
        samples.popleft()


def recent(samples: deque[Sample]) -> list[Sample]:
    since_s = time.monotonic() - WINDOW_S
    return [sample for sample in samples.copy() if sample.steady_s > since_s]


def stamp_rate(samples: list[Sample]) -> float:
    """Seconds of stamps in one second of the node's clock."""
    if not samples or (span_ns := samples[-1].clock_ns - samples[0].clock_ns) < _RATE_SPAN_S * 1e9:
        return math.nan
    return (samples[-1].stamp_ns - samples[0].stamp_ns) / span_ns


def kind_of(text: str) -> str:
    """The text without its figures. The digits of a name, such as camera2, stay."""
    return re.sub(r"(?<![A-Za-z_])\d[\d,x]*", "", text)
