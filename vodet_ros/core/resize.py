"""Fitting a frame to a model's pixel budget."""

import math

import cv2

from vodet_ros.core.arrays import Rgb

_MULTIPLE = 32
_MIN_SIDE = 64


def input_size(height: int, width: int, pixels: int) -> tuple[int, int]:
    """The height and width, in multiples of 32, that have about this aspect ratio and an area of about `pixels`."""
    zoom = math.sqrt(pixels / (height * width))

    def side(length: int) -> int:
        return max(_MIN_SIDE, round(min(length * zoom, pixels / _MIN_SIDE) / _MULTIPLE) * _MULTIPLE)

    return side(height), side(width)


def fit(rgb: Rgb, pixels: int, source_hw: tuple[int, int] | None = None) -> Rgb:
    """The network's input for a frame, or for one of `source_hw` of which `rgb` is a smaller copy."""
    rows, columns = source_hw or rgb.shape[:2]
    height, width = input_size(rows, columns, pixels)
    if rgb.shape[1] <= 2 * width:
        return cv2.resize(rgb, (width, height))
    # Past a factor of two, bilinear sampling skips pixels and aliases. Averaging is fast only at exactly two.
    return cv2.resize(cv2.resize(rgb, (2 * width, 2 * height)), (width, height), interpolation=cv2.INTER_AREA)
