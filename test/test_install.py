"""What pip installs, run away from the checkout. The libraries are those of the tests' own environment."""

import importlib.metadata
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from recordings import mcap_messages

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


@pytest.mark.usefixtures("detector")  # which has cached the graph
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_finds_the_cars(clone, wheel, raw_drive, tmp_path, origin):
    target = wheel if origin == "wheel" else f"git+{clone.as_uri()}"
    run(sys.executable, "-m", "pip", "install", *OFFLINE, "--target", site := tmp_path / "site", target)
    paths = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])
    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": paths}}
    assert run(sys.executable, "-c", "import vodet_ros; print(vodet_ros.__file__)", **away).startswith(str(site))
    run(site / "bin/vodet", "detect", raw_drive, "-o", "a.mcap", **away)
    found = [box for each in mcap_messages(tmp_path / "a.mcap") for box in each.decoded_message.detections]
    assert sum(box.results[0].hypothesis.class_id == "Car" for box in found) >= 100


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


def test_onnx_runtimes_telemetry_is_off_before_it_loads():
    script = "import os, sys, vodet_ros; print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    bare = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    assert run(sys.executable, "-c", script, env=bare).split() == ["1", "False"]
