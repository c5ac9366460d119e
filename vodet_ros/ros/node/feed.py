"""The frames of one frame_id on one topic."""

import math
import time
from collections.abc import Callable

from vodet_ros.media.encodings import Decoder
from vodet_ros.media.sight import Sight, SightCheck
from vodet_ros.ros.node.lapses import Lapses
from vodet_ros.ros.node.tally import WINDOW_S
from vodet_ros.runtime.scene import Scene
from vodet_ros.runtime.stream import Stream

_MAX_SCENES = 32
_MAX_LEAD_NS = 10**9
_RESTARTS_IN_A_ROW = 3
_MIN_JUMPS = 0.2
"""A share of the frames. Four cameras that take turns under one frame_id go back in time once in four."""


class Feed:
    """The worker writes it, but for `stale` and `forecast_s`. The executor's thread reads it."""

    def __init__(self, stream: Stream, new_decoder: Callable[[], Decoder]) -> None:
        self.stream, self._new_decoder = stream, new_decoder
        self.seen_s = self.answered_s = self.forecast_s = self.blind_s = -math.inf
        """On the steady clock: when it last had a frame, an answer, a forecast and a blind frame."""
        self.sight = Sight.LIVE
        self.reset()

    def reset(self) -> None:
        self.forget()
        # A camera that is blind, or has just been, would otherwise report a clear road for another second.
        if self.sight is not Sight.BLIND and time.monotonic() - self.blind_s > WINDOW_S:
            self.decode, self.check, self.sight = self._new_decoder(), SightCheck(), Sight.LIVE
        self.gaps, self.jumps = Lapses(_RESTARTS_IN_A_ROW), Lapses(_RESTARTS_IN_A_ROW, _MIN_JUMPS)
        """Its frames that start afresh after a gap; and those whose size changes or whose stamp goes back."""
        self.turns = 0
        """How often it has come back after another frame_id."""
        self.stale = False
        """A reset has been asked for. The worker does it, as it may be in mid-step."""

    def forget(self) -> None:
        """The objects, but not what is known of the picture."""
        self.stream.reset()
        self._scenes: tuple[Scene, ...] = ()

    def remember(self, now_ns: int) -> None:
        """After a step. While the stamps are a little ahead of the clock, earlier scenes are still needed."""
        if (scene := self.stream.scene) is None or (self._scenes and scene is self._scenes[-1]):
            return
        earlier = [one for one in self._scenes if one.stamp_ns < scene.stamp_ns <= now_ns + _MAX_LEAD_NS]
        past = [one for one in [*earlier, scene] if one.stamp_ns <= now_ns]
        self._scenes = (*past[-1:], *[one for one in [*earlier, scene] if one.stamp_ns > now_ns])[-_MAX_SCENES:]

    def scene_for(self, now_ns: int) -> Scene | None:
        """The latest that is not in the future, if a forecast from it reaches that time."""
        scene = next((one for one in reversed(self._scenes) if one.stamp_ns <= now_ns), None)
        return scene if scene and not self.stale and scene.reaches(now_ns) else None
