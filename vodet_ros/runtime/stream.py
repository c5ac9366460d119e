"""One camera's frames, in time."""

import logging
import math
import operator
from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from vodet_ros.core import boxes
from vodet_ros.core.arrays import Array, Rgb
from vodet_ros.core.detections import Detections
from vodet_ros.core.errors import FrameError
from vodet_ros.core.flow import backward_flow, thumbnail
from vodet_ros.core.nms import suppress
from vodet_ros.core.resize import fit
from vodet_ros.runtime.time_policy import Event, Past, judge

if TYPE_CHECKING:
    from vodet_ros.runtime.detector import Detector

_log = logging.getLogger(__name__)


class Stream:
    """Carries one camera's state from frame to frame. Make one with `Detector.stream`; use it from one thread."""

    def __init__(self, detector: "Detector") -> None:
        self._detector = detector
        self.counts: Counter[str] = Counter()
        """Frames so far, by what happened to the state: the values of `Event`."""
        self.reset()

    def reset(self) -> None:
        """Forget the past: the next frame is a first frame."""
        self.state: Any = None
        """The engine's own array (NumPy or torch), or None before the first frame."""
        self._past: Past | None = None
        self._thumbnail: Array | None = None

    def step(self, rgb: Rgb, stamp_ns: int) -> Detections:
        """Detect in an H x W x 3 uint8 frame taken at `stamp_ns`. If this raises, the stream is as it was."""
        stamp_ns = _checked(rgb, stamp_ns)
        config = self._detector.config
        past = self._past and self._past._replace(finite=math.isfinite(self.state.sum()))
        event = judge(past, stamp_ns, rgb.shape, round(config.max_gap * 1e9))
        image = fit(rgb, config.pixels)
        small = thumbnail(image)
        if past and event is Event.CARRIED:
            state, dt_s, previous = self.state, (stamp_ns - past.stamp_ns) / 1e9, self._thumbnail
        else:
            state, dt_s, previous = np.zeros((1, *config.state_shape(*image.shape[:2])), np.float32), 0.0, None
        flow = backward_flow(small, previous)
        xyxy, scores, state = self._detector.engine.run(image[None], state, np.array([dt_s], np.float32), flow[None])

        if past and event is Event.OUT_OF_ORDER:
            self._past = past._replace(followed_out_of_order=True)
        else:
            self.state, self._past, self._thumbnail = state, Past(stamp_ns, rgb.shape, finite=True), small
        self._count(event)
        return self._detections(xyxy[0], scores[0], image, rgb)

    def _count(self, event: Event) -> None:
        self.counts[event.value] += 1
        if event is Event.STALLED and self.counts[event.value] == 1:
            _log.warning("The stamps do not advance, so each frame is detected on its own. Check the camera's clock.")

    def _detections(self, xyxy: Array, scores: Array, image: Rgb, source: Rgb) -> Detections:
        config, (height, width) = self._detector.config, source.shape[:2]
        xyxy, scores, classes = suppress(xyxy, scores, config.score_threshold, config.nms_iou)
        zoom = np.array([width / image.shape[1], height / image.shape[0]] * 2, np.float32)
        return Detections(boxes.clip(xyxy * zoom, width, height), scores, np.array(config.classes)[classes])


def _checked(rgb: Rgb, stamp_ns: int) -> int:
    if not isinstance(rgb, np.ndarray):
        raise FrameError(f"rgb: expected a NumPy array, got {type(rgb).__name__}.")
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or not rgb.size:
        raise FrameError(f"rgb: expected H x W x 3 uint8, got shape {rgb.shape} of {rgb.dtype}.")
    try:
        return operator.index(stamp_ns)
    except TypeError:
        raise FrameError(f"stamp_ns: expected whole nanoseconds as an int, got {stamp_ns!r}.") from None
