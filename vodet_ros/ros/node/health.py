"""The one rule for a camera's health.

OK means that frames arrive, show something and are answered in time, and that every subscriber gets what it subscribed
to. Anything else is a `Trouble`, which names the cause and the remedy.
"""

import logging
import math
import time
from collections.abc import Iterator
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from rclpy.utilities import get_rmw_implementation_identifier

from vodet_ros.media.sight import ADVICE, BLIND_AFTER_S, Sight
from vodet_ros.ros.node.camera import Camera
from vodet_ros.ros.node.feed import Feed
from vodet_ros.ros.node.inputs.images import PATIENCE_S, ImageSubscription
from vodet_ros.ros.node.inputs.senses import Senses
from vodet_ros.ros.node.outputs import When
from vodet_ros.ros.node.tally import WINDOW_S, Sample, kind_of, recent, stamp_rate
from vodet_ros.ros.node.worker import Worker
from vodet_ros.ros.transport import remedy_for_loss

SETTLE_S = 1.0
"""A subscriber may go without for this long, as it does while the other topics are being discovered."""
_MAX_LEAD_S = 0.1
_MAX_RATE_ERROR = 0.2
_MAX_DELAY_S = 1.0
_MAX_TRANSIT_S = 5.0
"""A frame that seems to have taken longer to arrive is stamped by another clock."""
_MIN_UNMASKED = 0.002
_LATEST, _ENOUGH = 9, 4
"""What is usual is judged on the latest frames, once there are enough."""
_SYNCHRONISE = "Synchronise the camera; for a replay, use --clock and use_sim_time, at a rate that the node can follow."
_log = logging.getLogger(__name__)


class Trouble(NamedTuple):
    text: str
    level: int = logging.WARNING
    after_s: float = 0.0
    """It counts once it has lasted this long."""
    log: bool = True
    """False if it is logged where it is found, or is no news."""


class Health:
    def __init__(
        self, camera: Camera, images: ImageSubscription, senses: Senses, worker: Worker, forecast_rate: float
    ) -> None:
        self._camera, self._images, self._senses, self._worker = camera, images, senses, worker
        self._tally, self._forecast_rate = camera.tally, forecast_rate
        self._since_s: dict[str, float] = {}
        self._shown_s: dict[str, float] = {}
        self.troubles: list[Trouble] = []
        """At the last check, the worst first."""

    def check(self) -> None:
        """A trouble is logged when it begins, and not again unless it has been gone for a while."""
        now_s = time.monotonic()
        found = {kind_of(trouble.text): trouble for trouble in self._find(now_s)}
        self._since_s = {kind: self._since_s.get(kind, now_s) for kind in found}
        found = {kind: trouble for kind, trouble in found.items() if now_s - self._since_s[kind] >= trouble.after_s}
        self._shown_s = {kind: when_s for kind, when_s in self._shown_s.items() if now_s - when_s < WINDOW_S}
        for kind, trouble in found.items():
            if trouble.log and kind not in self._shown_s:
                _log.log(trouble.level, "%s: %s", self._tally.topic, trouble.text)
            self._shown_s[kind] = now_s
        self.troubles = sorted(found.values(), key=lambda trouble: -trouble.level)

    def _find(self, now_s: float) -> Iterator[Trouble]:
        yield from self._of_arrival(now_s)
        yield from self._of_answers(now_s)
        yield from (Trouble(text, level, log=False) for level, text in self._tally.troubles())
        yield from self._of_subscribers()
        if arrivals := recent(self._tally.arrivals):
            yield from self._of_frame_ids()
            yield from self._of_picture(now_s)
            yield from self._of_stamps(arrivals)
        if answers := recent(self._tally.answers)[-_LATEST:]:
            yield from self._of_pace(answers)
            yield from self._of_metres()
            yield from self._of_forecast(answers)

    def _of_arrival(self, now_s: float) -> Iterator[Trouble]:
        if now_s - self._tally.lost_s < WINDOW_S:
            counts = f"{max(self._tally.lost, 1):,} or more lost, and {self._tally.received:,} received so far"
            text = f"frames are being lost on the way: {counts}. {remedy_for_loss(get_rmw_implementation_identifier())}"
            yield Trouble(text, logging.ERROR if self._images.complaint else logging.WARNING)
        elif self._images.complaint:
            yield Trouble(self._images.complaint, logging.ERROR)

    def _of_answers(self, now_s: float) -> Iterator[Trouble]:
        if building := self._camera.model.detector.building:
            yield Trouble(f"{building} Nothing is published until then.")
        elif self._worker.busy_s() > PATIENCE_S:
            text = "Frames arrive, but none is answered: the model is too slow here, or the engine hangs."
            yield Trouble(f"{text} Set a faster model, or restart the node.", logging.ERROR)
        elif self._tally.bad_since_s < now_s - PATIENCE_S and recent(self._tally.arrivals):
            yield Trouble("Frames arrive, but none is answered.", logging.ERROR, log=False)
        elif self._tally.bad_since_s == math.inf and self._unseen_s(now_s) > PATIENCE_S:
            text = "Frames arrive, but none is answered: they wait for the other cameras' turns."
            yield Trouble(f"{text} Set a faster model, or give the node fewer cameras.", logging.ERROR)

    def _unseen_s(self, now_s: float) -> float:
        """How long frames have been arriving without the worker's getting to one."""
        if self._tally.received <= self._tally.answered + self._tally.dropped + self._tally.bad:
            return 0.0
        seen_s = max((feed.seen_s for feed in self._camera.feeds.values()), default=-math.inf)
        return now_s - next((one.steady_s for one in recent(self._tally.arrivals) if one.steady_s > seen_s), now_s)

    def _of_frame_ids(self) -> Iterator[Trouble]:
        """One that has only been renamed has not taken turns with another."""
        feeds = self._camera.feeds
        latest_s = max((feed.seen_s for feed in feeds.values()), default=0.0)
        for frame_id, feed in feeds.items():
            if feed.turns >= _ENOUGH and not feed.stale and latest_s - feed.seen_s > PATIENCE_S:
                text = f"frame_id {frame_id[:60]!r} has gone silent, while others go on. Check that camera."
                yield Trouble(f"{text} If it is meant to be off, call the reset service.", logging.ERROR)

    def _of_picture(self, now_s: float) -> Iterator[Trouble]:
        feeds = self._camera.feeds.values()
        sights = {feed.sight for feed in feeds if now_s - feed.seen_s < WINDOW_S}
        if self._camera.unmasked < _MIN_UNMASKED:
            text = f"ignore_mask leaves only {self._camera.unmasked:.2%} of the picture, too little to hold an object."
            yield Trouble(f"{text} Paint the view white, and only what is to be ignored black.")
        if Sight.BLIND in sights or any(now_s - feed.blind_s < BLIND_AFTER_S for feed in feeds):  # it may flicker
            yield Trouble(f"{ADVICE[Sight.BLIND]} Nothing is published until the picture returns.", logging.ERROR)
        if Sight.FROZEN in sights:
            yield Trouble(ADVICE[Sight.FROZEN])

    def _of_stamps(self, arrivals: list[Sample]) -> Iterator[Trouble]:
        skew_s = median(sample.age_s for sample in arrivals[-_LATEST:])
        if not -_MAX_LEAD_S <= skew_s <= self._camera.model.detector.config.max_gap:
            yield Trouble(f"The stamps are {_off(skew_s)}, which the forecast runs on. {_SYNCHRONISE}", log=False)
        run = _LATEST + len(self._camera.feeds) - 1  # cameras on one topic may share each stamp
        if len(arrivals) >= run and len({sample.stamp_ns for sample in arrivals[-run:]}) == 1:
            yield Trouble("The stamps do not advance, so nothing is tracked. Check the camera's clock.", log=False)
        elif (rate := stamp_rate(arrivals)) >= 0 and abs(rate - 1) > _MAX_RATE_ERROR:  # under 0, they have jumped back
            text = f"The stamps run at {rate:.2f} times the rate of the node's clock. {_SYNCHRONISE}"
            yield Trouble(text, log=False)

    def _of_pace(self, answers: list[Sample]) -> Iterator[Trouble]:
        feeds = [feed for feed in self._camera.feeds.values() if time.monotonic() - feed.answered_s < WINDOW_S]
        if any(feed.jumps.fault for feed in feeds):
            yield Trouble(
                "the frames' size or stamps keep jumping, so each starts afresh, under new ids. If several cameras "
                "share the topic, give each its own frame_id."
            )
        if any(feed.gaps.fault and not feed.jumps.fault for feed in feeds):
            yield Trouble(
                f"frames are answered more than max_gap ({self._camera.model.detector.config.max_gap:g} s) apart, so "
                "each starts afresh, under new ids. Raise max_gap or the camera's rate, or set a faster model."
            )
        if len(answers) < _ENOUGH:  # answers that are very late are also few
            answers = list(self._tally.answers.copy())[-_ENOUGH:]
        if len(answers) >= _ENOUGH and (delay_s := median(sample.held_s for sample in answers)) > _MAX_DELAY_S:
            yield Trouble(f"answers come {delay_s:,.1f} s after their frames. Set queue:=latest, or a faster model.")

    def _of_subscribers(self) -> Iterator[Trouble]:
        for outlet in self._camera.publishers.outlets.values():
            if not (subscribers := outlet.subscribers()):
                continue
            if fault := outlet.lapses.fault:
                yield Trouble(f"nothing is published on {outlet.topic}: {fault}", after_s=SETTLE_S)
            elif outlet.output and subscribers > outlet.served():
                text = (
                    f"a subscriber of {outlet.topic} gets nothing. It must take {outlet.output.message_type.__name__}"
                )
                yield Trouble(f"{text}, and be volatile, with no deadline.", after_s=PATIENCE_S)

    def _of_metres(self) -> Iterator[Trouble]:
        mount, calibration, feeds = self._camera.mount, self._senses.calibration, self._live_feeds()
        outlets = self._camera.publishers.outlets.values()
        if mount.depth_topic or mount.ground_frame or any(one.row.metres and one.served() for one in outlets):
            if faults := list(filter(None, map(calibration.faults.get, feeds))):
                yield Trouble(faults[0], log=False)
            elif not all(feed.stream.camera for feed in feeds.values()):
                text = f"no metres: the camera's CameraInfo has not come on {calibration.inbox.topic}."
                yield Trouble(f"{text} Publish it, or set camera_info_topic.", after_s=SETTLE_S)
        for source, cause in self._senses.faults.items():
            yield Trouble(f"ranges are less sure, for want of {source}: {cause}", after_s=SETTLE_S / 2)

    def _of_forecast(self, answers: list[Sample]) -> Iterator[Trouble]:
        if not self._camera.publishers.watched(When.CLOCK):
            return
        if not self._forecast_rate:
            yield Trouble("no forecast: forecast_rate is 0. Raise it.")
            return
        max_gap, tick_s = self._camera.model.detector.config.max_gap, 1 / self._forecast_rate
        age_s = median(sample.age_s for sample in answers)
        transit_s = median(sample.age_s - sample.held_s for sample in answers)
        pause_s = median([b.stamp_ns - a.stamp_ns for a, b in pairwise(answers)] or [0]) / 1e9
        feeds = self._live_feeds().values()
        starved = any(feed.answered_s - feed.forecast_s > SETTLE_S / 2 + tick_s for feed in feeds)
        if starved and len(answers) > 1 and answers[0].clock_ns == answers[-1].clock_ns:
            text = "no forecast: the node's clock stands still. Publish /clock, or turn use_sim_time off."
        elif starved and (age_s < 0 or transit_s > _MAX_TRANSIT_S):
            text = f"no forecast: the stamps are {_off(age_s)}. {_SYNCHRONISE}"
        elif starved or (len(answers) >= _ENOUGH and age_s + pause_s > max_gap + tick_s):
            text = (
                f"no forecast, or one with gaps: it reaches only max_gap ({max_gap:g} s) past a stamp, but frames are "
                f"answered {pause_s:.2f} s apart, with stamps {_off(age_s)}. Raise max_gap, or set a faster model."
            ) + f" {_SYNCHRONISE}" * (transit_s > max_gap / 2)
        else:
            return
        yield Trouble(text, after_s=SETTLE_S + tick_s)

    def _live_feeds(self) -> dict[str, Feed]:
        since_s = time.monotonic() - PATIENCE_S
        return {name: feed for name, feed in self._camera.feeds.items() if feed.answered_s > since_s}


def _off(age_s: float) -> str:
    return f"{abs(age_s):,.2f} s {'behind' if age_s > 0 else 'ahead of'} the node's clock"
