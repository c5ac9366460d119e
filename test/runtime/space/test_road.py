"""Cars of many sizes on one plane, each taken to be of the usual size."""

import cv2
import numpy as np
import pytest

from vodet_ros.core.camera import CameraModel
from vodet_ros.runtime.space.frustums import Frustums
from vodet_ros.runtime.space.monocular import Guess
from vodet_ros.runtime.space.road import Road

HW = 1440, 1280
CAMERA = CameraModel.from_matrix([[700.0, 0, 640], [0, 700, 720], [0, 0, 1]], HW)
SIGMA = 0.07


def errors(height_m, pitch=0.0, roll=0.0, frames=60, raised_m=0.0):
    """Of the logarithm of the depth, before and after the road, as frames x 5 cars. The first car may be off it."""
    rng, road, found = np.random.default_rng(0), Road(), []
    turn = cv2.Rodrigues(np.array([pitch, 0.0, roll]))[0]
    for number in range(frames):
        feet = np.column_stack([rng.uniform(-6, 6, 5), height_m - raised_m * np.eye(5)[0], rng.uniform(10, 30, 5)])
        feet, error = feet @ turn.T, rng.normal(0, SIGMA, 5)
        foot_px = CAMERA.project(feet)
        frustums = Frustums.of(CAMERA, np.hstack([foot_px - (20, 40), foot_px + (20, 0)]), HW)
        guess = Guess(feet[:, 2] * np.exp(error), np.full(5, SIGMA), None, None, np.zeros((5, 5)), None)
        road, better = road.advanced(0.1).seen(frustums, guess, 0.1 * bool(number))
        found.append([error, np.log(better.depth / feet[:, 2])])
    return np.swapaxes(found, 0, 1)


def rms(values):
    return np.sqrt(np.mean(values**2))


@pytest.mark.parametrize(
    ("height_m", "pitch", "roll"), [(1.65, 0, 0), (1.2, 0.15, 0.03), (2.8, -0.1, -0.05), (3, 0, 0), (0.4, 0, 0)]
)
def test_it_improves_ranges_however_the_camera_is_mounted(height_m, pitch, roll):
    before, after = errors(height_m, pitch, roll)
    assert rms(after[:10]) < 1.05 * rms(before[:10]), "it does harm while it learns"
    assert rms(after[30:]) < (0.85 if height_m > 1 else 1) * rms(before[30:])


def test_it_learns_a_camera_that_looks_down_from_a_pole():
    before, after = errors(6, 0.3, frames=200)
    assert rms(after[:10]) < 1.2 * rms(before[:10])
    assert rms(after[60:]) < 0.85 * rms(before[60:])


def test_a_car_on_a_bridge_keeps_its_range_and_misleads_no_other():
    before, after = errors(1.65, raised_m=5)
    assert np.abs(after - before)[:, 0].max() < 0.02
    assert rms(after[30:, 1:]) < 0.85 * rms(before[30:, 1:])


def test_a_lone_car_in_a_first_frame_hardly_moves():
    frustums = Frustums.of(CAMERA, np.array([[600.0, 700, 680, 800]]), HW)
    guess = Guess(np.array([20.0]), np.array([SIGMA]), None, None, np.zeros((1, 5)), None)
    assert Road().seen(frustums, guess, 0.0)[1].depth == pytest.approx(20, rel=0.01)


@pytest.mark.parametrize(
    ("xyxy", "moves"),
    [([600, 700, 680, 772], True), ([0, 700, 80, 772], False), ([1200, 700, 1280, 772], False)],
)
def test_a_car_that_a_side_cuts_keeps_its_range(xyxy, moves):
    known = Road(np.array([1.65, 0, 0, 0, 0]), 1e-8 * np.eye(5))
    guess = Guess(np.array([20.0]), np.array([SIGMA]), None, None, np.zeros((1, 5)), None)
    _, better = known.seen(Frustums.of(CAMERA, np.array([xyxy], float), HW), guess, 0.1)
    assert (better.depth[0] > 20.5) == moves


def test_a_slope_is_soon_forgotten_and_the_mounting_is_not():
    later = Road(np.array([2.5, 0.1, 0, 0.03, 0])).advanced(10)
    assert later.mean == pytest.approx([2.5, 0.1, 0, 0, 0], abs=0.005)
