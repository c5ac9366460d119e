"""Whether a camera's pictures show anything, and whether they change."""

from enum import Enum

import cv2
import numpy as np

from vodet_ros.core.arrays import Array, Rgb

BLIND_AFTER_S = 1.0
FROZEN_AFTER_S = 1.25
"""Longer than the usual second between a video's key frames, between which a still scene can repeat exactly."""

_RECOVERY = 0.25
"""A second of picture makes up for this many seconds of flat frames, so a glimpse does not start the count afresh."""

_CELLS, _CELL = (16, 10), 4
"""The picture is sampled in this many cells across and down, each of 4 x 4 pixels that lie far apart."""
_MIN_CONTRAST = 0.25
"""In grey levels, between a cell and those around it. A street has about 20."""
_SURE = 1.3
"""The factor on that, for a look that does not take in every pixel."""
_MAX_NOISE = 12.0
_MIN_SPOT = 6.0
_FINE_WIDTH = 480
_DARK, _MAX_BLOTCH = 48, 3.0
_MIN_INK, _MIN_CAPTION = 48, 0.12
"""In grey levels, and as a share of the width."""


class Sight(str, Enum):
    LIVE = "live"
    FROZEN = "frozen"
    BLIND = "blind"


ADVICE = {
    Sight.FROZEN: "the picture is frozen: every frame is the same. Unless it is a still or a simulation, restart the "
    "camera's driver.",
    Sight.BLIND: "the camera is blind: its picture is black, white or flat. Check its lens, exposure and cable.",
}


class SightCheck:
    """Watches one camera's frames. It leaves out their top and bottom eighths, where cameras write the time."""

    def __init__(self) -> None:
        self._last: tuple[Rgb, Array, int, float] | None = None
        self._flat = False
        self._flat_s = self._same_s = 0.0

    def look(self, rgb: Rgb, stamp_ns: int, arrival_s: float = 0.0) -> Sight:
        """Time is that of the stamps, or of `arrival_s`, on any steady clock, where that runs faster."""
        rgb = rgb[len(rgb) // 8 : len(rgb) - len(rgb) // 8]
        samples = cv2.resize(rgb, (_CELLS[0] * _CELL, _CELLS[1] * _CELL), interpolation=cv2.INTER_NEAREST)
        passed_s, same = 0.0, False
        if self._last:
            last_rgb, last_samples, last_ns, last_s = self._last
            passed_s = max((stamp_ns - last_ns) / 1e9, arrival_s - last_s, 0.0)
            same = _equal(samples, last_samples) and _equal(rgb, last_rgb)
        self._last = rgb, samples, stamp_ns, arrival_s
        self._same_s = self._same_s + passed_s if same else 0.0
        flat_s = self._flat_s + passed_s * (1 if self._flat else -_RECOVERY)
        self._flat_s = min(max(flat_s, 0.0), BLIND_AFTER_S * (1 + _RECOVERY))
        self._flat = self._flat if same else _is_flat(rgb, samples)
        if self._flat and round(self._flat_s, 6) >= BLIND_AFTER_S:
            return Sight.BLIND
        return Sight.FROZEN if self._same_s >= FROZEN_AFTER_S else Sight.LIVE


def _equal(a: Array, b: Array) -> bool:
    return a.shape == b.shape and not cv2.norm(a, b, cv2.NORM_INF)


def _is_flat(rgb: Rgb, samples: Array) -> bool:
    """Whether there is nothing but smooth shading, a sensor's noise, stuck pixels and a caption."""
    grey = cv2.cvtColor(samples, cv2.COLOR_RGB2GRAY)
    step = cv2.norm(grey[:, 1:], grey[:, :-1], cv2.NORM_L1) / grey.size
    noise = min(step / 1.13, _MAX_NOISE)  # the sigma, if the steps between samples are all noise
    middle = cv2.medianBlur(grey, 3)[_middle(len(grey))]
    if _contrast(middle.astype(np.float32)) > 2 * _MIN_CONTRAST + noise / 2:
        return False
    if noise < _MAX_NOISE and _is_dimly_lit(rgb, noise):
        return False
    # A closer look, at every pixel: a dark street, or one swimmer in a calm sea, is something.
    grey = cv2.medianBlur(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), 5)  # debayering spreads a stuck pixel over 3 x 3
    while grey.shape[1] > _FINE_WIDTH and len(grey) > 1:
        grey = cv2.resize(grey, (grey.shape[1] // 2, len(grey) // 2), interpolation=cv2.INTER_AREA)
    fine = _without_captions(grey).astype(np.float32)
    if cv2.norm(fine, cv2.blur(fine, (15, 15)), cv2.NORM_INF) >= _MIN_SPOT + 3.5 * noise:
        return False
    return not _has_contrast(fine, noise, 1)


def _is_dimly_lit(rgb: Rgb, noise: float) -> bool:
    """Most dark pictures are told by denser samples, of the rows that hold no caption.

    They must still lie so far apart that no stuck pixel or line fills many of them.
    """
    size = _CELLS[0] * _CELL * 3, _CELLS[1] * _CELL * 2
    if rgb.shape[1] < 3 * size[0] or len(rgb) < 3 * size[1]:
        return False
    more = cv2.cvtColor(cv2.resize(rgb[_middle(len(rgb))], size, interpolation=cv2.INTER_NEAREST), cv2.COLOR_RGB2GRAY)
    return _has_contrast(cv2.medianBlur(more, 3).astype(np.float32), noise, _SURE)


def _has_contrast(grey: Array, noise: float, margin: float) -> bool:
    cell_side = (grey.size / (_CELLS[0] * _CELLS[1])) ** 0.5
    blotches = _blotches(grey) if cv2.mean(grey)[0] < _DARK else 0.0  # in the light, they may be a field from the air
    return _contrast(grey) >= margin * (_MIN_CONTRAST + max(noise / cell_side, blotches / _CELL))


def _middle(rows: int) -> slice:
    """Of the rows that are watched, the frame's middle half."""
    return slice(rows // 6, rows - rows // 6)


def _without_captions(grey: Array) -> Array:
    """Thin strokes above and below the middle are painted over, if they run on as text does."""
    if np.ptp(grey) <= _MIN_INK:
        return grey
    pen = np.ones((5 + len(grey) // 60 * 2,) * 2, np.uint8)
    ground = cv2.morphologyEx(cv2.morphologyEx(grey, cv2.MORPH_OPEN, pen), cv2.MORPH_CLOSE, pen)
    ink = cv2.dilate((cv2.absdiff(grey, ground) > _MIN_INK).astype(np.uint8), pen)
    ink[_middle(len(ink))] = 0
    return np.where(ink, ground, grey) if ink.sum(axis=1).max() > _MIN_CAPTION * ink.shape[1] else grey


def _blotches(grey: Array) -> float:
    """The sigma of noise that is coarser than a pixel: a JPEG's blocks, or what a denoiser leaves."""
    blocks = cv2.resize(grey, (_CELLS[0] * _CELL, _CELLS[1] * _CELL), interpolation=cv2.INTER_AREA)
    pairs = (blocks[1:], blocks[:-1]), (blocks[:, 1:], blocks[:, :-1])
    return min(max(cv2.norm(a, b, cv2.NORM_L1) / a.size for a, b in pairs) / 1.13, _MAX_BLOTCH)


def _contrast(grey: Array) -> float:
    cells = cv2.resize(grey, _CELLS, interpolation=cv2.INTER_AREA)
    return float(cv2.meanStdDev((cells - cv2.blur(cells, (3, 3)))[1:-1, 1:-1])[1][0, 0])
