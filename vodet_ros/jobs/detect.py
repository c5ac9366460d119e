"""Detecting in every frame of one recording."""

import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from vodet_ros.core.detections import Detections
from vodet_ros.core.errors import DataError, FrameError
from vodet_ros.core.plural import counted
from vodet_ros.jobs.ahead import read_ahead
from vodet_ros.jobs.options import Options
from vodet_ros.jobs.outputs import writing
from vodet_ros.jobs.sinks import DRAWN, SINKS
from vodet_ros.media.frame import Frame
from vodet_ros.media.recording import MAX_FRAME_IDS
from vodet_ros.media.rotation import turn, turn_back, turned_size
from vodet_ros.media.sight import ADVICE, BLIND_AFTER_S, Sight, SightCheck
from vodet_ros.media.source import open_recording
from vodet_ros.runtime.detector import Detector

OnFrame = Callable[[int, int], None]
"""Told the frames so far and in all, which is 0 if unknown. It may raise, to stop the job."""

_log = logging.getLogger(__name__)


class Tally(NamedTuple):
    frames: int
    detections: int
    skipped: int
    blind: int = 0

    def __str__(self) -> str:
        damaged = f", {counted(self.skipped, 'damaged frame')} skipped" if self.skipped else ""
        blind = f", {counted(self.blind, 'frame')} blind" if self.blind else ""
        return f"{counted(self.frames, 'frame')}, {counted(self.detections, 'detection')}{damaged}{blind}"


def detect(detector: Detector, source: Path, out: Path, options: Options, on_frame: OnFrame | None = None) -> Tally:
    """As in the node, each `frame_id` has a stream of its own. `out`'s suffix picks the sink."""
    recording = open_recording(source, options.fps, options.camera_info)
    topic, frames, detections, blind = recording.choose(options.topic), 0, 0, 0
    camera_of: Callable[[str], _Camera] = functools.lru_cache(MAX_FRAME_IDS)(
        lambda frame_id: _Camera(detector, options, recording.stills)
    )
    pixels = None if out.suffix.lower() in DRAWN else detector.config.source_pixels
    coming, unwarned = recording.frames(topic, pixels, options.encoding), dict(ADVICE)
    with writing(out), SINKS[out.suffix.lower()](out) as add, read_ahead(coming) as ready:
        for frames, frame in enumerate(ready, 1):
            camera = camera_of(frame.frame_id)
            if advice := unwarned.pop(sight := camera.look(frame), None):
                _log.warning("%s: at %s, %s", source, frame.file or f"frame {frames}", advice)
            try:
                found = None if sight is Sight.BLIND else camera.step(frame)
            except FrameError as error:
                raise DataError(f"{source}: {error}") from None
            add(frame, found)
            detections, blind = detections + len(found or ()), blind + (found is None)
            if on_frame:
                on_frame(frames, recording.counts[topic])
    return Tally(frames, detections, recording.skipped, blind)


class _Camera:
    def __init__(self, detector: Detector, options: Options, stills: bool) -> None:
        self._stream, self._check, self._stills = detector.stream(), SightCheck(), stills
        self._rotation, self._classes = options.rotation, options.kept_classes(detector)

    def look(self, frame: Frame) -> Sight:
        """Nothing is carried past a blind frame, or from one still to the next. A still is blind if it is flat."""
        if self._stills:
            self._check = SightCheck()
            self._check.look(frame.rgb, frame.stamp_ns - round(BLIND_AFTER_S * 1e9))
        sight = self._check.look(frame.rgb, frame.stamp_ns)
        if self._stills or sight is Sight.BLIND:
            self._stream.reset()
        return sight

    def step(self, frame: Frame) -> Detections:
        size = turned_size(frame.source_hw or frame.rgb.shape[:2], self._rotation)
        self._stream.camera = frame.camera and frame.camera.turned(self._rotation)
        found = self._stream.step(turn(frame.rgb, self._rotation), frame.stamp_ns, source_hw=size)
        return turn_back(found.only(self._classes), self._rotation, size)
