"""Timing each stage of a frame."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from vodet_ros.core.stopwatch import Stopwatch
from vodet_ros.media.frame import Frame, Frames
from vodet_ros.media.recording import Recording
from vodet_ros.runtime.detector import Detector

_WARM_UP_FRAMES = 3


class Timing(NamedTuple):
    stages_s: dict[str, float]
    objects: int
    source_hw: tuple[int, int]


def looped(recording: Recording, topic: str | None, pixels: int) -> Frames:
    while True:
        yield from recording.frames(topic, pixels)


def made_up() -> Frames:
    """A texture of KITTI's size that slides by."""
    texture = cv2.resize(np.random.default_rng(0).integers(0, 256, (47, 200, 3), np.uint8), (1600, 375))
    return (Frame(texture[:, left : left + 1242].copy(), 0) for left in itertools.cycle(range(0, 358, 4)))


def time_stages(detector: Detector, frames: Frames, count: int) -> Iterator[Timing]:
    """The frames' own stamps are not used, so that each pays for the flow and the state."""
    stream, gap_ns = detector.stream(), min(100_000_000, detector.config.max_gap_ns)
    for number in range(-_WARM_UP_FRAMES, count):
        watch, frame = Stopwatch(), next(frames)
        watch.lap("read and decode")
        found = stream.step(frame.rgb, number * gap_ns, source_hw=frame.source_hw)
        watch.lap("step")
        stream.forecast((number + 1) * gap_ns)
        watch.lap("forecast")
        if number >= 0:
            read, step, forecast = watch.laps_s.items()
            parts = [(f"  {stage}", seconds) for stage, seconds in stream.stopwatch.laps_s.items()]
            yield Timing(dict([read, step, *parts, forecast]), len(found), frame.source_hw or frame.rgb.shape[:2])
