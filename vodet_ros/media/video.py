"""Reading and writing video files, with each frame's own time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from vodet_ros.core.errors import DataError
from vodet_ros.core.files import atomic
from vodet_ros.media.frame import Frame, Frames

_TICK = Fraction(1, 1000)


def read_video(path: Path) -> Frames:
    """Upright frames, stamped with their presentation times."""
    try:
        with av.open(str(path.absolute())) as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream):
                raise DataError(f"{path}: has no video track.")
            # AVI stores no presentation times. FFmpeg's guesses are out of order if there are B-frames.
            in_decoding_order, time = container.format.name == "avi", None
            for frame in container.decode(stream):
                if frame.pts is None or frame.time_base is None:
                    raise DataError(f"{path}: its frames carry no times. Put it in a container, such as MP4.")
                if not in_decoding_order:
                    time = frame.pts
                else:  # the last few have no time at all
                    time = frame.dts if frame.dts is not None else (time or 0) + max(frame.duration, 1)
                rgb = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
                yield Frame(np.ascontiguousarray(rgb), round(time * frame.time_base * 10**9))
    except av.FFmpegError as error:
        raise DataError(f"{path}: not a video, or damaged ({error.strerror}).") from None


@contextmanager
def write_video(path: Path) -> Iterator[Callable[[Frame], None]]:
    """Yield a function that adds a frame to an H.264 MP4, which appears at `path` only when it is whole."""
    with atomic(path) as partial, av.open(str(partial.absolute()), "w", "mp4", {"movflags": "faststart"}) as container:
        stream = container.add_stream("libx264", options={"preset": "veryfast"})
        stream.pix_fmt = "yuv420p"
        stream.time_base = stream.codec_context.time_base = _TICK
        start_ns, tick = None, -1

        def add(frame: Frame) -> None:
            nonlocal start_ns, tick
            height, width = frame.rgb.shape[:2]
            even = cv2.copyMakeBorder(frame.rgb, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)  # H.264 needs it
            if start_ns is None:
                start_ns, (stream.height, stream.width) = frame.stamp_ns, even.shape[:2]
            picture = av.VideoFrame.from_ndarray(even, format="rgb24")  # type: ignore[arg-type]
            tick = max(tick + 1, round((frame.stamp_ns - start_ns) / 10**9 / _TICK))
            picture.pts, picture.time_base = tick, _TICK
            container.mux(stream.encode(picture))

        yield add
        container.mux(stream.encode())
