"""Writing a video that keeps its frames' times."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
from av.video.reformatter import Colorspace

from vodet_ros.core.arrays import Rgb
from vodet_ros.core.files import atomic
from vodet_ros.media.frame import Frame
from vodet_ros.media.pace import Pace

_TICK = Fraction(1, 1000)


@contextmanager
def write_video(path: Path) -> Iterator[Callable[[Frame], None]]:
    """Yield a function that adds a frame to an H.264 MP4, which appears at `path` only when it is whole."""
    with atomic(path) as partial, av.open(str(partial.absolute()), "w", "mp4", {"movflags": "faststart"}) as container:
        stream = container.add_stream("libx264", options={"preset": "veryfast"})
        encoder = stream.codec_context
        encoder.pix_fmt = "yuv420p"
        encoder.colorspace = Colorspace.ITU601  # untagged, a browser takes HD for BT.709
        stream.time_base = encoder.time_base = _TICK
        pace, elapsed_ns, tick = Pace(), 0, -1

        def add(frame: Frame) -> None:
            nonlocal elapsed_ns, tick
            if tick < 0:
                encoder.height, encoder.width = (side + side % 2 for side in frame.rgb.shape[:2])  # H.264 needs even
            picture = av.VideoFrame.from_ndarray(_framed(frame.rgb, encoder.height, encoder.width), format="rgb24")
            elapsed_ns += pace.pause_ns(frame.stamp_ns, frame.log_ns)
            tick = max(tick + 1, round(elapsed_ns / 10**9 / _TICK))
            picture.pts, picture.time_base = tick, _TICK
            container.mux(stream.encode(picture))

        yield add
        container.mux(stream.encode())


def _framed(rgb: Rgb, height: int, width: int) -> Rgb:
    """Fill the video's size without squashing a frame that has another."""
    border = cv2.BORDER_REPLICATE
    if not (0 <= height - rgb.shape[0] <= 1 and 0 <= width - rgb.shape[1] <= 1):
        zoom, border = min(height / rgb.shape[0], width / rgb.shape[1]), cv2.BORDER_CONSTANT
        size = max(1, int(rgb.shape[1] * zoom)), max(1, int(rgb.shape[0] * zoom))
        rgb = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    return cv2.copyMakeBorder(rgb, 0, height - rgb.shape[0], 0, width - rgb.shape[1], border)
