"""A camera that is not upright: its frames turned for the network, and the boxes turned back."""

from dataclasses import replace

import cv2
import numpy as np

from vodet_ros.core.arrays import Rgb
from vodet_ros.core.detections import Detections

_CODES = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def turn(rgb: Rgb, degrees: int) -> Rgb:
    """Clockwise."""
    return cv2.rotate(rgb, _CODES[degrees]) if degrees else rgb


def turned_size(size: tuple[int, int], degrees: int) -> tuple[int, int]:
    return size[::-1] if degrees % 180 else size


def turn_back(found: Detections, degrees: int, turned_hw: tuple[int, ...]) -> Detections:
    """Boxes found in a turned frame of that size, in the pixels of the frame as it came."""
    (height, width), xyxy = turned_hw, found.xyxy
    for _ in range(degrees // 90):
        left, top, right, bottom = xyxy.T
        xyxy, height, width = np.column_stack([top, width - right, bottom, width - left]), width, height
    return replace(found, xyxy=xyxy)
