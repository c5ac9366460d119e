"""Road users in VOC's layout, under KITTI's class names: other cameras, and many more cyclists."""

from pathlib import Path

from vodet_ros.datasets.labelled import Drives, Label
from vodet_ros.datasets.voc import read_annotation, read_voc

_STANDING_ASPECT = 1.8
_TWO_WHEELERS = ("bicycle", "motorbike", "motorcycle")
_NAMES = {"car": "Car", "bus": "Truck", "truck": "Truck", "train": "Truck", "bottle": "Bottle"}
_LARGELY_HIDDEN = 2


def read_voc_street(root: Path, split: str) -> Drives:
    return read_voc(root, split, read_street_labels)


def read_street_labels(path: Path) -> list[Label]:
    """A two-wheeler is a Cyclist with its rider, and a Bike without. Riders of horses are DontCare.

    A driver or passenger is part of the vehicle.
    """
    objects = [thing._replace(name=thing.name.lower()) for thing in read_annotation(path)]
    ridden = [_mount(thing, objects) for thing in objects if thing.name == "person"]
    labels = []
    for thing in objects:
        unsure = thing.occlusion
        if thing.name in _NAMES:
            name = _NAMES[thing.name]
        elif thing.name in _TWO_WHEELERS and thing not in ridden:
            name = "Bike"
        elif thing.name != "person":
            continue
        elif mount := _mount(thing, objects):
            name = "Cyclist" if mount.name in _TWO_WHEELERS else "DontCare"
            left, right = min(thing.left, mount.left), max(thing.right, mount.right)
            thing = thing._replace(left=left, right=right, bottom=mount.bottom)
        else:
            standing = thing.bottom - thing.top > _STANDING_ASPECT * (thing.right - thing.left)
            if not standing and _is_aboard(thing, objects):
                continue
            # Shrunk, a figure without legs is too like a post with a lamp on it, so training never aims at one.
            whole = standing and not thing.truncation
            name, thing = "Pedestrian", thing._replace(occlusion=0 if whole else _LARGELY_HIDDEN)
        labels.append(thing._replace(name="DontCare" if unsure else name))
    return labels


def _is_aboard(person: Label, objects: list[Label]) -> bool:
    """Inside a vehicle's box, and well above its wheels."""
    return any(
        _NAMES.get(thing.name) in ("Car", "Truck")
        and thing.left <= person.left < person.right <= thing.right
        and thing.top <= person.top < person.bottom < thing.top + 0.7 * (thing.bottom - thing.top)
        for thing in objects
    )


def _mount(person: Label, objects: list[Label]) -> Label | None:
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
