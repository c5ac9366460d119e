"""YOLO's layout: data.yaml or classes.txt names the classes, and a labels folder mirrors each images folder."""

from dataclasses import dataclass
from pathlib import Path

from vodet_ros.core.config import parse
from vodet_ros.core.errors import DataError
from vodet_ros.core.text import read_rows
from vodet_ros.core.yaml_file import read_yaml
from vodet_ros.datasets.labelled import Drives, Label, paired, still
from vodet_ros.media.image_file import read_size

_MAX_SHARE = 1.5
"""Labelling tools let a box overhang its image a little. Far past that, the numbers are pixels."""


@dataclass(frozen=True)
class _Index:
    names: list[str | int] | dict[int, str | int]


def read_yolo(root: Path, split: str) -> Drives:
    """`split` is the path from `root` to the images, such as images/train. One with no label file shows no object."""
    names = _read_names(root)
    if "images" not in (parts := Path(split).parts):
        raise DataError(f"split: expected the path of a folder named images, or of one inside it, got {split!r}.")
    folder = root.joinpath(*("labels" if part == "images" else part for part in parts))
    drives: Drives = {}
    for image, path in paired(root / split, folder, ".txt"):
        rows, size = read_rows(path) if path else [], read_size(image)
        drives |= still(path, image, [_read_object(where, words, names, *size) for where, words in rows])
    return drives


def _read_names(root: Path) -> dict[str, str]:
    if (root / "classes.txt").exists() and not (root / "data.yaml").exists():
        return {str(key): " ".join(words) for key, (_, words) in enumerate(read_rows(root / "classes.txt"))}
    listed = parse(_Index, read_yaml(root / "data.yaml"), root / "data.yaml").names
    return {str(key): str(name) for key, name in (listed.items() if isinstance(listed, dict) else enumerate(listed))}


def _read_object(where: str, words: list[str], names: dict[str, str], height: int, width: int) -> Label:
    if len(words) != 5:
        raise DataError(f"{where}: expected 5 columns (class x y width height), got {len(words)}. Export plain boxes.")
    if (key := words[0].removesuffix(".0")) not in names:
        raise DataError(f"{where}: there is no class {key!r} in the list of names.")
    try:
        x, y, across, down = shares = [float(word) for word in words[1:]]
    except ValueError as error:
        raise DataError(f"{where}: {error}.") from None
    if max(map(abs, shares)) > _MAX_SHARE:
        raise DataError(f"{where}: expected shares of the image, from 0 to 1, got {' '.join(words[1:])}.")
    sides = (x - across / 2) * width, (y - down / 2) * height, (x + across / 2) * width, (y + down / 2) * height
    return Label(names[key], *sides).checked(where)
