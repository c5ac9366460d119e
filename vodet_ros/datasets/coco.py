"""COCO's JSON."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from vodet_ros.core.config import parse
from vodet_ros.core.errors import DataError
from vodet_ros.core.text import read_text
from vodet_ros.datasets.labelled import DONT_CARE, Drives, Label, still
from vodet_ros.media.image_file import read_size


@dataclass(frozen=True)
class _Image:
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None


@dataclass(frozen=True)
class _Category:
    id: int | str
    name: str


@dataclass(frozen=True)
class _Annotation:
    image_id: int | str
    category_id: int | str
    bbox: tuple[float, float, float, float]
    iscrowd: bool = False


@dataclass(frozen=True)
class _File:
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def read_coco(root: Path, split: str) -> Drives:
    """`root` is the folder that the images' names start from, and `split` the path from there to the JSON file."""
    path = root / split
    try:
        file = parse(_File, json.loads(read_text(path)), path)
    except json.JSONDecodeError as error:
        raise DataError(f"{path}:{error.lineno}: not JSON ({error.msg}, at column {error.colno}).") from None
    names, images = {entry.id: entry.name for entry in file.categories}, {entry.id: entry for entry in file.images}
    if len(names) < len(file.categories) or len(images) < len(file.images):
        raise DataError(f"{path}: two images or two categories have the same id.")
    labels = defaultdict(list)
    for index, entry in enumerate(file.annotations):
        where, (left, top, width, height) = f"{path}: annotations.{index}", entry.bbox
        if entry.image_id not in images or entry.category_id not in names:
            raise DataError(f"{where}: no image {entry.image_id!r}, or no category {entry.category_id!r}.")
        label = Label(DONT_CARE if entry.iscrowd else names[entry.category_id], left, top, left + width, top + height)
        labels[images[entry.image_id].file_name].append(label.checked(where))
    drives: Drives = {}
    for index, image in enumerate(file.images):
        drives |= still(where := f"{path}: images.{index}", root / image.file_name, labels[image.file_name])
        height, width = read_size(root / image.file_name)
        if (image.width or width, image.height or height) != (width, height):
            raise DataError(f"{where}: labelled at {image.width}x{image.height}, but the image is {width}x{height}.")
    return drives
