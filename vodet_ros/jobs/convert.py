"""Any recording as a ROS 2 bag."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from vodet_ros.core.errors import ConfigError
from vodet_ros.jobs.ahead import read_ahead
from vodet_ros.jobs.outputs import check_free, writing
from vodet_ros.media.bags import SUFFIXES
from vodet_ros.media.bags.writer import write_bag
from vodet_ros.media.recording import Recording
from vodet_ros.media.records import IMAGE_TYPES

_STORAGES = {".db3": "sqlite3", ".mcap": "mcap"}
_OTHER_FORMATS = (".bag", ".zip", ".zstd", ".mp4", ".mkv", ".avi", ".mov", ".jsonl", ".png", ".jpg")


def convert(
    recording: Recording,
    out: Path,
    topic: str | None = None,
    storage: str | None = None,
    overwrite: bool = False,
    on_image: Callable[[], None] = lambda: None,
) -> Counter[str]:
    """Write one camera, or else everything, and return the messages on each topic.

    `out` is a folder, unless it is named like a storage file. SQLite is the default, because Humble has MCAP only as
    a package of its own.
    """
    named = _STORAGES.get(out.suffix.lower())
    if named and storage and storage != named:
        raise ConfigError(f"{out}: that name does not go with --storage {storage}. Leave the suffix out.")
    if out.suffix.lower() in _OTHER_FORMATS:
        raise ConfigError(f"{out}: this writes ROS 2 bags, not {out.suffix} files. Leave the suffix out.")
    if out.exists() and not (out.is_file() if named else _is_only_a_bag(out)):
        raise ConfigError(f"{out} exists and is not just a bag, so it is not replaced. Choose another name.")
    check_free(out, overwrite, [recording.path])
    counts: Counter[str] = Counter()
    records = recording.records([recording.choose(topic)]) if topic else recording.everything()
    with writing(out), write_bag(out, named or storage or "sqlite3", bool(named)) as add, read_ahead(records) as ready:
        for record in ready:
            add(record)
            counts[record.topic] += 1
            if record.type in IMAGE_TYPES:
                on_image()
    return counts


def _is_only_a_bag(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    names = {path.name for path in folder.iterdir()}
    return not names or {name for name in names if not name.endswith(SUFFIXES)} == {"metadata.yaml"}
