"""The labelled frames of a run, and how often each is drawn."""

import functools
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from vodet_ros.core import boxes
from vodet_ros.core.arrays import Array
from vodet_ros.core.errors import DataError
from vodet_ros.datasets.kitti_3d import read_boxes_3d
from vodet_ros.datasets.labelled import UNSURE, LabelledFrame
from vodet_ros.media.image_file import read_size
from vodet_ros.training.config import SourceConfig, TrainConfig
from vodet_ros.training.data.augment import IGNORED, Picture
from vodet_ros.training.data.sampler import WeightedSampler, normalised
from vodet_ros.training.data.store import DataStore

_OCCLUSION_PARTLY = 1
_MIN_DEPTH_M = 1.0
_MAX_LISTED, _HEIGHT_SAMPLE = 30, 200
_CLOSE_UP_PX = 130
"""An object with a side of this length in its image is sharp enough to fill a crop."""
_ZOOM_SPREAD, _SPARE_DETAIL = (0.6, 1.4), 1.25


class Spot(NamedTuple):
    """A frame of a drive, and perhaps one object in it."""

    source: SourceConfig
    drive: list[LabelledFrame]
    position: int
    xyxy: Array | None

    @property
    def side_px(self) -> float:
        """The object's longer side."""
        return 0.0 if self.xyxy is None else float((self.xyxy[2:] - self.xyxy[:2]).max())

    def size_wh(self) -> Array:
        return np.array(read_size(self.drive[self.position].path)[::-1])


class Corpus:
    def __init__(self, config: TrainConfig, store: DataStore) -> None:
        self._store, data = store, store.folder
        self._classes = dict.fromkeys(config.ignore, IGNORED) | {name: i for i, name in enumerate(config.model.classes)}
        self._scales: dict[Path, float] = {}
        aims = dict.fromkeys(config.model.classes, 1.0) | config.class_weights | config.distractors
        self._pixels, self.min_height_px = config.model.pixels, config.min_height_px
        self._with_3d: set[Path] = set()
        self._read_3d = functools.cache(read_boxes_3d)
        anywhere, on_objects = [], []
        present: set[str] = set()
        for source in config.sources:
            drives = store.drives(source).values()
            if store.caches_images:
                self._choose_scales(source, drives)
            if config.model.box3d and source.format == "kitti":
                self._with_3d.update(frame.path for drive in drives for frame in drive)
            present.update(name for drive in drives for frame in drive for name in frame.labels.names)
            anywhere += normalised([(spot, 1.0) for one in drives for spot in _frames(source, one)], source.weight)
            for name, weight in aims.items():
                by_drive = [_objects(name, _frames(source, drive)) for drive in drives]
                # A drive shows the same few objects again and again, so its share grows only as the root of its count.
                weighted = [(spot, len(spots) ** -0.5) for spots in by_drive for spot in spots]
                if weighted and name in config.model.classes:
                    self._check_height(name, [spot for spot, _ in weighted])
                on_objects += normalised(weighted, source.weight * weight)
        there = ", ".join(sorted(present)[:_MAX_LISTED]) or "none"
        required = [name for name in aims if name not in config.optional_classes or not present & set(aims)]
        if absent := [name for name in required if name not in present]:
            raise DataError(f"{data}: no image has a label {absent[0]!r}. The labels are: {there}. Check the recipe.")
        if config.model.box3d and not self._with_3d:
            raise DataError("model.box3d: only the format kitti has 3D labels. Add such a source, or set it to false.")
        if not on_objects:
            raise DataError(f"{data}: every object is marked as difficult or largely hidden, or has no area.")
        self.frames, self._objects = [spot for spot, _ in anywhere], on_objects
        self.anywhere, self.on_objects = WeightedSampler(anywhere), WeightedSampler(on_objects)
        self._close_ups = WeightedSampler([one for one in on_objects if one[0].side_px > _CLOSE_UP_PX] or on_objects)

    def draw(self, rng: Generator, centred: float, large: bool = False) -> Spot:
        on_objects = self._close_ups if large else self.on_objects
        return (on_objects if rng.random() < centred else self.anywhere).draw(rng)

    def set_hard_negatives(self, negatives: list[tuple[Spot, float]], share: float) -> None:
        """From now on, this share of `on_objects` is drawn from these."""
        self.on_objects = WeightedSampler(normalised(self._objects, 1) + normalised(negatives, share / (1 - share)))

    def preload(self) -> None:
        """Fill the cache of images, if there is one, so that processes forked from this one share it."""
        with ThreadPoolExecutor() as pool:
            list(pool.map(self._store.image, self._scales, self._scales.values()))

    def zoom_range(self, source: SourceConfig, image_wh: Array) -> tuple[float, float]:
        at_run_time = (self._pixels / image_wh.prod()) ** 0.5
        return source.zoom or (_ZOOM_SPREAD[0] * at_run_time, _ZOOM_SPREAD[1] * at_run_time)

    def _choose_scales(self, source: SourceConfig, drives: Iterable[list[LabelledFrame]]) -> None:
        """A photo with far more pixels than any crop shows is cached smaller."""
        for frame in (frame for drive in drives for frame in drive):
            needed = _SPARE_DETAIL * self.zoom_range(source, np.array(read_size(frame.path)))[1]
            self._scales[frame.path] = max(needed if needed < 0.5 else 1, self._scales.get(frame.path, 0))

    def _check_height(self, name: str, spots: list[Spot]) -> None:
        sample = spots[:: 1 + len(spots) // _HEIGHT_SAMPLE]
        if zoom := sample[0].source.zoom:
            heights = [np.ptp(spot.xyxy[1::2]) for spot in sample if spot.xyxy is not None]
            if np.median(heights) * zoom[1] < self.min_height_px:
                raise DataError(
                    f"zoom: at {zoom[1]:g}, most {name!r} boxes of {sample[0].source.path} are under "
                    f"{self.min_height_px:g} px high, too small to learn. Raise it, or lower min_height_px."
                )
            return
        shares = [np.ptp(spot.xyxy[1::2]) / spot.size_wh().prod() ** 0.5 for spot in sample if spot.xyxy is not None]
        if (height := np.median(shares) * self._pixels**0.5) < self.min_height_px:
            raise DataError(
                f"model.pixels: at {self._pixels}, most {name!r} boxes are under {self.min_height_px:g} px high, too "
                f"small to learn. Raise it to {self._pixels * (2 * self.min_height_px / height) ** 2:.0f}, or crop "
                "the images."
            )

    def picture(self, frame: LabelledFrame) -> Picture:
        """The frame with its labels as class numbers. Labels that are neither a class nor ignored are background."""
        known = [i for i, name in enumerate(frame.labels.names) if name in self._classes]
        classes = np.array([self._classes[frame.labels.names[i]] for i in known], np.int64)
        classes[frame.labels.occlusion[known] == UNSURE] = IGNORED
        box3d = self._box3d(frame)[known] if frame.path in self._with_3d else None
        scale = self._scales.get(frame.path, 1)
        return Picture(self._store.image(frame.path, scale), frame.labels.xyxy[known], classes, box3d, scale)

    def _box3d(self, frame: LabelledFrame) -> Array:
        xyz, size, alpha, camera_matrix = self._read_3d(frame.path)
        depth = np.where(xyz[:, 2] > _MIN_DEPTH_M, xyz[:, 2], np.nan)
        return np.column_stack([depth * boxes.sizes(frame.labels.xyxy)[:, 1] / camera_matrix[1, 1], size, alpha])


def _frames(source: SourceConfig, drive: list[LabelledFrame]) -> list[Spot]:
    return [Spot(source, drive, position, None) for position in range(len(drive))]


def _objects(name: str, frames: list[Spot]) -> list[Spot]:
    """The objects of a class that are in view enough to aim at, or to paste elsewhere."""
    spots = []
    for spot in frames:
        labels = spot.drive[spot.position].labels
        clear = (labels.names == name) & (labels.occlusion <= _OCCLUSION_PARTLY) & (boxes.area(labels.xyxy) > 0)
        spots += [spot._replace(xyxy=xyxy) for xyxy in labels.xyxy[clear]]
    return spots
