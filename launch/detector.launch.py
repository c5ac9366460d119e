"""Start the detector; with source:=, replay a recording into it; with rviz:=true, show what it sees."""

import shlex
import sys
import traceback
from pathlib import Path, PurePosixPath
from typing import Any

from ament_index_python.packages import get_package_share_directory
from ament_index_python.resources import has_resource
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction
from launch.logging import get_logger
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node

from vodet_ros.ros.parameter_files import image_topics, misses, parameter_files
from vodet_ros.ros.parameters import LAUNCH_ARGUMENTS, PARAMETERS, misspelt, output_prefixes

ARGUMENTS = {name: f"{row.description} (if empty: {row.default})" for name, row in PARAMETERS.items()}
ARGUMENTS |= LAUNCH_ARGUMENTS
PLAYERS = ("rate", "fps", "camera_info")
LAUNCHS_OWN = {"launch-prefix", "launch-prefix-filter", "emulate_tty", "sigterm_timeout", "sigkill_timeout"}


def generate_launch_description() -> LaunchDescription:
    contexts = running(LaunchContext)  # an include loads this file before it sets its arguments
    before = dict(contexts[0].launch_configurations) if contexts else {}
    declared = [DeclareLaunchArgument(name, default_value="", description=text) for name, text in ARGUMENTS.items()]
    return LaunchDescription([*declared, OpaqueFunction(function=start, args=[before])])


def running(kind: type) -> list[Any]:
    """Those of launch's objects that led here, the nearest first.

    Every file's arguments share one table, and only the call stack tells what was given to which.
    """
    held = (value for frame, _ in traceback.walk_stack(sys._getframe(1)) for value in frame.f_locals.values())
    return [value for value in held if isinstance(value, kind)]


def start(context: LaunchContext, before: dict[str, Any]) -> list[Node]:
    """Take the arguments, and leave the table as it was `before`, for the parent and its other includes."""
    table, includes = context.launch_configurations, running(IncludeLaunchDescription)
    given = {name: value for name in ARGUMENTS if (value := table.pop(name))}
    table.update({name: before[name] for name in ARGUMENTS if name in before})

    ours = [each for each in includes if Path(each.launch_description_source.location).parent == Path(__file__).parent]
    names = (normalize_to_list_of_substitutions(name) for each in ours for name, _ in each.launch_arguments)
    passed = {perform_substitutions(context, name) for name in names}
    for name in sorted(passed - ARGUMENTS.keys() - LAUNCHS_OWN):
        get_logger("vodet").warning(misspelt(name, ARGUMENTS) or f"{name}: no such argument. See --show-args.")
    included = len(ours) < len(includes)
    if included and "rviz" not in passed:  # a parent's own rviz:=true is for its own window
        given.pop("rviz", None)
    return nodes(context, given, included)


def nodes(context: LaunchContext, given: dict[str, str], included: bool) -> list[Node]:
    def is_true(name: str) -> bool:
        if (word := given.get(name, "false").strip().lower()) not in ("true", "1", "false", "0"):
            raise RuntimeError(f"{name}: expected true or false, got {given[name]!r}.")
        return word in ("true", "1")

    config = Path(get_package_share_directory("vodet_ros"), "config")
    common = {"namespace": given.get("namespace"), "output": "screen"}
    ours = {"package": "vodet_ros", "on_exit": None if included else stop_on_failure, **common}
    actions = []
    if source := given.get("source"):
        given.setdefault("use_sim_time", "true")
        if not is_true("loop") and "params_file" not in given:
            given.setdefault("queue", "all")
        options = ["--clock", "--into", "vodet", *["--loop"] * is_true("loop")]
        options += [f"--{name.replace('_', '-')}={given[name]}" for name in PLAYERS if name in given]
        path = str(Path(source).expanduser().absolute())
        actions.append(Node(executable="vodet", arguments=["play", path, *options], **ours))
    if "use_sim_time" in given:
        given["use_sim_time"] = str(is_true("use_sim_time")).lower()
    files, pushed = parameter_files(given, config), context.launch_configurations.get("ros_namespace", "")
    node = str(PurePosixPath("/", pushed, given.get("namespace", ""), "vodet"))
    if "params_file" in given and misses(files[0], node):
        get_logger("vodet").warning(f"{files[0]} has no section for {node}. Key its parameters by that name, or /**.")
    if is_true("rviz"):
        if not has_resource("packages", "rviz2"):
            raise RuntimeError("rviz: RViz is not installed. Install ros-$ROS_DISTRO-rviz2, or leave rviz:=true out.")
        first = output_prefixes(image_topics(files, node) or [""])[0]
        shown = ("detections", "debug_image", "markers", "obstacles")
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                prefix=shlex.join([sys.executable, "-m", "vodet_ros.ros.camera_frame"]),
                arguments=["-d", str(config / "detector.rviz")],
                parameters=[{"use_sim_time": is_true("use_sim_time")}],
                remappings=[(f"vodet/{topic}", f"vodet{first}/{topic}") for topic in shown],
                **common,
            )
        )
    return [*actions, Node(executable="detector", parameters=files, **ours)]


def stop_on_failure(event: Any, context: LaunchContext) -> None:
    """An error here is what makes `ros2 launch` stop the rest and exit non-zero. A parent's nodes are left running."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} failed, for the reason above.")
