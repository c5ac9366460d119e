"""A video file as a recording: one camera, or one for each of its tracks."""

import heapq
import itertools
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import av
from av.container import InputContainer

from vodet_ros.core.errors import DataError
from vodet_ros.media.recording import LoneCamera, Recording
from vodet_ros.media.records import Records
from vodet_ros.media.video_track import Track, opened

_NOT_FOOTAGE = av.stream.Disposition.attached_pic | av.stream.Disposition.timed_thumbnails
_PROBED_PACKETS = 2000


class Video(LoneCamera):
    def __init__(self, path: Path, track: Track) -> None:
        super().__init__(path, track.count)
        self._track, self.takes_fps = track, track.is_bare

    def _read(self, topics: Collection[str], info: bool) -> Records:
        (topic,) = topics
        return self._track.records(topic, "camera", self._skip)


class MultiTrackVideo(Recording):
    """As from a dashcam with a front and a rear camera."""

    def __init__(self, path: Path, tracks: dict[str, Track]) -> None:
        super().__init__(path, {topic: track.count for topic, track in tracks.items()})
        self._tracks = tracks

    def _read(self, topics: Collection[str], info: bool) -> Records:
        tracks = (self._tracks[topic].records(topic, topic[1:], self._skip) for topic in topics)
        return heapq.merge(*tracks, key=lambda record: record.log_ns)


def open_video(path: Path, fps: float | None) -> Recording:
    with opened(path) as container:
        if container.format.name == "tty":  # FFmpeg would draw any .txt as a film of its text
            raise DataError(f"{path}: is text, not a video.")
        streams = _footage(container)
        if not streams:
            raise DataError(f"{path}: has no video track.")
        tracks = [Track(path, stream, fps) for stream in streams]
        if len(tracks) == 1:
            return Video(path, tracks[0])
        return MultiTrackVideo(path, dict(zip(_topics(streams), tracks, strict=True)))


def _footage(container: InputContainer) -> list[av.VideoStream]:
    """Its video tracks, without cover pictures. Not every cover is flagged: one frame beside a film is one too."""
    streams = [stream for stream in container.streams.video if not stream.disposition & _NOT_FOOTAGE]
    counts = Counter({stream.index: stream.frames for stream in streams})
    if len(streams) > 1 and not all(counts.values()):
        packets = itertools.islice(container.demux(*streams), _PROBED_PACKETS)
        counts = Counter(packet.stream_index for packet in packets if packet.size)
    return [stream for stream in streams if counts[stream.index] > 1] or streams


def _topics(streams: list[av.VideoStream]) -> list[str]:
    """Their titles, where those tell them apart. Or else their numbers in the file."""
    for key in ("title", "name", "handler_name"):
        names = [re.sub(r"\W+", "_", stream.metadata.get(key, "").lower()).strip("_") for stream in streams]
        if len(set(names)) == len(names) and all(name.isascii() and name.isidentifier() for name in names):
            return [f"/{name}" for name in names]
    return [f"/track_{stream.index}" for stream in streams]
