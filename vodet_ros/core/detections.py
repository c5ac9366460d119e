"""What was found in one frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vodet_ros.core.arrays import Array
from vodet_ros.core.class_names import matching_classes

_METRIC_SHAPES = {
    "xyz": (3,),
    "velocity": (3,),
    "size": (3,),
    "yaw": (),
    "covariance": (3, 3),
    "ttc_s": (),
    "orientation": (4,),
    "velocity_covariance": (3, 3),
    "range_source": (),
}
METRIC_FIELDS = tuple(_METRIC_SHAPES)
"""All None without a camera. What is unknown for one object is NaN."""


@dataclass(frozen=True, eq=False)
class Detections:
    """Parallel arrays, one row per object. Metres are in the optical frame: x right, y down and z forward."""

    xyxy: Array
    """N x 4: left, top, right and bottom, in the source image's pixels."""
    scores: Array
    labels: Array
    """Class names."""
    ids: Array
    """Whole numbers, from 1. An object keeps its id from frame to frame, and a stream never uses one again."""
    class_scores: Array | None = None
    """N x classes: the score of each class that the object may be, its own among them, and zero for the rest."""
    class_names: tuple[str, ...] = ()
    xyz: Array | None = None
    """N x 3: the object's centre."""
    velocity: Array | None = None
    """N x 3: metres a second, relative to the camera."""
    size: Array | None = None
    """N x 3: length, width and height."""
    yaw: Array | None = None
    """The heading about the upright picture's downward axis: 0 is to the right, and -pi/2 away."""
    covariance: Array | None = None
    """N x 3 x 3, of `xyz`."""
    ttc_s: Array | None = None
    """Until the centre reaches the camera's plane. Infinite if it is not closing."""
    orientation: Array | None = None
    """N x 4: the quaternion x y z w of a box with x along its length and z up. Without a `yaw` it heads away."""
    velocity_covariance: Array | None = None
    range_source: Array | None = None
    """`camera`, `depth` or `ground`, or empty where there is no range."""

    def __post_init__(self) -> None:
        shapes = (self.xyxy.shape, self.scores.shape, self.labels.shape, self.ids.shape)
        if shapes != (expected := ((len(self), 4), *3 * [(len(self),)])):
            raise ValueError(f"xyxy, scores, labels and ids: expected the shapes {expected}, got {shapes}.")
        for name, shape in (("class_scores", (len(self.class_names),)), *_METRIC_SHAPES.items()):
            if (column := getattr(self, name)) is not None and column.shape != (len(self), *shape):
                raise ValueError(f"{name}: expected the shape {(len(self), *shape)}, got {column.shape}.")

    @classmethod
    def empty(cls, metres: bool = False) -> "Detections":
        columns: dict[str, Any] = {}
        if metres:
            columns = {name: np.zeros((0, *shape)) for name, shape in _METRIC_SHAPES.items()}
            columns["range_source"] = np.zeros(0, str)
        xyxy, scores = np.zeros((0, 4), np.float32), np.zeros(0, np.float32)
        return cls(xyxy, scores, np.zeros(0, str), np.zeros(0, np.int64), **columns)

    def take(self, rows: Array) -> "Detections":
        """Those rows, by a mask or by their numbers."""
        columns: dict[str, Any] = {name: one[rows] for name, one in vars(self).items() if isinstance(one, np.ndarray)}
        return replace(self, **columns)

    def located(self) -> "Detections":
        """Those that have a position."""
        return self.take(np.zeros(len(self), bool) if self.xyz is None else np.isfinite(self.xyz[:, 0]))

    def only(self, labels: Sequence[str]) -> "Detections":
        """Those that may be of these classes, each under the best of them. Letter case does not matter."""
        labels = [labels] if isinstance(labels, str) else labels
        labels = matching_classes(labels, self.class_names, "only") if self.class_names else labels
        if set(self.class_names or self.labels.tolist()) <= set(labels):
            return self
        wanted = np.isin(self.labels, labels)
        if self.class_scores is None:
            return self.take(wanted)
        table = self.class_scores * np.isin(self.class_names, labels)
        names = np.where(wanted, self.labels, np.array(self.class_names)[table.argmax(axis=1)])
        found = replace(self, scores=np.where(wanted, self.scores, table.max(axis=1)), labels=names, class_scores=table)
        best = np.argsort(-found.scores, kind="stable")
        return found.take(best[(wanted | table.any(axis=1))[best]])

    def hypotheses(self) -> list[list[tuple[str, float]]]:
        """For each object, its class and score, then those of any other class that it may be, best first."""
        rows = [[pair] for pair in zip(self.labels.tolist(), self.scores.tolist(), strict=True)]
        for row, name, score in zip(*(column.tolist() for column in self._runners_up()), strict=True):
            rows[row].append((name, score))
        return rows

    def each_class(self) -> "Detections":
        """A row for every hypothesis, as average precision wants them. Rows of one object share its id."""
        rows, labels, scores = self._runners_up()
        found = self.take(np.concatenate([np.arange(len(self)), rows]))
        labels, scores = np.concatenate([self.labels, labels]), np.concatenate([self.scores, scores])
        return replace(found, labels=labels, scores=scores, class_scores=None, class_names=())

    def _runners_up(self) -> tuple[Array, Array, Array]:
        """Their rows, labels and scores, best first."""
        table = np.zeros((len(self), 0), np.float32) if self.class_scores is None else self.class_scores
        names = np.array(self.class_names, str)
        rows, columns = np.nonzero((table > 0) & (names != self.labels[:, None]))
        best = np.argsort(-table[rows, columns], kind="stable")
        return rows[best], names[columns[best]], table[rows, columns][best]

    def __len__(self) -> int:
        return len(self.scores)
