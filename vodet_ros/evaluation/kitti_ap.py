"""Average precision by the protocol of KITTI's 2D object benchmark."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vodet_ros.core import boxes
from vodet_ros.core.arrays import Array
from vodet_ros.core.detections import Detections
from vodet_ros.datasets.labelled import Labels


class Difficulty(NamedTuple):
    min_height_px: float
    max_occlusion: int
    max_truncation: float


DIFFICULTIES = {"easy": Difficulty(40, 0, 0.15), "moderate": Difficulty(25, 1, 0.3), "hard": Difficulty(25, 2, 0.5)}
MIN_IOU = {"Car": 0.7, "Pedestrian": 0.5, "Cyclist": 0.5}
LOOKALIKES = {"Car": "Van", "Pedestrian": "Person_sitting"}
_SLOTS = 41


class Precision(NamedTuple):
    at_recall: Array
    """The best precision at or beyond a recall of 0, 1/40 ... 1."""
    objects: int

    @property
    def r40(self) -> float:
        return 100 * float(self.at_recall[1:].mean())

    @property
    def r11(self) -> float:
        return 100 * float(self.at_recall[::4].mean())


class _Image:
    """One image, for one class and difficulty. Rows are its true objects, columns its detections."""

    def __init__(self, truth: Labels, found: Detections, name: str, limits: Difficulty) -> None:
        rows = (truth.names == name) | (truth.names == LOOKALIKES.get(name, name))
        self.required = (
            (truth.names == name)
            & (truth.xyxy[:, 3] - truth.xyxy[:, 1] > limits.min_height_px)
            & (truth.occlusion <= limits.max_occlusion)
            & (truth.truncation <= limits.max_truncation)
        )[rows]
        small = found.xyxy[:, 3] - found.xyxy[:, 1] < limits.min_height_px
        columns = small | (found.labels == name)
        xyxy, self.scores, self.counted = found.xyxy[columns], found.scores[columns], ~small[columns]
        self.iou = boxes.iou(truth.xyxy[rows], xyxy)
        self.overlaps = self.iou > MIN_IOU[name]
        self.excused = (boxes.covered(xyxy, truth.xyxy[truth.names == "DontCare"]) > MIN_IOU[name]).any(axis=1)

    def hit_scores(self) -> list[float]:
        """The first pass: each object takes its best-scoring detection."""
        free, hits = np.ones(len(self.scores), bool), []
        for overlaps, required in zip(self.overlaps, self.required, strict=True):
            if (candidates := overlaps & free).any():
                best = np.where(candidates, self.scores, -np.inf).argmax()
                free[best] = False
                if required and self.counted[best]:
                    hits.append(self.scores[best])
        return hits

    def tally(self, thresholds: Array) -> Array:
        """The second pass, at all thresholds at once: each object takes its best-fitting detection.

        Returns the hits and the false alarms at each threshold.
        """
        free = (self.scores >= thresholds[:, None]) & self.counted
        hits = np.zeros(len(thresholds), int)
        for row in np.flatnonzero(self.overlaps.any(axis=1)):
            candidates = free & self.overlaps[row]
            matched = candidates.any(axis=1)
            free[matched, (candidates * self.iou[row]).argmax(axis=1)[matched]] = False
            hits += matched & self.required[row]
        return np.stack([hits, (free & ~self.excused).sum(axis=1)])


def precision(results: Sequence[tuple[Labels, Detections]], name: str, difficulty: str = "moderate") -> Precision:
    images = [_Image(truth, found, name, DIFFICULTIES[difficulty]) for truth, found in results]
    objects = sum(int(image.required.sum()) for image in images)
    thresholds = _thresholds([score for image in images for score in image.hit_scores()], objects)
    hits, false_alarms = sum((image.tally(thresholds) for image in images), np.zeros((2, len(thresholds))))
    curve = np.zeros(_SLOTS)
    curve[: len(thresholds)] = hits / np.maximum(hits + false_alarms, 1)
    return Precision(np.maximum.accumulate(curve[::-1])[::-1], objects)


def _thresholds(hit_scores: list[float], objects: int) -> Array:
    """The scores at which recall is nearest to each slot's."""
    chosen: list[float] = []
    wanted = 0.0
    for rank, score in enumerate(sorted(hit_scores, reverse=True), 1):
        if rank == len(hit_scores) or (rank + 1) / objects - wanted >= wanted - rank / objects:
            chosen.append(score)
            wanted += 1 / (_SLOTS - 1)
    return np.array(chosen)
