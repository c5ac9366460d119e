"""Carrying what is remembered on the last frame's cells, under its warp, to this frame's."""

import functools

import cv2
import numpy as np

from vodet_ros.core.arrays import Array
from vodet_ros.core.config import STATE_STRIDE
from vodet_ros.core.flow import pixel_grid
from vodet_ros.core.warp import Warp, sample

_MIN_CHANGED = 0.25
_DEAD_ZONE = 0.1
"""The head is never quite sure that a road is empty."""


def carried(saliency: Array, flow: Array) -> Array:
    """A map of the last frame, moved along the backward flow as the state is."""
    return cv2.remap(saliency, flow.transpose(1, 2, 0) + pixel_grid(*saliency.shape), None, cv2.INTER_LINEAR)  # type: ignore[call-overload]


def state_saliency(logits: Array, warp: Warp | None) -> Array:
    """The head's map, which is on the cells of the warped input, on those of the plain one."""
    saliency = np.maximum(1 + (np.tanh(logits / 2) - 1) * (0.5 / (1 - _DEAD_ZONE)), 0)
    if warp is None:
        return saliency
    ys, xs = _centres(*saliency.shape)
    return _at(saliency, warp.x.to_warped(xs), warp.y.to_warped(ys))


def warped_flow(flow: Array, changed: Array, warp: Warp | None, last: Warp | None) -> Array:
    """The flow between two plain inputs as that between their warped ones: out of this warp, back, into the last.

    The plain input's `changed` cells come from outside the last frame, so that the state there starts afresh.
    Else it would go on showing an object that has been covered.
    """
    ys, xs = plain_ys, plain_xs = _centres(*changed.shape)
    if warp:
        plain_xs, plain_ys = warp.x.to_plain(xs), warp.y.to_plain(ys)
        *flow, changed = _at(cv2.merge([*flow, changed]), plain_xs, plain_ys).transpose(2, 0, 1)  # type: ignore[assignment]
    from_x, from_y = plain_xs + STATE_STRIDE * flow[0], plain_ys[:, None] + STATE_STRIDE * flow[1]
    if last:
        from_x, from_y = last.x.to_warped(from_x), last.y.to_warped(from_y)
    moved = np.array([from_x - xs, from_y - ys[:, None]], np.float32) / STATE_STRIDE
    return np.where(changed > _MIN_CHANGED, np.float32(2 * max(moved.shape)), moved)


@functools.lru_cache(32)
def _centres(*counts: int) -> list[Array]:
    return [(np.arange(count) + 0.5) * STATE_STRIDE for count in counts]


def _at(cells: Array, xs: Array, ys: Array) -> Array:
    return sample(cells, xs / STATE_STRIDE, ys / STATE_STRIDE, borderMode=cv2.BORDER_REPLICATE)
