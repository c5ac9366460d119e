"""Arithmetic on N x 4 arrays of xyxy boxes."""

import numpy as np

from vodet_ros.core.arrays import Array

_TINY = 1e-9


def area(xyxy: Array) -> Array:
    return (xyxy[:, 2] - xyxy[:, 0]) * (xyxy[:, 3] - xyxy[:, 1])


def sizes(xyxy: Array) -> Array:
    return xyxy[:, 2:] - xyxy[:, :2]


def centres(xyxy: Array) -> Array:
    return (xyxy[:, :2] + xyxy[:, 2:]) / 2


def clip(xyxy: Array, width: int, height: int) -> Array:
    return xyxy.clip(0, np.array([width, height, width, height], xyxy.dtype))


def intersection(a: Array, b: Array) -> Array:
    """The area that each box of `a` (rows) shares with each box of `b` (columns)."""
    width = np.minimum(a[:, None, 2], b[:, 2]) - np.maximum(a[:, None, 0], b[:, 0])
    height = np.minimum(a[:, None, 3], b[:, 3]) - np.maximum(a[:, None, 1], b[:, 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(a: Array, b: Array) -> Array:
    shared = intersection(a, b)
    return shared / np.maximum(area(a)[:, None] + area(b) - shared, _TINY)


def covered(a: Array, b: Array) -> Array:
    """The share of each box of `a` that lies inside each box of `b`."""
    return intersection(a, b) / np.maximum(area(a)[:, None], _TINY)


def at_least_a_pixel(xyxy: Array) -> Array:
    return np.hstack([xyxy[:, :2], np.maximum(xyxy[:, 2:], xyxy[:, :2] + 1)])
