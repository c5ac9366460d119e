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
CAMERA_YAML = """image_width: 48
image_height: 32
camera_name: narrow_stereo
camera_matrix:
  rows: 3
  cols: 3
  data: [40.5, 0, 24, 0, 41, 16, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.1, 0.02, 1e-3, 0., 0.]
rectification_matrix:
  rows: 3
  cols: 3
  data: [1, 0, 0, 0, 1, 0, 0, 0, 1]
projection_matrix:
  rows: 3
  cols: 4
  data: [38, 0, 24, 0, 0, 39, 16, 0, 0, 0, 1, 0]
"""


def command(*arguments):
    """`vodet` in this process, which spares starting Python and loading the libraries. Its errors are raised."""
    from vodet_ros.cli.app import app

    app([str(argument) for argument in arguments], standalone_mode=False)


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


def camera_info(focal, stamp_ns=0, frame_id="cam", size=(32, 48), store=ROS2):
    """Of a pinhole that looks through the middle of the picture."""
    k = np.array([[focal, 0, size[1] / 2], [0, focal, size[0] / 2], [0, 0, 1]])
    lens = np.zeros(5), k.ravel(), np.eye(3).ravel(), np.column_stack([k, np.zeros(3)]).ravel()
    header = grey(0, stamp_ns, frame_id=frame_id, store=store).header
    whole = store.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    return store.types["sensor_msgs/msg/CameraInfo"](header, *size, "plumb_bob", *lens, 0, 0, whole)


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


def video(path, rgbs, codec="libx264", options=None, rate=25, tuning=None):
    """`options` are the container's, and `tuning` the encoder's."""
    usual = {"libx264": {"preset": "ultrafast"}, "libx265": {"x265-params": "log-level=0"}}.get(codec, {})
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate, options=usual | ({} if codec == "mjpeg" else tuning or {}))
        stream.codec_context.height, stream.codec_context.width = rgbs[0].shape[:2]
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for rgb in rgbs:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, format="rgb24")))
        container.mux(stream.encode())
    return path


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def cut(path, share=0.6):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    return path
