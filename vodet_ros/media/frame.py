"""What every source yields."""

from collections.abc import Iterator
from typing import NamedTuple

from vodet_ros.core.arrays import Rgb


class Frame(NamedTuple):
    rgb: Rgb
    stamp_ns: int


Frames = Iterator[Frame]
