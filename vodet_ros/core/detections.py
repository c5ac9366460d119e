"""What was found in one frame."""

from dataclasses import dataclass

from vodet_ros.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Detections:
    """Parallel arrays, one row per object."""

    xyxy: Array
    """N x 4: left, top, right and bottom, in the source image's pixels."""
    scores: Array
    labels: Array
    """Class names."""

    def __post_init__(self) -> None:
        shapes = (self.xyxy.shape, self.scores.shape, self.labels.shape)
        if shapes != (expected := ((len(self), 4), (len(self),), (len(self),))):
            raise ValueError(f"xyxy, scores and labels: expected the shapes {expected}, got {shapes}.")

    def __len__(self) -> int:
        return len(self.scores)
