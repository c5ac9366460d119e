"""How many frames a damaged video has lost. FFmpeg steps over damage, and takes a cut for the end, without a word."""

import os
import re
from array import array
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO, cast

import av
import numpy as np

from vodet_ros.core.errors import DataError

_STATE_THEIR_LENGTH = ("mov", "matroska")
_TIGHT = ("matroska", "flv")
"""These have only a few bytes between their packets."""
_NO_TIMESTAMPS = cast(int, av.format.Flags.no_timestamps.value)
_SLACK_S = 1.0
_BLANK = 256
"""Zeros in a row that no container puts between its packets."""
_SEARCHED = 2**20
_START_WITH_A_CODE = ("h264", "hevc", "mpeg4", "mjpeg")
"""No packet of these begins with more than a few zeros."""
_NEAR = 16
"""A gap in time is a loss only within this many frames of damage. Elsewhere the frame rate varies."""


def is_bare(stream: av.VideoStream) -> bool:
    """Whether it is frames one after another, with no container to give their times."""
    kind = stream.container.format
    return bool(kind.flags & _NO_TIMESTAMPS) or kind.name.endswith(("_pipe", "image2"))


def check_avi_start(path: Path) -> None:
    """FFmpeg takes the first packet that it can find for the first of the index, and so misplaces every one."""
    with path.open("rb") as file:
        if re.search(rb"LIST.{4}movi\0{8}", file.read(_SEARCHED), re.DOTALL):
            raise _timeless(path, "is blank where its first frame should be")


class Losses:
    """Is shown every packet of the file, and told of every fault in decoding one track."""

    def __init__(self, path: Path, file: BinaryIO, stream: av.VideoStream) -> None:
        self.first_fault = ""
        self._path, self._file, self._stream = path, file, stream
        self._bare, self._avi = is_bare(stream), stream.container.format.name == "avi"
        self._ticks, self._faults = array("q"), set[int]()
        """Each of the track's packets' time, and the places among them at which damage showed."""
        self._tight = stream.container.format.name.startswith(_TIGHT)
        self._end_s, self._torn, self._hole = 0.0, False, False
        self._start_byte = self._end_byte = self._largest = 0
        self._blank_lead = 0, 0.0
        """The first packet's byte and second, if a blank block comes before it."""

    def see(self, packet: "av.Packet") -> None:
        if not packet.size:
            return
        if self._bare:
            self._check_bare(bytes(packet))
        elif packet.pos is not None and (self._avi or not self._stream.frames):
            if not self._end_byte:
                self._check_before(packet.pos, packet)
            self._check_between(packet.pos, packet.size)
        ticks = packet.dts if self._avi or packet.pts is None else packet.pts
        if ticks is not None and packet.time_base:
            self._end_s = max(self._end_s, float((ticks + (packet.duration or 0)) * packet.time_base))
        self._torn, self._largest = packet.is_corrupt, max(self._largest, packet.size)
        if packet.stream is self._stream and not packet.is_discard:
            if self._bare or ticks is None:
                ticks = self._ticks[-1] + self._bare if self._ticks else 0
            self._ticks.append(ticks)
            if packet.is_corrupt:
                self.note("a packet is torn")
            elif self._stream.codec_context.codec.name in _START_WITH_A_CODE and memoryview(packet)[:16] == bytes(16):
                self.note("a packet is blank")  # of which the decoder says nothing, if it is among the last

    def time_s(self, number: int) -> Fraction:
        """Of one of the track's packets so far."""
        return self._ticks[min(number, len(self._ticks) - 1)] * (self._stream.time_base or Fraction(0))

    def note(self, cause: str) -> None:
        where = f"frame {len(self._ticks)}" if self._bare else f"{self._end_s:.1f} s"
        self.first_fault = self.first_fault or f"near {where}: {cause}. Frames up to the next key frame may be smeared."
        self._faults.add(len(self._ticks))

    def count(self, delivered: int) -> int:
        """The frames that are lost, once the file has been read. Raises if its end, or their number, is unknown."""
        container, stated = self._stream.container, self._stream.frames
        stated_s = (getattr(container, "duration", 0) or 0) / av.time_base
        short_s = stated_s - self._end_s if container.format.name.startswith(_STATE_THEIR_LENGTH) else 0
        steps = np.diff(np.sort(self._ticks))
        usual = np.median(steps[steps > 0]) if steps.any() else 0
        unread = round(short_s / float(usual * self._stream.time_base)) if usual and self._stream.time_base else 0
        if unread > 2 and self._goes_on():  # Matroska is read on only from the next cluster, and this was the last
            self.note("a block of the file is unreadable")
        elif self._torn or short_s > _SLACK_S:
            raise DataError(
                f"{self._path}: is cut short at {self._end_s:.1f} s. Copy it again, or keep what is there with "
                "`ffmpeg -i FILE -c copy recovered.mkv`."
            )
        else:
            unread = 0
        unread += self._lost_at_start(float(usual * (self._stream.time_base or 0)))
        if not self._faults or not usual:  # a sound file may have packets that give no frame of their own
            return 0 if delivered else len(self._faults)
        if self._avi and (self._ticks[-1] + usual < stated or (self._hole and not stated)):
            raise _timeless(self._path, "has lost frames, and has no index to say which")
        near = {at for fault in self._faults for at in range(max(fault - _NEAR, 0), min(fault + _NEAR, len(steps)))}
        unseen = 0 if stated else np.maximum(np.rint(steps[sorted(near)] / usual) - 1, 0).sum()
        return max(len(self._ticks) + int(unseen) + unread - delivered, 0)

    def _lost_at_start(self, step_s: float) -> int:
        """Headers are padded with zeros too, and a sound file may start late. Both, with room for frames, is a loss."""
        start_byte, start_s = self._blank_lead
        if not (start_byte and step_s):
            return 0
        if self._stream.container.format.name == "mpegts":  # which pads with ones, and may start at any time
            lost = 1
        else:
            lost = round(start_s / step_s) * self._tight
            if not 0 < lost * self._end_byte / len(self._ticks) < 4 * start_byte:
                return 0
        self.first_fault = "at its start: a block of the file is unreadable."
        self._faults.add(0)
        return lost

    def _check_before(self, start: int, packet: "av.Packet") -> None:
        self._file.seek(0)
        if bytes(_BLANK) in self._file.read(min(start, _SEARCHED)):
            ticks = min((each for each in (packet.pts, packet.dts) if each is not None), default=0)
            self._blank_lead = start, float(ticks * (packet.time_base or 0))

    def _goes_on(self) -> bool:
        """Whether more follows the last packet than a piece of the next, or the zeros of an unfinished copy."""
        size = self._file.seek(0, os.SEEK_END)
        self._file.seek(max(size - _BLANK, 0))
        return self._tight and size - self._end_byte > 2 * self._largest and any(self._file.read())

    def _check_between(self, start: int, size: int) -> None:
        """Look at the bytes that the demuxer has passed over."""
        if self._end_byte and start - self._end_byte > _BLANK:
            self._file.seek(self._end_byte)
            passed = self._file.read(min(start - self._end_byte, _SEARCHED))
            if self._tight or (bytes(_BLANK) in passed and b"JUNK" not in passed):  # which is AVI's padding
                self._hole = True
                self.note("a block of the file is unreadable")
        laced, self._start_byte = start == self._start_byte, start  # several packets in one block
        self._end_byte = max(self._end_byte + size * laced, start + size)

    def _check_bare(self, data: bytes) -> None:
        """The parser joins a blank block to the frame before it. A flat JPEG has zeros, and a webcam pads with them."""
        length = 2 * _BLANK
        if self._stream.codec_context.codec.name == "mjpeg":
            length = max(length, self._stream.codec_context.width * self._stream.codec_context.height // 64)
            data = data.rstrip(b"\0") if data.rstrip(b"\0").endswith(b"\xff\xd9") else data
        elif self._stream.codec_context.codec.name not in ("h264", "hevc", "mpeg4"):
            return
        if bytes(length) in data:
            raise _timeless(self._path, f"has a blank block after frame {len(self._ticks)}, and no times of its own")


def _timeless(path: Path, cause: str) -> DataError:
    return DataError(
        f"{path}: is damaged: it {cause}, so the times of the later frames cannot be known. Copy it again, "
        "or accept early stamps with `ffmpeg -r FPS -i FILE recovered.mkv`."
    )
