"""Following objects from frame to frame, in real time."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from vodet_ros.core import boxes
from vodet_ros.core.arrays import Array
from vodet_ros.core.nms import MAX_DETECTIONS
from vodet_ros.runtime import motion
from vodet_ros.runtime.box_flow import coarse_origin

MIN_SCORE = 0.01
"""Unsure boxes are followed too: they hold a track together, and the answer then does not depend on the threshold."""

_MIN_IOU = 0.2
_SURE_IOU = 0.7
"""A box that fits its track less well than this inherits less of its score."""
_SCORE_MEMORY_S = 0.4
_MISSED_FADE_S = 0.1
_BOX_TRUST = 0.6
"""How far a track's last box is believed, against the flow, as to where the object was."""


class Tracks(NamedTuple):
    """Parallel arrays, best first, in the pixels of the network's input."""

    xyxy: Array
    scores: Array
    classes: Array
    ids: Array
    velocity: Array
    before: Array
    """Where each was at the previous frame."""
    seen: Array
    """False where the frame had no box for it, and it coasts, unpublished, in case it is seen again."""

    def take(self, rows: Array) -> "Tracks":
        return Tracks(*(column[rows] for column in self))


def start(xyxy: Array, scores: Array, classes: Array, numbers: Iterator[int]) -> Tracks:
    """The tracks of a first frame, with ids from `numbers`."""
    return Tracks(xyxy, scores, classes, _ids(numbers, len(xyxy)), np.zeros_like(xyxy), xyxy, np.ones(len(xyxy), bool))


def follow(
    old: Tracks, xyxy: Array, scores: Array, classes: Array, flow: Array, dt_s: float, numbers: Iterator[int]
) -> Tracks:
    """The tracks after a frame that came `dt_s` after `old`'s. A box continues the track that it overlaps, either when
    it is taken back along the flow, or when the track is taken forward at its own velocity."""
    before = coarse_origin(xyxy, flow) if len(xyxy) else xyxy
    ahead, ahead_velocity = motion.advance(old.xyxy, old.velocity, dt_s)
    iou = np.maximum(boxes.iou(xyxy, ahead), boxes.iou(before, old.xyxy)) * (classes[:, None] == old.classes)
    rows, tracks = _match(iou, scores, old.scores)

    ids, known, scores = np.zeros(len(xyxy), np.int64), np.zeros_like(xyxy), scores.copy()
    ids[rows], known[rows] = old.ids[tracks], ahead_velocity[tracks]
    ids[ids == 0] = _ids(numbers, len(xyxy) - len(rows))
    lead = np.maximum(old.scores[tracks] - scores[rows], 0)
    trust = _BOX_TRUST * np.minimum(old.scores[tracks] / scores[rows], 1)
    before[rows] += trust[:, None] * (old.xyxy[tracks] - before[rows])
    fit = np.minimum(iou[rows, tracks] / _SURE_IOU, 1) ** 2
    scores[rows] += fit * math.exp(-dt_s / _SCORE_MEMORY_S) * lead
    seen = Tracks(xyxy, scores, classes, ids, motion.velocity(xyxy, before, dt_s, known), before, ids > 0)

    faded = old.scores * math.exp(-dt_s / _MISSED_FADE_S)
    coasting = faded > MIN_SCORE
    coasting[tracks] = False
    missed = Tracks(ahead, faded, old.classes, old.ids, ahead_velocity, old.xyxy, np.zeros_like(coasting))
    both = Tracks(*map(np.concatenate, zip(seen, missed.take(coasting), strict=True)))
    return both.take(np.argsort(-both.scores, kind="stable")[:MAX_DETECTIONS])


def _match(iou: Array, scores: Array, track_scores: Array) -> tuple[Array, Array]:
    """Pair boxes (rows) with tracks (columns). The scores count, so that a stray box does not steal a track."""
    worth = np.where(iou > _MIN_IOU, iou, 0) * np.sqrt(scores[:, None] * track_scores)
    rows, columns = linear_sum_assignment(worth, maximize=True)
    paired = worth[rows, columns] > 0
    return rows[paired], columns[paired]


def _ids(numbers: Iterator[int], count: int) -> Array:
    return np.fromiter(itertools.islice(numbers, count), np.int64, count)
