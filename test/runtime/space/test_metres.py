"""Cuboids of known size and motion, seen through a real camera model."""

import itertools
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vodet_ros.core.camera import CameraModel
from vodet_ros.core.config import ModelConfig
from vodet_ros.runtime.space.frustums import poses
from vodet_ros.runtime.space.metres import locate
from vodet_ros.runtime.space.objects import Boxes
from vodet_ros.runtime.space.sensors import checked
from vodet_ros.runtime.tracking import motion

HW = 720, 1280
K = np.array([[700.0, 0, 640], [0, 700, 360], [0, 0, 1]])
PINHOLE = CameraModel.from_matrix(K, HW)
CONFIG = ModelConfig(classes=("car", "gadget"))
CAR_SIZE = np.array([3.9, 1.62, 1.53])
AWAY = poses(np.array(-np.pi / 2))


def lens(model, d):
    return CameraModel.from_info(SimpleNamespace(width=1280, height=720, k=K, d=d, distortion_model=model))


def box_of(centre, pose=AWAY, camera=PINHOLE):
    corners = np.array(list(itertools.product([-0.5, 0.5], repeat=3))) * CAR_SIZE @ pose.T + centre
    pixels = camera.project(corners @ camera.axes.T)
    return np.concatenate([pixels.min(axis=0), pixels.max(axis=0)])


def see(xyxy, before=None, last=None, camera=PINHOLE, kind=0, box3d=None, **given):
    """The metres after a frame with these boxes, 0.1 s after the `last`."""
    whole, hw = np.atleast_2d(xyxy).astype(float), HW[::-1] if camera.rotation % 180 else HW
    before, count = whole if before is None else np.atleast_2d(before), len(whole)
    xyxy, span_s = whole.clip(0, [*hw[::-1]] * 2), np.full(count, 0.1 * bool(last))
    velocity = motion.travel(whole, before) / 0.1
    seen = Boxes(list(range(count)), np.full(count, kind), box3d, xyxy, whole, velocity, before, span_s, 1.0)
    return locate(CONFIG, checked(camera, hw, **given), last, 0.1 * bool(last), seen, [])


def answer(metres, ahead_s=0.0):
    return SimpleNamespace(**metres.fields(metres.objects.ids, ahead_s))


def drive(start, velocity, frames=10, sensor=lambda number, centre: {}, **options):
    metres = None
    for number in range(frames):
        centre = np.add(start, np.multiply(velocity, number / 10))
        before = box_of(centre - np.divide(velocity, 10))
        metres = see(box_of(centre), before, metres, **options, **sensor(number, centre))
    return metres, centre


def depth_image(*layers, background=60.0):
    """Each layer is a box and its depth, the furthest first."""
    image = np.full(HW, background, np.float32)
    for xyxy, depth in layers:
        left, top, right, bottom = np.round(xyxy).astype(int)
        image[top:bottom, left:right] = depth
    return image


def scan(image):
    rows, columns = np.mgrid[0:720:6, 0:1280:3].reshape(2, -1)
    ahead = np.column_stack([columns, rows, np.ones(len(rows))]) @ np.linalg.inv(K).T * image[rows, columns, None]
    return np.vstack([ahead, -ahead, np.full((3, 3), np.nan)]).astype(np.float32)


@settings(max_examples=40)
@given(
    st.floats(-0.55, 0.55),
    st.floats(10, 50),
    st.floats(-np.pi, np.pi),
    st.sampled_from([PINHOLE, lens("plumb_bob", [-0.3, 0.1, 0.001, 0.002, 0]), lens("equidistant", [0.02, 0, 0, 0])]),
)
def test_a_usual_car_is_found_where_it_is_through_any_lens(bearing, depth, yaw, camera):
    centre = np.array([bearing * depth, 0.85, depth])
    found = answer(see(box_of(centre, poses(np.array(yaw)), camera), camera=camera))
    error = found.xyz[0] - centre
    assert np.linalg.norm(error) < 0.11 * np.linalg.norm(centre)
    assert error @ np.linalg.solve(found.covariance[0], error) < 7.8
    assert np.isnan([*found.velocity[0], found.ttc_s[0], found.yaw[0]]).all()


def test_a_fisheye_sees_a_car_beside_it():
    wide = CameraModel(tuple((K * [[0.45, 0, 1], [0, 0.45, 1], [0, 0, 1]]).flat), HW, (0.0,) * 4)
    centre = np.array([12, 0.85, 0.5])
    np.testing.assert_allclose(answer(see(box_of(centre, camera=wide), camera=wide)).xyz[0], centre, atol=1.2)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_camera_answers_in_its_own_optical_frame(degrees):
    camera, centre = PINHOLE.turned(degrees), np.array([2, 0.85, 20])
    xyxy = box_of(centre, camera=camera)
    found = answer(see(xyxy, camera=camera))
    np.testing.assert_allclose(found.xyz[0], camera.axes @ centre, atol=0.6)
    (x, y, z, w), up = found.orientation[0], -camera.axes[:, 1]
    np.testing.assert_allclose([2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)], up, atol=1e-6)

    turned = np.full(HW[::-1] if degrees % 180 else HW, 60, np.float32)
    turned[int(xyxy[1]) : int(xyxy[3]), int(xyxy[0]) : int(xyxy[2])] = 16.5
    found = answer(see(xyxy, camera=camera, depth=np.rot90(turned, degrees // 90)))
    assert found.xyz[0, 2] == pytest.approx(18.4, abs=0.3)


@pytest.mark.parametrize("yaw", [-2.5, -1.0, 0.3, 2.0])
def test_the_networks_values_give_the_cuboid(yaw):
    centre, pose = np.array([-6, 0.9, 15]), poses(np.array(yaw))
    xyxy, alpha = box_of(centre, pose), yaw - np.arctan2(-6, 15)
    angles = [np.cos(2 * alpha), np.sin(2 * alpha), np.cos(alpha), np.sin(alpha)]
    values = np.array([[*np.log([15 * (xyxy[3] - xyxy[1]) / 700, 0.05, *CAR_SIZE]), *angles]])
    found = answer(see(xyxy, box3d=values))
    np.testing.assert_allclose([*found.xyz[0], *found.size[0], found.yaw[0]], [*centre, *CAR_SIZE, yaw], atol=0.03)
    vector, w = found.orientation[0, :3], found.orientation[0, 3]
    turn = cv2.Rodrigues(vector / np.linalg.norm(vector) * 2 * np.arccos(w))[0]
    np.testing.assert_allclose(turn, pose, atol=0.03)


@pytest.mark.parametrize("velocity", [(0, 0, -10), (3, 0, -5), (-2, 0, 6)])
def test_velocity_time_to_contact_and_the_forecast(velocity):
    metres, centre = drive((2, 0.85, 25), velocity)
    found = answer(metres)
    np.testing.assert_allclose(found.velocity[0], velocity, atol=0.6)
    assert found.ttc_s[0] == (pytest.approx(centre[2] / -velocity[2], rel=0.06) if velocity[2] < 0 else np.inf)
    later = answer(metres, 0.4)
    np.testing.assert_allclose(later.xyz, found.xyz + 0.4 * found.velocity)
    assert np.trace(later.covariance[0]) > np.trace(found.covariance[0])


def test_a_class_of_unknown_size_has_a_range_only_from_another_sensor():
    xyxy = [600, 300, 680, 400]
    alone, measured = answer(see(xyxy, kind=1)), answer(see(xyxy, kind=1, depth=depth_image((xyxy, 3.5))))
    assert np.isnan([*alone.xyz[0], *alone.size[0], *alone.orientation[0], *alone.covariance.flat]).all()
    assert (alone.range_source.tolist(), measured.range_source.tolist()) == ([""], ["depth"])
    np.testing.assert_allclose([measured.xyz[0, 2], *measured.size[0, 1:]], [3.7, 0.4, 0.5], atol=0.05)


@pytest.mark.parametrize("form", ["metres", "millimetres", "half size", "points", "lidar frame"])
def test_depth_takes_the_objects_own_points(form):
    """The car is a tenth larger than usual, half of it is behind a post, and there are holes."""
    left, _, right, _ = xyxy = box_of([0, 0.85, 20])
    image = depth_image((xyxy + (4, 8, -4, 0), 20), ((left - 9, 0, (left + right) / 2 + 2, 720), 9))
    image[np.random.default_rng(0).random(HW) < 0.3] = np.nan
    pose = np.array([[0, -1, 0, 0.1], [0, 0, -1, -0.2], [1, 0, 0, -0.3], [0, 0, 0, 1]])
    given = {
        "metres": lambda: {"depth": image},
        "millimetres": lambda: {"depth": np.nan_to_num(image * 1000).astype(np.uint16)},
        "half size": lambda: {"depth": image[::2, ::2]},
        "points": lambda: {"points": scan(image)},
        "lidar frame": lambda: {"points": (scan(image) - pose[:3, 3]) @ pose[:3, :3], "points_to_optical": pose},
    }[form]()
    found = answer(see(xyxy, **given))
    assert (found.xyz[0, 2], found.range_source[0]) == (pytest.approx(21.95, abs=0.3), "depth")


def test_an_object_does_not_take_the_points_of_one_before_it():
    near, far = box_of([0, 0.85, 20]), box_of([0.6, 0.85, 24.5])
    found = answer(see([near, far], depth=depth_image((far, 22.5), (near, 18))))
    np.testing.assert_allclose(found.xyz[:, 2], [20, 24.5], atol=0.3)


def test_depth_overrules_the_usual_size_only_if_it_fills_the_box():
    xyxy = box_of([0, 0.85, 20])
    toy = answer(see(xyxy, depth=depth_image((xyxy, 1.8))))
    np.testing.assert_allclose([toy.xyz[0, 2], toy.size[0, 2]], [2.0, 0.17], atol=0.05)
    post = answer(see(xyxy, depth=depth_image(((635, 0, 645, 720), 5), background=0)))
    assert (post.range_source[0], post.xyz[0, 2]) == ("camera", pytest.approx(20, abs=1))


def test_depth_that_comes_and_goes_is_not_taken_for_motion():
    def sensor(number, centre):
        return {"depth": depth_image((box_of(centre), 20.5))} if 3 <= number < 8 else {}

    before, during, after = (answer(drive((0, 0.85, 20), (0, 0, 0), count, sensor)[0]) for count in (3, 5, 9))
    assert [one.range_source[0] for one in (before, during, after)] == ["camera", "depth", "camera"]
    assert np.abs([during.velocity, after.velocity]).max() < 0.2
    assert after.xyz[0, 2] == pytest.approx(during.xyz[0, 2], abs=0.1)
    assert after.covariance[0, 2, 2] > 3 * during.covariance[0, 2, 2]


@settings(max_examples=40)
@given(st.floats(25, 90), st.floats(20, 120), st.floats(0, np.pi), st.floats(-0.6, 0.6), st.sampled_from([0, 1]))
def test_from_the_air_a_car_stands_on_the_ground(pitch_deg, height, yaw, bearing, kind):
    pose = poses(np.array(yaw), np.radians(pitch_deg))
    ray, up = np.array([bearing, 0.2, 1]), pose[:, 2]
    centre = ray * (height - CAR_SIZE[2] / 2) / -(ray @ up)
    found = answer(see(box_of(centre, pose), kind=kind, ground=[*up, height]))
    error = found.xyz[0] - centre
    assert found.range_source[0] == "ground"
    assert np.linalg.norm(error - (error @ up) * up) < 0.01 * height + 0.4 + 0.8 * kind


def test_above_the_horizon_there_is_no_ground():
    found = answer(see(box_of([0, -3, 20]), kind=1, ground=[0, -1, 0, 1.6]))
    assert np.isnan(found.xyz).all()


def test_a_car_that_leaves_at_a_side_does_not_swerve():
    metres, centre = drive((-8, 1, 17.5), (0, 0, -12), frames=8)
    assert box_of(centre)[0] < -100
    np.testing.assert_allclose(answer(metres).velocity[0], (0, 0, -12), atol=1)
