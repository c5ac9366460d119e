"""Opening one file of a bag."""

import re
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from rosbags import rosbag1, rosbag2

from vodet_ros.core.errors import DataError, VodetError
from vodet_ros.media.bags.channel import Channel, Stored
from vodet_ros.media.bags.mcap_file import McapFile

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_SQLITE_PAGE = 512
"""The smallest, in bytes. Every other is a multiple."""
_RECOVERY = {
    ".mcap": "`mcap recover FILE -o recovered.mcap`, or `ros2 bag convert` (see docs/recordings.md)",
    ".db3": "`sqlite3 FILE .recover | sqlite3 recovered.db3` (not by Debian 12's sqlite3, which cannot)",
    ".zstd": "`zstd -d -c FILE`, and then the recovery tool of its format",
    ".bag": "ROS 1's `rosbag reindex FILE`",
}
_RECOVERY[".active"] = _RECOVERY[".bag"]


class RosbagsFile:
    """A ROS 1 bag, or a ROS 2 one in SQLite."""

    def __init__(self, reader: rosbag1.Reader | rosbag2.Reader) -> None:
        self._reader = reader
        self.channels = {
            each.id: Channel.of(
                each.topic, each.msgtype, getattr(each.ext, "serialization_format", "ros1"), each.msgcount
            )
            for each in reader.connections
        }

    def messages(self, ids: Collection[int]) -> Iterator[Stored]:
        for connection, log_ns, data in self._reader.messages([c for c in self._reader.connections if c.id in ids]):
            yield connection.id, log_ns, data


@contextmanager
def opened(file: Path) -> Iterator[McapFile | RosbagsFile]:
    """A file that is compressed as a whole is unpacked into the temporary folder for as long as it is open."""
    journal = file.with_name(f"{file.name}-wal")
    if journal.exists() and journal.stat().st_size:  # rosbags would ignore it, and lose the messages that it holds
        raise DataError(
            f"{file}: is still being recorded, or was cut short with its last messages in {journal.name}. "
            "Once the recorder has stopped, recover them with `sqlite3 FILE 'PRAGMA wal_checkpoint'`."
        )
    kind = Path(file.name.lower().removesuffix(".zstd").removesuffix(".active")).suffix
    with TemporaryDirectory() as folder:
        plain = Path(folder, f"part{kind}")  # rosbags puts the path into a URI as it is, which `#` or `%` would break
        try:
            if file.suffix.lower() == ".zstd":
                with zstd.open(file) as packed, plain.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked, 2**20)
            else:
                file.open("rb").close()  # so that a refusal names the user's file
                plain.symlink_to(file.absolute())
            if kind == ".mcap":
                with plain.open("rb") as stream:
                    yield McapFile(stream)
            elif kind == ".db3" and plain.stat().st_size % _SQLITE_PAGE:  # some versions of SQLite read on, in zeros
                raise damaged(file, "its last page is incomplete")
            else:
                with (rosbag1.Reader if kind == ".bag" else rosbag2.Reader)(plain) as reader:
                    yield RosbagsFile(reader)
        except VodetError:
            raise
        except Exception as error:  # damage surfaces from two readers, SQLite and three decompressors, as many kinds
            if isinstance(error, OSError) and error.errno not in (None, 22):
                where = f" in {Path(folder).parent}, where it is unpacked. Set TMPDIR" * (error.filename is None)
                raise DataError(f"{file}: {error.strerror}{where * (file.suffix == '.zstd')}.") from None
            raise damaged(file, str(error).replace(str(plain), file.name) or type(error).__name__) from None


def damaged(file: Path, cause: str) -> DataError:
    split = re.search(r"_[1-9]\d*\.(db3|mcap)", file.name)
    return DataError(
        f"{file}: is cut short or damaged ({' '.join(cause.split()).rstrip('.')}). "
        f"Copy it again, or recover what is there with {_RECOVERY[file.suffix.lower()]}."
        + " In a split bag, put the result in this part's place, or move the part and any metadata.yaml out."
        * bool(split)
    )


def unpacked_message(data: bytes) -> bytes:
    """A ROS 2 bag may compress each message. CDR itself never starts like zstd."""
    return zstd.decompress(data) if data[:4] == _ZSTD_MAGIC else data
