"""From launch arguments to the node's parameter files. This runs under launch's Python, which has only PyYAML."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from vodet_ros.ros.parameters import LIVE, PARAMETERS, split

_NUMBER_OR_BOOLEAN = re.compile(r"-?(0|[1-9]\d{0,8})(\.\d+)?([eE][-+]?\d{1,2})?|true|false")


def parameter_files(given: Mapping[str, str], config: Path) -> list[Path]:
    """The preset's file or the user's, then one that holds the arguments."""
    presets = {path.stem: path for path in config.glob("*.yaml")}
    own = given.get("params_file")
    base = Path(own).expanduser() if own else presets.get(given.get("model", "kitti"))
    if base and not base.is_file():
        raise FileNotFoundError(f"params_file: {base} does not exist.")
    files = [base] if base else []
    if names := [name for name in given if name in (*PARAMETERS, "use_sim_time")]:
        # Under a key of their own: where two files share one, rcl keeps the first's value if the types differ.
        with NamedTemporaryFile("w", encoding="utf-8", prefix="launch_params_", delete=False) as file:
            file.write("/**/vodet:\n  ros__parameters:\n")
            file.writelines(f"    {name}: {_as_yaml(name, given[name])}\n" for name in names)
        files.append(Path(file.name))
    return files


def _as_yaml(name: str, value: str) -> str:
    """Text stays as it was typed, whatever YAML would make of it. The node reads lists from text."""
    if name == "use_sim_time":
        return value  # which rclpy takes only as a boolean
    textual = isinstance(PARAMETERS[name].default, str) and name not in LIVE
    return value if not textual and _NUMBER_OR_BOOLEAN.fullmatch(value) else json.dumps(value, ensure_ascii=False)


def image_topics(files: list[Path], node: str) -> list[str]:
    """The cameras that those files give to the node of that full name."""
    topics: Any = PARAMETERS["image_topic"].default
    for path in files:
        for name, values in _read(path) or ():
            if _fits(name, node):
                topics = values.get("image_topic", topics)
    return split(topics) if isinstance(topics, str) else topics


def misses(path: Path, node: str) -> bool:
    """Whether the node of that full name fits none of a file's keys, or none of those that are meant for a detector."""
    if (sections := _read(path)) is None:
        return False
    names = [name for name, _ in sections]
    return not any(_fits(name, node) for name in [name for name in names if name.endswith("/vodet")] or names)


def _read(path: Path) -> list[tuple[str, dict[str, Any]]] | None:
    import yaml

    try:
        return list(_sections(yaml.load(path.read_bytes(), yaml.BaseLoader)))
    except yaml.YAMLError:  # the node says what is wrong with it
        return None


def _fits(name: str, node: str) -> bool:
    return bool(re.fullmatch(re.escape(name).replace(r"/\*\*", r"(/\w+)*").replace(r"\*", r"\w+"), node))


def _sections(tree: Any, name: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Each node name or wildcard, with its parameters. A namespace may be a level of its own."""
    for key, branch in tree.items() if isinstance(tree, dict) else ():
        if key == "ros__parameters" and isinstance(branch, dict):
            yield name, branch
        else:
            yield from _sections(branch, f"{name}/{key.strip('/')}")
