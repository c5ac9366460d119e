"""A resampling that is monotonic along x and along y, as in FOVEA (Thavamani, Li, Cebron and Ramanan, 2021)."""

import functools
from typing import NamedTuple

import cv2
import numpy as np

from vodet_ros.core.arrays import Array, Rgb

_FAR_PX = 1e5
_MAX_SPARE = 2.2
"""Source pixels to one of the plain picture's, along a side. Past it, bilinear sampling would alias."""


class Axis(NamedTuple):
    """A piecewise linear map through these knots, in pixels. Outside the picture it neither stretches nor squeezes."""

    plain: Array
    warped: Array

    @classmethod
    def of(cls, density: Array, length: float) -> "Axis":
        """Each of some equal parts of `length` gets a share of it in proportion to its density."""
        shares, plain = density.cumsum(dtype=float), _even_knots(len(density), length)
        warped = plain.copy()
        np.multiply(shares, length / shares[-1], out=warped[2:-1])
        return cls(plain, warped)

    def to_warped(self, places: Array) -> Array:
        return np.interp(places, self.plain, self.warped)

    def to_plain(self, places: Array) -> Array:
        return np.interp(places, self.warped, self.plain)

    @property
    def length(self) -> float:
        return float(self.plain[-2])


class Warp(NamedTuple):
    """Between a plain picture and a warped one of the same size. Points are rows of x, y, x, y..."""

    x: Axis
    y: Axis

    def to_warped(self, points: Array) -> Array:
        return _interleaved(self.x.to_warped(points[:, ::2]), self.y.to_warped(points[:, 1::2]), points)

    def to_plain(self, points: Array) -> Array:
        return _interleaved(self.x.to_plain(points[:, ::2]), self.y.to_plain(points[:, 1::2]), points)

    def apply(self, rgb: Rgb) -> Rgb:
        """The warped picture, straight from a frame of any size, so that what is enlarged gets real detail."""
        xs, ys = (axis.to_plain(np.arange(round(axis.length)) + 0.5) / axis.length for axis in self)
        rgb = reduced(rgb, len(xs))
        return sample(rgb, xs * rgb.shape[1], ys * rgb.shape[0], borderMode=cv2.BORDER_REPLICATE)


def reduced(image: Array, width: int) -> Array:
    """Halved until it can be sampled at that width. At exactly two, OpenCV's bilinear resize is a fast average."""
    while image.shape[1] > _MAX_SPARE * width and len(image) > 1:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return image


def sample(image: Array, xs: Array, ys: Array, **border: object) -> Array:
    """The picture at every crossing of these columns and rows, on which a pixel's centre is at 0.5.

    The maps are in OpenCV's fixed point, as version 5 takes twice as long over those of floats.
    """
    x, y = (np.rint((places - 0.5) * 32).astype(np.int32) for places in (xs, ys))
    whole = ((x >> 5 & 0xFFFF) | (y >> 5 << 16)[:, None]).view(np.int16).reshape(len(y), len(x), 2)
    parts = (x & 31).astype(np.uint16) | ((y & 31) << 5).astype(np.uint16)[:, None]
    return cv2.remap(image, whole, parts, cv2.INTER_LINEAR, **border)  # type: ignore[call-overload]


@functools.lru_cache(64)
def _even_knots(parts: int, length: float) -> Array:
    return np.concatenate([[-_FAR_PX], np.linspace(0, length, parts + 1), [length + _FAR_PX]])


def _interleaved(xs: Array, ys: Array, like: Array) -> Array:
    points = np.empty(like.shape, np.result_type(like.dtype, np.float32))
    points[:, ::2], points[:, 1::2] = xs, ys
    return points
