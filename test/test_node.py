import os
import signal
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import vision_msgs.msg
from helpers import VODET, assert_one_line_error, assert_same_boxes, vodet
from rclpy.qos import ReliabilityPolicy
from rosgraph_msgs.msg import Clock

from vodet_ros.core.weights import SHIPPED
from vodet_ros.datasets.kitti import read_kitti
from vodet_ros.evaluation.kitti_ap import precision
from vodet_ros.media.frame import Frame
from vodet_ros.media.image_file import read_image
from vodet_ros.media.video import write_video
from vodet_ros.ros import player
from vodet_ros.ros.mailbox import Mailbox
from vodet_ros.ros.messages import image_message, read_detections, to_ns

RELIABLE, BEST_EFFORT = ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT


def tiny(stamp_ns):
    return image_message(Frame(np.zeros((32, 32, 3), np.uint8), stamp_ns), "camera")


def test_a_labelled_drive_over_dds(rig, data):
    (frames,) = read_kitti(data / "sample/kitti", "val").values()
    rig.connect(score_threshold=0.01)
    results = []
    for frame in frames:
        image = image_message(Frame(read_image(frame.path), 1317042145 * 10**9 + frame.stamp_ns), "left")
        answer = rig.ask(image)
        assert all(part.header == image.header for part in (answer, *answer.detections))
        results.append((frame.labels, read_detections(answer)))
    assert len(rig.answers) == 80
    assert precision(results, "Car").r40 >= 60


def test_two_cameras_on_a_topic_each_get_what_python_gives(rig, detector, clip):
    rig.connect(score_threshold=0.1, device="cpu")
    streams = {"front": detector.stream(), "rear": detector.stream()}
    for frame in clip[:5]:
        for name, rgb in (("front", frame.rgb), ("rear", frame.rgb[:, ::-1])):
            image = image_message(Frame(np.pad(rgb[..., ::-1], ((0, 0), (0, 2), (0, 0))), frame.stamp_ns), name)
            image.encoding, image.width = "bgr8", rgb.shape[1]  # which leaves six bytes of padding
            expected = streams[name].step(rgb, frame.stamp_ns)
            assert len(expected)
            assert_same_boxes(found := read_detections(rig.ask(image)), expected, threshold=0.1)
            assert found.ids.tolist() == expected.ids.tolist()


def test_a_bad_frame_is_one_line_and_leaves_the_state_alone(rig, detector, clip):
    rig.connect(score_threshold=0.1, device="cpu")
    stream = detector.stream()
    rig.ask(image_message(clip[0], "camera"))
    stream.step(*clip[0])
    bad, lines = image_message(clip[1], "camera"), rig.log.count("\n")
    bad.data = bad.data[:1000]
    rig.camera.publish(bad)
    rig.wait(lambda: rig.log.count("\n") > lines)
    assert_same_boxes(read_detections(rig.ask(image_message(clip[2], "camera"))), stream.step(*clip[2]), 0.1)
    assert (len(rig.answers), rig.log.count("\n")) == (2, lines + 1)
    assert "got 1,000" in rig.log


def test_reliability_follows_the_camera(rig):
    rig.start_camera(BEST_EFFORT)
    rig.start_node()
    for stamp_ns, reliability in enumerate((BEST_EFFORT, RELIABLE, BEST_EFFORT)):
        if stamp_ns:
            rig.start_camera(reliability)
        rig.await_match(reliability)
        answer = rig.ask(tiny(stamp_ns))
        assert (to_ns(answer.header.stamp), list(answer.detections)) == (stamp_ns, [])


@pytest.mark.parametrize(
    ("parameters", "words"),
    [({"reliability": "reliable"}, "/image: its publisher is best_effort"), ({"image_topic": "typo"}, "{}/image")],
    ids=["a forced mismatch", "a wrong topic lists the right one"],
)
def test_silence_is_explained(rig, parameters, words):
    rig.start_camera(BEST_EFFORT)
    rig.start_node(**parameters)
    rig.wait(lambda: "[WARN]" in rig.log)
    assert words.format(rig.namespace) in rig.log.partition("[WARN]")[2]


def test_the_latest_frame_wins(rig):
    rig.connect(engine="torch", device="cpu", threads=1)  # far slower than this camera
    for stamp_ns in range(200):
        rig.camera.publish(tiny(stamp_ns))
    rig.wait(lambda: rig.answers and to_ns(rig.answers[-1].header.stamp) == 199)
    stamps = [to_ns(answer.header.stamp) for answer in rig.answers]
    assert stamps == sorted(set(stamps))
    assert len(stamps) < 100


def test_the_mailbox_keeps_the_latest_of_each_key_and_is_fair():
    mailbox = Mailbox(max_keys=2)
    for key, item in (("a", 1), ("b", 2), ("c", 3), ("b", 4)):
        mailbox.put(key, item)
    items = iter(mailbox)
    assert ([next(items), next(items)], mailbox.dropped) == ([4, 3], 2)
    mailbox.close()
    assert list(items) == []


def test_the_threshold_changes_while_running(rig, clip):
    rig.connect(score_threshold=0)
    assert rig.ask(image_message(clip[0], "camera")).detections
    assert rig.set("score_threshold", 1).successful
    for name, value in (("score_threshold", -0.5), ("score_threshold", "high"), ("model", "other")):
        assert not rig.set(name, value).successful
    assert not rig.ask(image_message(clip[1], "camera")).detections


@pytest.mark.parametrize("content", [None, (SHIPPED / "kitti.safetensors").read_bytes()[:5000]], ids=["missing", "cut"])
def test_bad_weights_stop_the_node(tmp_path, content):
    path = tmp_path / "model.safetensors"
    if content:
        path.write_bytes(content)
    assert_one_line_error(
        vodet("node", "--ros-args", "-p", f"model:={path}"), path, "damaged" if content else "no such"
    )


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("score_threshold:=30", "score_threshold"),
        ("reliability:=yes", "reliability"),
        ("image_topic:=a-b", "a-b"),
        ("forecast_rate:=-1", "forecast_rate"),
    ],
)
def test_a_bad_parameter_stops_the_node(detector, setting, words):
    assert_one_line_error(vodet("node", "--ros-args", "-p", setting, "-p", "device:=cpu"), words)


def test_a_stray_option_is_refused(footage):
    assert_one_line_error(vodet("node", "--model", "mine.safetensors"), "--model: no such option")
    assert_one_line_error(vodet("play", footage, "--clok"), "--clok: no such option")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("loading", [False, True])
def test_a_signal_stops_the_node_cleanly(rig, number, loading, monkeypatch, tmp_path):
    if loading:
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        process = rig.run(*VODET, "node", "--ros-args", "-p", "device:=cpu")
        rig.wait(lambda: rig.log)
    else:
        process = rig.connect()
        rig.camera.publish(tiny(0))
    process.send_signal(number)
    assert process.wait(20) == 0
    assert "Traceback" not in rig.log


def test_vodet_play_waits_for_the_node_and_sends_the_clock(rig, clip, tmp_path):
    stamps_ns, clocks = [0, 500_000_000, 1_000_000_000], []
    with write_video(tmp_path / "clip.mp4") as add:
        for frame, stamp_ns in zip(clip, stamps_ns, strict=False):
            add(Frame(cv2.resize(frame.rgb, (160, 68)), stamp_ns))
    rig.node.create_subscription(Clock, "/clock", lambda tick: clocks.append(to_ns(tick.clock)), 10)
    arguments = ["--clock", "--into", "vodet", "--ros-args", "-r", f"__ns:={rig.namespace}"]
    playing = rig.run(*VODET, "play", tmp_path / "clip.mp4", *arguments)
    rig.wait(lambda: ("vodet_play", rig.namespace) in rig.node.get_node_names_and_namespaces())
    node = rig.start_node(use_sim_time=True)
    rig.wait(lambda: stamps_ns[-1] in clocks)
    assert (clocks, playing.wait(20)) == (sorted(clocks), 0)
    assert set(stamps_ns) < set(clocks)
    assert "3 frames answered" in rig.stop(node)


def test_pacing_follows_the_stamps_and_cuts_long_gaps(monkeypatch):
    now = [100.0]
    clock = SimpleNamespace(monotonic=lambda: now[0], sleep=lambda seconds: now.insert(0, now[0] + seconds))
    monkeypatch.setattr(player, "time", clock)
    frames = [Frame(None, round(seconds * 1e9)) for seconds in (50, 50.2, 3650, 1, 2)]
    ticks = []
    assert [now[0] for _ in player.paced(frames, 2, ticks.append)] == pytest.approx([100, 100.1, 101.6, 101.6, 102.1])
    assert sorted(set(np.round(np.array(ticks[:12]) / 1e9, 3))) == pytest.approx(np.linspace(50, 50.2, 11))


@pytest.mark.skipif(os.environ.get("ROS_DISTRO") == "humble", reason="Humble has no type hashes")
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Detection2DArray", "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"),
        ("LabelInfo", "RIHS01_3d37df4015cdf660cc851c51897f2acd957e1ca6205ba0a99aebffb9406b0783"),
    ],
)
def test_the_types_are_those_of_vision_msgs_4_1_1(rig, name, expected):
    topic = rig.node.create_publisher(getattr(vision_msgs.msg, name), "typed", 1).topic_name
    rig.wait(lambda: rig.node.get_publishers_info_by_topic(topic))
    assert str(rig.node.get_publishers_info_by_topic(topic)[0].topic_type_hash) == expected
