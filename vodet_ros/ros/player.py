"""Publishing a recording as a camera would."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

from rclpy.duration import Duration
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image

from vodet_ros.core.errors import ConfigError
from vodet_ros.media.frame import Frame, Frames
from vodet_ros.media.source import open_source
from vodet_ros.ros.context import ros_context
from vodet_ros.ros.messages import IMAGE_TYPE, image_message, to_stamp

FRAME_ID = "camera_color_left"
_MAX_PAUSE_S = 3.0
_POLL_S = 0.05
_TICK_S = 0.01
SETTLE_S = 0.5
"""Discovery runs both ways, and a message sent before the other side has finished it is lost."""


def paced(frames: Frames, rate: float = 1.0, tick: Callable[[int], None] = lambda now_ns: None) -> Frames:
    """Yield each frame when its stamp is due, and `tick` the recording's time while waiting.

    Long gaps are cut short, and lost time is not made up in a burst.
    """
    last_ns, due = None, 0.0
    for frame in frames:
        if last_ns is None:
            due = time.monotonic()
        else:
            start, due = due, max(time.monotonic(), due + min((frame.stamp_ns - last_ns) / 1e9, _MAX_PAUSE_S) / rate)
            while (now := time.monotonic()) < due:
                tick(min(last_ns + round((now - start) * rate * 1e9), frame.stamp_ns))
                time.sleep(min(due - now, _TICK_S))
        tick(last_ns := frame.stamp_ns)
        yield frame


class Player:
    """Publishes frames reliably, as rgb8, under their own stamps."""

    def __init__(self, node: Node, topic: str, clock: bool = False) -> None:
        self.images = node.create_publisher(Image, topic, 10)
        self._clock = node.create_publisher(Clock, "/clock", 10) if clock else None

    def tick(self, now_ns: int) -> None:
        if self._clock:
            self._clock.publish(Clock(clock=to_stamp(now_ns)))

    def publish(self, frame: Frame) -> None:
        self.images.publish(image_message(frame, FRAME_ID))


def play(source: Path, topic: str, rate: float, clock: bool, into: str | None, arguments: Sequence[str]) -> int:
    """Publish every frame once, and return how many. `into` names a node whose image topic replaces `topic`."""
    if not rate > 0:
        raise ConfigError(f"--rate: expected a number above 0, got {rate}.")
    frames, count = open_source(source), 0
    with ros_context(arguments):
        node = Node("vodet_play")
        player = Player(node, _await_image_topic(node, into) if into else topic, clock)
        while into and not player.images.get_subscription_count():
            time.sleep(_POLL_S)
        time.sleep(SETTLE_S)
        for frame in paced(frames, rate, player.tick):
            player.publish(frame)
            count += 1
        player.images.wait_for_all_acked(Duration(seconds=2))
        node.destroy_node()
    return count


def _await_image_topic(node: Node, subscriber: str) -> str:
    """Wait until the node of that name subscribes to images, and return the topic."""
    wanted = PurePosixPath(node.get_namespace(), subscriber)
    node.get_logger().info(f"Waiting for {wanted} to subscribe to images.")
    while True:
        for topic, _ in node.get_topic_names_and_types():
            for info in node.get_subscriptions_info_by_topic(topic):
                if info.topic_type == IMAGE_TYPE and PurePosixPath(info.node_namespace, info.node_name) == wanted:
                    return topic
        time.sleep(_POLL_S)
