"""What a data set reader returns."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vodet_ros.core.arrays import Array
from vodet_ros.core.errors import DataError
from vodet_ros.media.image_file import read_size
from vodet_ros.media.stills import SUFFIXES

UNSURE = 3
"""KITTI's occlusion level "unknown". It also marks VOC's difficult objects: neither hit nor miss."""


DONT_CARE = "DontCare"
"""The name of a region in which objects are not labelled one by one."""


class Label(NamedTuple):
    name: str
    left: float
    top: float
    right: float
    bottom: float
    occlusion: float = 0
    truncation: float = 0

    def checked(self, where: str) -> "Label":
        if not (all(map(math.isfinite, self[1:])) and self.left <= self.right and self.top <= self.bottom):
            sides = f"left {self.left:g}, top {self.top:g}, right {self.right:g}, bottom {self.bottom:g}"
            raise DataError(f"{where}: {sides} is not a box, or a value is not finite.")
        return self


@dataclass(frozen=True)
class Labels:
    """The objects of one image, as parallel arrays, in KITTI's vocabulary."""

    xyxy: Array
    names: Array
    occlusion: Array
    truncation: Array

    @classmethod
    def of(cls, labels: Sequence[Label]) -> "Labels":
        numbers = np.array([label[1:] for label in labels], np.float64).reshape(-1, 6)
        return cls(numbers[:, :4], np.array([label.name for label in labels], str), numbers[:, 4], numbers[:, 5])


@dataclass(frozen=True)
class LabelledFrame:
    path: Path
    stamp_ns: int
    labels: Labels


Drives = dict[str, list[LabelledFrame]]
"""Frames in time order, by the name of their drive. An unrelated still is a drive of one frame."""


def still(where: object, image: Path, labels: Sequence[Label]) -> Drives:
    if not image.is_file():
        raise DataError(f"{where}: {image} is missing.")
    height, width = read_size(image)
    if any(label.left > width or label.top > height or label.right < 0 or label.bottom < 0 for label in labels):
        raise DataError(f"{where}: a box lies outside {image}, which is {width}x{height}. Was it resized or turned?")
    return {str(image): [LabelledFrame(image, 0, Labels.of(labels))]}


def images_in(folder: Path) -> list[Path]:
    if not (images := _files_in(folder, SUFFIXES)):
        raise DataError(f"{folder}: not a folder with images in it.")
    return images


def paired(images: Path, labels: Path, suffix: str) -> Iterator[tuple[Path, Path | None]]:
    """Each image in a folder, with the label file of its name if there is one. Every label file must have an image."""
    files = {path.relative_to(labels).with_suffix(""): path for path in _files_in(labels, [suffix])}
    files.pop(Path("classes"), None)  # LabelImg's list of names
    names = {image: image.relative_to(images).with_suffix("") for image in images_in(images)}
    if not files:
        raise DataError(f"{labels}: not a folder with {suffix} files in it, which the labels should be.")
    if strays := files.keys() - names.values():
        raise DataError(f"{files[min(strays)]}: {images} has no image of this name.")
    return ((image, files.get(name)) for image, name in names.items())


def _files_in(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    """In its subfolders too, without the hidden files and folders that some programs add."""
    paths = (path for path in folder.rglob("*") if path.suffix.lower() in suffixes)
    return sorted(path for path in paths if not any(part[0] == "." for part in path.relative_to(folder).parts))
