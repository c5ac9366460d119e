"""What every kind of source has in common."""

import functools
import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator
from pathlib import Path

from vodet_ros.core.errors import ConfigError, DataError, FrameError
from vodet_ros.media.encodings import Decoder
from vodet_ros.media.frame import Frame
from vodet_ros.media.kitti import COLOUR_LEFT
from vodet_ros.media.records import IMAGE, IMAGE_TYPES, Record, Records

MAX_FRAME_IDS = 16
"""How many cameras may share a topic before the least recently seen is forgotten."""

_log = logging.getLogger(__name__)


class Recording(ABC):
    """One or more cameras, read a message at a time. A damaged frame is skipped, counted and reported."""

    stills = False
    """Whether its frames have nothing to do with each other."""

    def __init__(self, path: Path, counts: dict[str, int], usual_topic: str | None = None) -> None:
        self.path = path
        self.counts = counts
        """The frames on each image topic; 0 where that is not known beforehand."""
        self.types = dict.fromkeys(counts, IMAGE)
        self.skipped = 0
        self._usual_topic, self._first_fault, self._reported = usual_topic, "", 0

    @abstractmethod
    def _read(self, topics: Collection[str], info: bool) -> Records:
        """The images on those topics, in the order of recording, and with `info` their CameraInfo."""

    def choose(self, topic: str | None = None) -> str:
        """The image topic that is meant, when the user has given this one or none."""
        if topic is None and len(self.counts) == 1:
            return next(iter(self.counts))
        if (name := absolute(topic) if topic else self._usual_topic) in self.counts:
            return name
        listing = ", ".join(f"{name} ({count} frames)" for name, count in sorted(self.counts.items()))
        cause = f"has no images on {topic}" if topic else "has several image topics"
        raise DataError(f"{self.path}: {cause}. Choose with --topic from: {listing}.")

    def records(self, topics: Collection[str]) -> Generator[Record, None, None]:
        """Those cameras' images as they are stored, and their CameraInfo."""
        self.skipped, images = 0, 0
        for record in self._read(topics, info=True):
            images += record.type in IMAGE_TYPES
            yield record
        self._report(images)

    def everything(self) -> Generator[Record, None, None]:
        """All that belongs in a bag of this recording."""
        return self.records(self.counts)

    def frames(self, topic: str | None = None, pixels: int | None = None) -> Generator[Frame, None, None]:
        """Given a model's `pixels`, they may be reduced for it."""
        self.skipped, images = 0, 0
        decoder: Callable[[str], Decoder] = functools.lru_cache(MAX_FRAME_IDS)(lambda frame_id: Decoder())
        for record in self._read([self.choose(topic)], info=False):
            frame_id = record.message.header.frame_id
            try:
                rgb, size = decoder(frame_id).reduced(record.message, pixels)
            except FrameError as error:
                self._skip(f"{record.topic} at {record.stamp_ns} ns: {error}")
                continue
            images += 1
            yield Frame(rgb, record.stamp_ns, frame_id, record.log_ns, record.file, size)
        self._report(images)

    def _skip(self, fault: str) -> None:
        self._first_fault = self._first_fault or fault
        self.skipped += 1

    def _report(self, images: int) -> None:
        if not images:
            raise DataError(f"{self.path}: has no frames that can be read. {self._first_fault}".strip())
        if self.skipped > self._reported:  # a looped recording has the same damage on each pass
            self._reported = self.skipped
            _log.warning("%s: skipped %d damaged, of which the first: %s", self.path, self.skipped, self._first_fault)


class LoneCamera(Recording):
    """A recording that has no topics. Its frames go under any that is asked for, or else the node's default."""

    def __init__(self, path: Path, count: int) -> None:
        super().__init__(path, {COLOUR_LEFT: count})

    def choose(self, topic: str | None = None) -> str:
        if topic:
            if not re.fullmatch(r"(/[A-Za-z_][A-Za-z0-9_]*)+", absolute(topic)):
                raise ConfigError(f"--topic: expected a ROS 2 name such as /front_camera/image_raw, got {topic!r}.")
            self.counts = {absolute(topic): sum(self.counts.values())}
            self.types = dict.fromkeys(self.counts, IMAGE)
        return super().choose()


def absolute(topic: str) -> str:
    return f"/{topic.strip('/')}"


def listing(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Its files of those kinds, frame2 before frame10. Hidden ones, such as a Mac's `._frame2.png`, are left out."""

    def natural(path: Path) -> tuple[list[str | int], str]:
        parts = re.split(r"(\d+)", path.name.lower())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name

    paths = (path for path in folder.iterdir() if path.name.lower().endswith(suffixes) and path.name[0] != ".")
    return sorted((path for path in paths if not path.is_dir()), key=natural)
