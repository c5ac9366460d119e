"""KITTI's numbered files, timestamps and lists of numbers."""

import calendar
import math
import re
import time
from collections.abc import Sequence

import numpy as np

from vodet_ros.core.arrays import Array
from vodet_ros.core.errors import DataError
from vodet_ros.core.text import File, read_text

Stamped = list[tuple[int, File]]
_STAMP = re.compile(r"(\d{4}-\d\d-\d\d)(?:\s+|T)(\d\d:\d\d:\d\d)\.(\d{1,9})Z?")
_LAST_ROS_SECOND = 2**31 - 1


def numbered(folder: File, suffixes: Sequence[str]) -> list[tuple[int, File]]:
    found: dict[int, File] = {}
    for file in folder.iterdir() if folder.exists() else ():
        stem, dot, suffix = file.name.partition(".")
        if stem.isdecimal() and dot + suffix.lower() in suffixes:
            found[int(stem)] = min(file, found.get(int(stem), file), key=str)
    return sorted(found.items())


def stamped(sensor: File, suffixes: Sequence[str], holes: bool = False) -> Stamped:
    """A sensor's files. Some may be missing: each one's stamp is the line of timestamps.txt with its number.

    Any other line would shift the stamps, so all are checked. With `holes`, that of a missing file may be blank.
    """
    files, listing = dict(numbered(sensor / "data", suffixes)), sensor / "timestamps.txt"
    lines = read_text(listing).rstrip().splitlines()
    stamps_ns = {
        number: _stamp_ns(line, f"{listing}:{number + 1}")
        for number, line in enumerate(lines)
        if line.strip() or number in files or not holes
    }
    if files and max(files) >= len(lines):
        raise DataError(f"{listing}: has {len(lines)} lines, so none for {files[max(files)].name}.")
    return [(stamps_ns[number], file) for number, file in files.items()]


def numbers(words: Sequence[str], count: int, where: str) -> Array:
    try:
        values = [float(word) for word in words]
    except ValueError as error:
        raise DataError(f"{where}: {error}. Write numbers such as 7.215377e+02, separated by spaces.") from None
    if len(values) != count or not all(map(math.isfinite, values)):
        raise DataError(f"{where}: expected {count} finite numbers, got {' '.join(words)!r}.")
    return np.array(values)


def _stamp_ns(line: str, where: str) -> int:
    """Read as UTC, and by hand, because datetime would drop the nanoseconds."""
    try:
        if match := _STAMP.fullmatch(line.strip()):
            day, clock, fraction = match.groups()
            seconds = calendar.timegm(time.strptime(f"{day} {clock}", "%Y-%m-%d %H:%M:%S"))
            if 0 <= seconds <= _LAST_ROS_SECOND:
                return seconds * 10**9 + int(fraction.ljust(9, "0"))
    except ValueError:
        pass
    raise DataError(f"{where}: expected a time such as 2011-09-26 13:02:25.961661696, got {line[:60]!r}.")
