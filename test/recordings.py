"""Small recordings, written without the code under test."""

import json

import av
import cv2
import mcap.reader
import mcap_ros2.decoder
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

STAMPS = "2011-09-26 13:02:25.961661696\n2011-09-26 13:02:26.064785152\n2011-09-26 13:02:26.1679\n"
STAMPS_NS = [1317042146064785152, 1317042146167900000]
"""Of frames 1 and 2. Frame 0 is missing."""
ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)


def drive(folder, stamps=STAMPS, cameras=(2,)):
    """Each frame's red is its number."""
    for camera in cameras:
        (folder / f"image_0{camera}/data").mkdir(parents=True)
        (folder / f"image_0{camera}/timestamps.txt").write_bytes(stamps.encode())
        for number in (1, 2):
            bgr = np.full((4, 6, 3), (camera, 0, number), np.uint8)
            cv2.imwrite(str(folder / f"image_0{camera}/data/{number:010d}.png"), bgr)
    return folder


def image(rgb, stamp_ns, frame_id="cam", suffix=None, store=ROS2):
    """An Image, or with a suffix a CompressedImage."""
    stamp = store.types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
    header = store.types["std_msgs/msg/Header"](*[0] * (store is ROS1), stamp, frame_id)
    if suffix:
        data = cv2.imencode(suffix, rgb[..., ::-1])[1].ravel()
        return store.types["sensor_msgs/msg/CompressedImage"](header, suffix[1:], data)
    return store.types["sensor_msgs/msg/Image"](header, *rgb.shape[:2], "rgb8", 0, 3 * rgb.shape[1], rgb.ravel())


def grey(level, stamp_ns, **options):
    return image(np.full((32, 48, 3), level, np.uint8), stamp_ns, **options)


def bag(path, rows, storage="MCAP", compression="NONE"):
    """`rows` holds the topic, the log time and the message of each. A name that ends in .bag is ROS 1's."""
    if path.suffix == ".bag":
        store, serialise, writer = ROS1, ROS1.serialize_ros1, rosbag1.Writer(path)
        if compression != "NONE":
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        store, serialise = ROS2, ROS2.serialize_cdr
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, log_ns, message in rows:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=store)
            writer.write(connections[topic], log_ns, serialise(message, message.__msgtype__))
    return path


def messages(path):
    """Each topic's log times and messages, decoded by the definitions in the bag, whose hashes rosbags checks."""
    found = {}
    with AnyReader([path]) as reader:
        for connection, log_ns, data in reader.messages():
            found.setdefault(connection.topic, []).append((log_ns, reader.deserialize(data, connection.msgtype)))
    return found


def mcap_messages(path):
    with path.open("rb") as file:
        reader = mcap.reader.make_reader(
            file, validate_crcs=True, decoder_factories=[mcap_ros2.decoder.DecoderFactory()]
        )
        return list(reader.iter_decoded_messages())


def video(path, rgbs, codec="libx264", options=None):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 25, options={"preset": "ultrafast"} if codec == "libx264" else {})
        stream.height, stream.width = rgbs[0].shape[:2]
        for rgb in rgbs:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
        container.mux(stream.encode())
    return path


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def cut(path, share=0.6):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    return path
