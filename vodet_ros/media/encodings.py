"""The one decoder of image messages, raw or compressed, whether they come from rclpy or from a bag."""

from typing import cast

import cv2
import numpy as np

from vodet_ros.core.arrays import Rgb
from vodet_ros.core.resize import fit
from vodet_ros.media.compressed_image import CompressedImage, compressed_pixels
from vodet_ros.media.raw_image import RawImage, raw_pixels

_SHUFFLES = (None, cv2.COLOR_BGR2RGB, cv2.COLOR_RGBA2RGB, cv2.COLOR_BGRA2RGB, cv2.COLOR_GRAY2RGB)
"""These only move channels, so they give the same pixels after resizing as before."""
_LARGE = 4
"""A frame of more than this many inputs is resized before it is converted or turned."""


class Decoder:
    """Decodes one camera's frames, or raises `FrameError`.

    Cameras put 10, 12 or 14 bits in 16 without saying so. The depth is taken as the smallest even one that has held
    every frame so far, so that a dim scene does not flicker between two.
    """

    def __init__(self) -> None:
        self._bits = 10

    def __call__(self, image: RawImage | CompressedImage) -> Rgb:
        """Takes anything with either message's fields. The result may be a read-only view of `image.data`."""
        return self.reduced(image, None)[0]

    def reduced(self, image: RawImage | CompressedImage, pixels: int | None) -> tuple[Rgb, tuple[int, int]]:
        """The frame, smaller if that is quicker and enough for a model of `pixels`, and its own height and width."""
        if hasattr(image, "encoding"):
            values, to_rgb, size = raw_pixels(cast(RawImage, image))
        else:
            values, to_rgb, size = compressed_pixels(image, pixels)
        if values.itemsize == 2:
            bits = int(values[..., :3].max()).bit_length()  # alpha is full at any depth
            self._bits = max(self._bits, bits + bits % 2)
            values = (values >> (self._bits - 8)).astype(np.uint8)
        if pixels and to_rgb in _SHUFFLES and values.shape[0] * values.shape[1] > _LARGE * pixels:
            size = size or values.shape[:2]
            values = fit(values, pixels, size)
        rgb = values if to_rgb is None else cv2.cvtColor(values, to_rgb)
        return rgb, size or (rgb.shape[0], rgb.shape[1])
