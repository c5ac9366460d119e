"""Start the detector; with source:=, replay a recording into it; with rviz:=true, show what it sees."""

from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.conditions import IfCondition
from launch.substitutions import TextSubstitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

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
    return [*actions, Node(executable="detector", parameters=parameters(given, config), **ours)]


def parameters(given: dict[str, str], config: Path) -> list[Any]:
    presets = {path.stem: path for path in config.glob("*.yaml")}
    own = given.get("params_file")
    file = Path(own).expanduser() if own else presets.get(given.get("model", "kitti"))
    if file and not file.is_file():
        raise FileNotFoundError(f"params_file: {file} does not exist.")
    # Numbers, lists and booleans are read as YAML. The rest stays text, whatever a path looks like.
    types = {name: str for name, row in PARAMETERS.items() if isinstance(row.default, str) and name not in LIVE}
    names = given.keys() & {*PARAMETERS, "use_sim_time"}
    values = {name: ParameterValue(TextSubstitution(text=given[name]), value_type=types.get(name)) for name in names}
    return [file, values] if file else [values]


def stop_on_failure(event: Any, context: LaunchContext) -> None:
    """An error here is what makes `ros2 launch` stop the rest and exit non-zero."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} failed, for the reason above.")
