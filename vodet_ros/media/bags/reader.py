"""A bag's cameras as a recording."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Generator
from pathlib import Path

from rosbags.serde import SerdeError

from vodet_ros.core.errors import DataError
from vodet_ros.media.bags.metadata import Topic, read_metadata
from vodet_ros.media.bags.storage import damaged, opened, unpacked_message
from vodet_ros.media.bags.typestore import typestore
from vodet_ros.media.compressed_image import VIDEO_REFUSAL
from vodet_ros.media.recording import Recording, absolute
from vodet_ros.media.records import CAMERA_INFO, IMAGE_TYPES, Record, Records, info_topic

_log = logging.getLogger(__name__)


class Bag(Recording):
    """Its files are opened one at a time, so a split bag needs no more room than its largest part."""

    def __init__(self, path: Path, files: list[Path]) -> None:
        self._files, self._topics = _contents(path, files)
        images = [topic for topic in self._topics if topic.type in IMAGE_TYPES and topic.messages]
        if not images:
            raise DataError(f"{path}: {_without_images(self._topics)}")
        counts: Counter[str] = Counter()
        for topic in images:
            counts[topic.name] += topic.messages
        super().__init__(path, dict(counts))
        self.types = {topic.name: topic.type for topic in images}

    def everything(self) -> Generator[Record, None, None]:
        kept = {*self.counts, *map(info_topic, self.counts)}
        if others := sorted({topic.name for topic in self._topics if topic.messages} - kept):
            _log.warning("%s: only the cameras are converted, which leaves out %s.", self.path, ", ".join(others))
        return super().everything()

    def _read(self, topics: Collection[str], info: bool) -> Records:
        wanted = {(topic, kind) for topic in topics for kind in IMAGE_TYPES}
        wanted |= {(info_topic(topic), CAMERA_INFO) for topic in topics if info}
        for file in self._files:
            yield from self._read_file(file, wanted)

    def _read_file(self, file: Path, wanted: set[tuple[str, str]]) -> Records:
        store, ros1 = typestore(), file.suffix.lower() in (".bag", ".active")
        with opened(file) as reader:
            connections = [each for each in reader.connections if (absolute(each.topic), each.msgtype) in wanted]
            due = sum(each.msgcount for each in connections)
            for connection, log_ns, data in reader.messages(connections) if connections else ():
                topic, kind, due = absolute(connection.topic), connection.msgtype, due - 1
                cdr = None if ros1 else memoryview(unpacked_message(data))
                try:
                    message = store.deserialize_cdr(store.ros1_to_cdr(data, kind) if cdr is None else cdr, kind)
                except SerdeError as error:
                    self._skip(f"{topic} recorded at {log_ns} ns: {error}")
                    continue
                yield Record(topic, kind, message, log_ns)
            if due > 0:
                raise damaged(file, f"its index lacks {due} of its messages")


def _contents(path: Path, files: list[Path]) -> tuple[list[Path], list[Topic]]:
    """The files speak for themselves, which finds one that is cut short before any work, unless they are packed."""
    if (metadata := path / "metadata.yaml").is_file():
        listed, topics = read_metadata(metadata)
        if unlisted := [file.name for file in files if not {file, Path(f"{file}.zstd")} & {*listed}]:
            _log.warning("%s: does not list %s, which is left out.", metadata, ", ".join(unlisted))
        files = listed
        if any(file.suffix.lower() == ".zstd" for file in files):
            return files, [topic._replace(name=absolute(topic.name)) for topic in topics]
    else:
        files = [file for file in files if file.suffix != ".zstd" or file.with_suffix("") not in files]
        if len({re.sub(r"_\d+(\.[a-z.3]+)$", "", file.name) for file in files}) > 1:
            raise DataError(f"{path}: holds {len(files)} separate bags. Give one, or all of them as {path}/*")
    topics = []
    for file in files:
        with opened(file) as reader:
            topics += [Topic(absolute(each.topic), each.msgtype, each.msgcount) for each in reader.connections]
    return files, topics


def _without_images(topics: list[Topic]) -> str:
    if video := next((topic for topic in topics if topic.type.endswith(("FFMPEGPacket", "CompressedVideo"))), None):
        return f"{video.name} {VIDEO_REFUSAL}"
    listing = ", ".join(sorted({f"{topic.name} ({topic.type})" for topic in topics if topic.messages}))
    return f"has no Image or CompressedImage messages. Its topics with messages: {listing or 'none'}."
