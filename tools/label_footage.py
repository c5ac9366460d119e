"""Give unlabelled street images DETR's boxes, in VOC's XML, for the format `voc-street`.

python tools/label_footage.py FOLDER
"""

import argparse
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
import torch
from rich.progress import track

from vodet_ros.cli.entry import plain_exit
from vodet_ros.core import boxes
from vodet_ros.core.arrays import Array, Rgb
from vodet_ros.core.files import atomic
from vodet_ros.core.nms import survivors
from vodet_ros.core.resize import fit
from vodet_ros.media.image_file import read_image
from vodet_ros.model.detr.backbone import DetrBackbone
from vodet_ros.model.detr.head import COCO_NAMES

PIXELS = 768 * 576
ROAD_USERS = ("person", "bicycle", "motorcycle", "car", "bus", "truck", "train")
POSSIBLE, SURE = 0.25, 0.9
"""A box that scores between the two is marked as difficult, so that training takes it for neither.

So is every truck, as COCO counts vans among them.
"""


def road_users(detr: DetrBackbone, rgb: Rgb) -> tuple[Array, Array, Array]:
    """Boxes, scores and places in `ROAD_USERS`."""
    with torch.inference_mode():
        proposals = detr(torch.from_numpy(fit(rgb, PIXELS))[None]).proposals
    centre, size = np.hsplit(proposals.centre_size[0].numpy() * np.tile(rgb.shape[1::-1], 2), 2)
    chances = proposals.chances[0].numpy()[:, [COCO_NAMES.index(name) for name in ROAD_USERS]]
    xyxy, scores = boxes.clip(np.hstack([centre - size / 2, centre + size / 2]), *rgb.shape[1::-1]), chances.max(axis=1)
    rows = survivors(xyxy, scores, np.zeros(len(scores)), 0.7)
    rows = rows[scores[rows] > POSSIBLE]
    return xyxy[rows], scores[rows], chances[rows].argmax(axis=1)


def annotation(xyxy: Array, scores: Array, classes: Array) -> ElementTree:
    root = Element("annotation")
    SubElement(SubElement(root, "source"), "annotation").text = "model-labelled"
    for box, score, number in zip(xyxy + (1, 1, 0, 0), scores, classes, strict=True):  # VOC counts pixels from 1
        thing = SubElement(root, "object")
        SubElement(thing, "name").text = ROAD_USERS[number]
        SubElement(thing, "difficult").text = str(int(score < SURE or ROAD_USERS[number] == "truck"))
        edges = SubElement(thing, "bndbox")
        for tag, value in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True):
            SubElement(edges, tag).text = f"{value:.1f}"
    return ElementTree(root)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="Each PNG or JPEG in it that has no XML gets one beside it.")
    images = sorted(path for path in parser.parse_args().folder.iterdir() if path.suffix in (".png", ".jpg"))
    detr = DetrBackbone().eval().to(memory_format=torch.channels_last)
    for image in track([image for image in images if not image.with_suffix(".xml").exists()], "Labelling"):
        with atomic(image.with_suffix(".xml")) as partial:
            annotation(*road_users(detr, read_image(image))).write(partial)


if __name__ == "__main__":
    with plain_exit():
        main()
