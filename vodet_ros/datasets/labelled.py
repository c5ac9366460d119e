"""What a data set reader returns."""

from dataclasses import dataclass
from pathlib import Path

from vodet_ros.core.arrays import Array


@dataclass(frozen=True)
class Labels:
    """The objects of one image, as parallel arrays, in KITTI's vocabulary."""

    xyxy: Array
    names: Array
    occlusion: Array
    truncation: Array


@dataclass(frozen=True)
class LabelledFrame:
    path: Path
    stamp_ns: int
    labels: Labels


Drives = dict[str, list[LabelledFrame]]
"""Frames in time order, by the name of their drive. An unrelated still is a drive of one frame."""
