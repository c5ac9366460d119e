"""Changes to one labelled picture: where the camera looks, how it renders, and what is pasted in."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from vodet_ros.core import boxes
from vodet_ros.core.arrays import Array, Rgb
from vodet_ros.core.warp import Warp, sample
from vodet_ros.media.blur import streak

IGNORED = -1
"""The class of a region in which a detection is neither right nor wrong."""

_MIN_VISIBLE = 0.35
_LUMA = np.array([0.299, 0.587, 0.114])


class Picture(NamedTuple):
    rgb: Rgb
    xyxy: Array
    classes: Array
    box3d: Array | None = None
    """For each box, as in `Truth`."""
    scale: float = 1
    """Pixels of `rgb` for each pixel that the boxes count in. Only a `View`'s source may have another than 1."""

    def box3d_or_nan(self) -> Array:
        return np.full((len(self.xyxy), 5), np.nan) if self.box3d is None else self.box3d


@dataclass(frozen=True)
class View:
    """A window on an image, or on its warped copy."""

    centre_xy: Array
    zoom_xy: Array
    """A negative x mirrors it."""
    size_wh: tuple[int, int]
    min_height_px: float = 0.0
    transposed: bool = False
    """The image's x runs down the window. `centre_xy` and `zoom_xy` are along the window's axes."""
    warp: Warp | None = None
    """In the image's pixels."""

    def render(self, source: Picture) -> Picture:
        shift = np.array(self.size_wh) / 2 - self.centre_xy * self.zoom_xy
        corners = (self.warp.to_warped(source.xyxy) if self.warp else source.xyxy).reshape(-1, 2, 2)
        whole = np.sort(corners[..., :: -1 if self.transposed else 1] * self.zoom_xy + shift, axis=1).reshape(-1, 4)
        xyxy = boxes.clip(whole, *self.size_wh)
        visible = boxes.area(xyxy)
        usable = (visible >= _MIN_VISIBLE * boxes.area(whole)) & (xyxy[:, 3] - xyxy[:, 1] >= self.min_height_px)
        rows, box3d = visible > 0, None
        if source.box3d is not None and self.zoom_xy[1] > 0 and not self.transposed:
            box3d = source.box3d[rows]
            box3d[:, 0] *= boxes.sizes(xyxy[rows])[:, 1] / boxes.sizes(whole[rows])[:, 1]
            box3d[:, 4] = np.pi - box3d[:, 4] if self.zoom_xy[0] < 0 else box3d[:, 4]
        return Picture(self._pixels(source), xyxy[rows], np.where(usable, source.classes, IGNORED)[rows], box3d)

    def _pixels(self, source: Picture) -> Rgb:
        samples = (
            2 if np.abs(self.zoom_xy).max() < 0.5 * source.scale else 1
        )  # against aliasing, as in `fit` at run time
        xs, ys = [
            centre + ((np.arange(samples * side) + 0.5) / samples - side / 2) / zoom
            for centre, side, zoom in zip(self.centre_xy, self.size_wh, self.zoom_xy, strict=True)
        ][:: -1 if self.transposed else 1]
        if self.warp:
            xs, ys = self.warp.x.to_plain(xs), self.warp.y.to_plain(ys)
        fine = sample(source.rgb, xs * source.scale, ys * source.scale, borderValue=(114, 114, 114))
        return cv2.resize(cv2.transpose(fine) if self.transposed else fine, self.size_wh, interpolation=cv2.INTER_AREA)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def random_zoom(rng: Generator, zoom: float) -> Array:
    """`zoom` along x and y, slightly squashed, and mirrored half of the time."""
    squash = log_uniform(rng, 0.92, 1.08)
    return np.array([zoom * squash * rng.choice((-1, 1)), zoom / squash])


class ColourJitter:
    """One camera's colour: saturation, hue, white balance, exposure and gamma. It stays the same along a stream."""

    def __init__(self, rng: Generator, recoloured: float, inverted: float) -> None:
        saturation = 0 if rng.random() < recoloured / 2 else rng.uniform(0.5, 1.4)
        mix = saturation * np.eye(3) + (1 - saturation) * _LUMA
        if rng.random() < recoloured:
            mix = mix[rng.permutation(3)]
        gain = log_uniform(rng, 0.65, 1.4) * rng.uniform(0.92, 1.08, (3, 1))
        self._matrix = np.column_stack([gain * mix, np.full(3, rng.uniform(-15, 25))]).astype(np.float32)
        self._curve = np.round(255 * np.linspace(0, 1, 256) ** log_uniform(rng, 0.65, 1.4)).astype(np.uint8)
        if inverted and rng.random() < inverted:
            self._curve = 255 - self._curve

    def apply(self, rgb: Rgb) -> Rgb:
        return cv2.LUT(cv2.transform(rgb, self._matrix), self._curve)


def dapple(rng: Generator, rgb: Rgb) -> Rgb:
    """Patches of shade and coloured light, so that the few people of a data set are not known by their clothes."""
    height, width = rgb.shape[:2]
    cell = int(rng.integers(16, 64))
    grid = (height // cell + 2, width // cell + 2)
    gain = np.exp(rng.normal(0, rng.uniform(0, 0.35), (*grid, 1)) + rng.normal(0, rng.uniform(0, 0.2), (*grid, 3)))
    return cv2.multiply(rgb, cv2.resize((64 * gain).clip(max=255).astype(np.uint8), (width, height)), scale=1 / 64)


def occlude(rng: Generator, picture: Picture, chance: float) -> Rgb:
    """Hide up to a third of some objects, behind a post, a rail or a block cut from elsewhere in the picture."""
    rgb, room = picture.rgb.copy(), np.array(picture.rgb.shape[1::-1])
    for xyxy in picture.xyxy[rng.random(len(picture.xyxy)) < chance]:
        extent = xyxy[2:] - xyxy[:2]
        shares = rng.permutation([rng.uniform(0.05, 0.33), rng.uniform(0.4, 2)])
        width, height = size = np.clip(shares * extent, 1, room).astype(int)
        left, top = (xyxy[:2] + rng.random(2) * extent - size / 2).clip(0, room - size).astype(int)
        x, y = rng.integers(room - size + 1)
        rgb[top : top + height, left : left + width] = picture.rgb[y : y + height, x : x + width]
    return rgb


def cover(rng: Generator, picture: Picture) -> Picture:
    """Hide one object altogether, behind a flat patch or a piece of the picture, so that memory learns to let go."""
    if not len(picture.xyxy):
        return picture
    rgb, room = picture.rgb.copy(), np.array(picture.rgb.shape[1::-1])
    xyxy = rng.choice(picture.xyxy)
    margins = rng.uniform(0.05, 0.5, 4) * np.tile(xyxy[2:] - xyxy[:2], 2) * (-1, -1, 1, 1)
    place = boxes.clip(xyxy[None] + margins, *room).round().astype(int)
    (left, top, right, bottom), size = place[0], boxes.sizes(place)[0]
    x, y = corner = rng.integers(room - size + 1)
    borrowed = np.hstack([corner, corner + size])[None]
    textured = rng.random() < 0.6 and not boxes.intersection(picture.xyxy, borrowed).any()
    flat = rng.integers(256) * rng.uniform(0.7, 1, 3) * (rng.random() < 0.7)
    rgb[top:bottom, left:right] = picture.rgb[y : y + size[1], x : x + size[0]] if textured else flat
    hidden = boxes.covered(picture.xyxy, place)[:, 0]
    classes, rows = np.where(hidden > 1 - _MIN_VISIBLE, IGNORED, picture.classes), hidden < 0.95
    return Picture(rgb, picture.xyxy[rows], classes[rows], picture.box3d_or_nan()[rows])


def degrade(rng: Generator, rgb: Rgb, streak_chance: float) -> Rgb:
    """What goes wrong with single frames: a motion streak, soft focus or sensor noise."""
    if rng.random() < streak_chance:
        return streak(rgb, int(rng.integers(2, 12)), rng.uniform(0, np.pi))
    if rng.random() < 0.1:
        return cv2.GaussianBlur(rgb, (5, 5), rng.uniform(0.5, 1.2))
    if rng.random() < 0.1:
        level = int(rng.integers(3, 16))
        return (rgb + rng.integers(-level, level + 1, rgb.shape, np.int16)).clip(0, 255).astype(np.uint8)
    return rgb


def paste(rng: Generator, base: Picture, patch: Picture) -> Picture:
    """Blend `patch` into `base` at a place where it hides no object; if none turns up, leave `base` as it is."""
    size, room = np.array(patch.rgb.shape[1::-1]), np.array(base.rgb.shape[1::-1])
    if (size > room).any():
        return base
    corners = rng.integers(0, room - size + 1, (8, 2))
    places = np.hstack([corners, corners + size])
    free = places[(boxes.covered(base.xyxy, places) < 0.2).all(axis=0)]
    if not len(free):
        return base
    left, top, right, bottom = free[0]
    ramp_x, ramp_y = (np.minimum(np.arange(n), np.arange(n)[::-1]).clip(max=4).astype(np.float32) / 4 for n in size)
    alpha = ramp_y[:, None] * ramp_x
    rgb = base.rgb.copy()
    rgb[top:bottom, left:right] = cv2.blendLinear(patch.rgb, rgb[top:bottom, left:right], alpha, 1 - alpha)
    xyxy = np.vstack([base.xyxy, patch.xyxy + [left, top, left, top]])
    box3d = np.vstack([base.box3d_or_nan(), patch.box3d_or_nan()])
    return Picture(rgb, xyxy, np.concatenate([base.classes, patch.classes]), box3d)
