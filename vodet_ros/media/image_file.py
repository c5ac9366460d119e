"""Reading one image file."""

from pathlib import Path

import cv2
import PIL.ExifTags
import PIL.Image

from vodet_ros.core.arrays import Rgb
from vodet_ros.core.errors import DataError


def read_image(path: Path) -> Rgb:
    bgr = cv2.imread(str(path), cv2.IMREAD_COLOR)
    if bgr is None:
        raise DataError(f"{path}: missing, damaged or not an image.")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def read_size(path: Path) -> tuple[int, int]:
    """The height and width that `read_image` gives, from the file's header."""
    try:
        with PIL.Image.open(path) as image:
            sideways = "exif" in image.info and image.getexif().get(PIL.ExifTags.Base.Orientation, 1) > 4
            return (image.width, image.height) if sideways else (image.height, image.width)
    except (OSError, PIL.Image.DecompressionBombError):
        raise DataError(f"{path}: missing, damaged or not an image.") from None
