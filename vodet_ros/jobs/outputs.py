"""Keeping a job from harming what the user has, and naming the cause when it cannot write."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from vodet_ros.core.errors import ConfigError, DataError


def check_free(out: Path, overwrite: bool, sources: Iterable[Path] = ()) -> None:
    """Even with `overwrite`, no source is replaced, and none gains a file that could be read as part of it."""
    full, exists = out.resolve(), os.path.lexists(out)
    harmless = out.suffix.lower() in (".jsonl", ".mp4") or not (exists or out.suffix)
    for given in sources:
        source = (given.parent if given.name == "metadata.yaml" else given).expanduser().resolve()
        if source.is_relative_to(full) or (full.is_relative_to(source) and not harmless):
            raise ConfigError(f"{out} is the source itself, or holds it or lies in it. Choose another place.")
    if exists and not overwrite:
        raise ConfigError(f"{out} exists. Choose another name, or pass --overwrite.")


@contextmanager
def writing(out: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:  # a source's own faults are DataErrors by now
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"{out}: cannot be written ({cause}). Free some space, or choose another place.") from None
