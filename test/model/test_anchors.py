"""Anchors: their grid, their fitting, their losses and their pruning."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
import yaml
from helpers import assert_one_line_error, vodet
from hypothesis import given
from hypothesis import strategies as st
from recipes import model_of

from vodet_ros import Detector
from vodet_ros.core import boxes
from vodet_ros.core.anchors import anchor_boxes, anchor_sizes, unpruned
from vodet_ros.core.config import AnchorConfig, parse
from vodet_ros.core.edges import count_edges, edge_map
from vodet_ros.core.errors import DataError
from vodet_ros.media.image_file import read_size
from vodet_ros.model.network import Network, Prediction
from vodet_ros.model.papers.anchor_heads import CONFIDENCE, ConvDet, MultiScale
from vodet_ros.training.data.augment import IGNORED
from vodet_ros.training.losses.choice import own_loss
from vodet_ros.training.losses.truth import Truth
from vodet_ros.training.papers.anchor_matching import match, overlap, shape_in_cell
from vodet_ros.training.papers.kmeans import fit_sizes

CONVDET = replace(model_of("rmf-ssd-small"), width=8, anchors=AnchorConfig(((20, 40), (48, 24))), pixels=64 * 96)
MULTI_SCALE = replace(CONVDET, head="multi-scale", head_width=8)
HEADS = pytest.mark.parametrize("config", [CONVDET, MULTI_SCALE], ids=lambda config: config.head)
BLANK = torch.zeros(1, 64, 96, 3, dtype=torch.uint8)


def pruning(config):
    return replace(config, anchors=replace(config.anchors, min_edges=30))


def decoded(config, raw):
    """What a head makes of this raw output for a 96 x 64 input."""
    head = (ConvDet if config.head == "convdet" else MultiScale)(config, ())
    head.layers = head.predict = torch.nn.Identity()
    xyxy, logits, raw = head(raw.view(len(raw), -1, 64 // head.stride, 96 // head.stride), None)
    return Prediction(xyxy, logits, None, raw)


def zeros(config, images=1):
    return torch.zeros(images, 8, len(anchor_boxes(config, 64, 96)), requires_grad=True)


def test_aspects_keep_the_area():
    sizes = anchor_sizes(AnchorConfig(((40, 47),), (1, 0.5, 2)))
    np.testing.assert_allclose(sizes, [[40, 47], [28.28, 66.47], [56.57, 33.23]], atol=0.01)


@HEADS
def test_a_raw_output_of_zeros_is_the_anchors_themselves(config):
    found = decoded(config, zeros(config).detach())
    np.testing.assert_allclose(found.xyxy[0].T, anchor_boxes(config, 64, 96), atol=1e-4)
    torch.testing.assert_close(found.logits.sigmoid(), torch.full_like(found.logits, 1 / 2 * 1 / 3))


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        # The anchor is 20 x 40 about (40, 24), and 48 are in play. The object fills 800 / 960 of it.
        (CONVDET, 5 * (0.1**2 + math.log(1.2) ** 2) + math.log(3) + 75 / 20 * (0.5 - 5 / 6) ** 2 + 100 * 0.5**2),
        # It is about (48, 16), one of 12, and shares 16 x 32 with the object.
        (
            MULTI_SCALE,
            (2 - 960 / 6144) * ((6 / 32) ** 2 + (8 / 32) ** 2 + math.log(1.2) ** 2) / 2
            + (5 * (0.5 - 512 / 1248) ** 2 + 11 * 0.5**2) / 2
            + math.log(3),
        ),
    ],
    ids=["squeezedet", "yolo"],
)
def test_a_loss_worked_out_on_paper(config, expected):
    truth, classes = torch.tensor([[[30.0, 4, 54, 44]]]), torch.tensor([[1]])
    assert own_loss(config, decoded(config, zeros(config)), Truth(BLANK, truth, classes)).item() == pytest.approx(
        expected
    )


@HEADS
def test_a_loss_is_least_where_the_decoded_boxes_are_the_objects(config):
    truth, classes = torch.tensor([[[3.0, 5, 33, 50], [40, 30, 93, 51]]]), torch.tensor([[2, 0]])
    raw = zeros(config)
    optimizer = torch.optim.Adam([raw], 0.1, betas=(0.8, 0.9))
    for step in range(120):
        optimizer.param_groups[0]["lr"] = 0.2 * (1 - step / 120)
        optimizer.zero_grad()
        own_loss(config, found := decoded(config, raw), Truth(BLANK, truth, classes)).backward()
        optimizer.step()
    numbers, cells = (found.logits[0] > 0).nonzero(as_tuple=True)
    assert numbers.tolist() == [0, 2]
    torch.testing.assert_close(found.xyxy[0].T[cells], truth[0].flip(0), atol=0.3, rtol=0)


@HEADS
@pytest.mark.parametrize("regions", [0, 1])
def test_a_batch_without_objects_lowers_every_confidence_outside_the_ignored(config, regions):
    raw, left_third = zeros(config), torch.tensor([[[0.0, 0, 32, 64]]])[:, :regions]
    own_loss(config, decoded(config, raw), Truth(BLANK, left_third, torch.full((1, regions), IGNORED))).backward()
    outside = boxes.centres(anchor_boxes(config, 64, 96))[:, 0] > 32 * regions
    assert (raw.grad[0, CONFIDENCE] > 0).tolist() == outside.tolist()


def test_yolos_loss_excuses_an_unmatched_anchor_whose_box_is_nearly_right():
    config = replace(MULTI_SCALE, anchors=AnchorConfig(((20, 40), (22, 42))))
    raw = zeros(config)
    own_loss(
        config, decoded(config, raw), Truth(BLANK, torch.tensor([[[38.0, -4, 58, 36]]]), torch.tensor([[0]]))
    ).backward()
    assert raw.grad[0, CONFIDENCE].sign().tolist() == [1, -1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1]


@pytest.mark.parametrize(("config", "affinity", "matched"), [(CONVDET, overlap, 3), (MULTI_SCALE, shape_in_cell, 2)])
def test_objects_in_one_place_take_different_anchors_while_there_are_any(config, affinity, matched):
    matches = match(config, affinity, BLANK, torch.tensor([3 * [[30.0, 4, 54, 44]]]), torch.tensor([[0, 1, 2]]))
    assert len(set(matches.anchor.tolist())) == len(matches.anchor) == matched


@HEADS
def test_training_prunes_the_anchors_of_a_blank_image_but_not_a_matched_one(config):
    config, raw = pruning(config), zeros(config)
    own_loss(
        config, decoded(config, raw), Truth(BLANK, torch.tensor([[[30.0, 4, 54, 44]]]), torch.tensor([[0]]))
    ).backward()
    assert raw.grad[0].any(0).sum() == 1


@HEADS
def test_a_stream_reports_no_pruned_anchor(config, tmp_path):
    rgb = np.zeros((64, 96, 3), np.uint8)
    rgb[:20, :24] = np.random.default_rng(0).integers(0, 2, (20, 24, 1)) * 255
    kept = unpruned(pruning(config), rgb)
    assert 0 < kept.sum() < len(kept) / 2
    Network(pruning(config)).to_weights().save(tmp_path / "a.safetensors")  # untrained, it sees objects everywhere
    detector = Detector.load(tmp_path / "a.safetensors", score_threshold=0.01, nms_iou=1, engine="torch", threads=1)
    assert len(detector.stream().step(rgb, 0).each_class()) == 3 * kept.sum()
    assert len(detector.stream().step(0 * rgb, 0)) == 0
    detector.config = replace(detector.config, anchors=config.anchors)
    assert len(detector.stream().step(0 * rgb, 0).each_class()) == 3 * len(kept)


def test_the_edges_of_a_square_are_its_outline():
    rgb = np.full((64, 96, 3), 90, np.uint8)
    rgb[20:40, 30:50] = 160
    around, inside, beside = count_edges(rgb, np.array([[-9, -9, 200, 200], [33, 23, 47, 37], [55, 0, 96, 64]]))
    assert (around, inside, beside) == (pytest.approx(80, abs=4), 0, 0)


@given(st.integers(0, 10**6))
def test_a_box_counts_the_edges_that_it_covers_so_no_more_than_one_around_it(clip, seed):
    rng, rgb = np.random.default_rng(seed), clip[0].rgb[100:164, 200:296]
    corners = np.sort(rng.integers(-20, 120, (4, 2)), axis=0)
    inner, outer = count_edges(rgb, np.array([corners[[1, 2]].ravel(), corners[[0, 3]].ravel()]))
    (left, top), (right, bottom) = corners[[1, 2]].clip(0)
    assert edge_map(rgb)[top:bottom, left:right].sum() == inner <= outer


@given(st.integers(0, 10**6))
def test_k_means_finds_small_sizes_as_exactly_as_large_ones(seed):
    rng, true = np.random.default_rng(seed), np.array([[8, 20], [30, 12], [300, 200]])
    sizes = np.repeat(true, 40, axis=0) * np.exp(rng.normal(0, 0.05, (120, 2)))
    np.testing.assert_allclose(fit_sizes(sizes, 3, rng), true, rtol=0.06)


def test_k_means_needs_as_many_sizes_as_anchors():
    with pytest.raises(DataError, match="1 different sizes, too few to fit 2"):
        fit_sizes(np.ones((5, 2)), 2, np.random.default_rng(0))


def test_the_command_prints_a_recipes_anchors_and_plots_them(data, tmp_path):
    command = ["anchors", data / "sample/kitti", "--format", "kitti", "--split", "val", "--classes"]
    run = vodet(*command, "car", "--pixels", "1248x384", "--plot", tmp_path / "a.png")
    sizes = anchor_sizes(parse(AnchorConfig, yaml.safe_load(run.stdout)["anchors"], run.stderr))
    assert len(sizes) == 27
    assert np.median(sizes[::3, 0] / sizes[::3, 1]) > 1.1, "cars are wider than they are tall"
    assert float(run.stdout.splitlines()[0].split()[-1]) > 0.75
    assert read_size(tmp_path / "a.png") == (550, 1100)
    assert_one_line_error(vodet(*command, "Car,Drone"), "'Drone'", "Car")
