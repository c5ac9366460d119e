"""Writing a file or a folder so that it is either whole or absent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same name. What the block makes there replaces `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".partial", ".vodet-", path.parent) as folder:
        partial = Path(folder, path.name)
        yield partial
        for file in partial.iterdir() if partial.is_dir() else [partial]:
            with file.open("rb") as written:
                os.fsync(written.fileno())  # a power cut must not leave the name without the bytes
        if partial.is_dir() and path.is_dir():
            path.rename(f"{partial}.old")  # a folder cannot be replaced in one step
        partial.replace(path)
