"""Telling when a stored result was made by other code."""

import hashlib
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def source_digest(*patterns: str) -> str:
    """A hash of the package's own files that match these globs."""
    paths = sorted(path for pattern in patterns for path in _PACKAGE.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()
