"""Drawing detections on a frame."""

import zlib

import cv2

from vodet_ros.core.arrays import Rgb
from vodet_ros.core.detections import Detections

_COLOURS = (
    (80, 220, 100),
    (255, 120, 120),
    (90, 200, 255),
    (255, 210, 60),
    (230, 140, 255),
    (255, 160, 60),
    (0, 230, 200),
)
_FONT, _FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.4


def draw(rgb: Rgb, found: Detections, names_only: bool = False) -> Rgb:
    canvas = rgb.copy()
    corners = found.xyxy.round().astype(int).tolist()
    for box, score, label, track in zip(corners, found.scores, found.labels, found.ids, strict=True):
        colour = _COLOURS[zlib.crc32(label.encode()) % len(_COLOURS)]
        text = label if names_only else f"{label} #{track} {score:.2f}"
        (width, height), drop = cv2.getTextSize(text, _FONT, _FONT_SCALE, 1)
        left, bottom = box[0], max(box[1], height + drop)
        cv2.rectangle(canvas, box[:2], box[2:], colour, 2)
        cv2.rectangle(canvas, (left, bottom - height - drop), (left + width, bottom), colour, cv2.FILLED)
        cv2.putText(canvas, text, (left, bottom - drop), _FONT, _FONT_SCALE, (0, 0, 0), 1, cv2.LINE_AA)
    return canvas
