import itertools
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from recipes import lay_out_drive, scene

from vodet_ros.core import boxes
from vodet_ros.core.errors import DataError
from vodet_ros.core.resize import fit
from vodet_ros.core.weights import Weights
from vodet_ros.model.network import Network
from vodet_ros.training.config import SourceConfig, StageConfig, TrainConfig, read_config
from vodet_ros.training.data.augment import IGNORED, ColourJitter, Picture, View, cover, occlude, paste, random_zoom
from vodet_ros.training.data.corpus import Corpus
from vodet_ros.training.data.hard_negatives import mine_hard_negatives
from vodet_ros.training.data.loader import StreamDataset, load_batches
from vodet_ros.training.data.posts import with_posts
from vodet_ros.training.data.store import DataStore
from vodet_ros.training.data.streams import batches


@pytest.fixture
def recipe(tmp_path):
    return lay_out_drive(tmp_path)


def corpus_of(config, data):
    return Corpus(config, DataStore(config, data))


@pytest.mark.parametrize("workers", [0, 2])
def test_each_row_continues_the_same_row_of_its_group(recipe, tmp_path, workers):
    stage = StageConfig(1, batch=8, crop_hw=(64, 64), stream_frames=9, large_crops=0.25)
    dataset = StreamDataset(corpus_of(read_config(recipe), tmp_path), stage, 0.5, [0])
    last, gaps, pictures = {}, [], set()
    for batch in itertools.islice(load_batches(dataset, workers, gpu=False), 48):
        pictures.add(batch.image.numpy().tobytes())
        frames = np.array([int(shot.path.stem) for shot in batch.shots])
        if batch.group in last:
            gaps += list((batch.dt_s.numpy() / 0.103 - (frames - last[batch.group]))[batch.dt_s > 0])
        else:
            assert not batch.dt_s.any()
        last[batch.group] = frames
    assert (len(last), len(pictures), len(gaps) > 100) == (8 * max(workers, 1), 48, True)
    assert np.mean(np.abs(gaps) < 0.01) > 0.9  # the rest are cuts to another scene


def test_a_close_up_fills_much_of_its_square_crop(recipe, tmp_path):
    stage = StageConfig(1, batch=32, crop_hw=(64, 64), centred=1, large_crops=1)
    batch = next(batches(corpus_of(read_config(recipe), tmp_path), stage, 0.5, np.random.default_rng(0)))
    assert batch.image.shape == (8, 128, 128, 3)
    assert (batch.classes == 0).all()
    assert np.median(boxes.sizes(batch.xyxy[:, 0].numpy())[:, 0]) > 80  # it is 48 wide in its image


@given(st.integers(0, 2**32 - 1))
def test_a_covered_object_is_neither_seen_nor_labelled(seed):
    rgb, box = scene(seed % 20)
    rgb[:] = rgb * (1, 0, 0) + (0, 0, 255) * (rgb > 200)  # no grey patch has this colour
    hidden = cover(np.random.default_rng(seed), Picture(rgb, np.array([box], float), np.array([0])))
    assert len(hidden.xyxy) == len(hidden.classes) == len(hidden.box3d) == 0
    assert not (hidden.rgb == (230, 0, 255)).all(axis=2).any()


@given(st.integers(0, 2**32 - 1))
def test_posts_hide_no_object_and_add_no_label(seed):
    rgb, box = scene(seed % 20)
    before = Picture(cv2.copyMakeBorder(rgb, 0, 400, 0, 400, cv2.BORDER_REPLICATE), np.array([box], float), np.zeros(1))
    after, (left, top, right, bottom) = with_posts(np.random.default_rng(seed), before), box
    assert after.xyxy.tolist() == [box]
    assert (after.rgb[top:bottom, left:right] == 230).mean() > 0.6


def test_a_workers_error_is_one_line(recipe, tmp_path):
    dataset = StreamDataset(corpus_of(read_config(recipe), tmp_path), StageConfig(1, 2), 0.5, [0])
    for image in tmp_path.glob("training/image_2/*"):
        image.write_text("")
    with pytest.raises(DataError, match=r"^\S+\.png: missing, damaged or not an image\.$"):
        next(load_batches(dataset, 1, gpu=False))


def test_turned_and_inverted_crops_keep_their_boxes(recipe, tmp_path):
    config = read_config(recipe)
    source = replace(config.sources[0], turned=1, inverted=1, zoom=(0.5, 0.5))
    stage, rng = StageConfig(1, batch=24, crop_hw=(128, 128)), np.random.default_rng(0)
    batch = next(batches(corpus_of(replace(config, sources=(source,)), tmp_path), stage, 0.5, rng))
    for rgb, (xyxy,) in zip(batch.image.numpy(), batch.xyxy.numpy(), strict=True):
        left, top, right, bottom = xyxy.round().astype(int)
        assert rgb[top + 2 : bottom - 2, left + 2 : right - 2].mean() < rgb.mean() - 30  # the bright car is now dark
    assert 10 < (np.diff(boxes.sizes(batch.xyxy[:, 0].numpy())) > 0).sum() < 24  # two in three lie on their side


@pytest.mark.parametrize(("min_height_px", "expected"), [(10, IGNORED), (4, 0)])
def test_an_object_under_min_height_px_is_ignored(recipe, tmp_path, min_height_px, expected):
    config = read_config(recipe)
    config = replace(config, sources=(replace(config.sources[0], zoom=(0.2, 0.2)),), min_height_px=4)
    corpus = corpus_of(config, tmp_path)
    corpus.min_height_px = min_height_px
    batch = next(batches(corpus, StageConfig(1, 4), 0.5, np.random.default_rng(0)))
    assert batch.classes.tolist() == [[expected]] * 4


@pytest.mark.parametrize("recoloured", [0, 0.5])
def test_red_stays_red_unless_it_is_recoloured(recoloured):
    rng, red = np.random.default_rng(0), np.array([[[200, 40, 40]]], np.uint8)
    pixels = np.array([ColourJitter(rng, recoloured, 0).apply(red)[0, 0] for _ in range(200)])
    assert (pixels.argmax(axis=1) == 0).all() == (not recoloured)


def test_a_large_photo_is_cached_smaller_and_gives_the_same_crop(recipe, tmp_path):
    config = read_config(recipe)
    config = replace(config, sources=(replace(config.sources[0], zoom=(0.3, 0.3)),))
    corpora = [corpus_of(replace(config, cache_images=cached), tmp_path) for cached in (False, True)]
    whole, small = (corpus.picture(corpus.frames[7].drive[7]) for corpus in corpora)
    one, other = (View(np.array([60.0, 50]), np.full(2, 0.3), (32, 24)).render(picture) for picture in (whole, small))
    assert small.rgb.shape == (36, 48, 3)
    np.testing.assert_array_equal(one.xyxy, other.xyxy)
    assert np.abs(one.rgb.astype(int) - other.rgb).mean() < 3


def test_hard_negatives_are_what_is_found_but_not_labelled(data):
    sources = (SourceConfig("kitti", data / "sample/kitti", "val", zoom=(0.4, 0.4)),)
    weights, rng = Weights.load("kitti"), np.random.default_rng(0)
    model = replace(weights.config, classes=("Car",), class_thresholds={}, aliases={"Van": "Car"}, box3d=False)
    corpus = corpus_of(TrainConfig(sources, (), model), Path())
    corpus.frames, network = corpus.frames[:8], Network.from_weights(weights).eval()
    honest = mine_hard_negatives(network, corpus, rng)
    for spot in corpus.frames:
        spot.drive[spot.position].labels.names[:] = "Bus"
    alarms = mine_hard_negatives(network, corpus, rng)
    assert len(alarms) >= 2 * len(honest) + 8
    spot, _ = max(alarms, key=lambda alarm: alarm[1])
    assert boxes.iou(spot.xyxy[None], spot.drive[spot.position].labels.xyxy).max() > 0.7
    corpus.set_hard_negatives([(spot, 1.0)], 0.25)
    assert sum(corpus.on_objects.draw(rng) is spot for _ in range(1000)) == pytest.approx(250, abs=50)


@given(st.integers(0, 10**6))
def test_boxes_follow_the_pixels(seed):
    rng, (rgb, box) = np.random.default_rng(seed), scene(7)
    view = View(rng.uniform(30, 60, 2), random_zoom(rng, rng.uniform(0.5, 1.5)), (96, 64))
    road = Picture(np.zeros((128, 160, 3), np.uint8), np.zeros((0, 4)), np.zeros(0, int))
    picture = view.render(Picture(rgb, np.array([box], float), np.array([0])))
    for result, tolerance in ((picture, 1), (paste(rng, road, picture), 5)):  # a patch's rim fades over 4 px
        rows, columns = np.nonzero(result.rgb[..., 0] > 135)
        bright = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        np.testing.assert_allclose(result.xyxy[0], bright, atol=tolerance)


@pytest.mark.parametrize("zoom", [1, 0.5, 0.25, 0.1])
def test_a_shrunk_crop_is_what_the_node_would_see(zoom):
    rgb, side = np.random.default_rng(0).integers(0, 256, (640, 640, 3), np.uint8), int(640 * zoom)
    crop = View(np.full(2, 320.0), np.full(2, zoom), (side, side)).render(Picture(rgb, np.zeros((0, 4)), np.zeros(0)))
    np.testing.assert_allclose(crop.rgb.astype(int), fit(rgb, side**2), atol=2)


@given(st.integers(0, 10**6))
def test_an_occluder_leaves_most_of_its_object_in_view(seed):
    rng = np.random.default_rng(seed)
    rgb, (left, top) = rng.integers(0, 256, (96, 128, 3), np.uint8), rng.integers(0, 36, 2)
    picture = Picture(rgb, np.array([[left, top, left + 90, top + 60]], float), np.array([0]))
    assert (occlude(rng, picture, 1) != rgb).any(axis=2)[top : top + 60, left : left + 90].mean() < 0.34
