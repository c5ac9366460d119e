"""Reading the text files that users write."""

import zipfile
from pathlib import Path

from vodet_ros.core.errors import DataError

File = Path | zipfile.Path


def read_text(path: File) -> str:
    if not path.exists():
        raise DataError(f"{path}: No such file or directory.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise DataError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None


def read_rows(path: File) -> list[tuple[str, list[str]]]:
    """Each line that is not blank, as its `file:line` and its words."""
    lines = enumerate(read_text(path).splitlines(), 1)
    return [(f"{path}:{number}", words) for number, line in lines if (words := line.split())]
