import itertools

import numpy as np
import pytest
from helpers import assert_identical

from vodet_ros import VodetError, open_source
from vodet_ros.core.camera import CameraModel
from vodet_ros.core.detections import METRIC_FIELDS

MS = 1_000_000
K = [[721.5, 0, 609.6], [0, 721.5, 172.9], [0, 0, 1]]


@pytest.fixture(scope="module")
def frames(raw_drive):
    return list(itertools.islice(open_source(raw_drive), 5))


def test_a_drive_closes_on_parked_cars(detector, frames):
    stream, plain = detector.stream(camera_matrix=K), detector.stream()
    assert stream.forecast(0).xyz.shape == (0, 3)
    for frame in frames:
        found, flat = (one.step(frame.rgb, frame.stamp_ns) for one in (stream, plain))
        assert_identical(found, flat)
        assert frame is not frames[0] or np.isnan(found.velocity).all()
    assert all(getattr(flat, name) is None and len(getattr(found, name)) == len(found) for name in METRIC_FIELDS)
    cars = found.take((found.labels == "Car") & (found.xyz[:, 2] < 30))
    assert -16 < np.median(cars.velocity[:, 2]) < -10  # the drive's own GPS says 13 m/s
    later = stream.forecast(frame.stamp_ns + 50 * MS)
    row = later.ids.tolist().index(cars.ids[0])
    np.testing.assert_allclose(later.xyz[row], cars.xyz[0] + 0.05 * cars.velocity[0])
    assert later.ttc_s[row] == pytest.approx(cars.ttc_s[0] - 0.05)


def test_a_smaller_copy_gives_the_same_metres(detector, frames):
    rgb = frames[0].rgb
    large = np.multiply(K, [[2], [2], [1]])
    found = detector.stream(camera_matrix=K).step(rgb, 0)
    reduced = detector.stream(camera_matrix=large).step(rgb, 0, source_hw=(750, 2484))
    np.testing.assert_allclose(reduced.xyz[:2], found.xyz[:2], rtol=0.02)


def test_a_frame_with_no_objects_has_empty_metres(detector, frames):
    found = detector.stream(camera_matrix=K).step(np.zeros_like(frames[0].rgb), 0, points=np.ones((9, 3)))
    assert (found.xyz.shape, found.covariance.shape) == ((0, 3), (0, 3, 3))


@pytest.mark.parametrize("given", [{"points": np.zeros((0, 3))}, {"depth": np.full((375, 1242), np.inf)}])
def test_a_sensor_that_sees_nothing_leaves_the_camera(detector, frames, given):
    assert set(detector.stream(camera_matrix=K).step(frames[0].rgb, 0, **given).range_source) == {"camera"}


@pytest.mark.parametrize(
    ("camera", "given", "words"),
    [
        (None, {"depth": np.ones((375, 1242))}, "camera_matrix="),
        (CameraModel.from_matrix(K, (480, 640)), {}, "for 640x480"),
        (CameraModel.from_matrix(K), {"depth": np.ones((480, 640))}, "Align it"),
        (CameraModel.from_matrix(K), {"depth": np.ones((375, 1242), np.uint8)}, "uint8"),
        (CameraModel.from_matrix(K), {"points": np.ones((9, 4))}, "N x 3"),
        (CameraModel.from_matrix(K), {"points": "scan.bin"}, "numbers"),
        (CameraModel.from_matrix(K), {"ground": [0, 0, 0, 1]}, "plane"),
    ],
)
def test_a_bad_sensor_is_refused_and_changes_nothing(detector, frames, camera, given, words):
    stream = detector.stream(camera=camera)
    with pytest.raises(VodetError, match=words):
        stream.step(frames[0].rgb, 0, **given)
    assert (stream.scene, stream.counts) == (None, {})
