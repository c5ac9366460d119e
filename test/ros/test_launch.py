import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import rclpy
from ament_index_python.resources import has_resource
from helpers import assert_one_line_error
from rig import tiny
from ruamel.yaml import YAML
from vision_msgs.msg import Detection2DArray

from vodet_ros.media.video import write_video
from vodet_ros.ros.messages import read_detections, to_ns
from vodet_ros.ros.parameter_files import image_topics, misses, parameter_files
from vodet_ros.ros.parameters import PARAMETERS

ROOT = Path(__file__).parents[2]
LAUNCH = ["ros2", "launch", "vodet_ros", "detector.launch.py"]


def launchable():
    if not (importlib.util.find_spec("launch_ros") and shutil.which("ros2")):
        return False
    return subprocess.run(["ros2", "pkg", "prefix", "vodet_ros"], capture_output=True).returncode == 0


needs_launch = pytest.mark.skipif(not launchable(), reason="needs a full ROS 2 and a colcon install, both sourced")


@needs_launch
@pytest.mark.usefixtures("detector")  # which has cached the graph
def test_launch_replays_a_source(rig, clip, tmp_path):
    with write_video(tmp_path / "a: clip.mp4") as add:
        for number, frame in enumerate(clip):
            add(frame._replace(stamp_ns=number * 400_000_000))
    settings = ["image_topic:=[/cam]", "threads:=2", "score_threshold:=1e-2", "classes:=[Car]", "rate:=2"]
    settings += [f"namespace:={rig.namespace}", "autostart:=false"]
    launch = rig.run(*LAUNCH, f"source:={tmp_path}/a: clip.mp4", *settings)
    assert rig.change(label="configure")  # its reply shows that the node has discovered the rig, so no answer is lost
    assert rig.change(label="activate")
    rig.wait(lambda: rig.answers and to_ns(rig.answers[-1].header.stamp) == 11 * 400_000_000)
    assert all(answer.detections for answer in rig.answers)
    assert len(rig.answers) == 12
    assert {label for answer in rig.answers for label in read_detections(answer).labels} == {"Car"}
    assert "Traceback" not in rig.stop(launch)


@needs_launch
@pytest.mark.usefixtures("detector")  # which has cached the graph
def test_ctrl_c_during_a_replay_ends_quietly(rig, footage):
    launch = rig.run(*LAUNCH, f"source:={footage}", f"namespace:={rig.namespace}")
    rig.wait(lambda: rig.answers)
    log = rig.stop(launch)
    assert (launch.returncode, log.count("finished cleanly"), "ERROR" in log) == (0, 2, False), log


@needs_launch
@pytest.mark.parametrize("key", ["/**", "{}/vodet"])
def test_launch_arguments_win_over_the_file_whatever_their_types(rig, tmp_path, key):
    values = "{threads: 2, rotation: 0, score_threshold: 1, classes: Car, nms_iou: 0.25, autostart: false}"
    (tmp_path / "mine.yaml").write_text(f"{key.format(rig.namespace)}:\n  ros__parameters: {values}\n")
    given = ["threads:=1", "rotation:=0,180", "score_threshold:=0.5", "classes:=[Cyclist]", "model:=a: b #c"]
    rig.run(*LAUNCH, f"params_file:={tmp_path}/mine.yaml", f"namespace:={rig.namespace}", *given)
    names = ("threads", "rotation", "score_threshold", "classes", "model", "nms_iou")
    assert [rig.get(name) for name in names] == ["1", "0,180", 0.5, "[Cyclist]", "a: b #c", 0.25]


def rehearse(*command):
    """Launch with each process's command echoed and not run. Return the log, and each node's launch arguments."""
    run = subprocess.run([*map(str, command), "launch-prefix:=echo"], capture_output=True, text=True, timeout=90)
    assert run.returncode == 0, run.stdout + run.stderr
    lines = sorted(line for line in run.stdout.splitlines() if line.startswith("[echo-"))
    files = [re.search(r"\S*launch_params_\S*", line) for line in lines]
    return run.stdout, [YAML().load(Path(f[0]))["/**/vodet"]["ros__parameters"] if f else {} for f in files]


@needs_launch
def test_nothing_leaks_between_includes_or_to_their_parent(tmp_path):
    include = '<include file="$(find-pkg-share vodet_ros)/launch/detector.launch.py">{}</include>'.format
    (parent := tmp_path / "parent.launch.xml").write_text(
        '<launch><arg name="rviz" default="true"/><arg name="threads" default="3"/><arg name="thread" default="x"/>'
        + include('<arg name="model" value="voc"/><arg name="rotation" value="90"/><arg name="threads" value="1"/>')
        + include('<arg name="namespace" value="rear"/>')
        + '<arg name="model" default="robot.urdf"/><log message="mine: $(var rviz) $(var threads) $(var model)"/>'
        + "</launch>"
    )
    log, nodes = rehearse("ros2", "launch", parent)
    assert nodes == [{"model": "voc", "rotation": 90, "threads": "1"}, {"threads": "3"}]
    assert "mine: true 3 robot.urdf" in log
    assert not re.search("rviz2|WARN", log)


@needs_launch
@pytest.mark.parametrize(("file", "model"), [("detector.launch.py", None), ("aerial.launch.py", "aerial")])
def test_a_wrong_name_gets_one_warning_with_the_right_one(file, model):
    log, (node,) = rehearse(*LAUNCH[:3], file, "threshold:=0.5", "input_image_topic:=/a", "rotaton:=90", "max_gap:=2")
    warnings = [line for line in log.splitlines() if "WARN" in line]
    for line, right in zip(warnings, ("image_topic", "rotation", "score_threshold"), strict=True):
        assert re.search(rf"\b{right}\b", line)
    assert (node.get("model"), node["max_gap"]) == (model, 2)


@needs_launch
@pytest.mark.parametrize(("namespace", "warned"), [("front", True), ("/", False)])
def test_a_parameters_file_for_another_node_is_warned_of(tmp_path, namespace, warned):
    (tmp_path / "mine.yaml").write_text("vodet:\n  ros__parameters: {model: kitti-fast}\n")
    log, _ = rehearse(*LAUNCH, f"params_file:={tmp_path}/mine.yaml", f"namespace:={namespace}")
    assert ("has no section for" in log) == warned


@needs_launch
def test_a_switch_that_is_neither_true_nor_false_is_named():
    done = subprocess.run([*LAUNCH, "source:=a", "loop:=yes"], capture_output=True, text=True, timeout=60)
    assert done.returncode
    assert "loop: expected true or false" in done.stdout + done.stderr


@needs_launch
def test_rviz_that_is_not_installed_is_one_clear_error():
    if has_resource("packages", "rviz2"):
        pytest.skip("RViz is installed")
    done = subprocess.run([*LAUNCH, "rviz:=true"], capture_output=True, text=True, timeout=60)
    assert done.returncode
    assert "RViz is not installed" in done.stdout + done.stderr


@needs_launch
def test_rviz_shows_the_first_camera_of_a_parameters_file_in_its_own_frame(rig, tmp_path, monkeypatch):
    for name in ("share/ament_index/resource_index/packages/rviz2", "lib/rviz2/rviz2"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text('#!/bin/sh\necho "opened $@"')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path), prepend=os.pathsep)
    (tmp_path / "mine.yaml").write_text("/**:\n  ros__parameters: {image_topic: [/front/image, /rear/image]}\n")
    settings = [f"params_file:={tmp_path}/mine.yaml", f"namespace:={rig.namespace}", "launch-prefix:=echo"]
    rig.run(*LAUNCH, "rviz:=true", *settings)
    answers = rig.node.create_publisher(Detection2DArray, "vodet/front/detections", 1)
    rig.wait(lambda: answers.publish(Detection2DArray(header=tiny(0, "lens").header)) or "opened" in rig.log)
    assert "opened -f lens -d " in rig.log
    for topic in ("debug_image", "markers", "obstacles"):
        assert f"vodet/{topic}:=vodet/front/{topic}" in rig.log


@needs_launch
def test_launch_fails_when_the_node_does():
    run = subprocess.run([*LAUNCH, "model:=/no/such.safetensors"], capture_output=True, text=True, timeout=90)
    assert run.returncode == 1
    assert "/no/such.safetensors: no such weights file" in run.stdout + run.stderr


@pytest.mark.parametrize(
    ("name", "typed", "arrives"),
    [("score_threshold", text, text) for text in ("Pedestrian=0.2,Car=0.4", "Car: 0.4", "[Car=0.4]", "nan", "{")]
    + [("model", text, text) for text in ("a: b #c", "1e3", "007", "no", '~/Fußgänger\\\'s "best".onnx', "*a", "$(x)")]
    + [("rotation", text, text) for text in ("0,180", "1280x720", "0x720", "090", "12345678901234567890")]
    + [("classes", "[no, 1]", "[no, 1]"), ("rotation", "90", 90), ("nms_iou", "1e-2", 0.01)]
    + [("autostart", "false", False), ("use_sim_time", "true", True)],
)
def test_an_argument_reaches_ros_as_it_was_typed(name, typed, arrives):
    files = parameter_files({name: typed}, ROOT / "config")
    (context := rclpy.Context()).init(args=["-", "--ros-args", *(w for f in files for w in ("--params-file", str(f)))])
    node = rclpy.create_node("vodet", context=context, automatically_declare_parameters_from_overrides=True)
    value = node.get_parameter(name).value
    node.destroy_node()
    context.shutdown()
    files[-1].unlink()
    assert (value, type(value)) == (arrives, type(arrives))


@pytest.mark.parametrize(
    ("text", "topics"),
    [
        ("/**: {ros__parameters: {image_topic: '/a/image, /b/image'}}", ["/a/image", "/b/image"]),
        ("car: {vodet: {ros__parameters: {image_topic: [/a/image, /b/image]}}}", ["/a/image", "/b/image"]),
        ("/*/vodet: {ros__parameters: {image_topic: a}}\n/car/other: {ros__parameters: {image_topic: b}}", ["a"]),
        ("/**:\n\tros__parameters:", [PARAMETERS["image_topic"].default]),
        ("vodet: {ros__parameters: {image_topic: a}}", [PARAMETERS["image_topic"].default]),
    ],
)
def test_the_cameras_are_those_of_the_nodes_own_section(tmp_path, text, topics):
    (tmp_path / "mine.yaml").write_text(text)
    assert image_topics([tmp_path / "mine.yaml"], "/car/vodet") == topics
    both = parameter_files({"params_file": f"{tmp_path}/mine.yaml", "image_topic": "c,d"}, ROOT / "config")
    assert image_topics(both, "/car/vodet") == ["c", "d"]


@pytest.mark.parametrize(
    ("keys", "missed"),
    [(["/**"], False), (["/**", "vodet"], True), (["/car/vodet", "/van/vodet"], False), (["planner"], True)],
)
def test_a_file_misses_a_node_that_has_no_section_in_it(tmp_path, keys, missed):
    (tmp_path / "mine.yaml").write_text("".join(f"{key}: {{ros__parameters: {{threads: 1}}}}\n" for key in keys))
    assert misses(tmp_path / "mine.yaml", "/car/vodet") == missed


def test_the_rviz_layout_shows_the_picture_and_the_objects():
    layout = YAML(typ="safe").load(ROOT / "config/detector.rviz")
    shown = {each["Name"]: each["Topic"]["Value"] for each in layout["Visualization Manager"]["Displays"][:3]}
    assert list(shown.values()) == ["vodet/debug_image", "vodet/markers", "vodet/obstacles"]
    window = layout["Window Geometry"]
    assert (window["Hide Left Dock"], window["Hide Right Dock"]) == (False, False)  # RViz has no default for these
    assert next(iter(shown)).encode("utf-16-be") in bytes.fromhex(window["QMainWindow State"])  # docks go by name


@pytest.mark.parametrize("preset", [path.stem for path in ROOT.glob("config/*.yaml")])
def test_the_preset_file_holds_the_defaults(preset):
    values = YAML(typ="safe").load(ROOT / f"config/{preset}.yaml")["/**"]["ros__parameters"]
    defaults = {name: row.default for name, row in PARAMETERS.items()}
    defaults |= {"model": preset, "rotation": "0"}  # as text, so that -p rotation:=0,180 can replace it
    departures = {name for name, value in values.items() if value != defaults[name]}
    assert departures == ({"image_topic", "max_gap", "track_memory"} if preset == "aerial" else set())
    assert values["model"] == preset


def test_a_python_without_the_libraries_names_itself():
    """-S hides site-packages, as when colcon's script points at the system's Python."""
    script = "import vodet_ros.ros.parameter_files; from vodet_ros.cli.entry import vodet; vodet()"
    run = subprocess.run([sys.executable, "-S", "-E", "-c", script], cwd=ROOT, capture_output=True, text=True)
    assert_one_line_error(run, sys.executable, "python -m colcon build")
