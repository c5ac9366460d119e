import itertools
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from helpers import assert_identical
from hypothesis import given
from hypothesis import strategies as st

from vodet_ros import Detector
from vodet_ros.core import boxes
from vodet_ros.core.config import ModelConfig
from vodet_ros.core.errors import FrameError
from vodet_ros.media.source import open_source
from vodet_ros.runtime.tracking import motion, tracks
from vodet_ros.runtime.tracking.box_flow import fine_origin
from vodet_ros.runtime.tracking.classes import confusable, merge

MS = 1_000_000
STILL = np.zeros((2, 18, 60), np.float32)
CONFIG = ModelConfig(classes=("car", "bus", "person", "bicycle"))
CAR, BUS, PERSON, BICYCLE = range(4)


def found(*rows):
    table = np.array(sorted(rows, key=lambda row: -row[1]), np.float32).reshape(-1, 3)
    xyxy = table[:, :1] * np.float32([1, 0, 1, 0]) + np.float32([0, 100, 40, 140])
    return merge(xyxy, table[:, 1], table[:, 2].astype(int), confusable(CONFIG.classes))


def play(*frames, dt_s=0.1, flow=STILL):
    """Each frame is a list of (left, score, class) of boxes 40 px square."""
    numbers, picture = itertools.count(1), tracks.Picture(np.zeros((72, 240), np.uint8), flow)
    known = tracks.start(CONFIG, found(*frames[0]), picture, numbers)
    for frame in frames[1:]:
        known = tracks.follow(CONFIG, known, found(*frame), picture, dt_s, numbers)
    return known


@given(st.floats(-15, 15), st.floats(-1, 1), st.floats(-20, 20), st.floats(0.02, 0.3), st.floats(0, 0.5))
def test_constant_velocity_in_3d_is_forecast_exactly(vx, vy, vz, dt_s, ahead_s):
    def box(t):
        return 700 * (np.array([[2, -0.5, 4, 1]]) + t * np.array([vx, vy, vx, vy])) / (30 + vz * t) + 400

    speed, span_s = motion.measure(box(-dt_s), box(-2 * dt_s), dt_s, np.zeros((1, 4)), np.zeros(1))
    speed = speed * motion.advance(box(-dt_s), speed, dt_s)[1]
    speed, _ = motion.measure(box(0), box(-dt_s), dt_s, speed, span_s)
    np.testing.assert_allclose(motion.advance(box(0), speed, ahead_s)[0], box(ahead_s), atol=1e-3)


def test_fine_flow_finds_a_shift_and_a_zoom(clip):
    previous, box = cv2.cvtColor(clip[0].rgb, cv2.COLOR_RGB2GRAY), np.array([[200, 80, 320, 180]], np.float32)
    image = cv2.warpAffine(previous, np.array([[1.05, 0, -9.0], [0, 1.05, -4.5]]), previous.shape[1::-1])
    moved = 1.05 * box + np.float32([-9, -4.5] * 2)
    np.testing.assert_allclose(fine_origin(moved, moved, image, previous), box, atol=0.5)


def test_a_missed_object_coasts_fades_and_keeps_its_id():
    seen = [[(left, 0.9, 0)] for left in (100, 120, 140, 160)]
    missed = play(*seen, [])
    assert (missed.ids.tolist(), missed.scores[0] < 0.5, missed.xyxy[0, 0] > 170) == ([1], True, True)
    assert play(*seen, [], [], [(220, 0.9, 0)]).ids.tolist() == [1]
    assert play(*seen, *[[]] * 9, [(360, 0.9, 0)]).ids.tolist() == [1]
    assert play(*seen, *[[]] * 11).ids.tolist() == []


def test_a_faint_box_is_soon_forgotten():
    assert play([(100, 0.1, 0)], [], []).ids.tolist() == []


def test_a_hidden_track_is_found_again_after_the_camera_turns():
    numbers, blank = itertools.count(1), np.zeros((72, 240), np.uint8)
    still, turning = (tracks.Picture(blank, STILL + np.float32([[[cells]], [[0]]])) for cells in (0, -5))
    known = tracks.start(CONFIG, found((100, 0.9, CAR)), still, numbers)
    for frame, picture in [([(100, 0.9, CAR)], still), ([], turning), ([], turning), ([(260, 0.9, CAR)], still)]:
        known = tracks.follow(CONFIG, known, found(*frame), picture, 0.03, numbers)
    assert known.ids.tolist() == [1]


def test_an_object_of_doubtful_class_has_one_box_and_a_steady_class():
    frames = [
        [(100, 0.6, CAR), (102, 0.5, BUS)],
        [(100, 0.4, CAR), (102, 0.7, BUS)],
        [(101, 0.6, CAR)],
        [(101, 0.6, BUS)],
    ]
    for count in range(1, 5):
        known = play(*frames[:count])
        assert (known.ids.tolist(), known.classes.tolist(), known.class_scores[0, BUS] > 0) == ([1], [CAR], True)
    known = play(*frames, *frames[-1:] * 4)
    assert (known.ids.tolist(), known.classes.tolist()) == ([1], [BUS])


def test_a_rider_and_a_bicycle_are_two_objects():
    both = [(100, 0.9, PERSON), (100, 0.8, BICYCLE)]
    known = play(both, both[1:], both)
    assert (known.ids.tolist(), known.classes.tolist()) == ([1, 2], [PERSON, BICYCLE])


def test_the_flow_links_boxes_that_do_not_overlap():
    frames = [(100, 0.9, 0), (164, 0.8, 0)], [(164, 0.9, 0), (228, 0.8, 0)]
    assert play(*frames, flow=STILL + np.float32([[[-4]], [[0]]])).ids.tolist() == [1, 2]


def test_a_stray_box_does_not_take_a_track():
    assert play([(100, 0.9, 0)], [(110, 0.8, 0), (98, 0.02, 0)]).ids.tolist() == [1, 2]


def test_a_hidden_object_keeps_its_id():
    pair = [(100, 0.9, 0), (112, 0.8, 0)]
    assert play(pair, pair[:1], pair, dt_s=0.033).ids.tolist() == [1, 2]


def test_a_stray_box_nearby_does_not_become_sure():
    assert play([(100, 0.9, 0)], [(125, 0.011, 0)], dt_s=0.033).scores[0] < 0.15


def test_a_sudden_box_is_doubted_until_it_stays():
    first, second, fifth = (play([], *[[(100, 0.8, 0)]] * frames).scores[0] for frames in (1, 2, 5))
    assert 0.5 < first < 0.6 < 0.7 < second < fifth == pytest.approx(0.8, abs=0.01)


def test_a_jittering_box_is_steadied_more_over_a_short_gap():
    frames = [(100, 0.9, 0)], [(104, 0.9, 0)]
    assert 102 < play(*frames, dt_s=0.03).xyxy[0, 0] < play(*frames, dt_s=0.4).xyxy[0, 0] < 104


def test_a_tiny_gap_gives_no_wild_velocity():
    known = play([(100, 0.9, 0)], [(101, 0.9, 0)], dt_s=1e-6)
    assert np.abs(motion.trusted(known.velocity, known.span_s)).max() < 1


@given(
    st.lists(
        st.lists(st.tuples(st.integers(0, 200), st.floats(0.02, 1), st.integers(0, 1)), max_size=6),
        min_size=2,
        max_size=6,
    ),
    st.floats(1e-9, 0.5),
)
def test_any_frames_give_sound_tracks(frames, dt_s):
    known = play(*frames, dt_s=dt_s)
    assert len(set(known.ids)) == len(known.ids)
    assert (known.rows >= 0).sum() == len(found(*frames[-1]).rows)
    assert all(np.isfinite(column).all() for column in known)
    assert (boxes.area(known.xyxy) > 0).all()
    assert ((known.class_scores >= 0) & (known.class_scores <= 1)).all()


@pytest.fixture(scope="module")
def pan(raw_drive):
    """A real street, as a camera that turns at 100 px a second sees it."""
    rgb = next(open_source(raw_drive)).rgb
    return lambda ms: (cv2.warpAffine(rgb, np.array([[1, 0, ms / 10], [0, 1, 0]]), rgb.shape[1::-1]), ms * MS)


@pytest.mark.parametrize("stamps_ms", [(0, 100), (0, 33, 66, 100), (0, 250, 280, 400)])
def test_the_forecast_runs_on_true_time(pan, stamps_ms):
    stream = Detector.load("kitti", device="cpu").stream()
    first, *_, last = (stream.step(*pan(ms)) for ms in stamps_ms)
    ahead = stream.forecast((stamps_ms[-1] + 200) * MS)
    assert last.ids[0] in first.ids
    np.testing.assert_array_equal(ahead.ids[:3], last.ids[:3])
    np.testing.assert_allclose(np.median(ahead.xyxy[:3] - last.xyxy[:3], axis=0), [20, 0, 20, 0], atol=3)


def test_when_there_is_a_forecast(detector, pan):
    stream = detector.stream()
    assert not len(stream.forecast(0))
    stream.step(*pan(0))
    last = stream.step(*pan(100))
    now = stream.forecast(100 * MS)
    assert_identical(now.take(np.isin(now.ids, last.ids)), last)
    assert (len(stream.forecast(600 * MS)) > 0, len(stream.forecast(600 * MS + 1))) == (True, 0)
    for stamp_ns in (100 * MS - 1, 0.2):
        with pytest.raises(FrameError, match="stamp_ns"):
            stream.forecast(stamp_ns)


def test_forecasting_and_changing_answers_leave_the_stream_alone(detector, pan):
    asked, quiet = detector.stream(), detector.stream()
    for ms in (0, 100, 200):
        answer = asked.step(*pan(ms))
        assert_identical(answer, expected := quiet.step(*pan(ms)))
        assert answer.ids.tolist() == expected.ids.tolist()
        for one in (answer, asked.forecast((ms + 50) * MS)):
            one.xyxy[:], one.scores[:] = 0, 0
    assert_identical(asked.forecast(300 * MS), quiet.forecast(300 * MS))


def test_forecasting_while_another_thread_steps(detector, pan):
    frames, stream, alone = [pan(ms) for ms in range(0, 400, 40)], detector.stream(), detector.stream()
    possible = []
    for frame in frames:
        alone.step(*frame)
        possible.append(alone.forecast(450 * MS).xyxy)
    stream.step(*frames[0])
    with ThreadPoolExecutor(1) as pool:
        stepping = pool.submit(lambda: [stream.step(*frame) for frame in frames[1:]])
        while not stepping.done():
            xyxy = stream.forecast(450 * MS).xyxy
            assert any(np.array_equal(xyxy, expected) for expected in possible)
    assert len(stepping.result()) == 9


def test_a_looped_clip_gives_the_same_boxes_under_new_ids(detector, pan):
    stream = detector.stream()
    first, second = ([stream.step(*pan(ms)) for ms in (0, 300, 600)][-1] for _ in range(2))
    assert_identical(first, second)
    assert first.ids.max() < second.ids.min()


def test_the_threshold_only_filters(detector, clip):
    strict, lenient = Detector.load("kitti", score_threshold=0.3, device="cpu").stream(), detector.stream()
    for frame in clip:
        few, many = (stream.step(frame.rgb, frame.stamp_ns) for stream in (strict, lenient))
    assert 0 < len(few) == (many.scores > 0.3).sum()
    np.testing.assert_array_equal(few.xyxy, many.xyxy[: len(few)])


def test_stamps_in_bunches_never_forecast_worse_than_holding():
    for bunch in (2, 3, 5, 8):
        velocity, span_s, box = np.zeros((1, 4)), np.zeros(1), np.array([[0.0, 0, 40, 40]])
        stamps_s = [(number // bunch + 1) * bunch / 30 + number % bunch * 0.002 for number in range(40)]
        for dt_s in np.diff(stamps_s):
            step = np.array([[200 / 30, 0] * 2])
            velocity, span_s = motion.measure(box + step, box, dt_s, velocity, span_s)
            assert 0 <= motion.trusted(motion.refine(velocity, span_s, dt_s, step, step), span_s)[0, 0] < 400


def test_a_hidden_car_stays_in_the_forecast_and_comes_back(pan):
    detector = Detector.load("kitti", device="cpu")
    stream, scores = detector.stream(camera_matrix=[[720, 0, 610], [0, 720, 173], [0, 0, 1]]), []
    car = [stream.step(*pan(ms)) for ms in (0, 100, 200)][-1].take([0])
    for ms in (300, 400, 500, 700, 900):
        (rgb, stamp_ns), moved = pan(ms), car.xyxy[0] + np.array([1, 0, 1, 0]) * (ms - 200) / 10
        left, top, right, bottom = np.maximum(moved + (-25, -25, 25, 25), 0).astype(int)
        rgb[top:bottom, left:right] = 110
        if car.ids[0] in stream.step(rgb, stamp_ns).ids:
            continue  # the state may go on seeing it for a frame or two
        ahead = stream.forecast(stamp_ns)
        hidden = ahead.take(ahead.ids == car.ids[0])
        assert (boxes.iou(hidden.xyxy, moved[None]).item() > 0.5, np.isfinite(hidden.xyz).all()) == (True, True)
        scores.append(hidden.scores.item())
    assert car.scores[0] > scores[-3] > scores[-2] > scores[-1] > 0
    assert car.ids[0] in stream.step(*pan(1000)).ids


def test_copies_of_a_frame_change_nothing(detector, pan):
    stream = detector.stream()
    for ms in (0, 100):
        first, *copies = (stream.step(*pan(ms)) for _ in range(3))
        assert all(copy.ids.tolist() == first.ids.tolist() for copy in copies)
    late = [stream.step(*pan(60)) for _ in range(2)]
    assert late[0].ids[0] == late[1].ids[0] == first.ids[0]
    assert stream.counts == {"first": 1, "carried": 1, "out_of_order": 6}


def test_a_cut_gives_new_ids_and_a_change_of_light_does_not(detector, pan, data):
    stream, (rgb, _) = detector.stream(), pan(0)
    other = cv2.imread(str(min((data / "sample/kitti/training/image_2").iterdir())))[..., ::-1]
    pictures = rgb, rgb // 2, cv2.resize(other, rgb.shape[1::-1])
    first, darker, cut = (stream.step(picture, 100 * MS * number) for number, picture in enumerate(pictures))
    assert darker.ids[0] in first.ids
    assert stream.forecast(200 * MS).ids.min() == cut.ids.min() > darker.ids.max()


def test_a_crowd_of_tiny_objects_keeps_its_ids_while_the_picture_turns():
    rng, numbers = np.random.default_rng(0), itertools.count(1)
    centres = np.mgrid[330:630:12, 44:250:12].reshape(2, -1).T + rng.uniform(-2, 2, (450, 2))
    cells, known = np.mgrid[8:288:16, 8:960:16][::-1].transpose(1, 2, 0), None
    for degrees, shift in [(0, 0), (2, 15), (-3, -20), (1, 9)]:
        turn = cv2.getRotationMatrix2D((480, 144), degrees, 1) + np.array([[0, 0, shift], [0, 0, 0]])
        centres, back = centres @ turn[:, :2].T + turn[:, 2], cv2.invertAffineTransform(turn)
        flow = ((cells @ back[:, :2].T + back[:, 2] - cells) / 16).astype(np.float32).transpose(2, 0, 1)
        xyxy = (np.hstack([centres - 2.5, centres + 2.5]) + rng.normal(0, 0.4, (450, 4))).astype(np.float32)
        crowd = merge(xyxy, np.full(450, 0.6, np.float32), np.zeros(450, int), confusable(CONFIG.classes))
        picture = tracks.Picture(np.zeros((72, 240), np.uint8), flow)
        if known is None:
            known = tracks.start(CONFIG, crowd, picture, numbers)
        else:
            known = tracks.follow(CONFIG, known, crowd, picture, 0.03, numbers)
    assert np.mean(known.ids[:450] == np.arange(1, 451)) > 0.97
