import itertools
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest
import torch
from typer.testing import CliRunner

from vodet_ros.cli.app import app
from vodet_ros.core.errors import ConfigError
from vodet_ros.core.weights import SHIPPED, Weights
from vodet_ros.training.config import TrainConfig, make_config
from vodet_ros.training.fine_tuning import fine_tuning_recipe
from vodet_ros.training.licence import inherited_licence
from vodet_ros.training.start import _with_classes, starting_network
from vodet_ros.training.trainer import Trainer


def cones(root, side=40, size=(160, 128), count=8):
    """As Roboflow exports a set. `barrel` has no box."""
    rng = np.random.default_rng(0)
    for split, n in itertools.product(("train", "valid"), range(count)):
        image, (x, y) = PIL.Image.new("RGB", size, "grey"), rng.integers(0, np.subtract(size, side)).tolist()
        image.paste("orange" if n % 2 else "blue", (x, y, x + side, y + side))
        for folder in ("images", "labels"):
            (root / split / folder).mkdir(parents=True, exist_ok=True)
        image.save(root / split / f"images/{n}.jpg")
        shares = np.array([x + side / 2, y + side / 2, side, side]) / (*size, *size)
        (root / split / f"labels/{n}.txt").write_text(" ".join(map(str, [2 * (n % 2), *shares])))
    (root / "data.yaml").write_text("train: ../train/images\nval: ../valid/images\nnames: [cube, barrel, Cone]\n")
    return root / "data.yaml"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_one_line_trains_scores_and_says_how_to_launch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("vodet_ros.training.fine_tuning._CROP_HW", (96, 128))
    data = cones(tmp_path / "my cones")
    command = ["train", "--data", data, "--steps", 30, "--pixels", "160x128", "--threads", 1]
    said, path = run(*command), tmp_path.resolve() / "runs/my cones/weights.safetensors"
    weights = Weights.load(path)
    (score,) = weights.scores.values()
    assert (weights.config.classes, score > 70) == (("cube", "Cone"), True)
    assert weights.config.score_threshold != Weights.load("voc-fast").config.score_threshold
    assert ("Apache-2.0" in said, said.count(": validation mAP50")) == (True, 6)
    assert said.splitlines()[-1] == f"ros2 launch vodet_ros detector.launch.py 'model:={path}'"
    assert float(run("eval", path, "--data", data, "--engine", "torch").split()[-1]) == pytest.approx(score, abs=0.5)

    assert "finished earlier" in run("train", path.with_name("recipe.yaml"), "--data", data, "--out", path.parent)
    with pytest.raises(ConfigError, match="other data"):
        run(*command, "--data", cones(tmp_path / "others", side=30), "--out", path.parent)
    with pytest.raises(ConfigError, match=r"is no recipe\. Run: vodet train --data"):
        run("train", data)
    assert Weights.load(path).digest() == weights.digest()


@pytest.mark.parametrize("start", ["voc-fast", "kitti-fast"])
def test_small_objects_get_more_pixels_and_are_never_refused(tmp_path, start):
    large, small = (cones(tmp_path / str(side), side, (1280, 720), count=2) for side in (300, 8))
    configs = [make_config(fine_tuning_recipe(data, start), data, data) for data in (large, small)]
    assert [config.model.pixels for config in configs] == [Weights.load(start).config.pixels, 640 * 640]
    assert np.isfinite(next(Trainer(configs[1], small, tmp_path / "run").run()))


@pytest.mark.quick
def test_the_licence_is_the_one_in_the_notice():
    permissive = next(part for part in (SHIPPED / "NOTICE").read_text().split("\n\n") if "are under Apache" in part)
    for preset in (path.stem for path in SHIPPED.glob("*.safetensors")):
        assert ("non-commercial" in inherited_licence(preset)) != (
            f" {preset} " in permissive.partition("are under")[0]
        )


def test_a_head_with_other_layers_starts_warm_or_says_why_not():
    config = Weights.load("voc-fast").config
    weights = Weights(config, {"head.own.bias": np.ones(3, np.float32)})
    assert _with_classes(weights, config).tensors == weights.tensors
    with pytest.raises(ConfigError, match="no layer `predict`"):
        _with_classes(weights, replace(config, classes=("cone",), class_thresholds={}))


def test_a_finer_head_starts_as_the_coarser_one_and_keeps_its_classes_in_any_order(tmp_path):
    def started(weights, **changes):
        weights.save(path := tmp_path / "start.safetensors")
        return starting_network(TrainConfig(model=replace(weights.config, **changes), start_from=str(path)), None)

    def answer(network):
        with torch.no_grad():
            return network.eval()(image, None, None, None)

    image = torch.from_numpy(np.random.default_rng(0).integers(0, 256, (1, 64, 96, 3), np.uint8))
    coarse = started(Weights.load("kitti-fast"), box3d=False, saliency=False)
    fine = started(coarse.to_weights(), head_stride=4)
    before, after = answer(coarse), answer(fine)
    for row, column in itertools.product((0, 1), repeat=2):
        shift = torch.tensor([4.0 * column - 2, 4.0 * row - 2] * 2).view(4, 1, 1)
        torch.testing.assert_close(after.logits[..., row::2, column::2], before.logits)
        torch.testing.assert_close(after.xyxy[..., row::2, column::2], before.xyxy + shift, atol=1e-2, rtol=1e-4)

    two = {"classes": ("Truck", "Car"), "aliases": {}, "class_thresholds": {}}
    torch.testing.assert_close(answer(started(fine.to_weights(), **two)).logits, after.logits[:, [3, 0]])
    torch.testing.assert_close(answer(started(fine.to_weights(), head_stride=8)).logits, before.logits)
