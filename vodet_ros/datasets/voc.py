"""PASCAL VOC's layout: JPEGImages, Annotations and ImageSets/Main."""

from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

from vodet_ros.core.errors import DataError
from vodet_ros.core.text import read_rows
from vodet_ros.datasets.labelled import UNSURE, Drives, Label, images_in, paired, still


def read_annotation(path: Path) -> list[Label]:
    try:
        root = ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError, ValueError) as error:
        raise DataError(f"{path}: not a VOC annotation ({error}).") from None
    if root.tag != "annotation":
        raise DataError(f"{path}: not a VOC annotation: it starts with <{root.tag}>, not <annotation>.")
    return [_read_object(f"{path}: object {n}", element) for n, element in enumerate(root.findall("object"), 1)]


def read_voc(root: Path, split: str, read: Callable[[Path], list[Label]] = read_annotation) -> Drives:
    """Read the stills that `root/ImageSets/Main/<split>.txt` lists; `root` is a folder such as VOC2007."""
    rows, folder = read_rows(root / "ImageSets" / "Main" / f"{split}.txt"), root / "JPEGImages"
    images = {image.relative_to(folder).with_suffix("").as_posix(): image for image in images_in(folder)}
    drives: Drives = {}
    for where, words in rows:
        if (name := " ".join(words)) not in images:
            raise DataError(f"{where}: {folder} has no image {name!r}. List names without their suffix.")
        drives |= still(where, images[name], read(root / "Annotations" / f"{name}.xml"))
    return drives


def read_voc_folder(root: Path, split: str) -> Drives:
    """Read the folder `root/<split>`, in which each annotation lies beside its image."""
    drives: Drives = {}
    for image, path in paired(root / split, root / split, ".xml"):
        drives |= still(path, image, read_annotation(path) if path else [])
    return drives


def _read_object(where: str, element: ElementTree.Element) -> Label:
    def number(tag: str) -> float:
        text = element.findtext(tag, "").strip()
        try:
            return float(text)
        except ValueError:
            raise DataError(f"{where}: {tag} should be a number, got {text!r}.") from None

    if not (name := element.findtext("name", "").strip()):
        raise DataError(f"{where}: it has no name.")
    left, top, right, bottom = (number(f"bndbox/{tag}") for tag in ("xmin", "ymin", "xmax", "ymax"))
    difficult, cut = (element.findtext(tag, "").strip().lower() in ("1", "true") for tag in ("difficult", "truncated"))
    # VOC counts pixels from 1, and includes the last.
    return Label(name, left - 1, top - 1, right, bottom, UNSURE * difficult, cut).checked(where)
