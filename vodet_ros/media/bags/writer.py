"""Writing a ROS 2 bag."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from rosbags.interfaces import Connection, Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer

from vodet_ros.core.files import atomic
from vodet_ros.media.bags.typestore import serialised, typestore
from vodet_ros.media.records import Record

_VERSION: Final = 8
"""The last that Humble reads: from 9 on, the QoS profiles are a list where it expects a string."""
_NEVER = QosTime(9_223_372_036, 854_775_807)
_LATCHED = Qos(
    history=QosHistory.KEEP_LAST,
    depth=1,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.TRANSIENT_LOCAL,
    deadline=_NEVER,
    lifespan=_NEVER,
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_NEVER,
    avoid_ros_namespace_conventions=False,
)


@contextmanager
def write_bag(path: Path, storage: str, lone: bool = False) -> Iterator[Callable[[Record], None]]:
    """Yield a function that adds a record. The folder, or with `lone` its one file, appears only when it is whole."""
    with atomic(path) as partial, TemporaryDirectory() as links:
        # rosbags puts the path into a URI as it is, which `#` or `%` would break.
        (parent := Path(links, "parent")).symlink_to(partial.parent.absolute())
        folder = parent / f"{re.sub(r'[^A-Za-z0-9_-]', '_', path.stem)}_0"
        with Writer(folder, version=_VERSION, storage_plugin=StoragePlugin[storage.upper()]) as writer:
            connections: dict[tuple[str, str], Connection] = {}

            def add(record: Record) -> None:
                if (key := record[:2]) not in connections:
                    qos = [_LATCHED] if record.topic == "/tf_static" else []
                    connections[key] = writer.add_connection(*key, typestore=typestore(), offered_qos_profiles=qos)
                writer.write(connections[key], record.log_ns, serialised(record))

            yield add
        (next(folder.glob(f"{folder.name}.*")) if lone else folder).rename(partial)
