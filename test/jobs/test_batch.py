"""`vodet detect` on many sources, here and on Ray."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import vodet
from hypothesis import given
from hypothesis import strategies as st
from recordings import CAMERA_YAML, bag, command, cut, image, rows, video

from vodet_ros.core.errors import ConfigError
from vodet_ros.jobs.batch import plan, result_names
from vodet_ros.jobs.cluster import head_of, task_device
from vodet_ros.jobs.detect import detect
from vodet_ros.jobs.options import Options

CLUSTER = """
import ray, sys
cluster = ray.init("local", num_cpus=2, num_gpus=0, object_store_memory=80 * 2**20, include_dashboard=False)
print(cluster.address_info["gcs_address"], flush=True)
sys.stdin.read()
"""
SOURCES = ["monday/front.mp4", "broken.mp4", "tuesday/front.mp4", "[red] bag"]
RESULTS = ["monday/front.mp4.jsonl", "broken.jsonl", "tuesday/front.mp4.jsonl", "[red] bag.jsonl"]


@pytest.fixture
def logs(clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for index, name in enumerate(SOURCES[:3]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        video(tmp_path / name, [frame.rgb for frame in clip[4 * index : 4 * index + 4]])
    cut(tmp_path / "broken.mp4")
    bag(tmp_path / SOURCES[3], [("/cam", frame.stamp_ns, image(*frame[:2])) for frame in clip[:3]])
    return tmp_path


@pytest.fixture
def on_ray(tmp_path, monkeypatch):
    """A cluster that stays on this host.

    Even with its usage statistics off, Ray asks the clouds' metadata addresses where it is running, unless the home
    folder has a cluster configuration.
    """
    pytest.importorskip("ray")
    (home := tmp_path / "home").mkdir()
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    settings = {"HOME": home, "RAY_USAGE_STATS_ENABLED": 0, "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": 0}
    settings["RAY_AUTH_MODE"] = "token"  # some releases choose that for a new cluster, but not for those who join it
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", CLUSTER], cwd=home, **pipes) as cluster:
        address = cluster.stdout.readline().strip()
        assert address.startswith("127.0.0.1:")
        yield ["--ray", address]


@pytest.mark.slow
@pytest.mark.parametrize("where", ["here", "on_ray"])
def test_a_bad_source_stops_no_other_and_only_it_is_tried_again(logs, detector, clip, request, capsys, where):
    arguments = ["detect", *SOURCES, "-o", "out", "--score-threshold", 0.1, "--device", "cpu"]
    # In a process of its own, because Ray reads the variables that keep it on loopback only when it is imported.
    run = vodet(*arguments, *(request.getfixturevalue(where) if where == "on_ray" else ["--jobs", 2]), cwd=logs)
    assert run.returncode == 1
    assert "broken.mp4: not a video, or damaged" in run.stderr
    assert "1 of 4 sources failed" in run.stderr
    assert not (logs / "out/broken.jsonl").exists()
    done = {name: (logs / "out" / name).stat().st_mtime_ns for name in RESULTS if name != "broken.jsonl"}

    video(logs / "broken.mp4", [clip[0].rgb])
    command(*arguments)
    assert capsys.readouterr().out.count("finished already, skipped") == 3
    assert done == {name: (logs / "out" / name).stat().st_mtime_ns for name in done}
    for source, name in zip(SOURCES, RESULTS, strict=True):
        detect(detector, logs / source, logs / "solo.jsonl", Options())
        ours, solo = (
            [[each["score"], *each["xyxy"]] for row in rows(path) for each in row["detections"]]
            for path in (logs / "out" / name, logs / "solo.jsonl")
        )
        assert ours == [pytest.approx(numbers, abs=0.02) for numbers in solo] != []


def test_a_cluster_that_is_not_there_is_refused_at_once(logs):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ConfigError, match=f"--ray {address}: cannot join"):
            command("detect", SOURCES[0], "-o", "out", "--ray", address)


@pytest.mark.parametrize("address", ["local", "LOCAL", "local://", "local://a:1", "", "a:b", "auto"])
def test_no_cluster_is_ever_started(tmp_path, monkeypatch, address):
    monkeypatch.setitem(sys.modules, "ray", None)  # so that a failure here cannot start one either
    monkeypatch.setenv("RAY_ADDRESS", "local")
    with pytest.raises(ConfigError, match=r"running cluster.*--jobs"):
        command("detect", tmp_path / "a.mp4", "-o", tmp_path / "out", "--ray", address)
    monkeypatch.delenv("RAY_ADDRESS")
    assert [head_of(name) for name in ("a:1", "ray://a:2", "auto")] == [("a", 1), ("a", 2), None]


@pytest.mark.parametrize(
    ("device", "engine", "gpus", "expected"),
    [
        ("auto", "auto", 4, ("auto", 1)),
        ("cuda:2", "auto", 4, ("cuda", 1)),
        ("auto", "auto", 0, ("cpu", 0)),
        ("auto", "openvino", 4, ("cpu", 0)),
        ("cpu", "auto", 4, ("cpu", 0)),
    ],
)
def test_a_task_uses_only_a_gpu_that_it_has_reserved(device, engine, gpus, expected):
    assert task_device(device, engine, gpus) == expected


def test_another_calibration_under_the_same_name_makes_another_result(logs):
    options, digests = Options(camera_info="camera.yaml"), set()
    for text in (CAMERA_YAML, CAMERA_YAML.replace("41", "42")):
        (logs / "camera.yaml").write_text(text)
        digests |= {options.digest(), options.absolute().digest()}
    assert (len(digests), options.absolute().camera_info) == (2, str(logs / "camera.yaml"))


def test_a_result_of_something_else_is_neither_skipped_nor_replaced(logs, detector):
    monday, tuesday, out = logs / SOURCES[0], logs / SOURCES[2], logs / "out"
    (job,), _, _ = plan([monday], out, ".jsonl", Options(), False)
    assert job.run(detector).frames == 4
    assert plan([monday, monday], out, ".jsonl", Options(), False) == ([], [job], [])
    assert plan([monday], out, ".jsonl", Options(), True) == ([job], [], [])
    for source, options in ((tuesday, Options()), (monday, Options("kitti-fast")), (monday, Options(nms_iou=0.1))):
        jobs, finished, (refusal,) = plan([source], out, ".jsonl", options, False)
        assert (jobs, finished, "--overwrite" in refusal) == ([], [], True)
    whole = job.out.read_bytes()
    cut(job.out)
    assert not job.is_finished()
    job.out.write_bytes(whole)
    assert job.is_finished()
    os.utime(monday, (0, 0))  # another recording of the same size
    assert not job.is_finished()


def test_no_result_replaces_or_joins_a_source(logs):
    jobs, _, (refusal,) = plan([logs / "broken.mp4"], logs, ".mp4", Options(), True)
    assert (jobs, "is a source itself" in refusal) == ([], True)
    with pytest.raises(ConfigError, match="lies in one of the sources"):
        plan([logs / SOURCES[3]], logs / SOURCES[3] / "out", ".mcap", Options(), False)


PARTS = (["", "/a", "/b", "/a/b"], ["/x", "/y"], ["", ".mp4"], ["", ".mp4", ".bag"])


@given(st.lists(st.tuples(*map(st.sampled_from, PARTS)).map("".join), unique=True))
def test_no_two_sources_share_a_result(paths):
    names = result_names([Path(f"/nowhere{path}") for path in paths]).values()
    assert len(set(names)) == len(paths)
    assert not any(name.is_absolute() or os.pardir in name.parts for name in names)
