"""Non-maximum suppression: from a box at every cell to a box for each object."""

import cv2
import numpy as np

from vodet_ros.core import boxes
from vodet_ros.core.arrays import Array

MAX_CANDIDATES = 3000
MAX_DETECTIONS = 300
MAX_FROM_ABOVE = 1000
"""One picture from the air can hold hundreds of cars and people."""
_VOTING_IOU = 0.6


def max_detections(view: str) -> int:
    return MAX_FROM_ABOVE if view == "above" else MAX_DETECTIONS


def candidates_for(limit: int) -> int:
    return limit * MAX_CANDIDATES // MAX_DETECTIONS


def suppress(
    xyxy: Array, scores: Array, score_threshold: float, iou_threshold: float, limit: int = MAX_DETECTIONS
) -> tuple[Array, Array, Array]:
    """Take 4 x cells boxes and classes x cells scores; give the kept boxes, scores and class numbers, best first.

    A kept box is the mean of its near copies, weighted by their scores squared, which steadies it from frame to frame.
    Any rows after a box's four are averaged with it.
    """
    classes, cells = np.divmod(np.flatnonzero(scores > score_threshold), scores.shape[1])
    best = np.argsort(-scores[classes, cells], kind="stable")[: candidates_for(limit)]
    classes, cells = classes[best], cells[best]
    values, scores = xyxy[:, cells].T, scores[classes, cells]
    values[:, :4] = xyxy = boxes.at_least_a_pixel(values[:, :4])
    keep = survivors(xyxy, scores, classes, iou_threshold, limit)
    kept, copies = boxes.touching(xyxy[keep], xyxy)
    near = boxes.paired_iou(xyxy.take(keep[kept], axis=0), xyxy.take(copies, axis=0)) > _VOTING_IOU
    kept, copies = kept[near], copies[near]
    votes = (classes[keep[kept]] == classes[copies]) * scores[copies].astype(float) ** 2
    sums = np.zeros((len(keep), values.shape[1]))
    np.add.at(sums, kept, votes[:, None] * values[copies])  # as a matrix product, it sets BLAS's threads spinning
    values = (sums / np.bincount(kept, votes, len(keep))[:, None]).astype(np.float32)
    scores, classes = scores[keep], classes[keep]
    keep = survivors(values[:, :4], scores, classes, iou_threshold, limit)  # voting draws boxes together
    return values[keep], scores[keep], classes[keep]


def survivors(xyxy: Array, scores: Array, classes: Array, iou_threshold: float, limit: int = MAX_DETECTIONS) -> Array:
    """Plain NMS within each class: the rows that are kept, best first."""
    xywh = np.hstack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]])
    # OpenCV separates the classes by shifting their boxes, which works only for coordinates that are not negative.
    xywh[:, :2] -= xywh[:, :2].min(initial=0)
    kept = cv2.dnn.NMSBoxesBatched(xywh.astype(float), scores, classes.astype(np.int32), 0, iou_threshold)  # type: ignore[arg-type]
    return np.asarray(kept, int)[:limit]
