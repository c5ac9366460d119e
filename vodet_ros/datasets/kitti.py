"""KITTI's object benchmark, whose shuffled stills are sorted back into the drives that they came from."""

import math
from pathlib import Path

import numpy as np

from vodet_ros.core.errors import DataError
from vodet_ros.core.text import read_rows, read_text
from vodet_ros.datasets.labelled import Drives, LabelledFrame, Labels

FRAME_NS = 103_000_000
_TYPES = ("Car", "Van", "Truck", "Pedestrian", "Person_sitting", "Cyclist", "Tram", "Misc", "DontCare")
_TYPE_BY_LOWER_CASE = {name.lower(): name for name in _TYPES}
_COLUMNS = 15


def read_kitti(root: Path, split: str) -> Drives:
    """Read the stills that `root/ImageSets/<split>.txt` lists."""
    places = _places(root / "mapping")
    listing = root / "ImageSets" / f"{split}.txt"
    drives: Drives = {}
    seen: set[int] = set()
    for where, words in read_rows(listing):
        if len(words) != 1 or not words[0].isdecimal() or int(words[0]) >= len(places):
            raise DataError(f"{where}: expected one image number below {len(places)}, got {' '.join(words)!r}.")
        if (index := int(words[0])) in seen:
            raise DataError(f"{where}: image {words[0]} is listed twice.")
        seen.add(index)
        image = root / "training" / "image_2" / f"{index:06d}.png"
        if not image.is_file():
            raise DataError(f"{where}: {image} is missing.")
        drive, number = places[index]
        labels = read_labels(root / "training" / "label_2" / f"{index:06d}.txt")
        drives.setdefault(drive, []).append(LabelledFrame(image, number * FRAME_NS, labels))
    if not drives:
        raise DataError(f"{listing}: lists no images.")
    return {name: sorted(frames, key=lambda frame: frame.stamp_ns) for name, frames in sorted(drives.items())}


def read_labels(path: Path) -> Labels:
    rows = [_read_object(where, words) for where, words in read_rows(path)]
    numbers = np.array([values for _, values in rows], np.float64).reshape(-1, 7)
    names = np.array([name for name, _ in rows], str)
    return Labels(xyxy=numbers[:, 3:], names=names, occlusion=numbers[:, 1], truncation=numbers[:, 0])


def _read_object(where: str, words: list[str]) -> tuple[str, list[float]]:
    if len(words) not in (_COLUMNS, _COLUMNS + 1):  # result files add a score
        raise DataError(f"{where}: expected {_COLUMNS} columns separated by spaces, got {len(words)}.")
    if words[0].lower() not in _TYPE_BY_LOWER_CASE:
        raise DataError(f"{where}: unknown type {words[0]!r}. KITTI has {', '.join(_TYPES)}.")
    try:
        values = [float(word) for word in words[1:8]]
    except ValueError as error:
        raise DataError(f"{where}: {error}.") from None
    left, top, right, bottom = values[3:]
    if not (all(map(math.isfinite, values)) and left <= right and top <= bottom):
        raise DataError(
            f"{where}: {' '.join(words[4:8])} is not a box (left top right bottom), or a value is not finite."
        )
    return _TYPE_BY_LOWER_CASE[words[0].lower()], values


def _places(folder: Path) -> list[tuple[str, int]]:
    """The drive and frame number of every still, from the devkit's two mapping files."""
    mapping = read_rows(folder / "train_mapping.txt")
    for where, words in mapping:
        if len(words) != 3 or not words[2].isdecimal():
            raise DataError(f"{where}: expected a date, a drive and a frame number, got {' '.join(words)!r}.")
    order = folder / "train_rand.txt"
    lines = read_text(order).replace(",", " ").split()
    for line in lines:
        if not (line.isdecimal() and 1 <= int(line) <= len(mapping)):
            raise DataError(f"{order}: {line!r} is not a line of train_mapping.txt, which has {len(mapping)}.")
    rows = (mapping[int(line) - 1][1] for line in lines)
    return [(drive, int(number)) for _, drive, number in rows]
