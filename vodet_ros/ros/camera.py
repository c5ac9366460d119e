"""An image subscription whose reliability follows the publishers."""

from collections.abc import Callable

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from vodet_ros.core.errors import ConfigError
from vodet_ros.ros.messages import IMAGE_TYPE

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

_POLICIES = {"auto": None, "reliable": ReliabilityPolicy.RELIABLE, "best_effort": ReliabilityPolicy.BEST_EFFORT}
_POLL_S = 0.2
_PATIENCE_POLLS = 25
_DEPTH = 5


class CameraSubscription:
    """Reliable unless a publisher is best effort.

    A reliable subscription hears nothing from a best-effort camera, and a best-effort one loses large frames
    that a reliable camera would have sent again.
    """

    def __init__(self, node: Node, topic: str, reliability: str, on_image: Callable[[Image], None]) -> None:
        if reliability not in _POLICIES:
            raise ConfigError(f"reliability: expected one of {', '.join(_POLICIES)}, got {reliability!r}.")
        self._node, self._topic, self._on_image, self._forced = node, topic, on_image, _POLICIES[reliability]
        self._subscribe(self._forced or ReliabilityPolicy.RELIABLE)
        self.topic: str = self._subscription.topic_name
        self._lonely_polls, self._complaint = 0, ""
        node.create_timer(_POLL_S, self._poll, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _subscribe(self, policy: ReliabilityPolicy) -> None:
        self._policy = policy
        self._subscription = self._node.create_subscription(
            Image,
            self._topic,
            self._on_image,
            QoSProfile(depth=_DEPTH, reliability=policy),
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),  # `_poll` handles mismatches
        )

    def _poll(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        self._lonely_polls = 0 if publishers else self._lonely_polls + 1
        offered = {info.qos_profile.reliability for info in publishers if info.topic_type == IMAGE_TYPE}
        lossy = ReliabilityPolicy.BEST_EFFORT in offered
        wanted = self._forced or (ReliabilityPolicy.BEST_EFFORT if lossy else ReliabilityPolicy.RELIABLE)
        if offered and wanted != self._policy:
            self._node.destroy_subscription(self._subscription)
            self._subscribe(wanted)
            self._node.get_logger().info(f"{self.topic}: now {wanted.name.lower()}, as its publishers are.")

        complaint = ""
        if lossy and wanted == ReliabilityPolicy.RELIABLE:
            complaint = "its publisher is best_effort, which reliability:=reliable cannot hear. Use reliability:=auto."
        elif publishers and not offered:
            complaint = f"carries {publishers[0].topic_type}. This node reads {IMAGE_TYPE}."
        elif self._lonely_polls >= _PATIENCE_POLLS:
            complaint = self._complaint_of_silence()
        if complaint and complaint != self._complaint:
            self._node.get_logger().warning(f"{self.topic}: {complaint}")
        self._complaint = complaint

    def _complaint_of_silence(self) -> str:
        topics = self._node.get_topic_names_and_types()
        others = sorted(name for name, types in topics if IMAGE_TYPE in types and name != self.topic)
        return f"has no publisher. Other image topics: {', '.join(others) or 'none'}."
