"""Recognising KITTI's downloads, and finding their calibration."""

import os
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from vodet_ros.core.errors import DataError
from vodet_ros.core.text import File
from vodet_ros.media.kitti import CAMERAS, FRAME_NS
from vodet_ros.media.kitti.drive import Drive, unzipping
from vodet_ros.media.kitti.files import numbered, stamped
from vodet_ros.media.stills import SUFFIXES

_FOLDERS = {f"image_0{camera}": camera for camera in range(len(CAMERAS))}
_CAMERA_FILE = "calib_cam_to_cam.txt"
_COLOUR_LEFT = 2


def find_kitti(path: Path) -> Drive | None:
    """A drive's folder or zip, one camera's folder in it, or a tracking sequence's image folder."""
    full = Path(os.path.abspath(path))
    if path.suffix.lower() == ".zip" and path.is_file():
        with unzipping(path):
            return _raw(path, _zipped_drive(path), _COLOUR_LEFT)
    if any((path / folder).is_dir() for folder in _FOLDERS):
        return _raw(path, path, _COLOUR_LEFT)
    camera = full.parent if full.name == "data" else full
    if camera.name in _FOLDERS and (camera / "timestamps.txt").exists():
        return _raw(path, camera.parent, _FOLDERS[camera.name])
    if full.parent.name in _FOLDERS and full.name.isdecimal() and path.is_dir() and (files := numbered(path, SUFFIXES)):
        number, calibration = _FOLDERS[full.parent.name], full.parents[1] / "calib" / f"{full.name}.txt"
        images = [(frame * FRAME_NS, file) for frame, file in files]
        return Drive(path, {number: images}, number, calibration if calibration.exists() else None)
    return None


def _raw(path: Path, root: File, usual: int) -> Drive:
    cameras = {camera: root / folder for folder, camera in _FOLDERS.items()}
    images = {camera: stamped(at, SUFFIXES) for camera, at in cameras.items() if numbered(at / "data", SUFFIXES)}
    if not images:
        raise DataError(
            f"{path}: no numbered images in image_02/data. Give a raw drive (..._drive_0001_sync), "
            "or one tracking sequence (training/image_02/0001)."
        )
    candidates = (folder / _CAMERA_FILE for folder in _calibration_folders(path, root))
    return Drive(path, images, usual, next((file for file in candidates if file.exists()), None), root)


def _zipped_drive(path: Path) -> zipfile.Path:
    archive = zipfile.ZipFile(path)
    matches = (re.fullmatch(r"(|.*/)image_0\d/timestamps\.txt", name) for name in archive.namelist())
    roots = {match[1] for match in matches if match}
    if len(roots) != 1:
        raise DataError(f"{path}: holds {len(roots)} KITTI raw drives, and only a zip of one is read. Unpack it first.")
    return zipfile.Path(archive, roots.pop())


def _calibration_folders(path: Path, root: File) -> Iterator[File]:
    """A day's calibration is a download of its own, which unpacks into the folder above the drives."""
    if isinstance(root, Path):
        root = Path(os.path.abspath(root))
    yield root
    yield cast(File, root.parent)
    if date := re.match(r"\d{4}_\d\d_\d\d", root.name):
        for downloads in (root.parent, root.parent.parent) if isinstance(root, Path) else (path.parent,):
            yield downloads / date[0]
            if (archive := downloads / f"{date[0]}_calib.zip").is_file():
                with unzipping(archive):
                    folder = zipfile.Path(archive, f"{date[0]}/")
                yield folder
