"""The detector node: images in, detections and forecasts out."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from vision_msgs.msg import Detection2DArray

from vodet_ros.core.errors import ConfigError, FrameError, VodetError
from vodet_ros.ros.camera import CameraSubscription
from vodet_ros.ros.context import RosLogHandler, ros_context
from vodet_ros.ros.forecaster import Forecaster
from vodet_ros.ros.parameters import LIVE, PARAMETERS
from vodet_ros.ros.worker import Worker
from vodet_ros.runtime.detector import Detector


class DetectorNode(Node):
    def __init__(self) -> None:
        super().__init__("vodet")
        log = logging.getLogger("vodet_ros")
        log.setLevel(logging.INFO)
        log.addHandler(RosLogHandler(self))

        given = {
            name: str(self._declare(name, row.default))
            for name, row in PARAMETERS.items()
            if isinstance(row.default, str)
        }
        self._detector = Detector.load(
            given["model"], device=given["device"], engine=given["engine"], threads=given["threads"]
        )
        self._detector.adjust(**{name: self._declare(name, getattr(self._detector.config, name)) for name in LIVE})
        self.add_on_set_parameters_callback(self._adjust)

        publisher = self.create_publisher(Detection2DArray, "~/detections", 10)
        self.worker = Worker(self._detector, publisher.publish, self._refuse)
        rate_hz = self._declare("forecast_rate", PARAMETERS["forecast_rate"].default)
        self._forecaster = Forecaster(self, rate_hz, self.worker.streams)
        self._camera = CameraSubscription(self, given["image_topic"], given["reliability"], self.worker.submit)
        engine = self._detector.engine
        self.get_logger().info(
            f"{given['model']} on {engine.name} ({engine.device}): {self._camera.topic} -> {publisher.topic_name}"
        )

    def _declare(self, name: str, default: object) -> Any:
        descriptor = ParameterDescriptor(
            description=PARAMETERS[name].description, read_only=name not in LIVE, dynamic_typing=True
        )
        return self.declare_parameter(name, default, descriptor).value

    def _adjust(self, parameters: list[Parameter]) -> SetParametersResult:
        # Checked and applied in one callback, because Humble has none that runs after a parameter is set.
        changes = {parameter.name: parameter.value for parameter in parameters if parameter.name in LIVE}
        if None in changes.values():
            return SetParametersResult(successful=False, reason=f"{', '.join(changes)}: cannot be unset.")
        try:
            self._detector.adjust(**changes)
        except ConfigError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _refuse(self, error: FrameError) -> None:
        self.get_logger().warning(f"{self._camera.topic}: {error} Frame skipped.")


def run_node(arguments: Sequence[str]) -> None:
    """Serve until interrupted, or until the engine fails."""
    with suppress(KeyboardInterrupt), ros_context(arguments):
        node = DetectorNode()
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        try:
            while node.worker.fault is None:
                executor.spin_once()  # the camera's timer wakes it, so signals and faults are seen
        finally:
            node.worker.stop()
            node.get_logger().info(node.worker.summary())
            node.destroy_node()
        raise VodetError(f"Detection failed, so the node stops: {node.worker.fault!r}")
