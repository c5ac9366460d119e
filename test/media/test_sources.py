import shutil
import time

import av
import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from recordings import STAMPS, STAMPS_NS, cut, drive, video

from vodet_ros.core.errors import ConfigError, DataError
from vodet_ros.media.frame import Frame
from vodet_ros.media.image_file import read_image, read_size
from vodet_ros.media.source import open_recording, open_source
from vodet_ros.media.video import write_video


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
    assert frames == [([1, 0, 2], 1317042146064785152), ([2, 0, 2], 1317042146167900000)]


@pytest.mark.parametrize(
    ("stamps", "words"),
    [
        (STAMPS[:60], "none for 0000000002.png"),
        (STAMPS.replace("26.06", "99.06"), "timestamps.txt:2: expected a time"),
        ("\n" + STAMPS, "timestamps.txt:1: expected a time"),
    ],
)
def test_bad_stamps_are_named(tmp_path, stamps, words):
    with pytest.raises(DataError, match=words):
        open_source(drive(tmp_path, stamps))


def test_the_sample_drive(raw_drive):
    stamps = [frame.stamp_ns for frame in open_source(raw_drive)]
    assert (len(stamps), stamps[0]) == (51, 1317042146064785152)


def test_what_is_no_source_is_refused_at_once(tmp_path):
    (tmp_path / "text.mp4").write_text("not a video")
    (tmp_path / "notes.txt").write_text("no video either\n" * 200)
    (tmp_path / "empty.png").touch()
    (tmp_path / "folder").mkdir()
    video(tmp_path / "tile.mp4", np.zeros((1, 16, 16, 3), np.uint8)).rename(tmp_path / "a.HEIC")
    causes = {"absent": "no such file", "folder": "no image_02", "empty.png": "empty.png.*not a whole"}
    causes["a.HEIC"] = "not a whole JPEG"
    for name, words in (causes | dict.fromkeys(("text.mp4", "notes.txt"), "not a video")).items():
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
        stream.codec_context.width, stream.codec_context.height, stream.codec_context.pix_fmt = (
            640,
            272,
            "yuvj420p" if codec == "mjpeg" else "yuv420p",
        )
        for frame in clip:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.rgb, format="rgb24")))
        container.mux(stream.encode())
    assert np.diff([frame.stamp_ns for frame in open_source(tmp_path / "dashcam.avi")]).tolist() == [40_000_000] * 11


def test_a_drive_is_read_from_its_zip_or_from_a_folder_inside_it(tmp_path):
    folder = drive(tmp_path / "raw/2011_09_26/2011_09_26_drive_0001_sync", cameras=(2, 3))
    archive = shutil.make_archive(tmp_path / "2011_09_26_drive_0001_sync", "zip", tmp_path / "raw")
    for path, topic, camera in (
        (archive, None, 2),
        (archive, "/kitti/camera_color_right/image_raw", 3),
        (folder / "image_03", None, 3),
        (folder / "image_02/data", None, 2),
    ):
        frames = [(frame.stamp_ns, frame.rgb[0, 0].tolist()) for frame in open_source(path, topic)]
        assert frames == [(STAMPS_NS[0], [1, 0, camera]), (STAMPS_NS[1], [2, 0, camera])]
    with pytest.raises(DataError, match="zip is cut short"):
        open_source(cut(tmp_path / "2011_09_26_drive_0001_sync.zip"))


def test_a_tracking_sequence_is_stamped_by_frame_number(tmp_path):
    (folder := tmp_path / "training/image_02/0004").mkdir(parents=True)
    for number in (0, 1, 5):
        cv2.imwrite(str(folder / f"{number:06d}.png"), np.zeros((4, 6, 3), np.uint8))
    assert [frame.stamp_ns for frame in open_source(folder)] == [0, 103_000_000, 515_000_000]
    assert not open_recording(folder).stills
    with pytest.raises(DataError, match="one tracking sequence"):
        open_source(tmp_path / "training")


def test_a_folder_is_read_in_natural_order(tmp_path):
    names = ["frame1.JPG", "Frame2.png", "frame10.png"]
    for name in names:
        cv2.imwrite(str(tmp_path / name), np.zeros((4, 6, 3), np.uint8))
    for name in ("._frame1.JPG", "labels.txt", "metadata.yaml"):
        (tmp_path / name).write_text("not an image")
    frames = [(frame.file, frame.stamp_ns) for frame in open_source(tmp_path, fps=30)]
    assert frames == list(zip(names, [0, 33_333_333, 66_666_667], strict=True))
    assert (open_recording(tmp_path).stills, open_recording(tmp_path, 30).stills) == (True, False)
    for fps in (0, -1, float("nan"), float("inf")):
        with pytest.raises(ConfigError, match="--fps"):
            open_source(tmp_path, fps=fps)


def test_an_encoding_does_not_garble_files(clip, tmp_path, caplog):
    cv2.imwrite(str(path := tmp_path / "a.png"), clip[0].rgb[..., ::-1])
    np.testing.assert_array_equal(next(open_source(path, encoding="mono16")).rgb, clip[0].rgb)
    assert "--encoding is not used" in caplog.text


def test_a_damaged_image_is_skipped_counted_and_named(clip, tmp_path, caplog):
    for name in "abc":
        cv2.imwrite(str(tmp_path / f"{name}.jpg"), clip[0].rgb)
    cut(tmp_path / "b.jpg")
    (tmp_path / "d.HEIC").write_bytes(b"a phone's photo")
    recording = open_recording(tmp_path)
    assert ([frame.file for frame in recording.frames()], recording.skipped) == (["a.jpg", "c.jpg"], 2)
    assert "b.jpg" in caplog.text


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_read_upright(tmp_path, orientation, suffix):
    exif, path = PIL.Image.Exif(), tmp_path / f"photo{suffix}"
    exif[0x0112] = orientation
    PIL.Image.fromarray(np.random.default_rng(0).integers(0, 256, (16, 24, 3), np.uint8)).save(path, exif=exif)
    upright = np.asarray(PIL.ImageOps.exif_transpose(PIL.Image.open(path)))
    np.testing.assert_allclose(next(open_source(path)).rgb, upright, atol=2)


@pytest.mark.parametrize("exif", [b"Exif\0\0not a TIFF header", b"Exif\0\0II*\0"])
def test_a_photo_with_damaged_exif_is_read_as_it_is_stored(tmp_path, exif):
    PIL.Image.new("RGB", (24, 16)).save(path := tmp_path / "a.jpg", exif=exif, dpi=(72, 72))
    assert next(open_source(path)).rgb.shape[:2] == read_size(path) == (16, 24)


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("gain", [np.uint8(1), np.uint16(16), np.uint16(256)])
def test_detecting_and_training_read_any_png_alike(tmp_path, channels, gain):
    ramp = np.arange(256, dtype=np.uint8).reshape(8, 32, 1)
    cv2.imwrite(str(path := tmp_path / "é 1.PNG"), ramp.repeat(channels, 2).astype(gain.dtype) * gain)
    for rgb in (next(open_source(path)).rgb, read_image(path)):
        np.testing.assert_array_equal(rgb, ramp.repeat(3, 2), strict=True)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_a_cover_picture_is_not_the_video(tmp_path, suffix):
    with av.open(str(path := tmp_path / f"drone{suffix}"), "w") as container:
        cover = container.add_stream("mjpeg", 1, width=128, height=128, pix_fmt="yuvj420p")
        cover.disposition = av.stream.Disposition.attached_pic
        footage = container.add_stream("libx264", 10, width=64, height=32)
        for stream, count in ((cover, 1), (footage, 3)):
            for _ in range(count):
                container.mux(
                    stream.encode(
                        av.VideoFrame(
                            stream.codec_context.width, stream.codec_context.height, stream.codec_context.pix_fmt
                        )
                    )
                )
            container.mux(stream.encode())
    assert [frame.rgb.shape for frame in open_source(path)] == [(32, 64, 3)] * 3


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", {}), ("a.mp4", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})]
)
def test_a_video_that_is_cut_short_says_so(tmp_path, name, options):
    noise = np.random.default_rng(0).integers(0, 256, (100, 32, 32, 3), np.uint8)
    assert len(list(open_source(video(tmp_path / name, noise, options=options)))) == 100
    with pytest.raises(DataError, match="cut short"):
        list(open_source(cut(tmp_path / name)))


def test_a_video_is_what_browsers_play(tmp_path):
    """H.264 in 4:2:0 at even sizes, with its index first. Another size is fitted in, and odd stamps keep it moving."""
    white = np.full((375, 1242, 3), 255, np.uint8)
    with write_video(tmp_path / "a.mp4") as add:
        for rgb, stamp_s in ((white, 5), (white, 3600), (white, 3600.1), (white, 5), (white[:, :375], 5)):
            add(Frame(rgb, round(stamp_s * 1e9)))
    with av.open(str(tmp_path / "a.mp4")) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 1242, 376)
    content, frames = (tmp_path / "a.mp4").read_bytes(), list(open_source(tmp_path / "a.mp4"))
    assert content.index(b"moov") < content.index(b"mdat")
    assert [frame.stamp_ns // 10**6 for frame in frames] == [0, 3000, 3100, 3200, 3300]
    assert frames[-1].rgb[:, :370].min() > 240 > 15 > frames[-1].rgb[:, 385:].max()
