"""The left colour camera of a KITTI raw drive."""

import calendar
import re
import time
from pathlib import Path

from vodet_ros.core.errors import DataError
from vodet_ros.core.text import read_text
from vodet_ros.media.frame import Frame, Frames
from vodet_ros.media.image_file import read_image

CAMERA = "image_02"
_STAMP = re.compile(r"(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)\.(\d{1,9})")


def read_drive(drive: Path) -> Frames:
    """Frames may be missing: each one's stamp is the line of timestamps.txt with its number."""
    folder, listing = drive / CAMERA / "data", drive / CAMERA / "timestamps.txt"
    images = sorted((int(path.stem), path) for path in folder.glob("*.png") if path.stem.isdecimal())
    if not images:
        raise DataError(f"{folder}: no numbered .png images.")
    lines = read_text(listing).rstrip().splitlines()
    if images[-1][0] >= len(lines):
        raise DataError(f"{listing}: has {len(lines)} lines, so none for {images[-1][1].name}.")
    stamps_ns = [_stamp_ns(line, f"{listing}:{number}") for number, line in enumerate(lines, 1)]
    return (Frame(read_image(path), stamps_ns[number]) for number, path in images)


def _stamp_ns(line: str, where: str) -> int:
    """Read as UTC, and by hand, because datetime would drop the nanoseconds."""
    try:
        if match := _STAMP.fullmatch(line.strip()):
            day, clock, fraction = match.groups()
            seconds = calendar.timegm(time.strptime(f"{day} {clock}", "%Y-%m-%d %H:%M:%S"))
            return seconds * 10**9 + int(fraction.ljust(9, "0"))
    except ValueError:
        pass
    raise DataError(f"{where}: expected a time such as 2011-09-26 13:02:25.961661696, got {line!r}.")
