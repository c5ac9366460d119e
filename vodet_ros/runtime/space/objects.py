"""Tracks in metres.

Sideways, an object moves as its box does. Its range is filtered, and is told its rate by how fast the box grows.

One camera is wrong about an object mostly by one factor, as the object is larger or smaller than it seems. No
filtering removes that, so it is kept apart, as `sigma`. Another sensor measures the factor, which then outlasts it.
"""

import math
from typing import NamedTuple

import numpy as np

from vodet_ros.core import boxes
from vodet_ros.core.arrays import Array
from vodet_ros.runtime.space.frustums import Frustums, box_axes
from vodet_ros.runtime.space.looks import CAMERA, NONE, look
from vodet_ros.runtime.space.monocular import Guess
from vodet_ros.runtime.space.range_filter import ACCELERATION, UNKNOWN_SPEED, Range
from vodet_ros.runtime.space.sensors import Sensors

_GROWTH_SIGMA, _GROWTH_PX = 0.02, 1.5
"""Of the growth in a second, at ten frames a second: a floor, and pixels of the box's side."""
_SURFACE = 0.7
"""How far towards an object's near side the texture is that the flow follows."""
_CUT_MEMORY_S = 0.8
_TURNING = 0.02
"""Radians a second, by which a bearing's rate may be wrong."""
_MIN_SPAN_S = 0.025
"""A track has no velocity until it is this old."""

# The columns of `Objects.table`. Vectors are along the axes of the upright picture, from the lens.
VECTORS = slice(0, 15)
"""Five: the centre, the velocity, two deviations of the centre across the line of sight, and that line."""
SIZE, YAW = slice(15, 18), 18
_DEPTH, _VARIANCES = 19, slice(20, 23)
"""The depth is from when the object was last seen, `_AGE` ago."""
_SIGMA, _SCALE, SOURCE, MOVING, _AGE = range(23, 28)
"""`MOVING` is 0 once the velocity is known, and NaN before."""
_UNKNOWN = np.full((1, 28), np.nan)
_UNKNOWN[0, SOURCE] = NONE
_EYE = np.eye(3)


class Boxes(NamedTuple):
    """The tracks that are seen in a frame, in its pixels."""

    ids: list[int]
    classes: Array
    box3d: Array | None
    xyxy: Array
    """Inside the frame."""
    whole: Array
    """As the network drew them."""
    velocity: Array
    """Of `whole`, as `motion` has it."""
    before: Array
    """Where the flow says that `whole` was at the last frame."""
    span_s: Array
    flow_px: float
    """The frame's pixels in one of the picture on which the flow is measured."""


class Objects(NamedTuple):
    """One table, as each array costs more to copy than its contents do."""

    ids: list[int]
    table: Array = _UNKNOWN[:0]

    def of(self, ids: list[int]) -> Array:
        """The rows with these ids. Those that it lacks are unknown."""
        if ids == self.ids[: len(ids)]:
            return self.table[: len(ids)]
        rows = {number: row for row, number in enumerate(self.ids)}
        return np.concatenate([self.table, _UNKNOWN]).take([rows.get(number, -1) for number in ids], axis=0)


def advanced(table: Array, dt_s: float) -> Array:
    table = table.copy()
    table[:, :3] += dt_s * table[:, 3:6]
    transition = np.array([[1, 0, 0], [2 * dt_s, 1, 0], [dt_s**2, dt_s, 1]])
    noise = ACCELERATION * abs(dt_s)
    table[:, _VARIANCES] = table[:, _VARIANCES] @ transition + (noise * dt_s**2 / 3, noise * dt_s / 2, noise)
    table[:, _AGE] += abs(dt_s)
    return table


def covariances(table: Array, vectors: Array) -> Array:
    """N x 2 x 3 x 3: of the centres and of the velocities, given the N x 5 x 3 `VECTORS` in the frame that is wanted.

    Each is a weighted sum of those vectors' squares, and a drift in any direction.
    """
    weights = []
    for depth, near, _, rate, sigma, _, _, moving, age_s in table[:, _DEPTH:].tolist():
        drift = (_TURNING * depth) ** 2 + ACCELERATION * (0.1 + age_s) if moving == 0 else UNKNOWN_SPEED**2
        centre = sigma**2 * age_s**2, 1, 1, near + (sigma * depth) ** 2, drift * age_s**2
        weights.append((centre, (sigma**2, 0, 0, rate, drift + moving)))
    terms = np.array(weights).reshape(-1, 2, 1, 5)
    vectors = vectors[:, None, 1:]
    return (vectors.swapaxes(2, 3) * terms[..., :4]) @ vectors + terms[..., 4:] * _EYE


def update(ahead: Array, seen: Boxes, frustums: Frustums, guess: Guess, sensors: Sensors, dt_s: float) -> Array:
    """The table after a frame, from the one that was advanced to it by `dt_s`, both in the rows of `seen`."""
    looks, sides = look(seen.xyxy, frustums, guess, sensors, dt_s), boxes.sizes(seen.xyxy)
    if sensors.camera.distortion:  # a lens changes a box's size as it crosses the picture
        heights = np.linalg.norm(box_axes(sensors.camera, np.vstack([seen.whole, seen.before]))[:, 1], axis=1)
        zooms = heights[: len(ahead)] / heights[len(ahead) :]
    else:
        zooms = (seen.whole[:, 3] - seen.whole[:, 1]) / (seen.before[:, 3] - seen.before[:, 1])
    expected = ahead[:, :6].reshape(-1, 2, 3) @ frustums.normals[:, 4, :, None]
    columns = (
        *(expected[..., 0], ahead[:, _DEPTH + 1 : MOVING], looks.source, looks.depth, looks.sigma, looks.noise),
        *(guess.depth, guess.reach[:, 4], guess.sigma, guess.known, zooms, sides, seen.span_s),
    )
    rows = np.array(
        [_filtered(dt_s, seen.flow_px, *row) for row in zip(*(one.tolist() for one in columns), strict=True)]
    )
    rate, surface, resized, depth = rows.T[:4, :, None]

    across = (boxes.centres(seen.velocity) / sides)[:, None] @ frustums.axes[:, :2]
    spread = frustums.axes[:, :2] * (depth * looks.across)[:, :, None]
    velocity = across[:, 0] * surface + frustums.ahead * rate
    # A box that a side cuts no longer moves as its object does, whose velocity therefore changes only slowly.
    if (cut := (frustums.cut[:, 0] != frustums.cut[:, 2]) & (ahead[:, MOVING] == 0)).any():
        kept = np.where(looks.source[cut, None] == CAMERA, 1, (1, 1, 0)) * math.exp(-abs(dt_s) / _CUT_MEMORY_S)
        velocity[cut] += kept * (ahead[cut, 3:6] - velocity[cut])
    vectors = looks.direction * depth, velocity, spread.reshape(-1, 6)
    return np.concatenate([*vectors, looks.direction, guess.size * resized, guess.yaw[:, None], rows[:, 3:]], axis=1)


def _filtered(
    dt_s: float,
    flow_px: float,
    expected: list[float],
    past: list[float],
    source: int,
    depth: float,
    sigma: float,
    noise: float,
    guessed: float,
    reach: float,
    guess_sigma: float,
    known: bool,
    zoom: float,
    sides: list[float],
    span_s: float,
) -> tuple[float, ...]:
    """One object's rate, the depth of its surface, the factor on its size, and its columns from `_DEPTH` on."""
    *variances, last_sigma, scale, last_source = past
    scaled = not math.isnan(scale)
    if source == CAMERA and scaled:
        depth *= scale
    elif source == CAMERA and not known:
        return math.nan, math.nan, math.nan, *_UNKNOWN[0, _DEPTH:]
    variance = (noise * depth) ** 2
    state = Range(depth) if last_source == NONE else Range(*expected, *variances)
    # A first range from a better sensor, or one that is out of all reason, is no evidence of motion.
    if (source != CAMERA and not scaled) or not state.is_near(depth, variance):
        state = state.moved_to(depth)
    if source == last_source:
        gain = state.depth_variance / (state.depth_variance + variance)
        sigma = max(last_sigma + gain * (sigma - last_sigma), sigma / 2)
    state = state.told_depth(depth, variance)

    surface = state.depth * max(1 - _SURFACE * reach / guessed, 1 / 3)
    if dt_s > 0 and span_s > 0:
        growth_sigma = _GROWTH_SIGMA + _GROWTH_PX * flow_px / math.sqrt(sides[0] * sides[1])
        state = state.told_rate(surface * (1 - zoom) / dt_s, (surface * growth_sigma) ** 2 * 0.1 / dt_s)
    filtered = max(state.depth, depth / 2)
    scale, resized, leeway = scale if source == CAMERA else filtered / guessed, 1.0, math.exp(2 * guess_sigma * known)
    if not math.isnan(scale):
        resized = scale / min(max(scale, 1 / leeway), leeway)
    moving = 0.0 if span_s > _MIN_SPAN_S else math.nan
    return state.rate, surface, resized, filtered, *state[2:], sigma, scale, source, moving, 0.0
