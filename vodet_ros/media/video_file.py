"""A video file, with each frame's own time."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from vodet_ros.core.errors import DataError
from vodet_ros.media.recording import LoneCamera
from vodet_ros.media.records import Records, image_record

_NOT_FOOTAGE = av.stream.Disposition.attached_pic
_STATE_THEIR_LENGTH = ("mov", "matroska")
_SLACK_S = 1.0


class VideoFile(LoneCamera):
    """Upright frames, stamped with their presentation times."""

    def __init__(self, path: Path) -> None:
        with _opened(path) as (_, stream):
            super().__init__(path, stream.frames)

    def _read(self, topics: Collection[str], info: bool) -> Records:
        (topic,) = topics
        with _opened(self.path) as (container, stream):
            # AVI stores no presentation times. FFmpeg's guesses are out of order if there are B-frames.
            in_decoding_order, time, lead = container.format.name == "avi", 0, None
            for frame in self._decode(container, stream):
                if frame.pts is None or frame.time_base is None:
                    raise DataError(f"{self.path}: its frames carry no times. Put it in a container, such as MP4.")
                if not in_decoding_order:
                    time = frame.pts
                else:  # the last few have no time at all
                    time = frame.dts if frame.dts is not None else time + max(frame.duration, 1)
                lead = max(-time, 0) if lead is None else lead  # a bag cannot hold a time before zero
                rgb = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
                yield image_record(topic, rgb, round((time + lead) * frame.time_base * 10**9))

    def _decode(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        """FFmpeg takes the end of a file that is cut short for the end of the video, so look at where it stopped."""
        stream.thread_type, end_s, torn = "AUTO", 0.0, False
        for packet in container.demux():
            if packet.pts is not None and packet.time_base:
                end_s, torn = (
                    max(end_s, float((packet.pts + (packet.duration or 0)) * packet.time_base)),
                    packet.is_corrupt,
                )
            if packet.stream is stream:
                try:
                    yield from stream.decode(packet)
                except av.InvalidDataError as error:
                    self._skip(f"the frame near {end_s:.2f} s: {error.strerror}.")
        stated_s = (
            (container.duration or 0) / av.time_base if container.format.name.startswith(_STATE_THEIR_LENGTH) else 0
        )
        if torn or end_s < stated_s - _SLACK_S:
            raise DataError(
                f"{self.path}: is cut short at {end_s:.1f} s. Copy it again, or keep what is there with "
                "`ffmpeg -i FILE -c copy recovered.mkv`."
            )


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    try:
        with av.open(str(path.absolute()), metadata_errors="replace") as container:
            stream = container.streams.best("video")
            if container.format.name == "tty":  # FFmpeg would draw any .txt as a film of its text
                raise DataError(f"{path}: is text, not a video.")
            if not isinstance(stream, av.VideoStream) or stream.disposition & _NOT_FOOTAGE:
                raise DataError(f"{path}: has no video track.")
            yield container, stream
    except av.FFmpegError as error:
        raise DataError(f"{path}: not a video, or damaged or cut short ({error.strerror}).") from None
