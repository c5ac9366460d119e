"""The message definitions. The ones that we use are the same from Humble on, so a bag need not carry its own."""

import functools
from pathlib import Path

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from vodet_ros.media.records import Record


@functools.cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    for path in sorted(Path(__file__).with_name("vision_msgs").glob("*.msg")):
        store.register(get_types_from_msg(path.read_text(), f"vision_msgs/msg/{path.stem}"))
    return store


def serialised(record: Record) -> memoryview:
    return typestore().serialize_cdr(record.message, record.type)
