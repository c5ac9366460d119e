"""Reading one image file."""

from pathlib import Path

import cv2

from vodet_ros.core.arrays import Rgb
from vodet_ros.core.errors import DataError


def read_image(path: Path) -> Rgb:
    bgr = cv2.imread(str(path), cv2.IMREAD_COLOR)
    if bgr is None:
        raise DataError(f"{path}: missing, damaged or not an image.")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)
