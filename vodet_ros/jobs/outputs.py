"""Keeping a job from harming what the user has, and naming the cause when it cannot write."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from vodet_ros.core.errors import ConfigError, DataError


def check_free(out: Path, overwrite: bool, sources: Iterable[Path] = ()) -> None:
    """Even with `overwrite`, no source is replaced, nor a file inside one that could be part of it."""
    if not (out.exists() or out.is_symlink()):
        return
    full = out.resolve()
    for source in (source.expanduser().resolve() for source in sources):
        if source.is_relative_to(full) or (full.is_relative_to(source) and out.suffix not in (".jsonl", ".mp4")):
            raise ConfigError(f"{out} is the source itself, or holds or belongs to it. Choose another name.")
    if not overwrite:
        raise ConfigError(f"{out} exists. Choose another name, or pass --overwrite.")


@contextmanager
def writing(out: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:  # a source's own faults are DataErrors by now
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"{out}: cannot be written ({cause}). Free some space, or choose another place.") from None
