"""One image topic's streams, and the topics on which it is answered."""

from dataclasses import dataclass, field
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2DArray

from vodet_ros.core.arrays import Rgb
from vodet_ros.core.detections import Detections
from vodet_ros.media.encodings import Decoder
from vodet_ros.media.recording import MAX_FRAME_IDS
from vodet_ros.media.rotation import turn, turn_back
from vodet_ros.ros.messages import detections_message, to_ns, to_stamp
from vodet_ros.ros.model import Model
from vodet_ros.ros.settings import Mount
from vodet_ros.ros.tally import Tally
from vodet_ros.runtime.stream import Stream


@dataclass
class _Feed:
    stream: Stream
    decode: Decoder = field(default_factory=Decoder)
    stale: bool = False
    """A reset has been asked for. The worker does it, as it may be in mid-step."""


class Camera:
    """Keeps one stream per frame_id. Only the worker calls `answer`; the executor's thread calls the rest."""

    def __init__(self, node: Node, mount: Mount, model: Model, depth: int) -> None:
        self._node, self.mount, self._model = node, mount, model
        self.tally = Tally(node.resolve_topic_name(mount.topic))
        self.detections = node.create_publisher(Detection2DArray, f"~{mount.prefix}/detections", depth)
        self.forecasts = node.create_publisher(Detection2DArray, f"~{mount.prefix}/forecast", MAX_FRAME_IDS)
        self.debug_images = node.create_publisher(Image, f"~{mount.prefix}/debug_image", 1)
        self._feeds: dict[str, _Feed] = {}
        """Replaced and never changed, so either thread may read it."""

    def close(self) -> None:
        for publisher in (self.detections, self.forecasts, self.debug_images):
            self._node.destroy_publisher(publisher)

    def reset(self) -> None:
        for feed in self._feeds.values():
            feed.stale = True

    def answer(self, image: Any) -> tuple[Rgb, Detections]:
        """Publishes the frame's detections. Returns it upright, with its boxes in those pixels."""
        frame_id = image.header.frame_id
        feed = self._feeds.get(frame_id) or self._new_feed()
        if feed.stale:
            feed.stream.reset()
            feed.decode, feed.stale = Decoder(), False
        rgb = turn(feed.decode(image), self.mount.rotation)
        others = [(name, other) for name, other in self._feeds.items() if name != frame_id]
        if len(others) == MAX_FRAME_IDS:
            self.tally.complain(f"more than the limit of {MAX_FRAME_IDS} frame_ids. The least recent loses its state.")
        self._feeds = dict([*others, (frame_id, feed)][-MAX_FRAME_IDS:])
        found = feed.stream.step(rgb, to_ns(image.header.stamp)).only(self._model.classes)
        self.detections.publish(self._message(found, rgb.shape[:2], image.header))
        return rgb, found

    def forecast(self, now_ns: int) -> None:
        for frame_id, feed in self._feeds.items():
            if not feed.stale and (scene := feed.stream.scene) and scene.reaches(now_ns):
                found = scene.forecast(now_ns).only(self._model.classes)
                header = Header(stamp=to_stamp(now_ns), frame_id=frame_id)
                self.forecasts.publish(self._message(found, scene.source_hw, header))

    def _new_feed(self) -> _Feed:
        stream = self._model.detector.stream()
        stream.counts = self.tally.events  # one count for the topic, which outlives a stream
        return _Feed(stream)

    def _message(self, found: Detections, upright_hw: tuple[int, ...], header: Header) -> Detection2DArray:
        return detections_message(turn_back(found, self.mount.rotation, upright_hw), header)
