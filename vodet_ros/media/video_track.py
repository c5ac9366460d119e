"""One track of a video: upright frames of square pixels, each with its own time."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from vodet_ros.core.arrays import Array
from vodet_ros.core.errors import ConfigError, DataError
from vodet_ros.media.raw_image import MAX_PIXELS
from vodet_ros.media.records import Records, image_record
from vodet_ros.media.video_losses import Losses, check_avi_start, is_bare

_LIMIT = {"max_pixels": str(MAX_PIXELS)}
_LENIENT: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
"""A camera's tags need not be UTF-8. Later versions read any, and have no such option."""
_CLOCK_HZ = 1000
"""A stream that was encoded at a varying rate states its clock's in its place."""
_REORDERED = 6
"""How many frames a decoder may take to fall into step again after a loss."""


@contextmanager
def opened(path: Path, by_index: bool = False) -> Iterator[InputContainer]:
    """An AVI's times are its frames' numbers. Only if it is read `by_index` do they count those that are lost."""
    options = _LIMIT | ({"fflags": "+sortdts"} if by_index else {})
    try:
        with av.open(str(path.absolute()), options=options, **_LENIENT) as container:
            yield container
    except av.FFmpegError as error:
        raise DataError(f"{path}: not a video, or damaged or cut short ({error.strerror}).") from None


class Track:
    def __init__(self, path: Path, stream: av.VideoStream, fps: float | None) -> None:
        self.count, self.is_bare = stream.frames, is_bare(stream)
        self._path, self._index, self._is_avi = path, stream.index, stream.container.format.name == "avi"
        self._aspect = stream.sample_aspect_ratio or Fraction(1)
        if stream.codec_context is None:
            raise DataError(f"{path}: FFmpeg has no decoder for its track {stream.index}. Export it as H.264.")
        self._square_size(stream.codec_context.width, stream.codec_context.height)
        if self._is_avi:
            check_avi_start(path)
        self._by_index = self._is_avi and _is_indexed_to_its_end(stream, path.stat().st_size)
        own_rate = Fraction(1) * (stream.codec_context.framerate or 0)  # PyAV's own type is no Fraction
        self._rate = Fraction(fps or (own_rate if own_rate < _CLOCK_HZ else 0))
        if self.is_bare and not self._rate and _has_several_frames(stream):
            raise ConfigError(
                f"{path}: is bare {stream.codec_context.codec.name}, which states no frame rate. Give it with --fps."
            )

    def records(self, topic: str, frame_id: str, skip: Callable[[str, int], None]) -> Records:
        """`skip` is told the first fault and the number of frames that are lost, if any are."""
        with opened(self._path, self._by_index) as container, self._path.open("rb") as file:
            stream = container.streams[self._index]
            assert isinstance(stream, av.VideoStream)
            losses, lead_s, mirrored, count = Losses(self._path, file, stream), Fraction(0), False, 0
            for frame, time_s in self._timed(container, stream, losses):
                if not count:
                    lead_s, mirrored = self._lead_s(stream, time_s, losses), _is_mirrored(frame)
                count += 1
                pixels, encoding = self._upright(frame, mirrored)
                yield image_record(topic, pixels, round((time_s + lead_s) * 10**9), frame_id, encoding)
            if lost := losses.count(count):
                skip(losses.first_fault, lost)

    def _lead_s(self, stream: av.VideoStream, first_s: Fraction, losses: Losses) -> Fraction:
        """A bag cannot hold a time before zero, and an AVI's are all late by the decoder's delay."""
        if self._is_avi and stream.codec_context.has_b_frames:
            return -min(first_s, losses.time_s(stream.codec_context.reorder_depth)) if losses.first_fault else -first_s
        return max(-first_s, Fraction(0))

    def _upright(self, frame: av.VideoFrame, mirrored: bool) -> tuple[Array, str]:
        """Its bytes and their encoding. A thermal camera's counts would be flat in their top 8 bits."""
        width, height = self._square_size(frame.width, frame.height)
        deep = frame.format.name.startswith("gray1")
        pixels = frame.to_ndarray(format="gray16le" if deep else "rgb24", width=width, height=height)
        pixels = np.rot90(pixels[::-1] if mirrored else pixels, round(frame.rotation / 90))
        return (np.ascontiguousarray(pixels)[..., None].view(np.uint8), "mono16") if deep else (pixels, "rgb8")

    def _timed(
        self, container: InputContainer, stream: av.VideoStream, losses: Losses
    ) -> Iterator[tuple[av.VideoFrame, Fraction]]:
        """The frames that are whole and whose time in seconds is known."""
        tick_s = 1 / (self._rate or Fraction(1)) if self.is_bare else stream.time_base or Fraction(0)
        ticks, unsure = -1, 0
        for frame in _decode(container, stream, losses):
            if frame is None:
                ticks += self.is_bare and ticks >= 0
                unsure = _REORDERED * (self._is_avi and stream.codec_context.has_b_frames)
                continue
            if self.is_bare:
                ticks += 1
            elif self._is_avi:  # It has no presentation times, and FFmpeg's guesses are out of order with B-frames.
                ticks = frame.dts if frame.dts is not None else ticks + max(frame.duration, 1)
            elif frame.pts is not None:
                ticks = frame.pts
            elif frame.duration:
                ticks += frame.duration
            else:
                raise DataError(f"{self._path}: its frames carry no times. Put it in a container, such as MP4.")
            if frame.is_corrupt:
                losses.note("a frame is torn")
            elif not unsure:
                yield frame, ticks * tick_s
            unsure = max(unsure - 1, 0)

    def _square_size(self, width: int, height: int) -> tuple[int, int]:
        """The size at which a player shows it, with no side made smaller."""
        width, height = round(width * max(self._aspect, Fraction(1))), round(height / min(self._aspect, Fraction(1)))
        if width * height > MAX_PIXELS:
            raise DataError(
                f"{self._path}: {width}x{height} is past the limit of {MAX_PIXELS:,} pixels. Scale it down."
            )
        return width, height


def _decode(container: InputContainer, stream: av.VideoStream, losses: Losses) -> Iterator[av.VideoFrame | None]:
    """None stands for a packet that cannot be decoded."""
    stream.codec_context.thread_type = "AUTO"
    stream.codec_context.options = dict(_LIMIT)
    for packet in container.demux():
        losses.see(packet)
        if packet.stream is stream:
            try:
                yield from stream.decode(packet)
            except av.FFmpegError as error:  # each decoder has its own codes for bad data
                sizeless = f"the frame's size is unreadable, or past the limit of {MAX_PIXELS:,} pixels"
                losses.note(str(error.strerror) if stream.codec_context.width else sizeless)
                yield None


def _is_mirrored(frame: av.VideoFrame) -> bool:
    """As a selfie camera's may be. Its `rotation` is then that of the picture with top and bottom swapped."""
    try:
        stated = frame.side_data.get("DISPLAYMATRIX")
    except ValueError:  # from a PyAV that has no name for some other data of the frame's
        return False
    return stated is not None and np.linalg.det(np.frombuffer(bytes(stated), np.int32).reshape(3, 3)[:2, :2]) < 0


def _is_indexed_to_its_end(stream: av.VideoStream, file_bytes: int) -> bool:
    """Whether nothing but the index follows the last packet that it lists. Reading by it would stop there."""
    indexes = [each.index_entries for each in stream.container.streams if len(each.index_entries)]
    end = max((index[-1].pos + index[-1].size for index in indexes), default=0)
    return file_bytes - end < 32 * sum(map(len, indexes)) + 4096


def _has_several_frames(stream: av.VideoStream) -> bool:
    assert isinstance(stream.container, InputContainer)
    return sum(packet.size > 0 for packet in itertools.islice(stream.container.demux(stream), 2)) > 1
