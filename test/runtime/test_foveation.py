"""Memory steers the warp, and nothing outside the observer can tell but by better boxes."""

import numpy as np
import pytest

from vodet_ros import Detector
from vodet_ros.core.boxes import iou
from vodet_ros.core.saliency import box_saliency, saliency_warp
from vodet_ros.runtime.foveation import carried, state_saliency, warped_flow
from vodet_ros.runtime.stream import Ablation

MS = 1_000_000


@pytest.fixture(scope="module")
def foveating():
    return Detector.load("kitti-fast", foveate=True, device="cpu", threads=1)


def towards(x, y):
    return saliency_warp(box_saliency(np.array([[x - 10.0, y - 10, x + 10, y + 10]]), np.ones(1), 12, 40))


def run(stream, frames):
    return [stream.step(frame.rgb, frame.stamp_ns) for frame in frames][-1]


@pytest.mark.parametrize(
    ("now", "last"), [(towards(200, 60), towards(450, 130)), (None, towards(99, 99)), (towards(9, 9), None)]
)
def test_each_cell_inherits_from_where_its_scenery_was_under_the_last_warp(now, last):
    flow = np.broadcast_to(np.float32([1.5, -0.5])[:, None, None], (2, 12, 40)).copy()
    cells = np.stack(np.meshgrid(np.arange(40), np.arange(12))) + 0.5
    here, there = (16 * grid.reshape(2, -1).T for grid in (cells, cells + warped_flow(flow, 0 * flow[0], now, last)))
    here, there = now.to_plain(here) if now else here, last.to_plain(there) if last else there
    np.testing.assert_allclose(there - here, np.broadcast_to([24, -8], here.shape), atol=0.01)


def test_the_states_saliency_is_unwarped_and_then_follows_the_flow():
    warp, logits = towards(120, 40), np.full((12, 40), -9, np.float32)
    column, row = (warp.to_warped(np.array([[168.0, 72]]))[0] // 16).astype(int)
    logits[row, column] = 9
    saliency = carried(state_saliency(logits, warp), np.full((2, 12, 40), -2, np.float32))
    assert (row, column) != (4, 10)
    assert np.unravel_index(saliency.argmax(), saliency.shape) == (4 + 2, 10 + 2)


def test_only_a_frame_with_a_past_is_warped_and_its_boxes_stay_in_its_own_pixels(foveating, street):
    stream, plain = foveating.stream(), Detector.load("kitti-fast", foveate=False, device="cpu", threads=1).stream()
    np.testing.assert_array_equal(run(stream, street[:1]).xyxy, run(plain, street[:1]).xyxy)
    assert stream.warp is None
    ours, theirs = run(stream, street[1:6]), run(plain, street[1:6])
    assert (stream.warp is not None, plain.warp) == (True, None)
    assert (iou(theirs.xyxy, ours.xyxy).max(axis=1) > 0.6).sum() >= max(3, len(theirs) - 2)
    stream.step(street[6].rgb, street[5].stamp_ns + 900 * MS)
    assert stream.warp is None


def test_attention_lets_go_of_what_has_gone(foveating, street):
    stream, road = foveating.stream(), np.random.default_rng(0).integers(100, 110, street[0].rgb.shape, np.uint8)
    run(stream, street[:3])
    for step in range(1, 16):
        stream.step(road, street[2].stamp_ns + step * 100 * MS)
    assert stream.warp is None


def test_without_tracks_and_state_nothing_is_remembered(foveating, street):
    stream = foveating.stream()
    stream.ablation = Ablation(no_state=True, no_tracks=True)
    np.testing.assert_array_equal(run(stream, street[:3]).xyxy, run(foveating.stream(), street[2:3]).xyxy)


def test_a_mask_hides_objects_and_draws_no_attention(foveating, street):
    mask, edge = np.ones(street[0].rgb.shape[:2], bool), 0.75
    mask[:, int(edge * mask.shape[1]) :] = False
    whole, masked = foveating.stream(), foveating.stream(ignore_mask=mask)
    centres = [run(stream, street[:4]).xyxy[:, ::2].mean(axis=1) / mask.shape[1] for stream in (whole, masked)]
    assert centres[0].max() > edge > centres[1].max()
    left_of_edge = [stream.warp.x.to_warped(edge * stream.warp.x.length) for stream in (whole, masked)]
    assert left_of_edge[1] > left_of_edge[0]
