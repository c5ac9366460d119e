"""PASCAL VOC's cars, people and riders under KITTI's class names: other cameras, and many more cyclists."""

from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from vodet_ros.core.errors import DataError
from vodet_ros.core.text import read_rows
from vodet_ros.datasets.labelled import Drives, LabelledFrame, Labels

_STANDING_ASPECT = 1.8
_TWO_WHEELERS = ("bicycle", "motorbike")


class _Object(NamedTuple):
    name: str
    left: float
    top: float
    right: float
    bottom: float
    difficult: bool


def read_voc_street(root: Path, split: str) -> Drives:
    """Read the stills that `root/ImageSets/Main/<split>.txt` lists; `root` is a folder such as VOC2007."""
    drives: Drives = {}
    for where, (name, *_) in read_rows(root / "ImageSets" / "Main" / f"{split}.txt"):
        image = root / "JPEGImages" / f"{name}.jpg"
        if not image.is_file():
            raise DataError(f"{where}: {image} is missing.")
        drives[name] = [LabelledFrame(image, 0, read_street_labels(root / "Annotations" / f"{name}.xml"))]
    return drives


def read_street_labels(path: Path) -> Labels:
    """A two-wheeler is a Cyclist with its rider, and a Bike without. People who fit no KITTI class are DontCare."""
    objects = _read_objects(path)
    ridden = [_mount(thing, objects) for thing in objects if thing.name == "person"]
    names, boxes = [], []
    for thing in objects:
        box = list(thing[1:5])
        if thing.name == "car":
            name = "Car"
        elif thing.name in _TWO_WHEELERS and thing not in ridden:
            name = "Bike"
        elif thing.name != "person":
            continue
        elif mount := _mount(thing, objects):
            name = "Cyclist" if mount.name in _TWO_WHEELERS else "DontCare"
            box = [min(thing.left, mount.left), thing.top, max(thing.right, mount.right), mount.bottom]
        else:
            standing = thing.bottom - thing.top > _STANDING_ASPECT * (thing.right - thing.left)
            name = "Pedestrian" if standing else "DontCare"
        names.append("DontCare" if thing.difficult else name)
        boxes.append(box)
    unknown = np.zeros(len(names))
    return Labels(np.array(boxes, np.float64).reshape(-1, 4), np.array(names, str), unknown, unknown)


def _mount(person: _Object, objects: list[_Object]) -> _Object | None:
    """The nearest thing that the person sits on: under their middle, and reaching lower than their feet."""
    middle = (person.left + person.right) / 2
    height = person.bottom - person.top
    mounts = [
        thing
        for thing in objects
        if thing.name in (*_TWO_WHEELERS, "horse")
        and thing.left < middle < thing.right
        and person.top < thing.top < person.bottom <= thing.bottom < person.bottom + height
    ]
    return min(mounts, key=lambda thing: abs((thing.left + thing.right) / 2 - middle), default=None)


def _read_objects(path: Path) -> list[_Object]:
    try:
        return [_read_object(element) for element in ElementTree.parse(path).findall("object")]
    except (OSError, ElementTree.ParseError, ValueError) as error:
        raise DataError(f"{path}: not a VOC annotation ({error}).") from None


def _read_object(element: ElementTree.Element) -> _Object:
    left, top, right, bottom = (
        float(element.findtext(f"bndbox/{tag}", "")) for tag in ("xmin", "ymin", "xmax", "ymax")
    )
    difficult = bool(int(element.findtext("difficult") or 0))
    return _Object(element.findtext("name", "").strip().lower(), left - 1, top - 1, right, bottom, difficult)
