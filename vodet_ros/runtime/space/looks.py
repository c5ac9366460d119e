"""What one frame says of each object's centre, by the best of its sensors."""

from typing import NamedTuple

import numpy as np

from vodet_ros.core.arrays import Array
from vodet_ros.runtime.space.depth import surfaces
from vodet_ros.runtime.space.frustums import Frustums
from vodet_ros.runtime.space.ground import ATTITUDE_SIGMA, Ground
from vodet_ros.runtime.space.monocular import Guess
from vodet_ros.runtime.space.sensors import Sensors

SOURCES = np.array(["", "camera", "depth", "ground"])
NONE, CAMERA, DEPTH, GROUND = range(4)

_FLICKER = 0.25
"""The share of a guess's error that changes from frame to frame, at ten frames a second."""
_ACROSS, _CUT_ACROSS = 0.07, 0.3
"""The deviation of a centre across the line of sight, in sides of its box."""


class Looks(NamedTuple):
    """Parallel arrays. Deviations are shares of the depth."""

    source: Array
    depth: Array
    direction: Array
    """The centre is at `depth * direction`."""
    sigma: Array
    """Of the error that every frame shares."""
    noise: Array
    """Of the error that is this frame's own."""
    across: Array
    """N x 2, in sides of the box."""


def look(xyxy: Array, frustums: Frustums, guess: Guess, sensors: Sensors, dt_s: float) -> Looks:
    source, depth, sigma = np.full(len(xyxy), CAMERA), guess.depth, guess.sigma
    direction = frustums.direction(guess.reach / depth[:, None])
    across = np.where(frustums.cut[:, :2] | frustums.cut[:, 2:], _CUT_ACROSS, _ACROSS)
    if sensors.ground is not None:
        xyz, ground_sigma = Ground.of(sensors.ground, sensors.camera).stand(frustums, guess)
        use, stood = ground_sigma < np.where(guess.known, sigma, np.inf), frustums.depth(xyz)
        source[use], depth, sigma = GROUND, np.where(use, stood, depth), np.where(use, ground_sigma, sigma)
        direction[use] = xyz[use] / stood[use, None]
        across = np.hypot(across, use[:, None] * ATTITUDE_SIGMA / np.linalg.norm(frustums.axes[:, :2], axis=2))
    noise = sigma * (_FLICKER * (0.1 / dt_s) ** 0.5 if 0 < dt_s < 0.1 else _FLICKER)
    if sensors.depth is not None or sensors.points is not None:
        near = surfaces(sensors, xyxy, frustums, guess)
        use, ratio = ~np.isnan(near), near / guess.near
        leeway = np.exp(2 * guess.sigma * guess.known)  # within which the object keeps the size that was guessed
        behind = guess.reach[:, 4] * ratio / ratio.clip(1 / leeway, leeway)
        source[use], depth = DEPTH, np.where(use, near + behind, depth)
        sigma = np.where(use, np.hypot(0.25 * behind / depth, 0.01), sigma)
        noise = np.where(use, np.hypot(0.1 * np.minimum(behind, 2) / depth, 0.003), noise)
    return Looks(source, depth, direction, sigma, noise, across)
