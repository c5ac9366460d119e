"""Non-maximum suppression: from a box at every cell to a box for each object."""

import cv2
import numpy as np

from vodet_ros.core.arrays import Array

MAX_CANDIDATES = 3000
MAX_DETECTIONS = 300


def suppress(xyxy: Array, scores: Array, score_threshold: float, iou_threshold: float) -> tuple[Array, Array, Array]:
    """Take 4 x cells boxes and classes x cells scores; give the kept boxes, scores and class numbers, best first."""
    classes, cells = np.nonzero(scores > score_threshold)
    best = np.argsort(-scores[classes, cells], kind="stable")[:MAX_CANDIDATES]
    classes, cells = classes[best], cells[best]
    xyxy, scores = xyxy[:, cells].T, scores[classes, cells]
    xywh = np.hstack([xyxy[:, :2], xyxy[:, 2:] - xyxy[:, :2]])
    # OpenCV separates the classes by shifting their boxes, which works only for coordinates that are not negative.
    xywh[:, :2] -= xywh[:, :2].min(initial=0)
    kept = cv2.dnn.NMSBoxesBatched(xywh.tolist(), scores.tolist(), classes.tolist(), 0, iou_threshold)
    keep = np.asarray(kept, int)[:MAX_DETECTIONS]
    return xyxy[keep], scores[keep], classes[keep]
