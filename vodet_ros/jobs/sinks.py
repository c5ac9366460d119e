"""Where detections go. Each sink yields a function that takes a frame and its answer, and its file appears whole."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from types import SimpleNamespace as Message

import cv2
import numpy as np

from vodet_ros.core.detections import Detections
from vodet_ros.core.errors import ConfigError
from vodet_ros.core.files import atomic
from vodet_ros.media.draw import draw
from vodet_ros.media.frame import Frame
from vodet_ros.media.records import Record, header

Add = Callable[[Frame, Detections], None]
TOPIC = "/vodet/detections"
_NO_POSE = Message(
    pose=Message(position=Message(x=0.0, y=0.0, z=0.0), orientation=Message(x=0.0, y=0.0, z=0.0, w=1.0)),
    covariance=np.zeros(36),
)


@contextmanager
def _json_lines(path: Path) -> Iterator[Add]:
    def add(frame: Frame, found: Detections) -> None:
        detections = [
            {"label": label, "score": round(score, 4), "xyxy": [round(edge, 2) for edge in box], "id": track}
            for box, score, label, track in _rows(found)
        ]
        origin = {"file": frame.file} if frame.file else {"frame_id": frame.frame_id}
        file.write(json.dumps({"stamp_ns": frame.stamp_ns, **origin, "detections": detections}) + "\n")

    with atomic(path) as partial, partial.open("w", encoding="utf-8") as file:
        yield add


@contextmanager
def _mcap(path: Path) -> Iterator[Add]:
    """What the node would have published, under the image's header and at its time of recording."""
    from vodet_ros.media.bags.writer import write_bag

    def add(frame: Frame, found: Detections) -> None:
        message = Message(header=header(frame.stamp_ns, frame.frame_id), detections=[])
        for (left, top, right, bottom), score, label, track in _rows(found):
            centre = Message(position=Message(x=(left + right) / 2, y=(top + bottom) / 2), theta=0.0)
            box = Message(center=centre, size_x=right - left, size_y=bottom - top)
            result = Message(hypothesis=Message(class_id=label, score=score), pose=_NO_POSE)
            message.detections.append(Message(header=message.header, results=[result], bbox=box, id=str(track)))
        log_ns = frame.stamp_ns if frame.log_ns is None else frame.log_ns
        write(Record(TOPIC, "vision_msgs/msg/Detection2DArray", message, log_ns))

    with write_bag(path, "mcap", lone=True) as write:
        yield add


@contextmanager
def _video(path: Path) -> Iterator[Add]:
    from vodet_ros.media.video import write_video

    with write_video(path) as write:
        yield lambda frame, found: write(frame._replace(rgb=draw(frame.rgb, found)))


@contextmanager
def _picture(path: Path) -> Iterator[Add]:
    def add(frame: Frame, found: Detections) -> None:
        if partial.exists():
            raise ConfigError(f"{path}: a picture holds one frame, and the source has more. Write an .mp4.")
        partial.write_bytes(cv2.imencode(path.suffix, draw(frame.rgb, found)[..., ::-1])[1].tobytes())

    with atomic(path) as partial:
        yield add


def _rows(found: Detections) -> Iterator[tuple[list[float], float, str, int]]:
    return zip(found.xyxy.tolist(), found.scores.tolist(), found.labels.tolist(), found.ids.tolist(), strict=True)


SINKS: dict[str, Callable[[Path], AbstractContextManager[Add]]] = {
    ".jsonl": _json_lines,
    ".mcap": _mcap,
    ".mp4": _video,
    ".png": _picture,
    ".jpg": _picture,
}
DRAWN = {suffix for suffix, sink in SINKS.items() if sink in (_video, _picture)}
"""These need each frame at its full size."""
