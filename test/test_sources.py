import time

import av
import cv2
import numpy as np
import pytest

from vodet_ros.core.errors import DataError
from vodet_ros.media.frame import Frame
from vodet_ros.media.source import open_source
from vodet_ros.media.video import write_video

STAMPS = "2011-09-26 13:02:25.961661696\n2011-09-26 13:02:26.064785152\n2011-09-26 13:02:26.1679\n"


def drive(folder, stamps):
    (folder / "image_02/data").mkdir(parents=True)
    (folder / "image_02/timestamps.txt").write_bytes(stamps.encode())
    for number in (1, 2):
        cv2.imwrite(str(folder / f"image_02/data/{number:010d}.png"), np.full((4, 6, 3), (0, 0, number), np.uint8))
    return folder


@pytest.fixture
def _in_tokyo(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.usefixtures("_in_tokyo")
@pytest.mark.parametrize("stamps", [STAMPS, "\ufeff" + STAMPS.replace("\n", " \r\n") + "\r\n"])
def test_stamps_go_by_frame_number_in_utc_to_the_nanosecond(tmp_path, stamps):
    frames = [(frame.rgb[0, 0].tolist(), frame.stamp_ns) for frame in open_source(drive(tmp_path, stamps))]
    assert frames == [([1, 0, 0], 1317042146064785152), ([2, 0, 0], 1317042146167900000)]


@pytest.mark.parametrize(
    ("stamps", "words"),
    [(STAMPS[:60], "none for 0000000002.png"), (STAMPS.replace("26.06", "99.06"), "timestamps.txt:2: expected a time")],
)
def test_bad_stamps_are_named(tmp_path, stamps, words):
    with pytest.raises(DataError, match=words):
        open_source(drive(tmp_path, stamps))


def test_the_sample_drive(raw_drive):
    stamps = [frame.stamp_ns for frame in open_source(raw_drive)]
    assert (len(stamps), stamps[0]) == (51, 1317042146064785152)


def test_what_is_no_source_is_refused_at_once(tmp_path):
    (tmp_path / "text.mp4").write_text("not a video")
    for name, words in (("absent", "no such file"), (".", "no image_02"), ("text.mp4", "not a video")):
        with pytest.raises(DataError, match=words):
            open_source(tmp_path / name)


def test_a_video_keeps_uneven_times_colours_and_an_odd_size(tmp_path):
    red, times_ms = np.full((375, 1242, 3), (200, 30, 30), np.uint8), [0, 103, 206, 2700, 2803]
    with write_video(tmp_path / "a.mp4") as add:
        for ms in times_ms:
            add(Frame(red, 1317042146064785152 + ms * 10**6))
    frames = list(open_source(tmp_path / "a.mp4"))
    assert [frame.stamp_ns for frame in frames] == [ms * 10**6 for ms in times_ms]
    np.testing.assert_allclose(frames[-1].rgb[:375], red, atol=4)


def test_a_phones_video_is_read_upright(tmp_path):
    stored = np.zeros((32, 64, 3), np.uint8)
    stored[:, :32] = 255  # the scene's top lies to the left
    with av.open(str(tmp_path / "phone.mp4"), "w") as container:
        stream = container.add_stream("libx264", 10, width=64, height=32)
        stream.set_display_rotation(-90)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(stored, format="rgb24")) + stream.encode())
    rgb = next(open_source(tmp_path / "phone.mp4")).rgb
    assert rgb.shape == (64, 32, 3)
    assert rgb[:30].min() > 200


@pytest.mark.parametrize("codec", ["libx264", "mpeg4", "mjpeg"])
def test_an_avi_has_even_stamps_with_or_without_b_frames(clip, tmp_path, codec):
    with av.open(str(tmp_path / "dashcam.avi"), "w") as container:
        stream = container.add_stream(codec, 25)
        stream.width, stream.height, stream.pix_fmt = 640, 272, "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for frame in clip:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.rgb, format="rgb24")))
        container.mux(stream.encode())
    assert np.diff([frame.stamp_ns for frame in open_source(tmp_path / "dashcam.avi")]).tolist() == [40_000_000] * 11
