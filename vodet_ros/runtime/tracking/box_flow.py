"""Where the contents of boxes were in the previous frame. Each function takes at least one box."""

import functools

import cv2
import numpy as np

from vodet_ros.core import boxes
from vodet_ros.core.arrays import Array
from vodet_ros.core.config import STATE_STRIDE

_PROBES = np.array([(x, y) for x in (-0.33, 0, 0.33) for y in (-0.33, 0, 0.33)], np.float32)
"""Points about a box's centre, in widths and heights: far enough inside to lie on the object."""
_CORNERS = np.array([[-0.5, -0.5], [0.5, 0.5]], np.float32)

_ZOOM_PRIOR_PX2 = 50.0
"""Probes that are closer together than this say little about the zoom."""

_TILE, _WINDOW, _LEVELS = 40, (11, 11), 1
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 5, 0.03)
_DISSENT = 3.0
_MIN_TEXTURED = 4
_MIX = np.array([[1, 0.1], [0.3, 1]], np.float32)
"""How the growth in x and in y draw on each other. A car that is passed turns its side to us, so its width grows
faster than it nears. Its height does not."""


def coarse_origin(xyxy: Array, flow: Array) -> Array:
    """Along the flow that carries the state. It is enough to tell which track a box continues."""
    sides = boxes.sizes(xyxy)
    places = (xyxy[:, None, :2] + (0.5 + _PROBES) * sides[:, None]).astype(np.float32) / STATE_STRIDE - 0.5
    cells = cv2.remap(cv2.merge(list(flow)), places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    shift = cells.sum(axis=1) * (STATE_STRIDE / len(_PROBES))
    spread = sides**2 @ (_PROBES**2).sum(axis=0) + _ZOOM_PRIOR_PX2
    growth = (np.einsum("npi,pi,ni->n", cells, _PROBES, sides) * STATE_STRIDE / spread).clip(-0.5, 0.5)
    return xyxy + (shift[:, None] + growth[:, None, None] * _CORNERS * sides[:, None]).reshape(-1, 4)


def camera_motion(flow: Array) -> tuple[Array, float]:
    """The 3 x 2 affine map from (x, y, 1) to how far the whole picture has moved there, and the pixels by which the
    flow differs from it: few from the air or in a pan, and many in a street."""
    places, inverse = _cells(*flow.shape[1:])
    shifts = flow.reshape(2, -1).T * -STATE_STRIDE
    affine = inverse @ shifts
    return affine, float(np.abs(places @ affine - shifts).sum() / len(shifts))


@functools.lru_cache(32)
def _cells(rows: int, columns: int) -> tuple[Array, Array]:
    y, x = (np.mgrid[:rows, :columns].reshape(2, -1) + 0.5) * STATE_STRIDE
    places = np.column_stack([x, y, np.ones_like(x)])
    return places.astype(np.float32), np.linalg.pinv(places).astype(np.float32)


def fine_origin(xyxy: Array, guess: Array, grey: Array, previous: Array) -> Array:
    """Improve `guess` to a fraction of a pixel, by following each probe with Lucas-Kanade. NaN for a flat object.

    Each box is first resampled to a square tile. So the guess's zoom is undone before windows are compared, the
    windows cover the object whatever its size, and the cost does not grow with the picture.
    """
    sides = boxes.sizes(xyxy)
    earlier = sides * (boxes.sizes(guess) / sides)[:, 1:]
    centres = boxes.centres(guess)
    start = (_PROBES * _TILE + (_TILE - 1) / 2 + np.arange(len(xyxy))[:, None, None] * (0, _TILE)).astype(np.float32)
    end, textured, _ = cv2.calcOpticalFlowPyrLK(
        _tiles(grey, boxes.centres(xyxy), sides),
        _tiles(previous, centres, earlier),
        start.reshape(-1, 2),
        None,  # type: ignore[call-overload]
        winSize=_WINDOW,
        maxLevel=_LEVELS,
        criteria=_STOP,
    )
    shifts = end.reshape(start.shape) - start
    dissent = shifts - np.sort(shifts, axis=1)[:, len(_PROBES) // 2, None]  # of probes on the background, or lost
    weights = 1 / (1 + _DISSENT * np.einsum("npi,npi->np", dissent, dissent))[:, None]
    textured = textured.reshape(weights.shape)
    weights *= textured + 1e-6
    weights /= np.where(textured.sum(axis=2, keepdims=True) < _MIN_TEXTURED, np.nan, 1) * weights.sum(
        axis=2, keepdims=True
    )
    middle, shift = weights @ _PROBES, weights @ shifts / _TILE
    arms = _PROBES - middle
    growth = ((weights @ (arms * shifts) / _TILE) @ _MIX / ((weights @ arms**2) @ _MIX + 0.002)).clip(-0.5, 0.5)
    return (centres[:, None] + (_CORNERS + shift + growth * (_CORNERS - middle)) * earlier[:, None]).reshape(-1, 4)


def _tiles(grey: Array, centres: Array, sides: Array) -> Array:
    """One under another."""
    tiles, steps = np.empty((len(sides), _TILE, _TILE), np.uint8), sides / _TILE
    maps = np.zeros((len(sides), 2, 3))
    maps[:, 0, 0], maps[:, 1, 1], maps[:, :, 2] = *steps.T, centres - steps * (_TILE - 1) / 2 - 0.5
    for tile, affine in zip(tiles, maps, strict=True):
        cv2.warpAffine(grey, affine, tile.shape, tile, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE)
    return tiles.reshape(-1, _TILE)
