"""Drawn beacons, bollards, cones, signs and traffic lights: what has a person's shape, and few data sets show."""

import cv2
import numpy as np
from numpy.random import Generator

from vodet_ros.core import boxes
from vodet_ros.core.arrays import Array
from vodet_ros.training.data.augment import Picture, log_uniform

_WIDTH, _HEIGHT = 64, 128
_MIDDLE = _WIDTH // 2
_HEIGHT_PX = 22, 150
_WHITE, _BLACK, _GREY = (240, 240, 240), (20, 20, 24), (110, 112, 115)
_RED, _ORANGE, _AMBER, _BLUE, _GREEN = (190, 45, 50), (240, 100, 30), (250, 170, 50), (30, 75, 170), (60, 220, 160)


def with_posts(rng: Generator, picture: Picture) -> Picture:
    """A few of one kind, where they hide no object."""
    post, rgb, room = _post(rng), picture.rgb.copy(), np.array(picture.rgb.shape[1::-1])
    for _ in range(rng.integers(1, 5)):
        height = min(log_uniform(rng, *_HEIGHT_PX), room.min())
        size = np.array([height * rng.uniform(0.35, 0.65), height]).astype(int)
        corner = rng.integers(room - size + 1)
        left, top, right, bottom = place = np.hstack([corner, corner + size])
        if not (boxes.covered(picture.xyxy, place[None]) > 0.1).any():
            small = cv2.resize(post, size.tolist(), interpolation=cv2.INTER_AREA)
            small = cv2.GaussianBlur(small, (5, 5), rng.uniform(0.4, 1.2))
            behind = rgb[top:bottom, left:right]
            behind[:] = (small[..., :3] + behind * (1 - small[..., 3:])).clip(0, 255)
    return picture._replace(rgb=rgb)


def _post(rng: Generator) -> Array:
    """Colour times opacity, then opacity."""
    post = np.zeros((_HEIGHT, _WIDTH, 4), np.float32)
    head = (_lamp, _lamp, _sign, _traffic_light, None)[rng.integers(5)]
    head_px = head(rng, post) if head else 0
    _bar(post, int(rng.integers(1, 4)), head_px, _HEIGHT, _paint(rng, _GREY, _BLACK))
    if head_px < _HEIGHT * rng.choice((0.2, 0.2, 0.5)):
        _panel(rng, post, head_px + int(rng.integers(8)) * bool(head_px))
    if rng.random() < 0.6:
        axes = int(rng.integers(10, 30)), int(rng.integers(2, 7))
        cv2.ellipse(post, (_MIDDLE, _HEIGHT - 7), axes, 0, 0, 360, (*_BLACK, 1), -1)
    light = log_uniform(rng, 0.3, 1.2) * np.exp(rng.normal(0, 0.15, (8, 4, 1)) + rng.normal(0, 0.06, (8, 4, 3)))
    post[..., :3] *= cv2.resize(light, (_WIDTH, _HEIGHT))
    return post


def _paint(rng: Generator, *colours: tuple[int, int, int]) -> Array:
    return np.array(colours[rng.integers(len(colours))])


def _bar(post: Array, reach: int, top: int, bottom: int, colour: Array) -> None:
    post[top:bottom, _MIDDLE - reach : _MIDDLE + reach] = (*colour, 1)


def _disc(post: Array, row: int, radius: int, colour: Array) -> None:
    cv2.circle(post, (_MIDDLE, row), radius, (*map(float, colour), 1), -1)


def _lamp(rng: Generator, post: Array) -> int:
    radius = int(rng.integers(6, 12))
    _bar(post, radius - 1, radius, 2 * radius + 4, _paint(rng, _BLACK, _GREY, _AMBER))
    _disc(post, radius, radius, _paint(rng, _AMBER, _AMBER, _ORANGE, _WHITE))
    return 2 * radius


def _sign(rng: Generator, post: Array) -> int:
    radius = int(rng.integers(12, 28))
    _disc(post, radius, radius, _paint(rng, _BLUE, _BLUE, _RED, _GREY))
    if rng.random() < 0.4:
        _disc(post, radius, 3 * radius // 4, np.array(_WHITE))
    tail, tip = (np.array([_MIDDLE, radius]) + np.outer([-0.45, 0.45], rng.choice((-1, 0, 1), 2)) * radius).astype(int)
    cv2.arrowedLine(post, tail.tolist(), tip.tolist(), (*_WHITE, 1), radius // 5, tipLength=0.4)
    return 2 * radius


def _traffic_light(rng: Generator, post: Array) -> int:
    radius, lit = rng.integers((6, 0), (19, 3)).tolist()
    _bar(post, radius + 4, 0, 6 * radius + 8, _paint(rng, _BLACK, _WHITE))
    _bar(post, radius + 2, 2, 6 * radius + 6, np.array(_BLACK))
    _disc(post, 4 + (2 * lit + 1) * radius, radius - 1, 1.5 * np.array((_RED, _AMBER, _GREEN)[lit]))
    return 6 * radius + 8


def _panel(rng: Generator, post: Array, top: int) -> None:
    """Striped or plain, and perhaps tapering."""
    rows, columns = np.mgrid[top : _HEIGHT - rng.integers(4, 18), -_MIDDLE:_MIDDLE]
    reach = rng.uniform(6, 16) * (1 if rng.random() < 0.8 else 0.2 + 1.5 * (rows - top) / _HEIGHT)
    slanted = rows + rng.choice((-1, 0, 1)) * (np.abs(columns) if rng.random() < 0.25 else columns)
    stripes = (slanted // rng.uniform(10, 26) % 2 * (rng.random() < 0.85)).astype(int)
    paints = np.array([(*_paint(rng, _RED, _RED, _RED, _ORANGE, _BLACK, _BLUE), 1), (*_WHITE, 1)])
    np.copyto(post[top : top + len(rows)], paints[stripes], where=(np.abs(columns) < reach)[..., None])
