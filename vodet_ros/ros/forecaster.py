"""Publishing where the objects are now."""

from collections.abc import Callable

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from vodet_ros.core.errors import ConfigError
from vodet_ros.ros.messages import detections_message, to_stamp
from vodet_ros.runtime.stream import Stream

_MAX_RATE_HZ = 1000


class Forecaster:
    """Runs on the executor's thread, so it keeps its rate while the worker is busy with a frame."""

    def __init__(self, node: Node, rate_hz: object, streams: Callable[[], dict[str, Stream]]) -> None:
        if isinstance(rate_hz, bool) or not isinstance(rate_hz, int | float) or not 0 <= rate_hz <= _MAX_RATE_HZ:
            raise ConfigError(f"forecast_rate: expected a number of Hz from 0 to {_MAX_RATE_HZ}, got {rate_hz!r}.")
        self._clock, self._streams = node.get_clock(), streams
        self._publisher = node.create_publisher(Detection2DArray, "~/forecast", 10)
        self._last_ns: int | None = None
        if rate_hz:  # on the steady clock, because ROS time can step back
            node.create_timer(1 / rate_hz, self._publish, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _publish(self) -> None:
        now_ns = self._clock.now().nanoseconds
        if now_ns == self._last_ns or not self._publisher.get_subscription_count():  # the first: a paused simulation
            return
        self._last_ns = now_ns
        for frame_id, stream in self._streams().items():
            if (scene := stream.scene) and scene.reaches(now_ns):  # read once: the worker may replace it
                header = Header(stamp=to_stamp(now_ns), frame_id=frame_id)
                self._publisher.publish(detections_message(scene.forecast(now_ns), header))
