"""What pip installs, run away from the checkout. The libraries are those of the tests' own environment."""

import importlib.metadata
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from helpers import lacking
from packaging.requirements import Requirement
from PIL import Image
from recordings import mcap_messages

from vodet_ros import VodetError
from vodet_ros.core.weights import Weights

ROOT = Path(__file__).parents[1]
OFFLINE = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the working tree as it is, so that building leaves nothing in ours."""
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    folder = tmp_path_factory.mktemp("clone")
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if os.path.lexists(ROOT / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name, follow_symlinks=False)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "All"]):
        run(*git, *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "-w", folder := tmp_path_factory.mktemp("dist"), clone)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module", params=["wheel", "git"])
def site(request, clone, wheel, tmp_path_factory):
    target = wheel if request.param == "wheel" else f"git+{clone.as_uri()}"
    run(sys.executable, "-m", "pip", "install", *OFFLINE, "--target", folder := tmp_path_factory.mktemp("site"), target)
    return folder


@pytest.mark.parametrize("preset", [path.stem for path in sorted(ROOT.glob("vodet_ros/weights/*.safetensors"))])
def test_every_preset_of_an_installed_copy_finds_objects(site, preset, street, tmp_path):
    """The demo's footage looks down on a street, so it serves the aerial preset too."""
    if hub_file := Weights.load(preset).config.hub_file:
        try:
            hub_file.read()
        except VodetError:
            lacking(f"a backbone: run vodet download {preset}")
    Image.fromarray(street[0].rgb).save(tmp_path / "street.png")
    paths = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])
    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": paths}}
    assert run(sys.executable, "-c", "import vodet_ros; print(vodet_ros.__file__)", **away).startswith(str(site))
    run(site / "bin/vodet", "detect", "street.png", "--model", preset, "-o", "a.mcap", **away)
    (answer,) = mcap_messages(tmp_path / "a.mcap")
    labels = [box.results[0].hypothesis.class_id for box in answer.decoded_message.detections]
    assert 2 <= sum(label.lower() in ("pedestrian", "person", "car") for label in labels) <= 12


def test_the_wheel_holds_every_file_of_the_package_and_its_launch_file(clone, wheel):
    names = set(zipfile.ZipFile(wheel).namelist())
    assert set(run("git", "ls-files", "vodet_ros", cwd=clone).splitlines()) <= names
    assert any(name.endswith("share/vodet_ros/launch/detector.launch.py") for name in names)


def test_nothing_that_could_replace_torch_is_required_on_a_jetson(wheel):
    (folder,) = (path for path in zipfile.Path(wheel).iterdir() if path.name.endswith(".dist-info"))
    requirements = list(map(Requirement, importlib.metadata.PathDistribution(folder).requires))

    def needed(kernel):
        machine = {"platform_release": kernel, "extra": "train"}
        return {each.name: each for each in requirements if not each.marker or each.marker.evaluate(machine)}

    desktop, jetson = needed("6.8.0-45-generic"), needed("5.15.148-tegra")
    assert desktop.keys() - jetson.keys() == {"torch", "torchvision", "timm", "torchdiffeq", "accelerate"}
    assert "2.5.0a0+872d972e41.nv24.8" in desktop["torch"].specifier


@pytest.mark.parametrize("build", ["onnxruntime", "onnxruntime-gpu"])
def test_an_installed_gpu_build_of_onnx_runtime_is_not_overwritten(clone, tmp_path, build):
    """It is in the user's site folder, which a virtual environment keeps off the path, as pip does during a build."""
    home = os.environ | {"PYTHONUSERBASE": str(tmp_path)}
    folder = run(sys.executable, "-c", "import site; print(site.getusersitepackages())", env=home).strip()
    Path(folder, f"{build.replace('-', '_')}-1.20.0.dist-info").mkdir(parents=True)
    run(sys.executable, "setup.py", "egg_info", "--egg-base", tmp_path, cwd=clone, env=home)
    required = (tmp_path / "vodet_ros.egg-info/requires.txt").read_text().split()
    if build == "onnxruntime" and not any(importlib.metadata.distributions(name=build)):
        pytest.skip("this environment has another build")
    assert [line for line in required if line.startswith("onnxruntime")] == [f"{build}>=1.17"]


def test_onnx_runtimes_telemetry_is_off_before_it_loads():
    script = "import os, sys, vodet_ros; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    bare = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert run(sys.executable, "-c", script, env=bare).split() == ["1", "False"]
