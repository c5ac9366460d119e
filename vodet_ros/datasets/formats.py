"""Every format of labelled data, behind one reader."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from vodet_ros.core.errors import DataError
from vodet_ros.datasets.coco import read_coco
from vodet_ros.datasets.cvat import read_cvat
from vodet_ros.datasets.exports import find_export, hold_out
from vodet_ros.datasets.files import SPLIT_NAMES, warn_once
from vodet_ros.datasets.kitti import read_kitti, read_kitti_folder
from vodet_ros.datasets.label_studio import read_label_studio
from vodet_ros.datasets.labelled import Drives, LabelledFrame
from vodet_ros.datasets.visdrone import read_visdrone
from vodet_ros.datasets.voc import read_voc, read_voc_folder
from vodet_ros.datasets.voc_street import read_voc_street
from vodet_ros.datasets.yolo import read_yolo

Format = Literal[
    "auto",
    "kitti",
    "kitti-folder",
    "voc",
    "voc-folder",
    "voc-street",
    "coco",
    "yolo",
    "cvat",
    "label-studio",
    "visdrone",
]
_READERS: dict[str, Callable[[Path, str], Drives]] = {
    "kitti": read_kitti,
    "kitti-folder": read_kitti_folder,
    "voc": read_voc,
    "voc-folder": read_voc_folder,
    "voc-street": read_voc_street,
    "coco": read_coco,
    "yolo": read_yolo,
    "cvat": read_cvat,
    "label-studio": read_label_studio,
    "visdrone": read_visdrone,
}


def read_labelled(
    format: Format,
    root: Path,
    split: str,
    names: Iterable[str],
    fps: float | None = None,
    aliases: Mapping[str, str] | None = None,
) -> Drives:
    """Labels that are among `names`, whatever their case and spaces, are spelt as there. `fps` makes images video.

    Of the other labels, those in `aliases` take the name given there.
    """
    if fps and format == "kitti":
        raise DataError("fps: leave it out for the format kitti, whose mapping gives the times.")
    drives = _read_export(root, split) if format == "auto" else _read(format, root, split)
    spellings = {name_key(label): name for label, name in (aliases or {}).items()}
    spellings |= {name_key(name): name for name in names}
    drives = {drive: [_respelt(frame, spellings) for frame in frames] for drive, frames in drives.items()}
    return _sequences([frame for frames in drives.values() for frame in frames], fps) if fps else drives


def _read(format: str, root: Path, split: str) -> Drives:
    if not (drives := _READERS[format](root, split)):
        raise DataError(f"{root}: {split} has no images.")
    return drives


def _read_export(path: Path, split: str) -> Drives:
    """`train` and `val` share no image. Where the export has no `val` of its own, a part of `train` is held out."""
    if split not in (*SPLIT_NAMES, "all") and (path / "ImageSets" / "Main" / f"{split}.txt").is_file():
        return _read("voc", path, split)
    if (path / "ImageSets" / f"{split}.txt").is_file() and any(path.glob("annotations/*.txt")):
        return _read("visdrone", path, split)
    format, root, splits, _ = find_export(path)
    if split == "all":
        return {name: drive for part in splits.values() for name, drive in _read(format, root, part).items()}
    if split == "test" and split not in splits:
        raise DataError(f"{path}: it has no test images. Its splits are train, val and all.")
    if split not in ("train", "val"):
        return _read(format, root, splits.get(split, split))
    train = _read(format, root, splits["train"])
    val = _read(format, root, splits["val"]) if "val" in splits else train
    if 2 * len(train.keys() - val.keys()) < len(train):
        val = hold_out(train)
        warn_once(
            f"{path} has no validation images of its own, so `val` is {len(val)} of its {len(train)} images, and "
            "`train` the rest. The split `all` has every one."
        )
    return val if split == "val" else {name: drive for name, drive in train.items() if name not in val}


def name_key(name: str) -> str:
    """The same for names that differ only in letter case, in spaces or in how accents are stored."""
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()


def _respelt(frame: LabelledFrame, spellings: dict[str, str]) -> LabelledFrame:
    names = np.array([spellings.get(name_key(name), name) for name in frame.labels.names], str)
    return replace(frame, labels=replace(frame.labels, names=names))


def _sequences(frames: list[LabelledFrame], fps: float) -> Drives:
    """Images whose paths differ only in a final number are one sequence, and that number counts its frames."""
    drives: Drives = {}
    for frame in frames:
        if not (match := re.fullmatch(r"(.*?)(\d+)", frame.path.stem)):
            raise DataError(f"{frame.path}: with fps set, an image's name must end in its frame number.")
        timed = replace(frame, stamp_ns=round(int(match[2]) * 1e9 / fps))
        drives.setdefault(f"{frame.path.parent}/{match[1]}", []).append(timed)
    if len(drives) == len(frames):
        raise DataError(f"{frames[0].path.parent}: with fps set, some names must differ in a final number only.")
    return {name: sorted(drive, key=lambda frame: frame.stamp_ns) for name, drive in drives.items()}
