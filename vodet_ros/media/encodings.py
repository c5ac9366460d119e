"""The pixels of a sensor_msgs/Image as RGB: a strided view of its buffer, and one colour conversion."""

from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np

from vodet_ros.core.arrays import Array, Rgb
from vodet_ros.core.errors import FrameError

MAX_PIXELS = 100_000_000


class RawImage(Protocol):
    encoding: str
    height: int
    width: int
    step: int
    is_bigendian: int
    data: Any


class _Layout(NamedTuple):
    channels: int
    channel_bytes: int
    to_rgb: int | None


# OpenCV names a Bayer pattern from its second row and column, so ROS's rggb is its BG.
_FAMILIES = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
_LAYOUTS = {
    f"{family}{8 * size}": _Layout(channels, size, code)
    for family, (channels, code) in _FAMILIES.items()
    for size in (1, 2)
}
_LAYOUTS |= {"8UC1": _LAYOUTS["mono8"], "8UC3": _LAYOUTS["bgr8"], "8UC4": _LAYOUTS["bgra8"]}
_LAYOUTS |= dict.fromkeys(("yuv422", "uyvy"), _Layout(2, 1, cv2.COLOR_YUV2RGB_UYVY))
_LAYOUTS |= dict.fromkeys(("yuv422_yuy2", "yuyv"), _Layout(2, 1, cv2.COLOR_YUV2RGB_YUY2))


class Decoder:
    """Decodes one camera's frames.

    Cameras put 10, 12 or 14 bits in 16 without saying so. The depth is taken as the smallest even one that has held
    every frame so far, so that a dim scene does not flicker between two.
    """

    def __init__(self) -> None:
        self._bits = 10

    def __call__(self, image: RawImage) -> Rgb:
        """The result may be a view of `image.data`."""
        layout = _checked_layout(image)
        pixels: Array = np.ndarray(
            (image.height, image.width, layout.channels),
            f"{'>' if image.is_bigendian else '<'}u{layout.channel_bytes}",
            image.data,
            strides=(image.step, layout.channels * layout.channel_bytes, layout.channel_bytes),
        )
        if layout.channel_bytes == 2:
            bits = int(pixels.max()).bit_length()
            self._bits = max(self._bits, bits + bits % 2)
            pixels = (pixels >> (self._bits - 8)).astype(np.uint8)
        return pixels if layout.to_rgb is None else cv2.cvtColor(pixels, layout.to_rgb)


def _checked_layout(image: RawImage) -> _Layout:
    if (layout := _LAYOUTS.get(image.encoding)) is None:
        raise FrameError(
            f"encoding {image.encoding!r} is not supported. Publish rgb8, bgr8, mono8, Bayer or YUV 4:2:2."
        )
    what = f"{image.width}x{image.height} {image.encoding}"
    if not 0 < image.width * image.height <= MAX_PIXELS:
        raise FrameError(f"{what}: an image must have from 1 to {MAX_PIXELS:,} pixels.")
    if layout.channels == 2 and image.width % 2:
        raise FrameError(f"{what}: this encoding needs an even width.")
    if image.step < (row := image.width * layout.channels * layout.channel_bytes):
        raise FrameError(f"{what} needs a step of at least {row}, got {image.step}.")
    if len(image.data) < (size := image.height * image.step):
        raise FrameError(f"{what} with step {image.step} needs {size:,} bytes, got {len(image.data):,}.")
    return layout
