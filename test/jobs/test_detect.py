"""`vodet detect` on one source."""

import resource
import signal
import subprocess
import sys
import time
import tracemalloc
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import VODET
from recordings import ROS1, bag, command, grey, image, mcap_messages, rows, video

from vodet_ros import Detector
from vodet_ros.core.errors import ConfigError, DataError, VodetError
from vodet_ros.jobs.convert import convert
from vodet_ros.jobs.detect import detect
from vodet_ros.jobs.options import Options
from vodet_ros.jobs.outputs import check_free
from vodet_ros.media.bags.typestore import typestore
from vodet_ros.media.source import open_recording, open_source


@pytest.fixture(scope="module")
def small():
    return Detector.load(pixels="160x64", score_threshold=0, device="cpu", foveate=False)


@pytest.fixture(scope="module")
def street_bag(street, tmp_path_factory):
    return bag(tmp_path_factory.mktemp("street") / "a", [("/cam", f.stamp_ns, image(*f[:3])) for f in street[:4]])


@pytest.fixture(scope="module")
def direct(detector, street_bag, tmp_path_factory):
    detect(detector, street_bag, out := tmp_path_factory.mktemp("direct") / "a.jsonl", Options())
    return rows(out)


def boxes(row):
    return [(each["label"], each["score"], each["xyxy"]) for each in row["detections"]]


def test_the_rows_are_the_streams_answers(direct, detector, street):
    stream = detector.stream()
    for row, frame in zip(direct, street[:4], strict=True):
        found, written = stream.step(frame.rgb, frame.stamp_ns), row["detections"]
        assert (row["stamp_ns"], row["frame_id"]) == (frame.stamp_ns, "camera")
        assert [(each["label"], each["id"]) for each in written] == list(zip(found.labels, found.ids, strict=True))
        np.testing.assert_allclose([each["xyxy"] for each in written], found.xyxy.tolist(), atol=0.006)
        np.testing.assert_allclose([each["score"] for each in written], found.scores, atol=1e-4)
        assert written
        assert not any("xyz" in each for each in written)


@pytest.mark.parametrize("kind", ["sqlite3", "mcap", "ros1"])
def test_each_kind_of_bag_gives_the_same_rows(direct, detector, street, street_bag, tmp_path, kind):
    if kind == "ros1":
        source = bag(tmp_path / "a.bag", [("/cam", f.stamp_ns, image(*f[:3], store=ROS1)) for f in street[:4]])
    else:
        convert(open_recording(street_bag), source := tmp_path / "a", storage=kind)
    detect(detector, source, tmp_path / "a.jsonl", Options())
    assert rows(tmp_path / "a.jsonl") == direct


def test_the_mcap_lines_up_with_the_source_and_dt_follows_the_headers(small, clip, tmp_path):
    logs_ns = [10**18 + number * 10**10 for number in range(4)]
    source = bag(tmp_path / "a", [("/cam", log, image(*frame[:2])) for log, frame in zip(logs_ns, clip, strict=False)])
    detect(small, source, tmp_path / "found.mcap", Options())
    stream = small.stream()
    for log_ns, frame, each in zip(logs_ns, clip[:4], mcap_messages(tmp_path / "found.mcap"), strict=True):
        found, message = stream.step(frame.rgb, frame.stamp_ns), each.decoded_message
        assert (each.channel.topic, each.schema.name) == ("/vodet/detections", "vision_msgs/msg/Detection2DArray")
        assert each.message.log_time == log_ns
        assert len(message.detections) == len(found) > 0
        best = message.detections[0]
        for header in (message.header, best.header):
            assert (header.stamp.sec * 10**9 + header.stamp.nanosec, header.frame_id) == (frame.stamp_ns, "cam")
        assert (best.id, best.results[0].hypothesis.score) == (str(found.ids[0]), found.scores[0])
        assert best.bbox.center.position.x - best.bbox.size_x / 2 == pytest.approx(found.xyxy[0, 0], abs=1e-3)


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("Detection2DArray", "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"),
        ("Detection3DArray", "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018"),
    ],
)
def test_the_bags_types_are_those_of_vision_msgs_4_1_1(name, digest):
    assert typestore().hash_rihs01(f"vision_msgs/msg/{name}") == f"RIHS01_{digest}"


def test_two_frame_ids_on_a_topic_each_equal_their_solo_run(small, clip, tmp_path):
    cameras = {
        "a": [image(*f[:2], "a") for f in clip[:4]],
        "b": [image(f.rgb[:, ::-1], f.stamp_ns, "b") for f in clip[:4]],
    }
    cameras["both"] = [message for pair in zip(*cameras.values(), strict=True) for message in pair]
    for name, images in cameras.items():
        source = bag(tmp_path / name, [("/cam", *row) for row in enumerate(images)])
        detect(small, source, tmp_path / f"{name}.jsonl", Options())
    both = rows(tmp_path / "both.jsonl")
    assert (both[::2], both[1::2]) == (rows(tmp_path / "a.jsonl"), rows(tmp_path / "b.jsonl"))


def test_a_camera_on_its_side_gives_the_upright_boxes_outside_its_mask(detector, street, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rgb, width = street[0].rgb, street[0].rgb.shape[1]
    everything = detector.stream().step(rgb, 0)
    left, top, right, bottom = everything.xyxy[0].astype(int)
    mask = np.full(rgb.shape[:2], 255, np.uint8)
    mask[top:bottom, left:right] = 0
    upright = detector.stream(ignore_mask=mask).step(rgb, 0).xyxy
    assert 0 < len(upright) < len(everything)
    cv2.imwrite("a.png", np.rot90(rgb[..., ::-1]))
    cv2.imwrite("mask.png", np.rot90(mask))
    options = ["--ignore-mask", "mask.png", "--score-threshold", 0.1, "--device", "cpu"]
    command("detect", "a.png", "-o", "a.jsonl", "--rotation", 90, *options)
    turned = [[top, width - right, bottom, width - left] for left, top, right, bottom in upright]
    np.testing.assert_allclose([box for *_, box in boxes(rows(tmp_path / "a.jsonl")[0])], turned, atol=0.02)
    cv2.imwrite("mask.png", mask)
    with pytest.raises(DataError, match=r"a.png: ignore_mask: it is 768x576"):
        command("detect", "a.png", "-o", "b.jsonl", *options)


def test_classes_match_whatever_their_case(small, street_bag, tmp_path):
    detect(small, street_bag, tmp_path / "a.jsonl", Options(classes=("PEDESTRIAN",)))
    assert {label for row in rows(tmp_path / "a.jsonl") for label, *_ in boxes(row)} == {"Pedestrian"}


@pytest.mark.usefixtures("detector")  # which has cached the graph
@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--classes", "cra", "--classes: expected some of Car"),
        ("--rotation", 45, "--rotation"),
        ("--score-threshold", "Cra=0.2", "no class 'Cra'"),
        ("--pixels", "720p", "1280x720"),
        ("--threads", 0, "threads: expected auto"),
        ("--track-memory", -1, "track_memory"),
        ("--encoding", "mono17", "mono16"),
        ("--ignore-mask", "absent.png", "absent.png"),
        ("--camera-info", "absent.yaml", "absent.yaml"),
    ],
)
def test_a_wrong_option_is_named(street_bag, tmp_path, option, value, words):
    with pytest.raises(VodetError, match=words):
        command("detect", street_bag, "-o", tmp_path / "a.jsonl", "--device", "cpu", option, value)
    assert not list(tmp_path.iterdir())


def test_auto_is_taken_where_the_node_takes_it(street, tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "a.png"), street[0].rgb)
    command("detect", tmp_path / "a.png", "-o", tmp_path / "a.jsonl", "--threads", "auto", "--pixels", "auto")
    command("detect", tmp_path / "a.png", "-o", tmp_path / "b.jsonl")
    assert boxes(*rows(tmp_path / "a.jsonl")) == boxes(*rows(tmp_path / "b.jsonl")) != []
    assert ": 1 frame, " in capsys.readouterr().out


def test_the_version_is_the_packages(capsys):
    command("--version")
    name, version = capsys.readouterr().out.split()
    assert f"<version>{version}</version>" in (Path(__file__).parents[2] / "package.xml").read_text()
    assert name == "vodet_ros"


@pytest.mark.parametrize("foveate", [True, False])
def test_the_options_are_the_detectors(street, street_bag, tmp_path, foveate):
    settings = {"pixels": "320x240", "score_threshold": "0.01,car=0.9", "track_memory": 0, "device": "cpu"}
    options = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    command("detect", street_bag, "-o", tmp_path / "a.jsonl", "--foveate" if foveate else "--no-foveate", *options)
    stream = Detector.load(foveate=foveate, **settings).stream()
    for row, frame in zip(rows(tmp_path / "a.jsonl"), street[:4], strict=True):
        scores = stream.step(frame.rgb, frame.stamp_ns).scores.tolist()
        assert [score for _, score, _ in boxes(row)] == pytest.approx(scores, abs=1e-4) != []


def test_infrared_that_is_tagged_as_depth_is_read_under_an_encoding(small, street, tmp_path):
    counts = 29000 + 4 * street[0].rgb[..., 1].astype("<u2")
    message = replace(image(street[0].rgb, 0), encoding="16UC1", step=counts[0].nbytes, data=counts.view("u1").ravel())
    source = bag(tmp_path / "a", [("/ir", 0, message)])
    with pytest.raises(DataError, match="--encoding mono16"):
        detect(small, source, tmp_path / "a.jsonl", Options())
    assert detect(small, source, tmp_path / "a.jsonl", Options(encoding="mono16")).detections
    assert np.corrcoef(next(open_source(source, encoding="mono16")).rgb[..., 0].ravel(), counts.ravel())[0, 1] > 0.99


def test_blind_frames_are_marked_and_get_no_message(small, clip, tmp_path, caplog):
    pictures = [clip[0].rgb, *[0 * clip[0].rgb] * 4, clip[1].rgb]
    source = bag(tmp_path / "a", [("/cam", n, image(rgb, n * 5 * 10**8)) for n, rgb in enumerate(pictures)])
    assert "2 frames blind" in str(detect(small, source, tmp_path / "a.jsonl", Options()))
    assert ["at frame 4, the camera is blind" in message for message in caplog.messages] == [True]
    assert [row.get("blind") for row in rows(tmp_path / "a.jsonl")] == [None, None, None, True, True, None]
    assert boxes(rows(tmp_path / "a.jsonl")[-1])
    detect(small, source, tmp_path / "a.mcap", Options())
    assert [each.message.log_time for each in mcap_messages(tmp_path / "a.mcap")] == [0, 1, 2, 5]
    cv2.imwrite(str(tmp_path / "black.png"), pictures[1])
    assert detect(small, tmp_path / "black.png", tmp_path / "drawn.png", Options()).blind == 1
    assert cv2.imread(str(tmp_path / "drawn.png")).any()
    detect(small, tmp_path / "black.png", tmp_path / "none.mcap", Options())
    assert mcap_messages(tmp_path / "none.mcap") == []


def test_stills_are_unrelated_unless_there_is_a_frame_rate(clip, tmp_path):
    patient = Detector.load(pixels="160x64", score_threshold=0, max_gap=100, device="cpu")
    (folder := tmp_path / "photos").mkdir()
    for name, frame in zip(("1.png", '2 "é".png'), clip, strict=False):
        cv2.imwrite(str(last := folder / name), frame.rgb)
    for name, source, fps in (("stills", folder, None), ("film", folder, 25), ("alone", last, None)):
        detect(patient, source, tmp_path / f"{name}.jsonl", Options(fps=fps))
    still, filmed, alone = (rows(tmp_path / f"{name}.jsonl")[-1] for name in ("stills", "film", "alone"))
    assert boxes(still) == boxes(alone) != boxes(filmed)
    assert (still["file"], filmed["stamp_ns"]) == (last.name, 40_000_000)


def test_boxes_are_drawn_on_a_video_or_a_picture(small, clip, tmp_path):
    source = video(tmp_path / "a.mp4", [frame.rgb for frame in clip[:3]])
    cv2.imwrite(str(tmp_path / "a.png"), next(open_source(source)).rgb[..., ::-1])
    for name in ("a.mp4", "a.png"):
        detect(small, tmp_path / name, tmp_path / f"drawn {name}", Options())
        plain, drawn = (list(open_source(tmp_path / path)) for path in (name, f"drawn {name}"))
        assert [frame.stamp_ns for frame in drawn] == [frame.stamp_ns for frame in plain]
        assert (cv2.absdiff(plain[0].rgb, drawn[0].rgb).max(axis=2) > 60).mean() > 0.001
    with pytest.raises(ConfigError, match="holds one frame"):
        detect(small, source, tmp_path / "b.png", Options())
    assert not (tmp_path / "b.png").exists()


def test_memory_does_not_grow_with_the_source(small, clip, tmp_path):
    peaks = []
    for count in (8, 80):
        source = bag(tmp_path / str(count), [("/cam", n, image(clip[n % 12].rgb, n * 10**8)) for n in range(count)])
        tracemalloc.start()
        detect(small, source, tmp_path / "a.jsonl", Options())
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 10 * clip[0].rgb.nbytes


@pytest.mark.slow
@pytest.mark.usefixtures("detector")
def test_the_command_needs_neither_ros_nor_torch(street_bag, tmp_path):
    script = "import sys; sys.modules.update(rclpy=None, torch=None); from vodet_ros.cli.entry import vodet; vodet()"
    for arguments in (["convert", street_bag, "bag"], ["detect", "bag", "-o", "a.jsonl", "--device", "cpu"]):
        run = subprocess.run([sys.executable, "-c", script, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stderr
    assert ("a.jsonl: 4 frames" in run.stdout, run.stderr) == (True, "")


def test_a_source_is_neither_replaced_nor_added_to(tmp_path):
    source = bag(tmp_path / "a", [("/cam", 1, grey(0, 0))])
    for given in (source, source / "metadata.yaml"):
        for name in ("a.mcap", "new.mcap", "new.PNG", ".."):
            with pytest.raises(ConfigError, match="source itself"):
                check_free(source / name, True, [given])
        for name in ("new.JSONL", "new.mp4", "folder"):
            check_free(source / name, False, [given])


def test_nothing_is_overwritten_unasked(tmp_path):
    source = bag(tmp_path / "a", [("/cam", 1, grey(0, 0))])
    (tmp_path / "mine.jsonl").write_text("mine")
    for arguments, words in (
        (["-o", tmp_path / "mine.jsonl"], "exists"),
        (["-o", source / "a.mcap", "--overwrite"], "source itself"),
        (["-o", tmp_path / "mask.png", "--ignore-mask", tmp_path / "mask.png", "--overwrite"], "source itself"),
        (["-o", tmp_path / "a.csv"], ".jsonl or .mcap or .mp4"),
        ([source, "-o", tmp_path / "a.jsonl"], "need a folder"),
    ):
        with pytest.raises(ConfigError, match=words):
            command("detect", source, *arguments)
    assert ((tmp_path / "mine.jsonl").read_text(), len(list(open_source(source)))) == ("mine", 1)


@contextmanager
def full_disk():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.usefixtures("small")
@pytest.mark.parametrize("name", ["a.jsonl", "a.mcap", "a.mp4", "bag"])
def test_a_full_disk_keeps_the_old_result(clip, tmp_path, name):
    source = video(tmp_path / "clip.mp4", [frame.rgb for frame in clip])
    (out := tmp_path / "out" / name).parent.mkdir()
    if name == "bag":
        old, arguments = bag(out, [("/cam", 1, grey(0, 0))]) / "bag.mcap", ["convert", source, out]
    else:
        old, arguments = out, ["detect", source, "-o", out, "--pixels", "160x64", "--device", "cpu"]
    old.write_text("old")
    with pytest.raises(DataError, match=f"{name}: cannot be written"), full_disk():
        command(*arguments, "--overwrite")
    assert (old.read_text(), list(out.parent.iterdir())) == ("old", [out])


@pytest.mark.slow
@pytest.mark.usefixtures("detector")
@pytest.mark.parametrize(("count", "name"), [(1, "out/a.jsonl"), (3, "out")])
def test_ctrl_c_leaves_nothing_behind(tmp_path, count, name):
    noise = np.random.default_rng(0).integers(0, 256, (1500, 16, 16, 3), np.uint8)
    sources = [video(tmp_path / f"{n}.mp4", noise) for n in range(count)]
    arguments = ["detect", *sources, "-o", tmp_path / name, "--pixels", "64x64"]
    process = subprocess.Popen([*VODET, *arguments], stderr=subprocess.PIPE)
    while process.poll() is None and not any(tmp_path.glob("out/*/*.jsonl")):
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=120)[1], process.returncode) == (b"", 130)
    assert not list((tmp_path / "out").iterdir())
