import cv2
import numpy as np
import pytest

from vodet_ros.media.sight import Sight, SightCheck

MS = 1_000_000
SHAPE = (240, 320, 3)


def watch(pictures, period_ms=250):
    check = SightCheck()
    return [check.look(rgb, number * period_ms * MS) for number, rgb in enumerate(pictures)]


def filmed(scene, noise, count=7):
    """The scene through a live grey-level noise."""
    rng = np.random.default_rng(0)
    return [(scene + rng.normal(0, noise, (*scene.shape[:2], 1))).clip(0, 255).astype(np.uint8) for _ in range(count)]


def flat(colour, marks=None):
    scene = np.full(SHAPE, colour, np.uint8)
    if marks:
        scene[marks] = 255
    return scene


ROWS, COLUMNS = np.indices(SHAPE[:2])
BLIND = {
    "black": flat(0),
    "white": flat(255),
    "green": flat((0, 135, 0)),
    "stuck pixels": flat(8, np.s_[::23, ::20]),
    "vignetted": flat(200) - (((ROWS - 120) ** 2 + (COLUMNS - 160) ** 2) / 800)[..., None],
    "a large clock": cv2.putText(flat(0), "2027-01-04 12:00:01", (4, 50), 0, 0.7, (255, 255, 255), 2),
    "stuck pixels, debayered": cv2.cvtColor(flat(8, np.s_[::23, ::21])[..., 0].copy(), cv2.COLOR_BayerBG2RGB),
    "a clock in the corner": cv2.putText(flat(0), "12:00:01", (4, 20), 0, 0.6, (255, 255, 255), 2),
}


@pytest.mark.parametrize("noise", [0, 2, 8])
@pytest.mark.parametrize("kind", BLIND)
def test_a_second_of_flat_frames_is_blind_until_the_picture_returns(clip, kind, noise):
    sights = watch([clip[0].rgb, *filmed(BLIND[kind], noise, 6), clip[1].rgb])
    assert sights == [Sight.LIVE] * 5 + [Sight.BLIND] * 2 + [Sight.LIVE]


@pytest.mark.parametrize("size_hw", [(120, 160), (375, 1242)])
@pytest.mark.parametrize(("stuck", "noise"), [(np.s_[30:33, 40:43], 1), (np.s_[:, 40:42], 1), (np.s_[:0], 6)])
def test_stuck_pixels_and_noise_are_blind_at_any_size(size_hw, stuck, noise):
    scene = np.full((*size_hw, 3), 20, np.uint8)
    scene[stuck] = 255
    assert watch(filmed(scene, noise, 5))[-1] is Sight.BLIND


@pytest.mark.parametrize(("size_hw", "noise"), [((480, 640), 20), ((60, 80), 6)])
def test_heavy_noise_is_blind(size_hw, noise):
    assert watch(filmed(np.full((*size_hw, 3), 30), noise, 12))[4:] == [Sight.BLIND] * 8


@pytest.mark.parametrize(("gain", "offset", "noise"), [(1, 0, 0.5), (0.05, 0, 1), (0.08, 5, 4), (0.06, 200, 1)])
def test_a_still_scene_through_a_live_sensor_is_live_in_the_dark_and_in_fog(clip, gain, offset, noise):
    assert set(watch(filmed(clip[0].rgb * float(gain) + offset, noise))) == {Sight.LIVE}


@pytest.mark.parametrize("row", [40, 101, 195])
def test_one_small_thing_on_a_plain_ground_is_something(row):
    assert set(watch(filmed(flat(60, np.s_[row : row + 4, 101:105]), 2))) == {Sight.LIVE}


@pytest.mark.parametrize("quality", [20, 50, 90])
def test_a_lens_cap_is_blind_through_jpeg(quality):
    capped = filmed(np.full((480, 640, 3), 16), 5, 5)
    files = [cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, quality])[1] for rgb in capped]
    assert watch([cv2.imdecode(file, cv2.IMREAD_COLOR) for file in files])[-1] is Sight.BLIND


@pytest.mark.parametrize(("live", "dark"), [(1, 1), (1, 8), (3, 3), (9, 8)])
def test_glimpses_do_not_start_the_count_afresh(clip, live, dark):
    cycle = [frame.rgb for frame in clip[:live]] + [flat(0)] * dark
    sights = watch(cycle * (40 // len(cycle) + 1), period_ms=100)
    assert sights[-len(cycle) :] == [Sight.LIVE] * live + [Sight.BLIND] * dark


def test_a_flat_frame_now_and_then_is_not_blindness(clip):
    assert set(watch([*(frame.rgb for frame in clip[:9]), flat(255)] * 15, period_ms=100)) == {Sight.LIVE}


def test_one_picture_repeated_is_frozen_until_any_pixel_changes(clip):
    changed = clip[0].rgb.copy()
    changed[101, 101, 0] ^= 1
    assert watch([clip[0].rgb.copy() for _ in range(7)] + [changed]) == [Sight.LIVE] * 5 + [Sight.FROZEN] * 2 + [
        Sight.LIVE
    ]


def test_where_the_stamps_stand_still_the_arrivals_tell_the_time():
    check = SightCheck()
    assert [check.look(flat(0), 0, arrival_s) for arrival_s in (5.0, 5.5, 6.0)] == [Sight.LIVE, Sight.LIVE, Sight.BLIND]


@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 2000, 3), (2000, 1, 3)])
def test_any_size_can_be_judged(shape):
    assert watch([np.zeros(shape, np.uint8)] * 2, period_ms=1000)[-1] is Sight.BLIND
