import itertools
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from helpers import VODET, vodet
from recipes import RECIPE, RECIPES, lay_out_drive, scene
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from typer.testing import CliRunner

from vodet_ros import Detector
from vodet_ros.cli.app import app
from vodet_ros.core import boxes
from vodet_ros.core.config import BackboneConfig, ModelConfig
from vodet_ros.core.errors import ConfigError, VodetError
from vodet_ros.core.weights import Weights
from vodet_ros.core.yaml_file import read_yaml
from vodet_ros.model.backbones.encoder import Backbone
from vodet_ros.model.network import Prediction
from vodet_ros.training.checkpoint import resumed_model
from vodet_ros.training.config import make_config, read_config
from vodet_ros.training.data.augment import IGNORED
from vodet_ros.training.losses.fine import fine_loss
from vodet_ros.training.losses.truth import Truth
from vodet_ros.training.pruning import prune
from vodet_ros.training.trainer import Trainer


@pytest.fixture
def recipe(tmp_path):
    return lay_out_drive(tmp_path)


def with_stages(recipe, stages, more=""):
    recipe.write_text(f"{RECIPE.partition('stages:')[0]}{more}\nstages: {stages}")
    return read_config(recipe)


def trained(config, data, out="run"):
    trainer = Trainer(config, data, data / out)
    assert np.isfinite(list(trainer.run())).all()
    return Weights.load(trainer.weights_path)


OLD_RUN = Path(__file__).with_name("format_1_run")
LOW_PIXELS = "model: {classes: [Car], pixels: 700}\nsources: [{format: kitti, path: ., split: train}]"
STEP = "batch: 2, crop_hw: [64, 64]"


def test_training_survives_ctrl_c_and_learns(recipe, tmp_path):
    arguments, out = ["train", str(recipe), "--data", str(tmp_path), "--out", str(tmp_path / "run")], tmp_path / "run"
    with subprocess.Popen([*VODET, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as first:
        while not (out / "weights.safetensors").exists() and first.poll() is None:
            time.sleep(0.05)
        first.send_signal(signal.SIGINT)
        assert "Traceback" not in first.communicate()[1]
    step = torch.load(out / "checkpoint.pt")["step"]
    assert (first.returncode, 10 <= step < 180) == (130, True)

    second = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert f"Resuming at step {step} of 180" in second.stdout
    stream = Detector.load(out / "weights.safetensors", score_threshold=0.1, engine="torch").stream()
    for n in range(5, 10):
        rgb, box = scene(n)
        assert boxes.iou(stream.step(rgb, n * 10**8).xyxy[:1], np.array([box])).item() > 0.7
    assert Weights.load(out / "weights.safetensors").tensors["cell.drift.f.1.weight"].any(), "the ODE was not trained"
    curve = EventAccumulator(str(out)).Reload().Scalars("loss")
    assert (curve[-1].step, curve[-1].value < curve[0].value) == (180, True)
    assert cv2.imread(str(out / "batch-2.png")).shape == (2 * 96, 4 * 128, 3)


def test_muon_learns_and_resumes(recipe, tmp_path):
    losses = []
    for steps in (20, 60):
        config = with_stages(recipe, f"[{{steps: {steps}, batch: 4, crop_hw: [96, 128]}}]", "optimizer: muon")
        trainer = Trainer(config, tmp_path, tmp_path / "run")
        resumed = [state["momentum"].any() for state in trainer.learner.optimizer.state.values() if "momentum" in state]
        losses += trainer.run()
    assert (len(losses), any(resumed)) == (60, True)
    assert np.mean(losses[-10:]) < 0.7 * np.mean(losses[5:15])


@pytest.mark.parametrize(
    ("setting", "kept"), [("batch_statistics: false", True), ("large_crops: 1", True), ("large_crops: 0", False)]
)
def test_batch_norms_keep_their_statistics_when_asked_and_on_close_ups(recipe, tmp_path, setting, kept):
    weights = trained(with_stages(recipe, f"[{{steps: 2, batch: 4, crop_hw: [64, 64], {setting}}}]"), tmp_path)
    assert weights.tensors["fpn.high.1.running_mean"].any() != kept


def test_a_warm_start_in_bfloat16_leaves_frozen_layers_and_their_statistics_alone(recipe, tmp_path):
    recipe.write_text(
        "sources: [{format: kitti, path: ., split: train}]\n"
        "model: {pixels: 12288}\nstart_from: kitti-fast\nprecision: bf16\n"
        f"stages: [{{steps: 2, {STEP}, stream_frames: 3, pastes: 1, false_alarms: 0.2, frozen: [backbone.]}}]\n"
    )
    run = vodet("train", recipe, "--data", tmp_path, "--out", tmp_path / "run")  # a process has one precision
    assert run.returncode == 0, run.stderr
    assert "non-commercial" in run.stdout
    before, after = (Weights.load(model).tensors for model in ("kitti-fast", tmp_path / "run/weights.safetensors"))
    changed = {name for name in after if not np.array_equal(before[name], after[name])}
    assert {"head.context.0.weight", "head.context.1.running_mean"} <= changed
    assert not any(name.startswith("backbone.") for name in changed)


def test_two_processes_train_one_model(recipe, tmp_path):
    short = RECIPE.replace("steps: 150", "frozen: [fpn.], steps: 3").replace("steps: 30", "steps: 3")
    recipe.write_text(f"{short}\nvalidation: [{{format: kitti, path: ., split: train}}]")
    script = tmp_path / "rank.py"
    script.write_text(
        "import os, pathlib, torch\n"
        "from vodet_ros.training.config import read_config\n"
        "from vodet_ros.training.trainer import Trainer\n"
        "trainer = Trainer(read_config(pathlib.Path('recipe.yaml')), pathlib.Path(), pathlib.Path('run'))\n"
        "torch.save((list(trainer.run()), dict(trainer.learner.network.named_parameters())), os.environ['RANK'])\n"
    )
    launch = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"]
    run = subprocess.run([*launch, "--nproc-per-node=2", script], cwd=tmp_path, capture_output=True, timeout=300)
    assert run.returncode == 0, run.stderr.decode()
    (losses, parameters), (other_losses, other_parameters) = (torch.load(tmp_path / rank) for rank in "01")
    assert len(losses) == 6
    assert not set(losses) & set(other_losses), "each process has batches of its own"
    torch.testing.assert_close(parameters, other_parameters, atol=0, rtol=0)
    assert torch.load(tmp_path / "run/checkpoint.pt")["step"] == 6


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[Car]", "[Car, Dorne]", r"no image has a label 'Dorne'\. The labels are: Car"),
        ("[0.9, 1.1]", "[0.1, 0.2]", "zoom: at 0.2, most 'Car' boxes of . are under 10 px"),
        (RECIPE.split("\nstart")[0], LOW_PIXELS, "most 'Car' boxes are under 10 px high.* Raise it to 3793"),
        ("  - {steps: 30", "  - prune: {stem: 8}\n  - {steps: 30", "'stem' is not a block"),
        ("steps: 30", "sources: [{format: kitti, path: ., split: x}], steps: 30", r"x\.txt: No such file"),
        ("steps: 30", "frozen: [bakbone], steps: 30", "no parameter's name starts with 'bakbone'"),
    ],
)
def test_a_recipe_that_does_not_fit_is_refused_before_training(recipe, tmp_path, old, new, words):
    recipe.write_text(RECIPE.replace(old, new))
    with pytest.raises(VodetError, match=words):
        Trainer(read_config(recipe), tmp_path, tmp_path / "run")


def test_another_runs_files_are_never_overwritten(recipe, tmp_path):
    config = read_config(recipe)
    Trainer(config, tmp_path, tmp_path / "run").save()
    with pytest.raises(ConfigError, match="other model settings"):
        Trainer(replace(config, model=replace(config.model, width=48)), tmp_path, tmp_path / "run")
    with pytest.raises(ConfigError, match="another start"):
        Trainer(replace(config, start_from="backbone"), tmp_path, tmp_path / "run")
    (tmp_path / "run/checkpoint.pt").unlink()
    with pytest.raises(ConfigError, match="no checkpoint to resume"):
        Trainer(config, tmp_path, tmp_path / "run")


@pytest.mark.parametrize("changed", ["", "training/label_2/000003.txt", "training/image_2/000003.png"])
def test_a_run_resumes_on_its_data_wherever_that_lies_and_on_no_other(recipe, tmp_path, tmp_path_factory, changed):
    config, other = with_stages(recipe, f"[{{steps: 1, {STEP}}}]"), tmp_path_factory.mktemp("other")
    lay_out_drive(other)
    trained(config, tmp_path)
    if not changed:
        assert Trainer(config, other, tmp_path / "run").finished
        return
    shutil.copy(other / changed.replace("03", "09"), other / changed)
    with pytest.raises(ConfigError, match=r"checkpoint\.pt was trained on other data"):
        Trainer(config, other, tmp_path / "run")


def test_a_checkpoint_of_format_1_resumes(recipe, tmp_path):
    values = read_yaml(OLD_RUN / "recipe.yaml")
    shutil.copytree(OLD_RUN, out := tmp_path / "run")
    trainer = Trainer(make_config(values, "recipe", tmp_path, resumed_model(out)), tmp_path, out)
    saved = torch.load(OLD_RUN / "checkpoint.pt")
    assert (saved["format"], trainer.step, trainer.progress.stage) == (1, 3, 1)
    torch.testing.assert_close(trainer.learner.ema.network.state_dict(), saved["average"], atol=0, rtol=0)
    assert len(list(trainer.run())) == 2
    assert trainer.learner.optimizer.state[trainer.learner.network.head.predict.bias]["step"] == 5


def test_stages_prune_average_choose_thresholds_and_halve_though_stopped_at_every_step(recipe, tmp_path):
    held_out = "[{format: kitti, path: ., split: train}]"
    config = with_stages(
        recipe,
        f"[{{steps: 1, {STEP}}}, {{prune: {{conv_stem: 4}}}}, {{name: a, steps: 1, {STEP}}}, "
        f"{{name: b, steps: 2, {STEP}, sources: {held_out}}}, {{average: [a, b]}}, {{thresholds: {held_out}}}, "
        "{store: float16}]",
    )
    for step in range(5):
        trainer = Trainer(config, tmp_path, tmp_path / "run")
        assert (trainer.step, trainer.finished) == (step, False)
        next(trainer.run(), None)
        trainer.save()
    assert Trainer(config, tmp_path, tmp_path / "run").finished
    a, b, last = (Weights.load(tmp_path / f"run/{name}.safetensors") for name in ("a", "b", "weights"))
    assert last.config.backbone.narrow == {"conv_stem": 4}
    assert (len(stem := last.tensors["backbone.encoder.conv_stem.weight"]), stem.dtype) == (4, np.float16)
    biases = [weights.tensors["head.predict.bias"] for weights in (a, b, last)]
    assert (biases[0] != biases[1]).all()
    np.testing.assert_allclose(2 * biases[2], biases[0] + biases[1], atol=1e-6)


def test_a_recipe_may_only_average_files(recipe, tmp_path):
    weights, path = Weights.load("kitti-fast"), tmp_path / "other.safetensors"
    bias = weights.tensors["head.predict.bias"]
    replace(weights, tensors=weights.tensors | {"head.predict.bias": bias + 1}).save(path)
    recipe.write_text(f"start_from: kitti-fast\nstages: [{{average: [kitti-fast, {path}]}}]")
    mean = trained(read_config(recipe), tmp_path)
    np.testing.assert_allclose(mean.tensors["head.predict.bias"], bias + 0.5, atol=1e-6)
    assert mean.config == weights.config


def test_the_best_weights_are_kept_across_a_stop(recipe, tmp_path, monkeypatch):
    config = with_stages(recipe, f"[{{steps: 3, {STEP}}}]", "validation: [{format: kitti, path: ., split: train}]")
    scores = iter([10, 30, 20])
    monkeypatch.setattr("vodet_ros.training.trainer.average_precisions", lambda *_: {"Car": next(scores)})
    trainer = Trainer(config := replace(config, checkpoint_steps=1), tmp_path, tmp_path / "run")
    list(itertools.islice(trainer.run(), 2))
    second = trainer.learner.ema.network.to_weights()
    assert (kept := trained(config, tmp_path)).digest() == second.digest()
    assert (list(kept.scores.values()), list(scores)) == ([30], [])


@pytest.mark.parametrize("start", ["voc-fast", "kitti-fast"])
def test_the_fine_tuning_recipe_starts_with_no_dropped_class_under_a_new_name(recipe, tmp_path, clip, start):
    text = (RECIPES / "fine-tune.yaml").read_text().replace("voc-fast", start).replace("[drone, bird]", "[Car]")
    recipe.write_text(text.replace("yolo, path: my-data, split: images/train", "kitti, path: ., split: train"))
    trainer = Trainer(make_config(read_yaml(recipe), recipe, tmp_path), tmp_path, tmp_path / "run")
    trainer.save()
    detector = Detector.load(trainer.weights_path, score_threshold=0.05, engine="torch", device="cpu")
    found = detector.stream().step(clip[0].rgb, 0)
    assert bool(len(found)) == (start == "kitti-fast")  # which scores each class on its own, so its cars carry over
    assert np.isfinite(next(trainer.run()))


def test_a_warm_start_inherits_the_model_and_prunes_it(recipe, tmp_path):
    changes = "model: {classes: [CAR], pixels: 9000, backbone: {narrow: {blocks.2.1: 32}}}\nstart_from: kitti\n"
    recipe.write_text(changes + RECIPE.split("\n", 1)[1].replace("start_from: scratch", ""))
    Trainer(make_config(read_yaml(recipe), recipe, tmp_path), tmp_path, tmp_path / "run").save()
    before, after = Weights.load("kitti"), Weights.load(tmp_path / "run/weights.safetensors")
    backbone = replace(before.config.backbone, narrow=before.config.backbone.narrow | {"blocks.2.1": 32})
    own = {"classes": ("CAR",), "aliases": {}, "class_thresholds": {}, "pixels": 9000, "backbone": backbone}
    assert after.config == replace(before.config, **own, box3d=False)
    assert len(after.tensors["backbone.encoder.blocks.2.1.pw_exp.conv.weight"]) == 32
    np.testing.assert_array_equal(*(weights.tensors["head.predict.weight"][:5] for weights in (before, after)))


@pytest.mark.parametrize("tied", [False, True])
def test_with_tied_classes_every_anchor_learns_from_each_object(recipe, tmp_path, tied):
    for label in sorted(tmp_path.glob("training/label_2/*"))[::2]:
        label.write_text(label.read_text().replace("Car", "Tram"))
    model = "[Car, Tram], head: convdet, anchors: {sizes: [[48, 36], [900, 900]]}"
    recipe.write_text(RECIPE.replace("[Car]", model).replace("steps: 150", f"tied_classes: {tied}, steps: 150"))
    next((trainer := Trainer(make_config(read_yaml(recipe), recipe, tmp_path), tmp_path, tmp_path / "run")).run())
    matched, other = trainer.learner.network.head.predict.bias.view(-1, 2).T
    assert matched.all()
    assert not other[:4].any()
    assert other[5:].tolist() == (matched[5:].tolist() if tied else [0, 0])


def test_pruning_lets_a_channel_stand_in_for_its_copy():
    torch.manual_seed(0)
    backbone, images = Backbone(BackboneConfig(), False), torch.randint(0, 256, (4, 96, 128, 3), dtype=torch.uint8)
    stem = backbone.encoder.conv_stem.weight.data
    stem[1::2] = stem[::2]
    before = backbone(images)[0]
    prune(backbone, {"conv_stem": 16}, images)
    assert len(backbone.encoder.conv_stem.weight) == 16
    torch.testing.assert_close(backbone(images)[0], before, atol=0.01, rtol=0)


@pytest.mark.parametrize(("narrow", "words"), [({"stem": 8}, "not a block"), ({"conv_stem": 33}, "has 32 inner")])
def test_a_narrowing_that_cannot_be_is_named(narrow, words):
    with pytest.raises(ConfigError, match=words):
        Backbone(BackboneConfig(narrow=narrow), False)


def test_the_loss_rewards_objects_punishes_background_and_ignores_the_ignored():
    logits = torch.zeros(1, 2, 8, 12, requires_grad=True)
    xyxy = torch.tensor([0.0, 0, 24, 24]).view(1, 4, 1, 1).expand(1, 4, 8, 12)
    truth = torch.tensor([[[0.0, 0, 24, 24], [64, 32, 96, 64]]])
    fine_loss(
        ModelConfig(), Prediction(xyxy, logits, None), Truth(None, truth, torch.tensor([[1, IGNORED]]))
    ).backward()
    pull = -logits.grad[0].sign()
    assert (pull[:, 1, 1].tolist(), pull[:, 6, 2].tolist(), pull[:, 6, 10].tolist()) == ([-1, 1], [-1, -1], [0, 0])
    nothing = fine_loss(
        ModelConfig(), Prediction(xyxy, logits, None), Truth(None, truth[:, :0], torch.zeros(1, 0, dtype=torch.long))
    )
    assert nothing.item() == pytest.approx(logits.numel() * np.log(2))
