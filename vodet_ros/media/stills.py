"""An image, or a folder of them."""

import io
from collections.abc import Collection
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import PIL.Image

from vodet_ros.core.arrays import Rgb
from vodet_ros.core.errors import FrameError
from vodet_ros.core.text import File
from vodet_ros.media.encodings import Decoder
from vodet_ros.media.recording import LoneCamera
from vodet_ros.media.records import Records, image_record

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
UNREAD_SUFFIXES = (".heic", ".heif", ".avif", ".dng", ".exr", ".gif", ".jp2", ".pgm", ".ppm")
"""In a folder these count as frames that cannot be read, so that none goes missing in silence."""
_STILLS_FPS = 1.0
"""Far enough apart that a node which hears them starts each afresh."""
_ORIENTATION = 0x0112
_UPRIGHT = {2: (True, 0), 3: (False, 2), 4: (True, 2), 5: (True, 1), 6: (False, 3), 7: (True, 3), 8: (False, 1)}
"""For each EXIF orientation: whether to mirror, and then how many quarter turns anticlockwise."""


class Stills(LoneCamera):
    def __init__(self, path: Path, files: list[Path], fps: float | None) -> None:
        super().__init__(path, len(files))
        self._files, self._fps, self.stills = files, fps or _STILLS_FPS, fps is None

    def _read(self, topics: Collection[str], info: bool) -> Records:
        (topic,), decode = topics, Decoder()
        for index, file in enumerate(self._files):
            try:
                rgb = read_upright(file, Decoder() if self.stills else decode)
            except FrameError as error:
                self._skip(str(error))
                continue
            yield image_record(topic, rgb, round(index * 10**9 / self._fps))._replace(file=file.name)


def read_upright(file: File, decode: Decoder) -> Rgb:
    try:
        content = file.read_bytes()
        rgb = decode(SimpleNamespace(format=Path(file.name).suffix[1:], data=content))
    except (FrameError, OSError) as error:
        raise FrameError(f"{file.name}: {error}") from None
    image = PIL.Image.open(io.BytesIO(content))
    # Asked for the EXIF of a PNG that has none, Pillow would decode it a second time.
    orientation = image.getexif().get(_ORIENTATION, 1) if "exif" in image.info else 1
    mirror, turns = _UPRIGHT.get(orientation, (False, 0))
    return np.rot90(rgb[:, ::-1] if mirror else rgb, turns)
