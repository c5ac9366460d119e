"""Timing several sides in turn, so that a machine whose speed wanders treats them alike."""

import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Mapping

from cases import Case, to_and_fro

from vodet_ros import Detector

FRAME_NS = 100_000_000
"""Between stamps, whatever the pace, so that every frame pays for the flow and the state."""
_REST_S = 0.1
"""Lets one side's idle threads stop spinning before the next is timed."""
_PAUSE_S = 0.02

Side = Callable[[], float]
"""Does one piece of work, and gives its milliseconds."""
Samples = dict[str, list[float]]


def timed(work: Callable[[], object]) -> Side:
    def side() -> float:
        start_s = time.perf_counter()
        work()
        return 1000 * (time.perf_counter() - start_s)

    return side


def steps(detector: Detector, case: Case) -> Side:
    stream, frames, stamps = detector.stream(), to_and_fro(case.frames), itertools.count(0, FRAME_NS)
    return timed(lambda: stream.step(next(frames), next(stamps)))


def alternate(sides: Mapping[str, Side], rounds: int, frames: int, at_least_s: float = 0) -> Samples:
    """A turn has that many frames and lasts that long, after two that are not counted."""
    samples: Samples = defaultdict(list)
    for _, (name, side) in itertools.product(range(rounds), sides.items()):
        time.sleep(_REST_S)
        turn = [side(), side()]
        end_s = time.perf_counter() + at_least_s
        while len(turn) < 2 + frames or time.perf_counter() < end_s:
            turn.append(side())
        samples[name] += turn[2:]
    return samples


def paced(side: Side) -> Side:
    """With a pause before each frame, in which the cores fall idle, as they do behind a camera."""

    def later() -> float:
        time.sleep(_PAUSE_S)
        return side()

    return later
