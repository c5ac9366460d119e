"""Publishing a recording as its cameras would."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import HistoryPolicy, QoSProfile
from rclpy.utilities import get_rmw_implementation_identifier
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from vodet_ros.core.errors import ConfigError, DataError
from vodet_ros.media.bags.typestore import serialised
from vodet_ros.media.pace import Pace
from vodet_ros.media.recording import Recording, absolute
from vodet_ros.media.records import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE, IMAGE_TYPES, info_topic
from vodet_ros.ros.context import ros_context
from vodet_ros.ros.messages import to_stamp

_CLASSES = {IMAGE: Image, COMPRESSED_IMAGE: CompressedImage, CAMERA_INFO: CameraInfo}
_DEPTH = 50
_POLL_S = 0.05
_TICK_S = 0.01
_ZENOH_DRAIN_S = 2.0
"""rmw_zenoh has no acknowledgements to wait for: it reports at once that all has arrived."""
SETTLE_S = 0.5
"""Discovery runs both ways, and a message sent before the other side has finished it is lost."""


class Metronome:
    """Waits until each frame is due, and meanwhile tells `tick` the recording's time.

    Time that is lost is not made up in a burst.
    """

    def __init__(self, rate: float = 1.0, tick: Callable[[int], None] = lambda now_ns: None) -> None:
        self._rate, self._tick, self._pace = rate, tick, Pace()
        self._last_ns, self._due = 0, 0.0

    def wait_for(self, stamp_ns: int, log_ns: int | None = None) -> None:
        start, pause_s = self._due, self._pace.pause_ns(stamp_ns, log_ns) / 1e9 / self._rate
        self._due = max(time.monotonic(), start + pause_s)
        while (now := time.monotonic()) < self._due:
            if stamp_ns > self._last_ns:
                self._tick(min(self._last_ns + round((now - start) * self._rate * 1e9), stamp_ns))
            time.sleep(min(self._due - now, _TICK_S))
        self._tick(stamp_ns)
        self._last_ns = stamp_ns


def play(
    recording: Recording,
    topics: Sequence[str],
    rate: float,
    loop: bool,
    clock: bool,
    into: str | None,
    arguments: Sequence[str],
) -> int:
    """Publish the images as they are stored, and return how many. `into` names a node whose topics to use."""
    if not rate > 0:
        raise ConfigError(f"--rate: expected a number above 0, got {rate}.")
    if into and topics:
        raise ConfigError("--into uses the node's own topics, so it does not go with --topic. Leave one of them out.")
    names = {} if into else _route(recording, topics)
    if unplayed := [topic for topic in topics if topic not in names.values()]:
        raise _no_images(recording, unplayed)
    with ros_context(arguments, sends_images=True):
        node = Node("vodet_play")
        elsewhere: dict[str, str] = {}
        if into:
            cameras, elsewhere = _await_topics(node, into)
            names = _route(recording, cameras)
        publishers: dict[str, Any] = {}
        zenoh = "zenoh" in get_rmw_implementation_identifier()
        # When its link is busy, rmw_zenoh drops the messages of any publisher that does not keep all.
        qos = QoSProfile(history=HistoryPolicy.KEEP_ALL if zenoh else HistoryPolicy.KEEP_LAST, depth=_DEPTH)
        for own, name in names.items():
            publishers[own] = images = node.create_publisher(_CLASSES[recording.types[own]], name, qos)
            beside = info_topic(images.topic_name)
            publishers[info_topic(own)] = infos = node.create_publisher(CameraInfo, elsewhere.get(beside, beside), qos)
            kind = images.msg_type.__name__
            node.get_logger().info(f"Publishing {kind} on {images.topic_name}, and CameraInfo on {infos.topic_name}.")
        ticks = node.create_publisher(Clock, "/clock", 10) if clock else None
        while into and not all(publishers[own].get_subscription_count() for own in names):
            time.sleep(_POLL_S)
        time.sleep(SETTLE_S)

        metronome = Metronome(rate, lambda now_ns: ticks.publish(Clock(clock=to_stamp(now_ns))) if ticks else None)
        lead, count = max(names, key=recording.counts.__getitem__), 0  # cameras need not share a clock, so one leads
        with suppress(KeyboardInterrupt):  # which is how a replay is meant to be stopped
            while loop or not count:
                for record in recording.records(names):
                    data = bytes(serialised(record))
                    if record.topic == lead:
                        metronome.wait_for(record.stamp_ns, record.log_ns)
                    publishers[record.topic].publish(data)
                    count += record.type in IMAGE_TYPES
            for publisher in publishers.values():
                publisher.wait_for_all_acked(Duration(seconds=10))
            time.sleep(_ZENOH_DRAIN_S * zenoh)
        node.destroy_node()
    return count


def _route(recording: Recording, wanted: Sequence[str]) -> dict[str, str]:
    """For each of the recording's topics that is to be played, the name to publish it under."""
    if not wanted:
        return {(own := recording.choose()): own}
    if names := {absolute(name): name for name in wanted if absolute(name) in recording.counts}:
        return names
    try:
        return {recording.choose(): wanted[0]}
    except DataError:
        raise _no_images(recording, wanted) from None


def _no_images(recording: Recording, topics: Sequence[str]) -> DataError:
    return DataError(
        f"{recording.path}: has no images on {' or '.join(topics)}. "
        f"Set --topic, or the node's image_topic, to one of: {', '.join(sorted(recording.counts))}."
    )


def _await_topics(node: Node, subscriber: str) -> tuple[list[str], dict[str, str]]:
    """Wait until the node of that name subscribes to images. Return their topics, and where it takes the CameraInfo
    that it does not take beside them. The graph can tell that of one camera only."""
    wanted = PurePosixPath(node.get_namespace(), subscriber)
    node.get_logger().info(f"Waiting for {wanted} to subscribe to images.")

    def topics(*types: str) -> set[str]:
        return {
            topic
            for topic, _ in node.get_topic_names_and_types()
            for info in node.get_subscriptions_info_by_topic(topic)
            if info.topic_type in types and PurePosixPath(info.node_namespace, info.node_name) == wanted
        }

    while not topics(*IMAGE_TYPES):
        time.sleep(_POLL_S)
    time.sleep(SETTLE_S)  # for its other cameras
    cameras, taken = sorted(topics(*IMAGE_TYPES)), topics(CAMERA_INFO)
    usual = set(map(info_topic, cameras))
    others = taken - usual
    return cameras, dict.fromkeys(usual - taken, *others) if len(others) == 1 else {}
