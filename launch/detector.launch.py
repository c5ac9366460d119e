"""Start the detector and, with source:=, replay a recording into it."""

from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from vodet_ros.ros.parameters import PARAMETERS

ARGUMENTS = {
    name: f"{row.description} (if empty: {row.default or 'from the model'})" for name, row in PARAMETERS.items()
}
ARGUMENTS |= {
    "source": "A KITTI raw drive or a video to replay, with /clock and sim time",
    "params_file": "A parameters file to use instead of the preset's. Launch arguments win over it",
}


def generate_launch_description() -> LaunchDescription:
    declared = [DeclareLaunchArgument(name, default_value="", description=text) for name, text in ARGUMENTS.items()]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])


def nodes(context: LaunchContext) -> list[Node]:
    given = {name: value for name in ARGUMENTS if (value := context.launch_configurations[name])}
    source, params_file = given.pop("source", None), given.pop("params_file", None)
    presets = {path.stem: path for path in Path(get_package_share_directory("vodet_ros"), "config").glob("*.yaml")}
    file = Path(params_file).expanduser() if params_file else presets.get(given.get("model", "kitti"))
    if file and not file.is_file():
        raise FileNotFoundError(f"params_file: {file} does not exist.")
    # Numbers are read as YAML. The rest stays text, whatever a path looks like.
    types = {name: str for name, row in PARAMETERS.items() if isinstance(row.default, str)}
    values = {name: ParameterValue(text, value_type=types.get(name)) for name, text in given.items()}
    common = {"package": "vodet_ros", "output": "screen", "on_exit": stop_on_failure}
    parameters: list[Any] = [file, values] if file else [values]
    if not source:
        return [Node(executable="detector", parameters=parameters, **common)]
    return [
        Node(executable="detector", parameters=[*parameters, {"use_sim_time": True}], **common),
        Node(executable="vodet", arguments=["play", source, "--clock", "--into", "vodet"], **common),
    ]


def stop_on_failure(event: Any, context: LaunchContext) -> None:
    """An error here is what makes `ros2 launch` stop the rest and exit non-zero."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} failed, for the reason above.")
