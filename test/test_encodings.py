import contextlib
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vodet_ros.core.errors import FrameError
from vodet_ros.media.encodings import Decoder

ORDERS = {"rgb": [0, 1, 2], "bgr": [2, 1, 0], "rgba": [0, 1, 2, 0], "bgra": [2, 1, 0, 1], "mono": [0]}


def message(pixels, encoding, padding=0):
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=77)
    return SimpleNamespace(
        encoding=encoding,
        height=pixels.shape[0],
        width=pixels.shape[1],
        step=rows.shape[1],
        is_bigendian=pixels.dtype.byteorder == ">",
        data=rows.tobytes(),
    )


@given(
    family=st.sampled_from(list(ORDERS)),
    storage=st.sampled_from([("u1", 8), ("<u2", 16), (">u2", 16), ("<u2", 12), (">u2", 10)]),
    height=st.integers(1, 9),
    width=st.sampled_from([1, 2, 7, 1242]),
    padding=st.sampled_from([0, 1, 2, 50]),
)
def test_any_order_depth_and_padding_gives_the_same_pixels(family, storage, height, width, padding):
    dtype, bits = storage
    rgb = np.random.default_rng(0).integers(0, 256, (height, width, 3))
    rgb[0, 0] = 255
    pixels = (rgb[..., ORDERS[family]] << (bits - 8)).astype(dtype)
    decoded = Decoder()(message(pixels, f"{family}{8 * pixels.itemsize}", padding))
    assert decoded.dtype == np.uint8
    np.testing.assert_array_equal(decoded, rgb[..., [0, 0, 0]] if family == "mono" else rgb)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_red_stays_red_in_bayer(pattern):
    tile = np.array([200 * (colour == "r") for colour in pattern], np.uint8).reshape(2, 2)
    assert Decoder()(message(np.tile(tile, (4, 4)), f"bayer_{pattern}8", padding=3))[4, 4].tolist() == [200, 0, 0]


@pytest.mark.parametrize(
    ("encoding", "order"), [("yuv422", "uyvy"), ("uyvy", "uyvy"), ("yuv422_yuy2", "yuyv"), ("yuyv", "yuyv")]
)
def test_red_stays_red_in_yuv(encoding, order):
    pair = np.array([{"y": 81, "u": 90, "v": 240}[letter] for letter in order], np.uint8).reshape(1, 2, 2)
    np.testing.assert_allclose(
        Decoder()(message(np.tile(pair, (2, 2, 1)), encoding, padding=4))[1, 1], [255, 0, 0], atol=2
    )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"encoding": "32FC1"}, "'32FC1' is not supported"),
        ({"encoding": "16UC1"}, "'16UC1' is not supported"),
        ({"data": bytes(10)}, "4x2 rgb8 with step 12 needs 24 bytes, got 10"),
        ({"step": 0}, "step of at least 12, got 0"),
        ({"width": 0, "height": 0}, "0x0"),
        ({"width": 60000, "height": 60000}, "100,000,000 pixels"),
        ({"encoding": "yuyv", "width": 3}, "even width"),
    ],
)
def test_a_bad_image_is_refused_by_name(change, words):
    image = message(np.zeros((2, 4, 3), np.uint8), "rgb8")
    vars(image).update(change)
    with pytest.raises(FrameError, match=words):
        Decoder()(image)


@given(
    st.sampled_from(["rgb8", "bgra16", "mono16", "bayer_rggb8", "bayer_gbrg16", "uyvy"]),
    *[st.integers(0, 5)] * 2,
    st.integers(0, 45),
)
def test_any_header_decodes_or_is_refused(encoding, height, width, step):
    image = SimpleNamespace(encoding=encoding, height=height, width=width, step=step, is_bigendian=0, data=bytes(150))
    with contextlib.suppress(FrameError):
        assert Decoder()(image).shape == (height, width, 3)


def test_a_dim_twelve_bit_camera_does_not_flicker():
    decode = Decoder()
    frames = [np.array([[[800], [brightest]]], "<u2") for brightest in (1024, 1023, 1024)]
    assert [decode(message(pixels, "mono16", 0))[0, 0, 0] for pixels in frames] == [50] * 3
