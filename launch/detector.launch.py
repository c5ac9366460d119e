"""Start the detector; with source:=, replay a recording into it; with rviz:=true, show what it sees."""

import json
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch_ros.actions import Node

from vodet_ros.ros.parameters import LAUNCH_ARGUMENTS, LIVE, PARAMETERS, output_prefixes, split

ARGUMENTS = {name: f"{row.description} (if empty: {row.default})" for name, row in PARAMETERS.items()}
ARGUMENTS |= LAUNCH_ARGUMENTS


def generate_launch_description() -> LaunchDescription:
    declared = [DeclareLaunchArgument(name, default_value="", description=text) for name, text in ARGUMENTS.items()]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])


def nodes(context: LaunchContext) -> list[Node]:
    given = {name: value for name in ARGUMENTS if (value := context.launch_configurations[name])}
    loop, rviz = (IfCondition(given.get(name, "false")).evaluate(context) for name in ("loop", "rviz"))
    config = Path(get_package_share_directory("vodet_ros"), "config")
    common = {"namespace": given.get("namespace"), "output": "screen"}
    ours = {"package": "vodet_ros", "on_exit": stop_on_failure, **common}
    actions = []
    if source := given.get("source"):
        given.setdefault("use_sim_time", "true")
        if not loop and "params_file" not in given:
            given.setdefault("queue", "all")
        options = ["--clock", "--into", "vodet", *["--loop"] * loop]
        options += [f"--{name}={given[name]}" for name in ("rate", "fps") if name in given]
        actions.append(Node(executable="vodet", arguments=["play", source, *options], **ours))
    if rviz:
        first = output_prefixes(split(given.get("image_topic", "")) or [""])[0]
        shown = [("vodet/debug_image", f"vodet{first}/debug_image")]
        layout = ["-d", str(config / "detector.rviz")]
        actions.append(Node(package="rviz2", executable="rviz2", arguments=layout, remappings=shown, **common))
    return [*actions, Node(executable="detector", parameters=parameter_files(given, config), **ours)]


def parameter_files(given: dict[str, str], config: Path) -> list[Path]:
    presets = {path.stem: path for path in config.glob("*.yaml")}
    own = given.get("params_file")
    base = Path(own).expanduser() if own else presets.get(given.get("model", "kitti"))
    if base and not base.is_file():
        raise FileNotFoundError(f"params_file: {base} does not exist.")
    # Numbers, lists and booleans are read as YAML. The rest stays text, whatever a path looks like.
    texts = {name for name, row in PARAMETERS.items() if isinstance(row.default, str) and name not in LIVE}
    lines = [
        f"    {name}: {json.dumps(value, ensure_ascii=False) if name in texts else value}\n"
        for name, value in given.items()
        if name in (*PARAMETERS, "use_sim_time")
    ]
    files = [base] if base else []
    if lines:
        # Under a key of their own: where two files share one, rcl keeps the first's value if the types differ.
        with NamedTemporaryFile("w", encoding="utf-8", prefix="launch_params_", delete=False) as file:
            file.writelines(["/**/vodet:\n  ros__parameters:\n", *lines])
        files.append(Path(file.name))
    return files


def stop_on_failure(event: Any, context: LaunchContext) -> None:
    """An error here is what makes `ros2 launch` stop the rest and exit non-zero."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} failed, for the reason above.")
