"""One way to open any recording."""

import itertools
import logging
import os
from pathlib import Path

from vodet_ros.core.errors import ConfigError, DataError
from vodet_ros.media import stills
from vodet_ros.media.bags import SUFFIXES as BAG_SUFFIXES
from vodet_ros.media.frame import Frames
from vodet_ros.media.kitti.layout import find_kitti
from vodet_ros.media.recording import Recording, listing

KINDS = "a ROS 1 or ROS 2 bag, a KITTI raw drive or tracking sequence, a video, an image folder or an image"
_FPS_RANGE = (0.001, 10_000)

_log = logging.getLogger(__name__)


def open_source(path: str | Path, topic: str | None = None, fps: float | None = None) -> Frames:
    """One camera's frames. The first is read at once, so a wrong path fails here.

    `topic` picks among several cameras. `fps` says that an image folder is a sequence, not unrelated stills.
    """
    frames = open_recording(path, fps).frames(topic)
    return itertools.chain([next(frames)], frames)


def open_recording(path: str | Path, fps: float | None = None) -> Recording:
    if fps is not None and not _FPS_RANGE[0] <= fps <= _FPS_RANGE[1]:
        raise ConfigError(f"--fps: expected a number from {_FPS_RANGE[0]} to {_FPS_RANGE[1]}, got {fps}.")
    path = Path(os.path.expanduser(path))
    try:
        recording = _open(path, fps)
    except OSError as error:
        raise DataError(f"{error.filename or path}: {error.strerror}.") from None
    if fps and not isinstance(recording, stills.Stills):
        _log.warning("%s has stamps of its own, so --fps is not used for it.", path)
    return recording


def _open(path: Path, fps: float | None) -> Recording:
    if not path.exists():
        raise DataError(f"{path}: no such file or folder. Give {KINDS}.")
    if kitti := find_kitti(path):
        return kitti

    def files(suffixes: tuple[str, ...]) -> list[Path]:
        return listing(path, suffixes) if path.is_dir() else [path] * path.name.lower().endswith(suffixes)

    if path.name == "metadata.yaml":
        path = path.parent
    if (parts := files(BAG_SUFFIXES)) or ((path / "metadata.yaml").is_file() and not files(stills.SUFFIXES)):
        from vodet_ros.media.bags.reader import Bag  # rosbags and PyAV are slow to import

        return Bag(path, parts)
    if images := files(stills.SUFFIXES + stills.UNREAD_SUFFIXES + stills.FFMPEG_SUFFIXES * path.is_dir()):
        return stills.Stills(path, images, fps)
    if path.is_dir():
        raise DataError(f"{path}: holds no bag, no image_02 folder and no images. Give {KINDS}.")
    from vodet_ros.media.video_file import VideoFile

    return VideoFile(path)
