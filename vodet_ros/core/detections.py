"""What was found in one frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vodet_ros.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Detections:
    """Parallel arrays, one row per object."""

    xyxy: Array
    """N x 4: left, top, right and bottom, in the source image's pixels."""
    scores: Array
    labels: Array
    """Class names."""
    ids: Array
    """Whole numbers, from 1. An object keeps its id from frame to frame, and a stream never uses one again."""

    def __post_init__(self) -> None:
        shapes = (self.xyxy.shape, self.scores.shape, self.labels.shape, self.ids.shape)
        if shapes != (expected := ((len(self), 4), *3 * [(len(self),)])):
            raise ValueError(f"xyxy, scores, labels and ids: expected the shapes {expected}, got {shapes}.")

    @classmethod
    def empty(cls) -> "Detections":
        return cls(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), np.zeros(0, str), np.zeros(0, np.int64))

    def only(self, labels: Sequence[str]) -> "Detections":
        """Those of these classes."""
        if set(self.labels.tolist()) <= set(labels):
            return self
        keep = np.isin(self.labels, labels)
        return Detections(self.xyxy[keep], self.scores[keep], self.labels[keep], self.ids[keep])

    def __len__(self) -> int:
        return len(self.scores)
