"""The warp's promises, for any saliency."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vodet_ros.core.saliency import FLOOR, box_saliency, saliency_warp
from vodet_ros.core.warp import sample


@st.composite
def saliencies(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    saliency = rng.random((draw(st.integers(4, 40)), draw(st.integers(4, 80)))) ** draw(
        st.sampled_from([0, 1, 30, 900])
    )
    saliency.flat[rng.integers(saliency.size)] = 1
    return saliency.astype(np.float32)


def on_a_far_car():
    return saliency_warp(box_saliency(np.array([[300.0, 80, 330, 100]]), np.array([0.9]), 12, 40))


@given(saliencies())
def test_it_is_monotonic_covers_the_frame_and_keeps_its_floor(saliency):
    for axis, cells in zip(saliency_warp(saliency), saliency.shape[::-1], strict=True):
        warped = axis.to_warped(np.arange(16 * cells + 1))
        assert warped[[0, -1]] == pytest.approx([0, 16 * cells])
        assert np.diff(warped).min() >= FLOOR - 1e-5 > 0


@given(saliencies(), st.integers(0, 2**32))
def test_a_box_goes_there_and_back_even_if_it_overhangs(saliency, seed):
    warp = saliency_warp(saliency)
    xyxy = np.random.default_rng(seed).uniform(-200, 1500, (20, 4)).astype(np.float32)
    np.testing.assert_allclose(warp.to_plain(warp.to_warped(xyxy)), xyxy, atol=0.01)


def test_a_small_object_is_enlarged_and_nothing_else_asks_for_that():
    left, top, right, bottom = on_a_far_car().to_warped(np.array([[300.0, 80, 330, 100]]))[0]
    assert min((right - left) / 30, (bottom - top) / 20) > 1.25
    for xyxy, scores in [(np.zeros((0, 4)), []), ([[100.0, 20, 400, 180]], [0.9]), ([[300.0, 80, 330, 100]], [0.005])]:
        assert saliency_warp(box_saliency(np.array(xyxy), np.array(scores), 12, 40)) is None


@pytest.mark.parametrize("zoom", [1, 2, 6])
def test_the_pixels_go_where_the_boxes_go(zoom):
    warp, rgb = on_a_far_car(), np.zeros((192 * zoom, 640 * zoom, 3), np.uint8)
    rgb[70 * zoom : 110 * zoom, 280 * zoom : 400 * zoom] = 255
    left, top, width, height = cv2.boundingRect((warp.apply(rgb)[..., 0] > 127).astype(np.uint8))
    expected = warp.to_warped(np.array([[280.0, 70, 400, 110]]))[0]
    np.testing.assert_allclose([left, top, left + width, top + height], expected, atol=0.6)


@pytest.mark.parametrize("zoom", [3, 4, 6])
def test_a_large_frame_does_not_alias(zoom):
    rgb = np.zeros((192 * zoom, 640 * zoom, 3), np.uint8)
    rgb[:, ::2] = 255
    assert np.ptp(on_a_far_car().apply(rgb)) <= 2


def test_a_large_frame_lends_detail_that_the_plain_input_cannot_hold():
    rgb = np.zeros((192 * 3, 640 * 3, 3), np.uint8)
    rgb[:] = (127 + 127 * np.sin(np.arange(640 * 3) * 2 * np.pi / 6))[:, None]  # two plain pixels to a wave
    warp = on_a_far_car()
    left, right = warp.x.to_warped([300, 330]).astype(int)
    plain = cv2.resize(rgb, (640, 192), interpolation=cv2.INTER_AREA)
    assert warp.apply(rgb)[:, left:right].std() > 1.2 * warp.apply(plain)[:, left:right].std()


def test_sampling_is_bilinear_inside_the_picture_and_takes_the_border_outside():
    ramp = (np.arange(30)[:, None] * 100 + np.arange(50)).astype(np.float32)
    xs, ys = np.linspace(-40, 90, 77), np.linspace(-35, 60, 41)
    expected = (ys - 0.5).clip(0, 29)[:, None] * 100 + (xs - 0.5).clip(0, 49)
    np.testing.assert_allclose(sample(ramp, xs, ys, borderMode=cv2.BORDER_REPLICATE), expected, atol=101 / 64)
