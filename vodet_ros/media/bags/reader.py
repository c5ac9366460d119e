"""A bag's cameras as a recording."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Generator
from contextlib import closing
from pathlib import Path

from rosbags.serde import SerdeError

from vodet_ros.core.errors import DataError
from vodet_ros.media.bags.channel import Channel
from vodet_ros.media.bags.metadata import read_metadata
from vodet_ros.media.bags.storage import damaged, opened, unpacked_message
from vodet_ros.media.bags.typestore import typestore
from vodet_ros.media.compressed_image import VIDEO_REFUSAL
from vodet_ros.media.recording import DEFAULT_TOPIC, Recording
from vodet_ros.media.records import CAMERA_INFO, IMAGE_TYPES, Record, Records, info_topic

_log = logging.getLogger(__name__)


class Bag(Recording):
    """Its files are opened one at a time, so a split bag needs no more room than its largest part."""

    takes_encoding = True

    def __init__(self, path: Path, files: list[Path]) -> None:
        self._files, channels = _contents(path, files)
        self._channels = [channel for channel in channels if channel.messages]
        images = [channel for channel in self._channels if channel.type in IMAGE_TYPES and channel.is_ros]
        if not images:
            raise DataError(f"{path}: {_without_images(self._channels)}")
        counts: Counter[str] = Counter()
        for channel in images:
            counts[channel.topic] += channel.messages
        super().__init__(path, dict(counts), DEFAULT_TOPIC)
        self.types = {channel.topic: channel.type for channel in images}

    def everything(self) -> Generator[Record, None, None]:
        kept = {*self.counts, *map(info_topic, self.counts)}
        if others := sorted({channel.topic for channel in self._channels} - kept):
            _log.warning("%s: only the cameras are converted, which leaves out %s.", self.path, ", ".join(others))
        return super().everything()

    def _read(self, topics: Collection[str], info: bool) -> Records:
        wanted = {(topic, kind) for topic in topics for kind in IMAGE_TYPES}
        wanted |= {(info_topic(topic), CAMERA_INFO) for topic in topics if info}
        return self._read_files(wanted)

    def _first_info(self, topic: str) -> Record | None:
        topics = {channel.topic for channel in self._channels if channel.type == CAMERA_INFO}
        if (beside := info_topic(topic)) in topics:
            with closing(self._read_files({(beside, CAMERA_INFO)})) as infos:
                return next(infos, None)
        if strays := sorted(topics - set(map(info_topic, self.counts))):
            _log.warning(
                "%s: no metres, because %s has no %s beside it. If %s is its calibration, save one message of that "
                "with `ros2 topic echo --once`, and give the file as --camera-info.",
                *(self.path, topic, beside, " or ".join(strays)),
            )
        return None

    def _read_files(self, wanted: set[tuple[str, str]]) -> Generator[Record, None, None]:
        for file in self._files:
            yield from self._read_file(file, wanted)

    def _read_file(self, file: Path, wanted: set[tuple[str, str]]) -> Records:
        store = typestore()
        with opened(file) as reader:
            channels = {key: each for key, each in reader.channels.items() if each[:2] in wanted and each.is_ros}
            due = sum(channel.messages for channel in channels.values())
            for key, log_ns, data in reader.messages(channels) if channels else ():
                (topic, kind, encoding, _), due = channels[key], due - 1
                cdr = memoryview(unpacked_message(data)) if encoding == "cdr" else None
                try:
                    message = store.deserialize_cdr(store.ros1_to_cdr(data, kind) if cdr is None else cdr, kind)
                except SerdeError as error:
                    if kind != CAMERA_INFO:  # which is no frame, and the last good one still holds
                        self._skip(f"{topic} recorded at {log_ns} ns: {error}")
                    continue
                yield Record(topic, kind, message, log_ns)
            if due > 0:
                raise damaged(file, f"its index lacks {due} of its messages")


def _contents(path: Path, files: list[Path]) -> tuple[list[Path], list[Channel]]:
    """The files speak for themselves, which finds one that is cut short before any work, unless they are packed."""
    if (metadata := path / "metadata.yaml").is_file():
        listed, channels = read_metadata(metadata)
        if unlisted := [file.name for file in files if not {file, Path(f"{file}.zstd")} & {*listed}]:
            _log.warning("%s: leaves out %s. Remove it to read every file.", metadata, ", ".join(unlisted))
        files = listed
        if any(file.suffix.lower() == ".zstd" for file in files):
            return files, channels
    else:
        files = [file for file in files if file.suffix != ".zstd" or file.with_suffix("") not in files]
        if len({re.sub(r"_\d+(\.[a-z.3]+)$", "", file.name) for file in files}) > 1:
            raise DataError(f"{path}: holds {len(files)} separate bags. Give one, or all of them as {path}/*")
    channels = []
    for file in files:
        with opened(file) as reader:
            channels += reader.channels.values()
    return files, channels


def _without_images(channels: list[Channel]) -> str:
    if video := next((each for each in channels if each.type.endswith(("FFMPEGPacket", "CompressedVideo"))), None):
        return f"{video.topic} {VIDEO_REFUSAL}"
    listing = ", ".join(sorted(set(map(str, channels)))) or "none"
    return f"has no Image or CompressedImage messages of ROS 1 or ROS 2. Its topics with messages: {listing}."
