"""Between our arrays and ROS messages."""

from collections.abc import Sequence

import numpy as np
from builtin_interfaces.msg import Time
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import Detection2D, Detection2DArray, LabelInfo, ObjectHypothesisWithPose, VisionClass

from vodet_ros.core.detections import Detections
from vodet_ros.media.frame import Frame


def to_ns(stamp: Time) -> int:
    return stamp.sec * 10**9 + stamp.nanosec


def to_stamp(stamp_ns: int) -> Time:
    seconds, nanoseconds = divmod(stamp_ns, 10**9)
    return Time(sec=seconds, nanosec=nanoseconds)


def image_message(frame: Frame, frame_id: str) -> Image:
    height, width = frame.rgb.shape[:2]
    header = Header(stamp=to_stamp(frame.stamp_ns), frame_id=frame_id)
    message = Image(header=header, height=height, width=width, encoding="rgb8", step=3 * width)
    # Fills the message's own array.array: one copy. Humble checks any other type element by element.
    message.data.frombytes(np.ascontiguousarray(frame.rgb))
    return message


def label_info_message(names: Sequence[str], wanted: Sequence[str], threshold: float, stamp: Time) -> LabelInfo:
    classes = [VisionClass(class_id=number, class_name=name) for number, name in enumerate(names) if name in wanted]
    return LabelInfo(header=Header(stamp=stamp), class_map=classes, threshold=threshold)


class DetectionsPublisher:
    """For one thread. It fills the same messages again and again, as making one takes several times as long."""

    def __init__(self, node: Node, topic: str, depth: int) -> None:
        self.publisher = node.create_publisher(Detection2DArray, topic, depth)
        self._message = Detection2DArray()
        self._spares: list[Detection2D] = []

    def publish(self, found: Detections, header: Header) -> None:
        self._spares += [
            Detection2D(results=[ObjectHypothesisWithPose()]) for _ in range(len(self._spares), len(found))
        ]
        columns = (found.xyxy, found.scores, found.labels, found.ids)
        rows = zip(self._spares, *(column.tolist() for column in columns), strict=False)  # no NumPy scalars
        for detection, (left, top, right, bottom), score, label, track in rows:
            detection.header, detection.id = header, str(track)
            hypothesis, box = detection.results[0].hypothesis, detection.bbox
            hypothesis.class_id, hypothesis.score = label, score
            box.center.position.x, box.center.position.y = (left + right) / 2, (top + bottom) / 2
            box.size_x, box.size_y = right - left, bottom - top
        self._message.header, self._message.detections = header, self._spares[: len(found)]
        self.publisher.publish(self._message)  # which serialises it before it returns


def read_detections(message: Detection2DArray) -> Detections:
    boxes = [detection.bbox for detection in message.detections]
    centres = np.array([(box.center.position.x, box.center.position.y) for box in boxes]).reshape(-1, 2)
    sizes = np.array([(box.size_x, box.size_y) for box in boxes]).reshape(-1, 2)
    best = [detection.results[0].hypothesis for detection in message.detections]
    return Detections(
        np.hstack([centres - sizes / 2, centres + sizes / 2]),
        np.array([hypothesis.score for hypothesis in best]),
        np.array([hypothesis.class_id for hypothesis in best], str),
        np.array([int(detection.id) for detection in message.detections], np.int64),
    )
