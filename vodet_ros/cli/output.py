"""Checking where a command is to write, before it does the work."""

from collections.abc import Collection, Iterable
from pathlib import Path

from vodet_ros.core.errors import ConfigError
from vodet_ros.jobs.outputs import check_free


def checked_output(path: Path, suffixes: Collection[str], overwrite: bool, sources: Iterable[Path] = ()) -> Path:
    path = path.expanduser()
    if path.suffix.lower() not in suffixes:
        raise ConfigError(f"{path}: the name must end in {' or '.join(suffixes)}.")
    check_free(path, overwrite, sources)
    return path
