"""One way to open any recording."""

import itertools
from pathlib import Path

from vodet_ros.core.errors import DataError
from vodet_ros.media.frame import Frames
from vodet_ros.media.kitti_raw import CAMERA, read_drive
from vodet_ros.media.video import read_video


def open_source(path: Path) -> Frames:
    """The frames of a KITTI raw drive or a video. The first is read at once, so a wrong path fails here."""
    path = path.expanduser()
    if not path.exists():
        raise DataError(f"{path}: no such file or folder. Give a KITTI raw drive or a video.")
    if path.is_dir() and not (path / CAMERA).is_dir():
        raise DataError(f"{path}: has no {CAMERA} folder. Give a KITTI raw drive (..._drive_0001_sync) or a video.")
    frames = read_drive(path) if path.is_dir() else read_video(path)
    if (first := next(frames, None)) is None:
        raise DataError(f"{path}: has no frames.")
    return itertools.chain([first], frames)
