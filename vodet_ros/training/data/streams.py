"""Turns a corpus into endless augmented streams, and those into batches."""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from vodet_ros.core.arrays import Array, Rgb
from vodet_ros.core.config import STATE_STRIDE
from vodet_ros.core.flow import backward_flow, thumbnail
from vodet_ros.datasets.labelled import LabelledFrame
from vodet_ros.training.config import StageConfig
from vodet_ros.training.data.augment import (
    IGNORED,
    ColourJitter,
    Picture,
    View,
    cover,
    dapple,
    degrade,
    log_uniform,
    occlude,
    paste,
    random_zoom,
)
from vodet_ros.training.data.corpus import Corpus, Spot
from vodet_ros.training.data.foveation import NoisyAttention
from vodet_ros.training.data.posts import with_posts
from vodet_ros.training.data.weather import weather

GROUPS = 8
"""Groups of streams take turns, so that consecutive batches are not near copies."""

_DROP_CHANCE = 0.15
_CUT_CHANCE, _BLANK_CHANCE = 0.12, 0.01
"""Some streams inherit the state of the one before, and some frames are blank, so that a wrong memory is let go."""

_CLOSE_UP_SHARE, _MAX_CLOSE_UP_ZOOM, _MIN_FILLED = (0.45, 1.15), 2.5, 0.8
"""A close-up's side as a share of its crop's, the most that it is enlarged, and the least that its image covers."""

_CELLS = slice(STATE_STRIDE // 2, None, STATE_STRIDE)


class Shot(NamedTuple):
    """The image that a sample was cut from, and how."""

    path: Path
    view: View
    intact: Array | bool = True
    """For each cell of the state, whether it still shows that image, and not a paste or a blank."""


class Sample(NamedTuple):
    picture: Picture
    dt_s: float
    """Zero where a stream starts."""
    flow: Array
    shot: Shot


class Batch(NamedTuple):
    """Row i continues row i of the last batch of the same group, unless its dt is zero."""

    group: int
    image: Tensor
    dt_s: Tensor
    flow: Tensor
    xyxy: Tensor
    classes: Tensor
    """Padded with empty, ignored boxes."""
    box3d: Tensor
    shots: tuple[Shot, ...] = ()


def batches(corpus: Corpus, stage: StageConfig, max_gap_s: float, rng: Generator) -> Iterator[Batch]:
    large = [group * stage.large_crops % 1 + stage.large_crops >= 1 for group in range(GROUPS)]
    rows = [max(2, stage.batch // 4) if is_large else stage.batch for is_large in large]
    feeds = [
        [_batch_row(corpus, stage, max_gap_s, rng, large[group]) for _ in range(rows[group])] for group in range(GROUPS)
    ]
    for group in itertools.cycle(range(GROUPS)):
        yield collate(group, map(next, feeds[group]))


def collate(group: int, samples: Iterable[Sample]) -> Batch:
    pictures, dt_s, flows, shots = zip(*samples, strict=True)
    return Batch(
        group,
        torch.from_numpy(np.stack([picture.rgb for picture in pictures])),
        torch.tensor(dt_s, dtype=torch.float32),
        torch.from_numpy(np.stack(flows)),
        pad_sequence([torch.from_numpy(picture.xyxy).float() for picture in pictures], True),
        pad_sequence([torch.from_numpy(picture.classes) for picture in pictures], True, IGNORED),
        pad_sequence([torch.from_numpy(picture.box3d_or_nan()).float() for picture in pictures], True, np.nan),
        shots,
    )


def augment_pixels(rng: Generator, picture: Picture, jitter: ColourJitter, stage: StageConfig, dt_s: float) -> Rgb:
    """The picture as a worse camera gives it. A frame that has a past to lean on is streaked more often."""
    rgb = jitter.apply(occlude(rng, picture, stage.occluded))
    return degrade(rng, dapple(rng, rgb) if rng.random() < stage.dappled else rgb, 0.2 if dt_s else 0.03)


def _batch_row(corpus: Corpus, stage: StageConfig, max_gap_s: float, rng: Generator, large: bool) -> Iterator[Sample]:
    previous = None
    while True:
        spot = corpus.draw(rng, stage.centred, large)
        view, attention = random_view(rng, corpus, spot, stage.crop_hw, stage.foveated, large)
        jitter = ColourJitter(rng, stage.recoloured, spot.source.inverted)
        climate = int(rng.integers(2**32)) if rng.random() < stage.weathered else None
        length = int(rng.geometric(1 / stage.stream_frames))
        if stage.stream_frames == 1 or rng.random() > _CUT_CHANCE:
            previous = None
        for frame, dt_s in _follow(rng, spot, length, max_gap_s):
            if attention and dt_s:
                view = replace(view, warp=attention.warp(frame.labels.xyxy))
            picture = crop = view.render(corpus.picture(frame))
            if length == 1:
                for _ in range(rng.integers(stage.pastes + 1)):
                    picture = paste(rng, picture, _cut_out(rng, corpus))
                if stage.posts and rng.random() < stage.posts:
                    picture = with_posts(rng, picture)
            if dt_s and rng.random() < stage.covered:
                picture = cover(rng, picture)
            rgb = augment_pixels(rng, picture if climate is None else weather(climate, picture), jitter, stage, dt_s)
            if dt_s and rng.random() < _BLANK_CHANCE:
                rgb = np.full_like(rgb, rng.choice((0, 128, 255)))
                picture = Picture(rgb, picture.xyxy[:0], picture.classes[:0])
            if previous is not None and not dt_s:
                dt_s = _any_gap(rng)
            current = thumbnail(rgb)
            shot = Shot(frame.path, view, (picture.rgb[_CELLS, _CELLS] == crop.rgb[_CELLS, _CELLS]).all(axis=2))
            yield Sample(picture._replace(rgb=rgb), dt_s, backward_flow(current, previous), shot)
            previous = current
            view = _shake(rng, view, pixels=6 if len(spot.drive) == 1 else 2)


def _follow(rng: Generator, spot: Spot, length: int, max_gap_s: float) -> Iterator[tuple[LabelledFrame, float]]:
    """Up to `length` frames from the spot on, some dropped, each with the time since the last. A still repeats."""
    last = spot.drive[spot.position]
    yield last, 0.0
    if len(spot.drive) == 1:
        yield from ((last, _any_gap(rng)) for _ in range(min(length - 1, 2)))
        return
    kept = (frame for frame in spot.drive[spot.position + 1 :] if rng.random() > _DROP_CHANCE)
    for frame in itertools.islice(kept, length - 1):
        dt_s = (frame.stamp_ns - last.stamp_ns) / 1e9
        if not 0 < dt_s <= max_gap_s:
            return
        yield frame, dt_s
        last = frame


def _any_gap(rng: Generator) -> float:
    return log_uniform(rng, 0.03, 0.3)


def random_view(
    rng: Generator, corpus: Corpus, spot: Spot, crop_hw: tuple[int, int], foveated: float = 0.0, large: bool = False
) -> tuple[View, NoisyAttention | None]:
    """A random window that holds the spot's object and stays, as far as it can, inside the image.

    With the chance `foveated` it is a window on the warped image, and comes with what warps the frames that follow.
    A `large` one is a square of four times the area, and its object nearly fills it.
    """
    size_wh = (32 * round(math.sqrt(math.prod(crop_hw)) / 16),) * 2 if large else crop_hw[::-1]
    image_wh = spot.size_wh()
    scale = log_uniform(rng, *corpus.zoom_range(spot.source, image_wh))
    if large:
        wanted = rng.uniform(*_CLOSE_UP_SHARE) * size_wh[0] / spot.side_px if spot.side_px else scale
        scale = max(min(wanted, _MAX_CLOSE_UP_ZOOM), _MIN_FILLED * (size_wh / image_wh).max())
    attention = NoisyAttention(rng, image_wh, scale) if rng.random() < foveated else None
    warp = attention.warp(spot.drive[spot.position].labels.xyxy) if attention else None
    turns = rng.integers(1, 4) if rng.random() < spot.source.turned else 0
    axes, zoom = [1, 0] if turns % 2 else [0, 1], random_zoom(rng, scale) * (1, -1 if turns > 1 else 1)
    half, image_wh = np.array(size_wh) / np.abs(zoom) / 2, image_wh[axes]
    if spot.xyxy is None:
        centre = rng.random(2) * image_wh
    else:
        corners = spot.xyxy.reshape(2, 2)
        corners = (warp.to_warped(corners) if warp else corners)[:, axes]
        room = np.maximum(half - np.ptp(corners, axis=0) / 3, half / 4) if large else 0.8 * half
        centre = corners.mean(axis=0) + rng.uniform(-1, 1, 2) * room
    centre = centre.clip(np.minimum(half, image_wh - half), np.maximum(half, image_wh - half))
    return View(centre, zoom, size_wh, corpus.min_height_px, bool(turns % 2), warp), attention


def _shake(rng: Generator, view: View, pixels: float) -> View:
    centre = view.centre_xy + rng.normal(0, pixels, 2) / view.zoom_xy
    return replace(view, centre_xy=centre, zoom_xy=view.zoom_xy * np.exp(rng.normal(0, 0.002 * pixels)))


def _cut_out(rng: Generator, corpus: Corpus) -> Picture:
    """An object with a random margin, so that the patch's edge does not give its box away."""
    spot = corpus.on_objects.draw(rng)
    assert spot.xyxy is not None
    height = spot.xyxy[3] - spot.xyxy[1]
    zoom = random_zoom(rng, min(log_uniform(rng, 18, 110) / height, 1.3))
    corners = (spot.xyxy + rng.uniform(0.1, 0.5, 4) * height * [-1, -0.6, 1, 0.6]).reshape(2, 2)
    width_px, height_px = np.maximum((corners[1] - corners[0]) * np.abs(zoom), 2).astype(int).tolist()
    view = View(corners.mean(axis=0), zoom, (width_px, height_px), corpus.min_height_px)
    return view.render(corpus.picture(spot.drive[spot.position]))
