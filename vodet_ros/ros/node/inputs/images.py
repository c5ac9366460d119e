"""A camera's image subscription, which says why when no frame comes."""

import logging
import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSCompatibility, qos_check_compatible
from rclpy.utilities import get_rmw_implementation_identifier
from sensor_msgs.msg import CompressedImage, Image

from vodet_ros.media.compressed_image import VIDEO_REFUSAL
from vodet_ros.media.records import COMPRESSED_IMAGE, IMAGE
from vodet_ros.ros.messages import to_ns
from vodet_ros.ros.node.inputs.overflow import Overflow
from vodet_ros.ros.node.inputs.subscription import BEST_EFFORT, RELIABLE, Subscription, Terms
from vodet_ros.ros.qos_events import UnsupportedEventTypeError, on_message_lost

PATIENCE_S = 3.0
_DISCOVERY_S = 1.0
"""A new publisher's first frame can come this long before the graph lists it."""
_POLICIES = {"auto": None, "reliable": RELIABLE, "best_effort": BEST_EFFORT}
_CLASSES = {IMAGE: Image, COMPRESSED_IMAGE: CompressedImage}
_VIDEO_TYPES = ("FFMPEGPacket", "CompressedVideo")
_log = logging.getLogger(__name__)


class ImageSubscription(Subscription):
    def __init__(
        self,
        node: Node,
        topic: str,
        reliability: str,
        depth: int,
        on_image: Callable[[Any], None],
        on_lost: Callable[[int], None],
    ) -> None:
        super().__init__(node, topic, _CLASSES, depth)
        self._forced, self._on_image, self._on_lost = _POLICIES[reliability], on_image, on_lost
        self.complaint = ""
        """Why no frames come, if that is so."""
        self._publisher_ids: set[bytes] = set()
        self._last_frame_s, self._new_publisher_s = -math.inf, time.monotonic()
        self._began_s = time.monotonic()
        super().poll()
        self.follow(self.terms or Terms(COMPRESSED_IMAGE if self.topic.endswith("/compressed") else IMAGE))

    def poll(self) -> None:
        super().poll()
        ids = {bytes(info.endpoint_gid) for info in self.publishers}
        if ids - self._publisher_ids:
            self._new_publisher_s = time.monotonic()
        self._publisher_ids = ids
        if self._overflow and self.publishers and (lost := self._overflow.poll()) is not None:
            self._on_lost(lost)
        if kind := self.unreadable_type():
            self.complaint = complaint_of_type(kind, self.topic)
        elif self._forced == RELIABLE and any(_unheard(info.qos_profile.reliability) for info in self.publishers):
            self.complaint = (
                "its publisher is best_effort, which reliability:=reliable cannot hear. Use reliability:=auto."
            )
        else:
            self.complaint = self._of_silence()

    def follow(self, terms: Terms) -> None:
        before, terms = self.terms, Terms(terms.kind, self._forced or terms.reliability)  # a latched frame is stale
        super().follow(terms)
        self.reliability = terms.reliability.name.lower()
        if before not in (None, terms):
            _log.info("%s: now %s %s, as its publishers are.", self.topic, self.reliability, terms.kind)

    def _subscribe(self, terms: Terms) -> Any:
        uncounted = terms.reliability == BEST_EFFORT and "cyclonedds" in get_rmw_implementation_identifier()
        self._overflow = Overflow() if uncounted else None
        try:
            return self._create(terms, self._receive, event_callbacks=on_message_lost(self._on_lost))
        except UnsupportedEventTypeError:
            return self._create(terms, self._receive)

    def _receive(self, image: Any) -> None:
        self._last_frame_s = time.monotonic()
        if self._overflow:
            self._overflow.note(to_ns(image.header.stamp), len(image.data))
        self._on_image(image)

    def _of_silence(self) -> str:
        now_s = time.monotonic()
        if now_s - self._last_frame_s < PATIENCE_S:
            return ""
        silent_s = now_s - max(self._last_frame_s, self._began_s)  # a driver that keeps restarting is always new
        if now_s - self._new_publisher_s < PATIENCE_S and (self.complaint or silent_s < PATIENCE_S + _DISCOVERY_S):
            return self.complaint
        if self._publisher_ids and self._last_frame_s < self._new_publisher_s - _DISCOVERY_S:
            return (
                "a publisher is matched, but no frame has come from it. Unless it is paused or waits to start, the "
                "transport is not getting through: run both as the same user, and containers with --ipc=host and "
                "--network=host."
            )
        others = sorted(
            name
            for name, kinds in self._node.get_topic_names_and_types()
            if _CLASSES.keys() & kinds
            and name != self.topic
            and "/debug_image" not in name
            and self._node.count_publishers(name)
        )
        cause = "has gone silent" if self._publisher_ids or self._last_frame_s > -math.inf else "has no publisher"
        return f"{cause}. Other image topics: {', '.join(others) or 'none'}."


def complaint_of_type(kind: str, topic: str) -> str:
    if kind.endswith(_VIDEO_TYPES):
        return f"{kind} {VIDEO_REFUSAL.replace('TOPIC', topic)}"
    return f"carries {kind}. This node reads {' and '.join(_CLASSES)}."


def _unheard(offered: Any) -> bool:
    """Whether a reliable subscription is deaf to it. The middleware says, as under Zenoh it never is."""
    verdict, _ = qos_check_compatible(Terms(IMAGE, offered).qos(1), Terms(IMAGE).qos(1))
    return verdict == QoSCompatibility.ERROR
