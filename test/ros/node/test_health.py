"""OK means that frames arrive, show something and are answered in time, and that every subscriber is served."""

import itertools
import time

import cv2
import numpy as np
import pytest
from rclpy.qos import DurabilityPolicy, QoSProfile
from rig import MS, tiny
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection2DArray

from vodet_ros.media.frame import Frame
from vodet_ros.media.source import open_source
from vodet_ros.ros.messages import image_message, to_ns, to_stamp
from vodet_ros.ros.node.lapses import Lapses


def says(words):
    return lambda status: words in status["message"]


def live(_):
    return tiny(time.time_ns())


def test_a_blind_camera_publishes_nothing_until_the_picture_returns(rig, small_model):
    forecasts = rig.collect(Detection2DArray, "vodet/forecast")
    rig.connect(model=small_model, max_gap=5)
    rig.film_until(lambda _: forecasts, live)
    status = rig.film_until(says("is blind"), lambda _: tiny(time.time_ns(), grey=0))
    blind_ns = time.time_ns()
    assert rig.call(Trigger, "reset").success
    later = rig.film_until(lambda later: later["blind"] > status["blind"] + 5, lambda _: tiny(time.time_ns(), grey=255))
    assert (status["level"], later["level"], later["bad"]) == ("ERROR", "ERROR", later["blind"])
    assert max(to_ns(message.header.stamp) for message in rig.answers + forecasts) < blind_ns
    rig.film_until(lambda status: status["level"] == "OK", live)
    rig.wait(lambda: to_ns(rig.answers[-1].header.stamp) > blind_ns < to_ns(forecasts[-1].header.stamp))
    assert sum("is blind" in warning for warning in rig.warnings) == 1


def test_a_camera_that_flickers_stays_an_error_and_only_its_pictures_are_answered(rig, small_model):
    def flicker(number):
        return tiny(next(numbers) * 100 * MS, grey=0 if number % 4 else None)

    numbers = itertools.count()
    rig.connect(model=small_model, queue="all")
    blind = rig.film_until(says("is blind"), flicker)
    assert rig.call(Trigger, "reset").success
    levels = set()
    later = rig.film_until(lambda now: levels.add(now["level"]) or now["blind"] > blind["blind"] + 15, flicker)
    assert levels == {"ERROR"}
    assert 2 <= later["answered"] - blind["answered"] <= (later["blind"] - blind["blind"]) / 2


def test_a_driver_that_numbers_its_frame_ids_can_go_blind(rig, small_model):
    rig.connect(model=small_model)
    rig.film_until(says("is blind"), lambda number: tiny(number * 100 * MS, str(number), grey=0), rate_hz=50)


def test_a_frame_id_that_stops_is_an_error_until_a_reset_but_a_renamed_one_is_not(rig, small_model, monkeypatch):
    monkeypatch.setattr("vodet_ros.ros.node.health.PATIENCE_S", 0.3)
    rig.connect(model=small_model)
    for frame_id in ["old name"] * 6 + ["left", "camera"] * 6:
        rig.ask(tiny(time.time_ns(), frame_id))
    status = rig.film_until(says("'left' has gone silent"), live)
    assert (status["level"], "old name" in status["message"]) == ("ERROR", False)
    assert rig.call(Trigger, "reset").success
    rig.film_until(lambda status: "gone silent" not in status["message"], live)


@pytest.mark.parametrize(
    ("stamps_ms", "words"),
    [
        ({"fast": range(0, 400, 100), "slow": range(0, 4000, 1000)}, "more than max_gap"),
        ({"about 2 Hz": [500 * number + 10 * (number % 2) for number in range(17)]}, "more than max_gap"),
        ({"two clocks": [50 * number + 9000 * (number % 2) for number in range(17)]}, "its own frame_id"),
        ({"three clocks": [33 * number + 9000 * (number % 3) for number in range(17)]}, "its own frame_id"),
    ],
)
def test_frames_that_keep_starting_afresh_are_warned_of(rig, small_model, stamps_ms, words):
    rig.connect(model=small_model)
    for stamps in zip(*stamps_ms.values(), strict=True):
        for frame_id, stamp_ms in zip(stamps_ms, stamps, strict=True):
            rig.ask(tiny(stamp_ms * MS, frame_id))
    rig.status(says(words), limit_s=10)


def test_the_seam_of_a_loop_is_no_trouble(rig, small_model):
    rig.connect(model=small_model)
    for stamp_ms in (0, 100, 200, 3000, 6000, 0):
        rig.ask(tiny(stamp_ms * MS))
    assert "afresh" not in rig.status(lambda status: status["answered"] == 6)["message"]


def test_a_camera_that_waits_too_long_for_its_turn_is_an_error(rig, small_model, monkeypatch):
    monkeypatch.setattr("vodet_ros.ros.node.health.PATIENCE_S", 0.5)
    cameras = [rig.add_camera(f"camera{number}/image") for number in range(6)]
    rig.start_node(model=small_model, image_topic=",".join(camera.topic_name for camera in cameras))
    rig.await_match(cameras=cameras)
    rig.before_each_step(lambda: time.sleep(0.3))
    for camera in cameras:
        camera.publish(live(0))
    rig.wait(lambda: any("the other cameras' turns" in warning for warning in rig.warnings), limit_s=10)


def test_a_mask_that_leaves_no_room_for_an_object_is_warned_of(rig, small_model, tmp_path):
    cv2.imwrite(str(tmp_path / "mask.png"), np.pad(np.full((2, 2), 255, np.uint8), 49))
    rig.connect(model=small_model, ignore_mask=tmp_path / "mask.png")
    assert rig.film_until(says("ignore_mask leaves only 0.04%"), live)["level"] == "WARN"


@pytest.mark.parametrize(
    ("frames", "shown"),
    [("..x", True), ("xxxxxx.", False), ("x.x.x.x.", True), ("x.....x.....x.....", False), ("x." * 4 + "." * 9, False)],
)
def test_a_fault_that_comes_and_goes_is_shown_if_it_spoils_much(frames, shown):
    lapses = Lapses()
    for frame in frames:
        lapses.note(frame.strip("."))
    assert bool(lapses.fault) is shown


def test_a_frozen_picture_is_warned_of_within_two_seconds_and_still_answered(rig, small_model, clip):
    rig.connect(model=small_model, queue="all")
    for number in range(15):
        rig.ask(image_message(Frame(clip[0].rgb, number * 100 * MS), "camera"))
    assert rig.status(says("is frozen"))["level"] == "WARN"
    rig.ask(image_message(Frame(clip[1].rgb, 1500 * MS), "camera"))
    rig.status(lambda status: "frozen" not in status["message"])


def test_a_camera_that_is_slower_than_max_gap_is_told_so(rig, small_model):
    rig.connect(model=small_model)
    for second in range(4):
        rig.ask(tiny(second * 1000 * MS))
    assert rig.status(says("more than max_gap (0.5 s) apart"))["level"] == "WARN"
    rig.ask(tiny(3100 * MS))
    rig.status(lambda status: "max_gap" not in status["message"])


def test_a_queue_that_has_grown_is_a_warning(rig, small_model):
    rig.connect(model=small_model, queue="all")
    _, freed = rig.hang_engine()
    rig.film(100, 5, live)
    rig.idle(1.1)
    freed.set()
    assert rig.status(says("after their frames. Set queue:=latest"))["level"] == "WARN"


def test_a_camera_whose_every_frame_is_refused_is_an_error(rig, small_model, monkeypatch):
    monkeypatch.setattr("vodet_ros.ros.node.health.PATIENCE_S", 0.3)
    rig.connect(model=small_model)
    depth = tiny(0)
    depth.encoding = "16UC1"
    status = rig.film_until(says("none is answered"), lambda _: depth)
    assert (status["level"], "encoding:=mono16" in status["message"]) == ("ERROR", True)


def test_a_subscriber_whose_qos_cannot_be_served_is_warned_of(rig, small_model, monkeypatch):
    monkeypatch.setattr("vodet_ros.ros.node.health.PATIENCE_S", 0.3)
    rig.collect(Detection2DArray, "vodet/detections", QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL))
    rig.connect(model=small_model)
    assert rig.status(says("/vodet/detections gets nothing"))["level"] == "WARN"


@pytest.mark.parametrize("scene", ["drive", "empty street", "dark"])
def test_a_healthy_camera_raises_no_warning(rig, small_model, street, request, scene):
    if scene == "drive":
        frames = list(open_source(request.getfixturevalue("raw_drive")))
    else:
        rng, still = np.random.default_rng(0), street[0].rgb[:200, 300:] * (0.05 if scene == "dark" else 1.0)
        pictures = ((still + rng.normal(0, 1, still.shape)).clip(0, 255).astype(np.uint8) for _ in range(25))
        frames = [Frame(rgb, (1 + number) * 100 * MS) for number, rgb in enumerate(pictures)]
    clock = rig.node.create_publisher(Clock, "/clock", 10)
    rig.collect(Detection2DArray, "vodet/forecast")
    rig.connect(model=small_model, use_sim_time=True)
    for frame in frames:
        rig.send(clock, Clock(clock=to_stamp(frame.stamp_ns)))
        rig.ask(image_message(frame, "camera"))
    status = rig.status(lambda status: status["answered"] == len(frames))
    assert (status["level"], status["message"], rig.warnings) == ("OK", "Detecting", [])
