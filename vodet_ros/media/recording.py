"""What every kind of source has in common."""

import functools
import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator
from pathlib import Path
from types import SimpleNamespace as Message

from vodet_ros.core.camera import is_rectified
from vodet_ros.core.errors import ConfigError, DataError, FrameError, VodetError
from vodet_ros.core.plural import counted
from vodet_ros.media.calibrations import Calibrations, infos_first
from vodet_ros.media.encodings import Decoder, checked_encoding
from vodet_ros.media.frame import Frame
from vodet_ros.media.records import CAMERA_INFO, IMAGE, IMAGE_TYPES, Record, Records, info_topic

DEFAULT_TOPIC = "/kitti/camera_color_left/image_raw"
"""The one that the node listens to."""
MAX_FRAME_IDS = 16
"""How many cameras may share a topic before the least recently seen is forgotten."""

_log = logging.getLogger(__name__)


class Recording(ABC):
    """One or more cameras, read a message at a time. A damaged frame is skipped, counted and reported."""

    stills = False
    """Whether its frames have nothing to do with each other."""
    takes_fps = False
    """Whether it has no stamps of its own."""
    takes_encoding = False
    """Whether it stores messages, whose encoding may be wrong. Files are decoded as they are read."""

    def __init__(self, path: Path, counts: dict[str, int], usual_topic: str | None = None) -> None:
        self.path = path
        self.counts = counts
        """The frames on each image topic; 0 where that is not known beforehand."""
        self.types = dict.fromkeys(counts, IMAGE)
        self.skipped = 0
        self.camera_info: Message | None = None
        """The user's calibration, which takes the place of any that the recording has."""
        self._usual_topic, self._first_fault, self._reported = usual_topic, "", 0

    @abstractmethod
    def _read(self, topics: Collection[str], info: bool) -> Records:
        """The images on those topics, in the order of recording, and with `info` their CameraInfo."""

    def _first_info(self, topic: str) -> Record | None:
        """A camera's first CameraInfo, if it has any. It holds for the images that were logged before it, too."""
        return None

    def choose(self, topic: str | None = None) -> str:
        """The image topic that is meant, when the user has given this one or none."""
        if topic is None and len(self.counts) == 1:
            return next(iter(self.counts))
        if (name := absolute(topic) if topic else self._usual_topic) in self.counts:
            return name
        counts = sorted(self.counts.items())
        listing = ", ".join(name + f" ({counted(count, 'frame')})" * bool(count) for name, count in counts)
        cause = f"has no images on {topic}" if topic else "has several image topics"
        raise DataError(f"{self.path}: {cause}. Choose with --topic from: {listing}.")

    def records(self, topics: Collection[str]) -> Generator[Record, None, None]:
        """Those cameras' images as they are stored, and their CameraInfo."""
        self.skipped, images = 0, 0
        for record in self._calibrated(topics):
            images += record.type in IMAGE_TYPES
            yield record
        self._report(images)

    def everything(self) -> Generator[Record, None, None]:
        """All that belongs in a bag of this recording."""
        return self.records(self.counts)

    def frames(
        self, topic: str | None = None, pixels: int | None = None, encoding: str | None = None
    ) -> Generator[Frame, None, None]:
        """Given a model's `pixels`, they may be reduced for it. `encoding` takes the place of each message's own."""
        self.skipped, images, name = 0, 0, self.choose(topic)
        if checked_encoding(encoding) and not self.takes_encoding:
            _log.warning("%s is no bag, so --encoding is not used for it.", self.path)
            encoding = None
        decoder: Callable[[str], Decoder] = functools.lru_cache(MAX_FRAME_IDS)(
            lambda frame_id: Decoder(encoding, lambda slip: _log.warning("%s: %s: %s", self.path, name, slip))
        )
        calibrations = Calibrations(is_rectified(name), self._refuse_calibration)
        for record in self._with_first_info(name):
            if record.type == CAMERA_INFO:
                calibrations.add(record.message)
                continue
            frame_id = record.message.header.frame_id
            try:
                rgb, size = decoder(frame_id).reduced(record.message, pixels)
            except FrameError as error:
                self._skip(f"{record.topic} at {record.stamp_ns} ns: {error}")
                continue
            images += 1
            yield Frame(
                rgb, record.stamp_ns, frame_id, record.log_ns, record.file, size, calibrations.of(frame_id, size)
            )
        self._report(images)

    def _with_first_info(self, topic: str) -> Records:
        if not self.camera_info and (first := self._first_info(topic)):
            yield first
            yield from infos_first(self._calibrated([topic]))
        else:
            yield from self._calibrated([topic]) if self.camera_info else self._read([topic], info=False)

    def _calibrated(self, topics: Collection[str]) -> Records:
        if self.camera_info and len(topics) > 1:
            raise ConfigError(f"--camera-info: is for one camera, and {self.path} has several. Choose with --topic.")
        for record in self._read(topics, info=not self.camera_info):
            if self.camera_info:
                info = Message(header=record.message.header, **vars(self.camera_info))
                yield Record(info_topic(record.topic), CAMERA_INFO, info, record.log_ns)
            yield record

    def _refuse_calibration(self, error: VodetError) -> None:
        """Boxes need none, so only a calibration that the user has asked for is worth stopping for."""
        if self.camera_info:
            raise ConfigError(f"--camera-info does not fit {self.path}. {error}")
        _log.warning("%s: no metres. %s", self.path, error)

    def _skip(self, fault: str, frames: int = 1) -> None:
        self._first_fault = self._first_fault or fault
        self.skipped += frames

    def _report(self, images: int) -> None:
        if not images:
            raise DataError(f"{self.path}: has no frames that can be read. {self._first_fault}".strip())
        if self.skipped > self._reported:  # a looped recording has the same damage on each pass
            self._reported = self.skipped
            _log.warning("%s: skipped %d damaged, of which the first: %s", self.path, self.skipped, self._first_fault)


class LoneCamera(Recording):
    """A recording that has no topics. Its frames go under any that is asked for, or else the node's default."""

    def __init__(self, path: Path, count: int) -> None:
        super().__init__(path, {DEFAULT_TOPIC: count})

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
