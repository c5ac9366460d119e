"""Turn Cityscapes' polygons, in a YOLO export, into boxes under KITTI's class names.

python tools/cityscapes_boxes.py EXPORT data/Cityscapes
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from rich.progress import track

from vodet_ros.cli.entry import plain_exit
from vodet_ros.core import boxes
from vodet_ros.core.arrays import Array
from vodet_ros.core.text import read_rows
from vodet_ros.core.yaml_file import read_yaml
from vodet_ros.media.image_file import read_image

SIZE_WH = 896, 448
"""An export may be stretched, and this restores the frames' shape."""
CLASSES = ("Car", "Pedestrian", "Cyclist", "Truck", "Bike", "DontCare")
NAMES = {"car": "Car", "person": "Pedestrian", "rider": "Cyclist", "bicycle": "Bike", "motorcycle": "Bike"}
NAMES |= dict.fromkeys(("truck", "bus", "train"), "Truck")
NAMES |= dict.fromkeys(("caravan", "trailer", "cargroup", "persongroup", "ridergroup", "truckgroup"), "DontCare")
MIN_VISIBLE, MIN_HEIGHT_PX, STANDING_ASPECT = 0.5, 18, 1.4


def road_users(polygons: list[tuple[str, Array]]) -> list[tuple[str, Array]]:
    """The polygons are listed from back to front. What is tiny or mostly hidden is DontCare, as is half a person."""
    canvas, areas = np.full(SIZE_WH[::-1], len(polygons), np.int32), []
    for number, (_, points) in enumerate(polygons):
        cv2.fillPoly(canvas, [points.round().astype(np.int32)], number)
        areas.append(cv2.contourArea(points))
    visible, found = np.bincount(canvas.ravel(), minlength=len(polygons)), []
    for (label, points), shown, area in zip(polygons, visible, areas, strict=False):
        if name := NAMES.get(label):
            width, height = np.ptp(points, axis=0)
            least = max(MIN_HEIGHT_PX, STANDING_ASPECT * width * (name == "Pedestrian"))
            unsure = shown < MIN_VISIBLE * area or height < least
            box = np.hstack([points.min(axis=0), points.max(axis=0)])
            found.append(("DontCare" if unsure and name != "Bike" else name, box))
    return with_mounts(found)


def with_mounts(found: list[tuple[str, Array]]) -> list[tuple[str, Array]]:
    """A rider's box takes in the two-wheeler that it overlaps most."""
    bikes = [box for name, box in found if name == "Bike"]
    others = [(name, box) for name, box in found if name != "Bike"]
    for name, box in others:
        if name == "Cyclist" and bikes and (overlaps := boxes.iou(box[None], np.array(bikes))[0]).max() > 0.05:
            mount = bikes.pop(overlaps.argmax())
            box[:2], box[2:] = np.minimum(box[:2], mount[:2]), np.maximum(box[2:], mount[2:])
    return others + [("Bike", box) for box in bikes]


def developed(image: Array) -> Array:
    """Cityscapes' frames are dull and green. Each channel is stretched, as an ordinary camera would."""
    low, high = np.percentile(image[::4, ::4], (0.5, 96), axis=(0, 1))
    gain = np.minimum(250 / np.maximum(high - low, 1), 2.2)
    return cv2.resize(cv2.transform(image, np.column_stack([np.diag(gain), -gain * low + 4])), SIZE_WH)


def yolo_row(name: str, xyxy: Array) -> str:
    low, high = xyxy.reshape(2, 2) / SIZE_WH
    return " ".join([str(CLASSES.index(name)), *(f"{value:.5f}" for value in (*(low + high) / 2, *(high - low)))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export", type=Path, help="It has data.yaml, and images/ and labels/ in each split's folder.")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    labels, out = read_yaml(arguments.export / "data.yaml")["names"], arguments.out
    for folder in ("images", "labels"):
        (out / folder / "train").mkdir(parents=True, exist_ok=True)
    (out / "data.yaml").write_text(f"train: images/train\nnames: [{', '.join(CLASSES)}]\n")
    for image in track(sorted(arguments.export.glob("*/images/*.jpg")), "Converting"):
        rows = read_rows(image.parents[1] / "labels" / f"{image.stem}.txt")
        polygons = [
            (labels[int(row[0])], (np.array(row[1:], np.float32).reshape(-1, 2) * SIZE_WH).astype(np.float32))
            for _, row in rows
        ]
        lines = [yolo_row(name, box) for name, box in road_users(polygons) if (box[2:] - box[:2]).min() >= 1]
        (out / "labels" / "train" / f"{image.stem}.txt").write_text("\n".join(lines))
        cv2.imwrite(str(out / "images" / "train" / image.name), developed(read_image(image)[..., ::-1].copy()))


if __name__ == "__main__":
    with plain_exit():
        main()
