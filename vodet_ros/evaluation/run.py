"""Running a detector over labelled drives, exactly as the node would."""

import hashlib
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from vodet_ros.core.detections import Detections
from vodet_ros.core.errors import DataError
from vodet_ros.core.files import atomic
from vodet_ros.datasets.labelled import Drives, LabelledFrame, Labels
from vodet_ros.media.image_file import read_image
from vodet_ros.runtime.detector import Detector

SCORE_THRESHOLD = 0.01
"""Average precision ranks detections, so it needs the unsure ones too."""


def detect_drives(
    detector: Detector, drives: Drives, reset_state: bool = False, keep: Path | None = None
) -> Iterator[tuple[Labels, Detections]]:
    """Each frame's labels and detections, with each drive as one stream.

    Finished drives are stored in the folder `keep`, and a later run with the same model and images reads them back.
    """
    for name, frames in drives.items():
        stored = keep and keep / f"{_key(detector, name, frames, reset_state)}.npz"
        if stored and stored.exists():
            yield from zip((frame.labels for frame in frames), _load(stored), strict=True)
            continue
        stream, found = detector.stream(), []
        for frame in frames:
            if reset_state:
                stream.reset()
            found.append(stream.step(read_image(frame.path), frame.stamp_ns))
            if stored and frame is frames[-1]:
                _store(stored, found)
            yield frame.labels, found[-1]


def _key(detector: Detector, drive: str, frames: list[LabelledFrame], reset_state: bool) -> str:
    images = [(frame.path.resolve(), frame.path.stat().st_mtime_ns, frame.stamp_ns) for frame in frames]
    run = (detector.weights_digest, detector.config, detector.engine.name, reset_state, drive, images)
    return hashlib.sha256(repr(run).encode()).hexdigest()[:24]


def _store(path: Path, found: list[Detections]) -> None:
    columns: dict[str, Any] = {name: np.concatenate([getattr(one, name) for one in found]) for name in vars(found[0])}
    with atomic(path) as partial:
        np.savez(partial, ends=np.cumsum([len(one) for one in found]), **columns)


def _load(path: Path) -> list[Detections]:
    try:
        with np.load(path) as file:
            columns = [np.split(file[name], file["ends"][:-1]) for name in ("xyxy", "scores", "labels")]
    except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
        raise DataError(f"{path}: damaged. Delete it and run again.") from None
    return [Detections(*row) for row in zip(*columns, strict=True)]
