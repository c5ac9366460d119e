"""Checking where a command is to write, before it does the work."""

from pathlib import Path

from vodet_ros.core.errors import ConfigError


def checked_output(path: Path, suffixes: tuple[str, ...], overwrite: bool) -> Path:
    path = path.expanduser()
    if path.suffix.lower() not in suffixes:
        raise ConfigError(f"{path}: the name must end in {' or '.join(suffixes)}.")
    if path.exists() and not overwrite:
        raise ConfigError(f"{path} exists. Choose another name, or pass --overwrite.")
    return path
