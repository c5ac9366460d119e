"""The road as the objects on it show it, which tells a tall, far object from a short, near one.

One camera misjudges each object by a factor of its own, but they all stand on one plane. A Kalman filter learns that
plane from their feet, for any mounting, and each range is then drawn towards the one that puts its feet on it.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from vodet_ros.core.arrays import Array
from vodet_ros.runtime.space.frustums import Frustums
from vodet_ros.runtime.space.monocular import Guess

_SIGMAS = np.array([1.0, 0.04, 0.015, 0.012, 0.02])
"""Of the camera's height in metres, of the slopes ahead and across that its mounting gives, and of the road's own."""
_MEMORY_S = np.array([3000.0, 600.0, 600.0, 1.0, 1.0])
_USUAL = np.array([1.5, 0, 0, 0, 0])
_ROUGH_M, _ROUGH_PER_M = 0.04, 0.002
"""How far from the plane a foot may be: anywhere, and for each metre of range."""
_NEWS_S = 1.0
"""An object repeats its error from frame to frame, so it counts once in this time."""
_OUTLIER = 2.5
"""Deviations from the plane at which an object counts half: its feet may be hidden, or on a bridge."""


class Road(NamedTuple):
    """It lies `mean` @ (1, z, x, z, x) below the lens, along the axes of the upright picture."""

    mean: Array = _USUAL
    covariance: Array = np.diag(_SIGMAS**2)

    def advanced(self, dt_s: float) -> "Road":
        kept = np.exp(-abs(dt_s) / _MEMORY_S)
        covariance = kept[:, None] * self.covariance * kept + np.diag(_SIGMAS**2 * (1 - kept**2))
        return Road(_USUAL + kept * (self.mean - _USUAL), covariance)

    def seen(self, frustums: Frustums, guess: Guess, dt_s: float) -> tuple["Road", Guess]:
        """The road after a frame to which it was advanced by `dt_s`, and that frame's better guess."""
        mean, covariance = self
        x, y, z = (frustums.ahead + frustums.axes[:, 1] / 2).T * guess.near
        terms = np.array([np.ones_like(z), z, x, z, x])
        lever = guess.sigma * mean[0]  # a foot moves along its ray, by that share of the camera's height
        variance = lever**2 + _ROUGH_M**2 + (_ROUGH_PER_M * z) ** 2
        below = y - mean @ terms
        unsure = (covariance @ terms * terms).sum(axis=0)
        # Where a side is cut, the lowest corner may be out of view too.
        weights = (
            ~(frustums.cut[:, 0] | frustums.cut[:, 2] | frustums.cut[:, 3])
            * _belief(below, variance + unsure)
            / variance
        )

        prior, weighted = _inverse(covariance), terms * weights
        left = below - _inverse(prior + weighted @ terms.T) @ (weighted @ below) @ terms
        weights *= _belief(left, variance)
        factor = np.exp(-guess.sigma * lever * weights * left)
        weighted = terms * (weights * (1 - math.exp(-abs(dt_s) / _NEWS_S)))
        covariance = _inverse(prior + weighted @ terms.T)
        return Road(mean + covariance @ (weighted @ below), covariance), guess._replace(depth=guess.depth * factor)


def _inverse(matrix: Array) -> Array:
    """For so small a one, OpenCV's takes a fifth of NumPy's time."""
    return cv2.invert(matrix)[1]


def _belief(error: Array, variance: Array) -> Array:
    return 1 / (1 + (error**2 / (_OUTLIER**2 * variance)) ** 2)
