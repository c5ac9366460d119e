"""One image topic's streams, and the topics on which it is answered."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Header

from vodet_ros.core.arrays import Rgb
from vodet_ros.core.detections import Detections
from vodet_ros.core.errors import FrameError
from vodet_ros.core.mask import read_mask
from vodet_ros.core.warp import Warp
from vodet_ros.media.draw import draw
from vodet_ros.media.encodings import Decoder
from vodet_ros.media.recording import MAX_FRAME_IDS
from vodet_ros.media.rotation import turn, turn_back, turned_size
from vodet_ros.media.sight import Sight
from vodet_ros.ros.messages import to_stamp
from vodet_ros.ros.node.feed import Feed
from vodet_ros.ros.node.inputs.senses import Senses
from vodet_ros.ros.node.outputs import When
from vodet_ros.ros.node.outputs.base import Answer, Site
from vodet_ros.ros.node.outputs.publishers import Publishers
from vodet_ros.ros.node.settings import Mount
from vodet_ros.ros.node.tally import Sample, Tally
from vodet_ros.runtime.time_policy import Event

_GRID_PX = 32
"""Input pixels between the lines that show the warp."""
_RESTARTS = (Event.GAP.value, Event.REWOUND.value, Event.RESIZED.value)


class Camera:
    """Keeps one feed per frame_id. Only the worker calls `answer`; the executor's thread calls the rest."""

    def __init__(self, node: Node, mount: Mount, site: Site, depth: int) -> None:
        self.mount, self.model = mount, site.model
        self._mask = np.rot90(read_mask(mount.ignore_mask), -mount.rotation // 90) if mount.ignore_mask else None
        self.unmasked = 1.0 if self._mask is None else float(self._mask.mean())
        """The share of the picture in which objects count."""
        self.tally = Tally(node.resolve_topic_name(mount.topic))
        self.publishers = Publishers(node, mount.prefix, site, depth)
        self.feeds: dict[str, Feed] = {}
        """Replaced and never changed, so either thread may read it."""

    def reset(self) -> None:
        for feed in self.feeds.values():
            feed.stale = True

    def answer(self, image: Any, arrival: Sample, senses: Senses) -> Answer | None:
        """None while the camera is blind."""
        header, rotation = image.header, self.mount.rotation
        feed = self.feeds.get(header.frame_id) or self._new_feed()
        if feed.stale:
            feed.reset()
        rgb, source_hw = feed.decode.reduced(image, self.model.detector.config.source_pixels)
        self._keep(header.frame_id, feed)
        feed.sight, feed.seen_s = feed.check.look(rgb, arrival.stamp_ns, arrival.steady_s), time.monotonic()
        if feed.sight is Sight.BLIND:
            feed.blind_s = feed.seen_s
            feed.forget()
            return None

        stream, size = feed.stream, turned_size(source_hw, rotation)
        stream.camera = senses.calibration.camera(header.frame_id, source_hw, alone=len(self.feeds) == 1)
        ranges = senses.ranges(header, arrival.steady_s) if stream.camera else {}
        step = partial(stream.step, turn(rgb, rotation), arrival.stamp_ns, source_hw=size)
        restarts = {cause: stream.counts[cause] for cause in _RESTARTS}
        try:
            found = step(**ranges)
        except FrameError as error:
            if not ranges:
                raise
            found = step()  # bad depth must not cost the frame
            senses.refuse(error)
        restart = next((cause for cause, count in restarts.items() if stream.counts[cause] > count), "")
        feed.gaps.note(restart if restart == Event.GAP.value else "")
        feed.jumps.note("" if restart == Event.GAP.value else restart)
        feed.remember(arrival.clock_ns)
        feed.answered_s, found = time.monotonic(), found.only(self.model.classes)
        if found.xyz is not None:
            self.tally.unranged += int(np.isnan(found.xyz[:, 0]).sum())
        warp = stream.warp if self.model.show_warp else None
        whole = rgb.shape[:2] == source_hw
        picture = (lambda: rgb) if whole else partial(feed.decode.fork(), image)
        drawing = partial(_drawing, picture, rotation, found, warp)
        return Answer(header, turn_back(found, rotation, size), arrival.steady_s, drawing)

    def forecast(self, now_ns: int) -> None:
        for frame_id, feed in self.feeds.items():
            if scene := feed.scene_for(now_ns):
                found = turn_back(scene.forecast(now_ns).only(self.model.classes), self.mount.rotation, scene.source_hw)
                self.publishers.publish(When.CLOCK, Answer(Header(stamp=to_stamp(now_ns), frame_id=frame_id), found))
                feed.forecast_s = time.monotonic()

    def _new_feed(self) -> Feed:
        stream = self.model.detector.stream(ignore_mask=self._mask)
        stream.counts = self.tally.events  # one count for the topic, which outlives a stream
        feed = Feed(stream, partial(Decoder, self.mount.encoding, self.tally.complain))
        if len(self.feeds) == MAX_FRAME_IDS:  # a driver that numbers its frames in frame_id can go blind too
            feed.check = next(iter(self.feeds.values())).check
        return feed

    def _keep(self, frame_id: str, feed: Feed) -> None:
        others = [(name, other) for name, other in self.feeds.items() if name != frame_id]
        feed.turns += next(reversed(self.feeds.values()), feed) is not feed
        if len(others) == MAX_FRAME_IDS:
            self.tally.complain(f"more than the limit of {MAX_FRAME_IDS} frame_ids. The least recent loses its state.")
        self.feeds = dict([*others, (frame_id, feed)][-MAX_FRAME_IDS:])


def _drawing(picture: Callable[[], Rgb], rotation: int, found: Detections, warp: Warp | None) -> Rgb:
    rgb, grid = turn(picture(), rotation), None
    if warp:
        sides = zip(warp, rgb.shape[1::-1], strict=True)
        grid = [axis.to_plain(np.arange(_GRID_PX, axis.length, _GRID_PX)) * side / axis.length for axis, side in sides]
    return draw(rgb, found, grid=grid)
