"""Detecting in every frame of one recording."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from vodet_ros.core.errors import ConfigError
from vodet_ros.jobs.ahead import read_ahead
from vodet_ros.jobs.outputs import writing
from vodet_ros.jobs.sinks import DRAWN, SINKS
from vodet_ros.media.recording import MAX_FRAME_IDS
from vodet_ros.media.rotation import turn, turn_back, turned_size
from vodet_ros.media.source import open_recording
from vodet_ros.runtime.detector import Detector
from vodet_ros.runtime.stream import Stream

OnFrame = Callable[[int, int], None]
"""Told the frames so far and in all, which is 0 if unknown. It may raise, to stop the job."""


@dataclass(frozen=True)
class Options:
    """All that decides the result."""

    model: str = "kitti"
    score_threshold: float | None = None
    nms_iou: float | None = None
    max_gap: float | None = None
    topic: str | None = None
    fps: float | None = None
    classes: tuple[str, ...] = ()
    """Those to keep, or none for all."""
    rotation: int = 0

    def load(self, device: str, engine: str, threads: int | str) -> Detector:
        if self.rotation not in (0, 90, 180, 270):
            raise ConfigError(f"--rotation: expected 0, 90, 180 or 270, got {self.rotation}.")
        detector = Detector.load(
            self.model,
            score_threshold=self.score_threshold,
            nms_iou=self.nms_iou,
            max_gap=self.max_gap,
            device=device,
            engine=engine,
            threads=threads,
        )
        if unknown := [name for name in self.classes if name not in detector.config.classes]:
            raise ConfigError(f"--classes: expected some of {', '.join(detector.config.classes)}, got {unknown[0]!r}.")
        return detector


class Tally(NamedTuple):
    frames: int
    detections: int
    skipped: int

    def __str__(self) -> str:
        damaged = f", {self.skipped} damaged frames skipped" if self.skipped else ""
        return f"{self.frames} frames, {self.detections} detections{damaged}"


def detect(detector: Detector, source: Path, out: Path, options: Options, on_frame: OnFrame | None = None) -> Tally:
    """As in the node, each `frame_id` has a stream of its own. `out`'s suffix picks the sink."""
    recording = open_recording(source, options.fps)
    topic, frames, detections = recording.choose(options.topic), 0, 0
    stream_of: Callable[[str], Stream] = functools.lru_cache(MAX_FRAME_IDS)(lambda frame_id: detector.stream())
    pixels = None if out.suffix.lower() in DRAWN else detector.config.pixels
    with writing(out), SINKS[out.suffix.lower()](out) as add, read_ahead(recording.frames(topic, pixels)) as ready:
        for frames, frame in enumerate(ready, 1):
            stream = stream_of(frame.frame_id)
            if recording.stills:
                stream.reset()
            size = turned_size(frame.source_hw or frame.rgb.shape[:2], options.rotation)
            found = stream.step(turn(frame.rgb, options.rotation), frame.stamp_ns, source_hw=size)
            found = found.only(options.classes or detector.config.classes)
            add(frame, turn_back(found, options.rotation, size))
            detections += len(found)
            if on_frame:
                on_frame(frames, recording.counts[topic])
    return Tally(frames, detections, recording.skipped)
