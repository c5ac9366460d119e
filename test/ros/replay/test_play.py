"""`vodet play`, over DDS."""

import importlib.util
import shutil
import signal
import time
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import VODET
from recordings import CAMERA_YAML, bag, camera_info, grey, image, rows
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage

from vodet_ros import Detector, VodetError
from vodet_ros.jobs.convert import convert
from vodet_ros.jobs.detect import detect
from vodet_ros.jobs.options import Options
from vodet_ros.media.source import open_recording
from vodet_ros.ros.messages import read_detections, to_ns
from vodet_ros.ros.replay import player
from vodet_ros.ros.replay.demo import greeting

HOUR_NS = 3600 * 10**9


def play_into(rig, source, *options):
    return rig.run(*VODET, "play", source, "--into", "vodet", *options, "--ros-args", "-r", f"__ns:={rig.namespace}")


def assert_answers_are(answers, expected):
    assert [to_ns(answer.header.stamp) for answer in answers] == [row["stamp_ns"] for row in expected]
    for answer, row in zip(answers, expected, strict=True):
        boxes = np.reshape([each["xyxy"] for each in row["detections"]], (-1, 4))
        np.testing.assert_allclose(read_detections(answer).xyxy, boxes, atol=0.02)
    assert any(answer.detections for answer in answers)


@pytest.fixture
def street_bag(street, tmp_path):
    size = street[0].rgb.shape[:2]
    pairs = [(camera_info(700, f.stamp_ns, size=size), image(f.rgb, f.stamp_ns)) for f in street[:8]]
    topics = "/cam/camera_info", "/cam/image_raw"
    source = bag(tmp_path / "a", [(t, n, m) for n, pair in enumerate(pairs) for t, m in zip(topics, pair, strict=True)])
    convert(open_recording(source), tmp_path / "bag")
    detect(Detector.load(), source, tmp_path / "a.jsonl", Options())
    return tmp_path / "bag", rows(tmp_path / "a.jsonl")


def test_a_converted_bag_gets_the_answers_of_vodet_detect(rig, street_bag):
    (source, expected), infos = street_bag, []
    rig.node.create_subscription(CameraInfo, "camera_info", infos.append, 100)
    rig.start_node(queue="all")
    rig.wait(greeting(rig.node))
    playing = play_into(rig, source, "--rate", 4)
    rig.wait(lambda: len(rig.answers) == len(infos) == 8)
    assert_answers_are(rig.answers, expected)
    assert (playing.wait(60), infos[0].p[0]) == (0, 700)


def test_into_follows_the_nodes_camera_info_topic_and_ends_quietly(rig, small_model, street_bag):
    infos = []
    rig.node.create_subscription(CameraInfo, "calibration", infos.append, 100)
    rig.start_node(model=small_model, camera_info_topic="calibration")
    playing = play_into(rig, street_bag[0], "--rate", 4)
    rig.wait(lambda: infos and "Published" in rig.log)
    while playing.poll() is None:
        playing.send_signal(signal.SIGINT)
        time.sleep(0.005)
    assert (f"Image on {rig.namespace}/image" in rig.log, playing.returncode) == (True, 0)


@pytest.mark.skipif(
    not (importlib.util.find_spec("rosbag2_py") and shutil.which("ros2")), reason="needs ROS 2's rosbag2, sourced"
)
def test_ros2_bag_play_replays_a_converted_bag(rig, street_bag):
    source, expected = street_bag
    rig.start_node(queue="all")
    rig.wait(greeting(rig.node))
    remap = f"/cam/image_raw:={rig.namespace}/image"
    rig.run("ros2", "bag", "play", source, "--delay", 5, "--disable-keyboard-controls", "--remap", remap)
    rig.wait(lambda: len(rig.answers) == 8)
    assert_answers_are(rig.answers, expected)


@pytest.mark.parametrize("clock", [False, True])
def test_each_loop_gives_the_first_ones_boxes_under_new_ids(rig, small_model, clip, tmp_path, clock):
    """The log times are hours apart, and the node's own camera is not the bag's first."""
    stamps_ns, clocks = [10**9, 1_400_000_000, 1_800_000_000], []
    images = [image(frame.rgb, stamp_ns, suffix=".jpg") for frame, stamp_ns in zip(clip, stamps_ns, strict=False)]
    ours = [(f"{rig.namespace}/image", index * HOUR_NS, message) for index, message in enumerate(images)]
    source = bag(tmp_path / "a", [("/another", 0, grey(0, 0)), *ours])
    rig.node.create_subscription(Clock, "/clock", lambda tick: clocks.append(to_ns(tick.clock)), 100)
    rig.start_node(model=small_model, score_threshold=0, queue="all", use_sim_time=clock)
    rig.wait(greeting(rig.node))
    play_into(rig, source, "--loop", "--rate", 2, *["--clock"] * clock)
    rig.wait(lambda: len(rig.answers) >= 9)

    detect(Detector.load(small_model, score_threshold=0), source, tmp_path / "a.jsonl", Options(topic=ours[0][0]))
    assert_answers_are(rig.answers[:9], rows(tmp_path / "a.jsonl") * 3)
    ids = [{each.id for answer in rig.answers[at : at + 3] for each in answer.detections} for at in (0, 3, 6)]
    assert len(set.union(*ids)) == sum(map(len, ids))
    if clock:
        rig.wait(lambda: set(stamps_ns) <= set(clocks))
        assert (min(clocks), max(clocks)) == (stamps_ns[0], stamps_ns[-1])


def test_a_bag_is_published_as_it_is_stored_with_the_users_calibration_until_ctrl_c(rig, tmp_path):
    topic, message, heard, infos = f"{rig.namespace}/image/compressed", grey(7, 5, suffix=".jpg"), [], []
    rig.node.create_subscription(CompressedImage, topic, heard.append, 10)
    rig.node.create_subscription(CameraInfo, "camera_info", infos.append, 10)
    (tmp_path / "camera.yaml").write_text(CAMERA_YAML)
    source = bag(tmp_path / "a", [(topic, n, message) for n in range(0, 10**13, 10**10)])
    playing = rig.run(*VODET, "play", source, "--rate", 20, "--camera-info", tmp_path / "camera.yaml")
    rig.wait(lambda: heard and infos)
    assert (bytes(heard[0].data), heard[0].header.frame_id) == (message.data.tobytes(), "cam")
    assert (infos[0].header, infos[0].k[0]) == (heard[0].header, 40.5)
    assert ("Traceback" in rig.stop(playing), playing.returncode) == (False, 0)


@pytest.mark.quick
def test_what_cannot_be_played_is_refused(tmp_path):
    source = bag(tmp_path / "a", [("/front", 0, grey(0, 0)), ("/rear", 0, grey(0, 0))])
    for topics, rate, into, words in (
        (["/side"], 1, None, "/side.*/front, /rear"),
        (["/front", "/raer"], 1, None, "no images on /raer"),
        (["/front"], 1, "vodet", "--into"),
        ([], 0, None, "--rate"),
    ):
        with pytest.raises(VodetError, match=words):
            player.play(open_recording(source), topics, rate, False, False, into, [])


@pytest.mark.quick
def test_pacing_follows_the_stamps_and_cuts_long_gaps(monkeypatch):
    now, ticks, due = [100.0], [], []
    clock = SimpleNamespace(monotonic=lambda: now[0], sleep=lambda seconds: now.insert(0, now[0] + seconds))
    monkeypatch.setattr(player, "time", clock)
    metronome = player.Metronome(2, ticks.append)
    for stamp_s, log_s in ((50, 0), (50.2, 9), (3650, 10), (3650, 10.4), (1, 0), (2, 0)):
        metronome.wait_for(round(stamp_s * 1e9), round(log_s * 1e9))
        due.append(now[0])
    assert due == pytest.approx([100, 100.1, 101.6, 101.8, 102, 102.5])
    assert sorted(set(np.round(np.array(ticks[:12]) / 1e9, 3))) == pytest.approx(np.linspace(50, 50.2, 11))


def test_into_waits_for_a_node_that_starts_later(rig, small_model, tmp_path):
    playing = play_into(rig, bag(tmp_path / "a", [("/cam", n, grey(0, n * 10**8)) for n in range(3)]))
    rig.wait(lambda: "Waiting for" in rig.log)
    rig.start_node(model=small_model, queue="all")
    rig.wait(lambda: playing.poll() is not None)
    assert (playing.returncode, "Published 3 frames" in rig.log) == (0, True)
    rig.status(lambda status: status["answered"] == 3)
