"""One look at a frame: flow, warp, network and NMS.

What leaves here is in the pixels of the plain input, the frame as it is resized without a warp.
"""

from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np

from vodet_ros.core import box3d
from vodet_ros.core.anchors import pruned
from vodet_ros.core.arrays import Array, Rgb
from vodet_ros.core.config import STATE_STRIDE, ModelConfig
from vodet_ros.core.flow import backward_flow, changed_cells, thumbnail
from vodet_ros.core.mask import IgnoreMask
from vodet_ros.core.nms import max_detections, suppress
from vodet_ros.core.resize import fit, input_size
from vodet_ros.core.saliency import box_saliency, saliency_warp
from vodet_ros.core.stopwatch import Stopwatch
from vodet_ros.core.warp import Warp, reduced
from vodet_ros.runtime.engines.base import Engine, check_finite
from vodet_ros.runtime.foveation import carried, state_saliency, warped_flow
from vodet_ros.runtime.yolo.model import NO_STATE, YoloModel


class Network(Protocol):
    """What a look needs of the `Detector`."""

    engine: Engine
    yolo: YoloModel | None


class Memory(NamedTuple):
    """What one look leaves for the next."""

    state: Any
    """In the engine's own type, on the cells of the warped input. None stands for a blank one."""
    thumbnail: Array
    warp: Warp | None
    saliency: Array | None
    """Where the state expects small objects, on the cells of the plain input."""


class Recall(NamedTuple):
    """The last frame, `dt_s` ago: its memory, and its tracks' boxes and scores."""

    memory: Memory
    dt_s: float
    xyxy: Array
    scores: Array


class Observation(NamedTuple):
    xyxy: Array
    scores: Array
    classes: Array
    box3d: Array | None
    """N x the values of `core/box3d.py`, from a model that has them."""
    flow: Array
    grey: Array
    """The plain input."""
    memory: Memory


def observe(
    config: ModelConfig,
    network: Network,
    rgb: Rgb,
    source_hw: tuple[int, int],
    recall: Recall | None,
    mask: IgnoreMask | None,
    min_score: float,
    stopwatch: Stopwatch,
) -> Observation:
    """Without a `recall` it is a first frame, which gets the plain view."""
    engine, yolo = network.engine, network.yolo
    if mask:
        mask.check(*source_hw)
    pixels = yolo.plain_pixels(source_hw) if yolo else config.pixels
    if config.foveate:  # the plain picture in colour is seldom needed, so only its grey is made at first
        height, width = input_size(*source_hw, pixels)
        source = reduced(rgb, width)
        grey = cv2.resize(cv2.cvtColor(source, cv2.COLOR_RGB2GRAY), (width, height))
    else:
        image = fit(rgb, pixels, source_hw)
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    stopwatch.lap("resize")
    small = thumbnail(grey)
    flow = backward_flow(small, recall.memory.thumbnail if recall else None)
    stopwatch.lap("flow")

    warp = None
    if config.foveate:
        warp = saliency_warp(_saliency(recall, flow, mask)) if recall else None
        image = warp.apply(source) if warp else fit(rgb, pixels, source_hw)
    past = () if yolo else _past(config, recall, small, flow, warp)
    stopwatch.lap("warp")

    if yolo:
        (values, scores), state = yolo.run(engine, image if warp else rgb, bool(warp), source_hw, grey.shape), NO_STATE
        stopwatch.lap("network")
        found, scores, classes = yolo.suppress(values, scores, min_score, config.nms_iou)
    else:
        values, scores, state = engine.run(image[None], *past)
        stopwatch.lap("network")
        check_finite(values[0, : 4 + box3d.VALUES * config.box3d], scores)
        limit = max_detections(config.view)
        found, scores, classes = suppress(values[0], pruned(config, image, scores[0]), min_score, config.nms_iou, limit)
    xyxy = warp.to_plain(found[:, :4]) if warp else found[:, :4]
    rows = mask.allows(xyxy, *grey.shape) if mask else slice(None)
    solid = found[rows, 4 : 4 + box3d.VALUES] if config.box3d else None
    expected = state_saliency(_on_cells(values[0, -1], flow), warp) if config.saliency and config.foveate else None
    stopwatch.lap("nms")
    return Observation(xyxy[rows], scores[rows], classes[rows], solid, flow, grey, Memory(state, small, warp, expected))


def _past(config: ModelConfig, recall: Recall | None, small: Array, flow: Array, warp: Warp | None) -> tuple[Any, ...]:
    """The engine's state, gap and flow."""
    if recall and recall.memory.state is not None:
        moved = warped_flow(flow, changed_cells(small, recall.memory.thumbnail, flow), warp, recall.memory.warp)
        return recall.memory.state, np.array([recall.dt_s], np.float32), moved[None]
    blank = np.zeros((1, *config.state_shape(*(STATE_STRIDE * cells for cells in flow.shape[1:]))), np.float32)
    return blank, np.zeros(1, np.float32), flow[None]


def _saliency(recall: Recall, flow: Array, mask: IgnoreMask | None) -> Array:
    """Where the tracks and the state expect small objects at this frame's stamp."""
    saliency = box_saliency(recall.xyxy, recall.scores, *flow.shape[1:])
    if recall.memory.saliency is not None:
        saliency = np.maximum(saliency, recall.memory.saliency)
    saliency = carried(saliency, flow)
    return saliency * mask.resized(*saliency.shape) if mask else saliency


def _on_cells(values: Array, flow: Array) -> Array:
    """A row of the fine head's, which repeats each of the state's cells twice each way. Proposals may follow."""
    return values[: 4 * flow[0].size].reshape(2 * flow.shape[1], -1)[::2, ::2]
