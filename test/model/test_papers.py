"""The two papers' networks against their tables and equations, and the first one's schedule."""

import shutil
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from recipes import model_of
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from test_network import inputs, scrambled
from torch import nn
from torch.nn.functional import conv2d
from torchvision.models import squeezenet1_1

from vodet_ros.core.config import ModelConfig, OdeConfig, TapsConfig, parse
from vodet_ros.core.errors import ConfigError, WeightsError
from vodet_ros.core.resize import input_size
from vodet_ros.core.weights import Weights
from vodet_ros.datasets.kitti import FRAME_NS
from vodet_ros.datasets.labelled import LabelledFrame, Labels
from vodet_ros.model.network import Network
from vodet_ros.model.papers.squeezenet import SqueezeNet
from vodet_ros.model.papers.temporal import FullCell, FullConvGRU, FullDrift
from vodet_ros.training.config import SourceConfig, StageConfig, TrainConfig
from vodet_ros.training.data.augment import IGNORED
from vodet_ros.training.data.clips import clip_batches, leading_up_to
from vodet_ros.training.data.corpus import Corpus, Spot
from vodet_ros.training.data.store import DataStore
from vodet_ros.training.papers.growth import grow
from vodet_ros.training.start import starting_network
from vodet_ros.training.trainer import Trainer

SMALL = replace(model_of("node-convgru-small"), width=16)


def costs(config, height, width):
    """Convolution weights and multiply-adds for one frame, each by the layer's name; and the prediction."""
    weights, macs = Counter(), Counter()

    def count(layer, _, output):
        weights[names[layer]] = layer.weight.numel()
        macs[names[layer]] += layer.weight.numel() * output[0, 0].numel()

    with torch.device("meta"), torch.inference_mode():
        network = Network(config).eval()
        names = {layer: name for name, layer in network.named_modules() if isinstance(layer, nn.Conv2d)}
        for layer in names:
            layer.register_forward_hook(count)
        state = torch.zeros(1, *config.state_shape(height, width))
        return weights, macs, network(torch.zeros(1, height, width, 3), state, torch.ones(1), state[:, :2])


def total(counts, *prefixes):
    return sum(count for name, count in counts.items() if name.startswith(prefixes))


def test_the_first_papers_parts_have_their_weights_and_operations():
    config = model_of("node-convgru")
    assert input_size(375, 1242, config.pixels) == (384, 1248)
    weights, macs, found = costs(config, 384, 1248)
    parts = ("cell.drift", "fpn", "cell.gru", "cbam")
    assert [total(weights, part) for part in parts] == [2_949_120, 2_752_512, 14_155_776, 32_866]
    assert [round(2e-9 * total(macs, part), 2) for part in parts] == [11.04, 10.31, 53.0, 0]
    assert round(2e-9 * total(macs, "backbone", "head"), 2) == 8.93
    assert round(2e-9 * macs.total(), 2) == 83.28
    assert found.logits.shape == (1, 3, 9 * 24 * 78)
    with torch.device("meta"):
        parameters = {name: value.numel() for name, value in Network(config).named_parameters()}  # biases too
    assert [round(1e-6 * total(parameters, *part), 2) for part in (("backbone", "head"), ("",))] == [1.65, 21.54]


@pytest.mark.parametrize(
    ("recipe", "changes", "gflops"),
    [
        ("squeezedet", {}, 8.92),
        ("rmf-ssd", {}, 61.92),
        ("node-convgru", {"fpn_up": False, "cbam": False}, 72.96),
        ("node-convgru", {"cbam": False}, 83.26),
        ("node-convgru", {"fpn_up": False}, 72.97),
    ],
)
def test_the_rows_of_table_3(recipe, changes, gflops):
    _, macs, _ = costs(replace(model_of(recipe), **changes), 384, 1248)
    assert 2e-9 * macs.total() == pytest.approx(gflops, abs=0.02)


def test_equation_5_taken_literally_costs_five_times_its_row():
    _, macs, found = costs(replace(model_of("node-convgru"), taps=TapsConfig(3, pool_first=False)), 384, 1248)
    assert (round(2e-9 * total(macs, "fpn")), found.state.shape[2:]) == (51, (24, 78))


def test_the_second_papers_network_is_its_table_5():
    config = model_of("multi-scale")
    weights, macs, found = costs(config, *input_size(500, 500, config.pixels))
    assert (len(weights), weights.total(), macs.total()) == (23, 22_132_576, 22_949_850_112)
    assert (weights["head.predict"], found.raw.shape) == (1024 * 675, (1, 25, 27 * 19 * 19))


def test_the_squeezenet_is_torchvisions_and_takes_its_weights():
    theirs, ours = squeezenet1_1().features.eval(), SqueezeNet(False)
    layers = nn.Sequential(*(layer for stage in ours.stages for layer in stage))[:-2]
    layers.load_state_dict(theirs.state_dict())
    image = torch.randn(1, 3, 64, 96)
    torch.testing.assert_close(layers(image), theirs(nn.functional.pad(image, (1, 1, 1, 1))))


def test_the_full_conv_gru_is_equation_3():
    gru, x, h = FullConvGRU(4), torch.randn(1, 4, 5, 6), torch.randn(1, 4, 5, 6)
    (wz, uz), (wr, ur), (w, u) = (both.chunk(2, 1) for both in (*gru.gates.weight.chunk(2), gru.candidate.weight))
    bz, br = gru.gates.bias.chunk(2)
    z = torch.sigmoid(conv2d(x, wz, bz, padding=1) + conv2d(h, uz, padding=1))
    r = torch.sigmoid(conv2d(x, wr, br, padding=1) + conv2d(h, ur, padding=1))
    candidate = torch.tanh(conv2d(x, w, gru.candidate.bias, padding=1) + conv2d(r * h, u, padding=1))
    torch.testing.assert_close(gru(x, h), (1 - z) * h + z * candidate)


@pytest.mark.parametrize("ode", [OdeConfig(), OdeConfig(3, "rk4")], ids=str)
def test_a_constant_slope_moves_each_state_by_its_own_gap_up_to_the_clamp(ode):
    drift = FullDrift(replace(SMALL, ode=ode))
    nn.init.constant_(drift.f[-1].bias, 2)
    h = drift(torch.zeros(4, 16, 2, 2), torch.tensor([0, 0.1, 0.4, 30]))
    torch.testing.assert_close(h[:, 0, 0, 0], torch.tensor([0, 0.2, 0.8, 1]))


@given(spread=st.floats(0, 10), dt_s=st.floats(0, 3600))
def test_the_full_cells_state_is_bounded_whatever_the_weights_and_the_gap(spread, dt_s):
    cell, state = scrambled(FullCell(SMALL), spread), torch.randn(1, 17, 4, 4).sign()
    assert cell(5 * torch.randn(1, 16, 4, 4), state, torch.tensor([dt_s]), None).abs().max() <= 1 + 1e-5


@pytest.mark.parametrize("taps", [TapsConfig(), TapsConfig(3, pool_first=False)], ids=str)
def test_the_second_stage_starts_just_where_the_first_ended(taps):
    first, second = (
        replace(model_of(name), width=128, backbone=SMALL.backbone) for name in ("rmf-ssd", "node-convgru")
    )
    trained = scrambled(Network(first), 0.02).eval()
    grown, given = grow(trained, replace(second, taps=taps)).eval(), inputs(first)
    torch.testing.assert_close(grown(*given), trained(*given), atol=1e-4, rtol=1e-4)
    grown(*given).raw.square().sum().backward()
    added = ("cell.drift.f.4.weight", "fpn.laterals.0.weight", "cbam.mlp.2.weight", "cbam.spatial.weight")
    assert [name for name in added if not grown.get_parameter(name).grad.any()] == []


@pytest.mark.parametrize("config", [SMALL, ModelConfig()], ids=["full", "light"])
def test_a_clip_gives_what_its_frames_give_in_turn(config):
    network, moments = scrambled(Network(config), 0.02).eval(), [inputs(config) for _ in range(3)]
    state, in_turn = None, []
    for image, _, dt_s, flow in moments:
        _, logits, state, _ = network(image, state, dt_s, flow)
        in_turn.append(logits)
    image, _, dt_s, flow = map(torch.cat, zip(*moments, strict=True))
    torch.testing.assert_close(network(image, None, dt_s, flow, 3).logits, torch.cat(in_turn), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("numbers", "clip"),
    [([1, 2, 3, 4, 6], [2, 3, 4, 6]), ([5, 6], [5, 5, 5, 6]), ([0, 1, 9, 10], [9, 9, 9, 10]), ([7], [7, 7, 7, 7])],
)
def test_a_clip_stops_at_a_long_gap_and_repeats_its_earliest_frame(numbers, clip):
    drive = [LabelledFrame(Path("a", "b", str(n)), n * FRAME_NS, Labels.of([])) for n in numbers]
    spot = Spot(SourceConfig("kitti", Path(), "train"), drive, len(drive) - 1, None)
    assert [int(frame.path.name) for frame, _ in leading_up_to(spot, 4, 0.5)] == clip


def test_kittis_unlabelled_preceding_frames_are_seen_but_not_scored(data, tmp_path):
    sample, name = data / "sample/kitti", (data / "sample/kitti/ImageSets/val.txt").read_text().split()[0]
    for folder in ("ImageSets", "training/prev_2"):
        (tmp_path / folder).mkdir(parents=True)
    for folder in ("mapping", "training/image_2", "training/label_2"):
        (tmp_path / folder).symlink_to((sample / folder).resolve())
    (tmp_path / "ImageSets/one.txt").write_text(name)
    for back in (1, 2):
        shutil.copy(sample / f"training/image_2/{name}.png", tmp_path / f"training/prev_2/{name}_0{back}.png")
    stage = StageConfig(1, batch=2, crop_hw=(128, 256), clip_frames=4, centred=1)
    config = TrainConfig((SourceConfig("kitti", tmp_path, "one"),), (), replace(SMALL, classes=("Car",)))
    corpus = Corpus(config, DataStore(config, Path()))
    batch = next(clip_batches(corpus, stage, 0.5, np.random.default_rng(0)))
    assert (batch.dt_s * 1e9 / FRAME_NS).round().tolist() == [0, 0, 0, 0, 1, 1, 1, 1]
    assert (batch.classes != IGNORED).any(1).tolist() == 6 * [False] + 2 * [True]
    assert batch.xyxy[0, 0].tolist() == [0, 0, 256, 128]


def test_the_two_stages_run_on_clips_with_sgd_and_a_halving_rate(data, tmp_path):
    stage = StageConfig(6, batch=2, crop_hw=(64, 128), learning_rate=0.01, clip_frames=4, halving_steps=2)
    rmf_ssd = replace(SMALL, classes=("Car",), temporal="convgru", cbam=False)
    first = TrainConfig((SourceConfig("kitti", Path("kitti"), "val"),), (stage,), rmf_ssd, "scratch", optimizer="sgd")
    start = str(tmp_path / "1/weights.safetensors")
    second = replace(first, model=replace(SMALL, classes=("Car",)), start_from=start)
    for name, config in (("1", first), ("2", second)):
        assert np.isfinite(list(Trainer(config, data / "sample", tmp_path / name).run())).sum() == 6
    rates = [point.value for point in EventAccumulator(str(tmp_path / "2")).Reload().Scalars("learning_rate")]
    assert rates == pytest.approx([0.01, 0.01, 0.005, 0.005, 0.0025, 0.0025])
    assert Weights.load(tmp_path / "2/weights.safetensors").tensors["cell.drift.f.4.weight"].any()
    with pytest.raises(ConfigError, match="optimizer"):
        Trainer(replace(second, optimizer="adamw"), data / "sample", tmp_path / "2")


def test_an_anchor_head_keeps_the_classes_that_it_knows(tmp_path):
    before, path = scrambled(Network(SMALL), 0.02).eval(), tmp_path / "a.safetensors"
    before.to_weights().save(path)
    recipe = TrainConfig((), (), replace(SMALL, classes=("drone", "CAR")), str(path))
    after, given = starting_network(recipe, None).eval(), inputs(SMALL)
    old, new = before(*given).raw, after(*given).raw
    torch.testing.assert_close(new[:, [0, 1, 2, 3, 4, 6]], old[:, :6])
    assert not new[:, 5].any()
    with pytest.raises(WeightsError, match="do not fit"):
        starting_network(replace(recipe, model=replace(SMALL, temporal="none")), None)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"head": "convdet"}, "recipe: anchors.sizes: the head convdet needs some"),
        ({"anchors": {"min_edges": 30}}, "need a head with anchors"),
        ({"taps": {"levels": 3}}, "needs layers: full"),
        ({"backbone": {"name": "squeezenet1_1"}}, "needs layers: full, and a head with anchors"),
        ({"backbone": {"name": "facebook/detr-resnet-50"}, "layers": "full"}, "need each other"),
        (asdict(SMALL) | {"anchors": {"sizes": [[0, 5]]}}, "anchors.sizes.0.0: .*greater than 0"),
        (asdict(SMALL) | {"fpn_up": False}, "must be the backbone's, 128, not 16"),
        (asdict(model_of("multi-scale")), "no published weights"),
    ],
)
def test_settings_that_do_not_go_together_are_named(values, words):
    with pytest.raises(ConfigError, match=words):
        Network(parse(ModelConfig, values, "recipe"), pretrained_backbone="darknet16" in str(values))
