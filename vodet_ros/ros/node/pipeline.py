"""What runs while the node is active."""

import logging
from functools import partial
from typing import NamedTuple

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node

from vodet_ros.core.plural import counted
from vodet_ros.ros.node.camera import Camera
from vodet_ros.ros.node.clock import NodeClock
from vodet_ros.ros.node.diagnostics import camera_status
from vodet_ros.ros.node.forecaster import Forecaster
from vodet_ros.ros.node.health import Health
from vodet_ros.ros.node.inputs.images import ImageSubscription
from vodet_ros.ros.node.inputs.senses import Senses
from vodet_ros.ros.node.inputs.transforms import Transforms
from vodet_ros.ros.node.settings import NodeSettings
from vodet_ros.ros.node.worker import Worker

QOS_DEPTHS = {"latest": 5, "all": 200}
_log = logging.getLogger(__name__)


class _Line(NamedTuple):
    """One camera, connected."""

    camera: Camera
    images: ImageSubscription
    health: Health


class Pipeline:
    def __init__(self, node: Node, clock: NodeClock, settings: NodeSettings, transforms: Transforms) -> None:
        self._node, self._settings, self._transforms = node, settings, transforms
        self.worker = Worker(clock, keep_all=settings.queue == "all")
        self._lines: list[_Line] = []
        self._cameras: list[Camera] = []
        self._polled: list[ImageSubscription | Senses | Transforms | Forecaster] = [transforms]
        if settings.forecast_rate:
            self._polled.append(Forecaster(node, clock, settings.forecast_rate, self._cameras))

    def connect(self, camera: Camera) -> None:
        node, settings, mount, depth = self._node, self._settings, camera.mount, QOS_DEPTHS[self._settings.queue]
        if mount.depth_topic or mount.ground_frame:
            self._transforms.open()
        senses = Senses(node, mount, 2 * depth, self._transforms)  # before the images, so that it is discovered first
        self._polled.append(senses)
        submit = partial(self.worker.submit, camera, senses)
        images = ImageSubscription(node, mount.topic, settings.reliability, depth, submit, camera.tally.count_lost)
        self._polled.append(images)
        self._cameras.append(camera)
        health = Health(camera, images, senses, self.worker, settings.forecast_rate)
        self._lines.append(_Line(camera, images, health))

    def poll(self) -> bool:
        """Returns whether a camera's level of health has changed."""
        if any(camera.publishers.need_tf() for camera in self._cameras):
            self._transforms.open()
        for part in self._polled:
            part.poll()
        before = self._levels()
        for line in self._lines:
            line.health.check()
        return self._levels() != before

    def statuses(self) -> list[DiagnosticStatus]:
        name = self._node.get_fully_qualified_name().lstrip("/")
        return [camera_status(name, one.camera, one.images.reliability, one.health.troubles) for one in self._lines]

    def stop(self) -> None:
        for part in self._polled:
            part.close()
        self.worker.stop()
        for camera in self._cameras:
            camera.reset()
            tally = camera.tally
            answered = counted(tally.answered, "frame")
            _log.info(f"{tally.topic}: {answered} answered, {tally.dropped} dropped, {tally.bad} bad.")

    def _levels(self) -> list[int]:
        return [line.health.troubles[0].level if line.health.troubles else 0 for line in self._lines]
