"""Reading bags that other tools wrote."""

import shutil
import sqlite3
import tracemalloc
from contextlib import closing
from dataclasses import replace

import mcap.writer
import mcap_ros2.writer
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recordings import ROS1, ROS2, bag, cut, grey, image
from ruamel.yaml import YAML

from vodet_ros.core.errors import DataError
from vodet_ros.media.source import open_recording, open_source

THREE = [("/cam/image_raw", 100 + number, grey(number, 7 * number)) for number in range(3)]
THREE_READ = [(0, 0, 100), (1, 7, 101), (2, 14, 102)]


def read(path, topic=None):
    return [(frame.rgb[0, 0, 0], frame.stamp_ns, frame.log_ns) for frame in open_source(path, topic)]


def part(folder):
    return next(path for path in folder.iterdir() if path.name != "metadata.yaml")


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
@pytest.mark.parametrize("compression", ["NONE", "FILE", "MESSAGE"])
def test_a_bag_is_read_with_or_without_its_metadata_and_as_a_lone_file(tmp_path, storage, compression):
    folder = bag(tmp_path / "bag", THREE, storage, compression).rename(tmp_path / "run #1? 100%25")
    assert read(folder) == read(folder / "metadata.yaml") == read(part(folder)) == THREE_READ
    (folder / "metadata.yaml").unlink()
    assert read(folder) == THREE_READ


@pytest.mark.parametrize("compression", ["NONE", "BZ2", "LZ4"])
def test_a_ros_1_bag(tmp_path, compression):
    rows = [
        ("cam/compressed", 100 + number, grey(number, 7 * number, suffix=".png", store=ROS1)) for number in range(3)
    ]
    assert read(bag(tmp_path / "a.bag", rows, compression=compression), "/cam/compressed") == THREE_READ


def test_a_lone_mcap_from_the_mcap_package(tmp_path):
    with mcap_ros2.writer.Writer(str(tmp_path / "a.mcap")) as writer:
        kind = "sensor_msgs/msg/Image"
        schema = writer.register_msgdef(kind, ROS2.generate_msgdef(kind, ros_version=2)[0])
        for topic, log_ns, message in THREE:
            writer.write_message(topic, schema, replace(message, data=message.data.tobytes()), log_ns)
    assert read(tmp_path / "a.mcap") == THREE_READ


def mcap_file(path, images, kind="sensor_msgs/msg/Image", encoding="cdr", profile="", **options):
    """With channels of JSON, of protobuf and without a schema beside the camera's."""
    with path.open("wb") as file:
        writer = mcap.writer.Writer(file, **options)
        writer.start(profile)
        for name, schema in (("json", "jsonschema"), ("protobuf", "protobuf"), ("cbor", None)):
            schema_id = writer.register_schema("notes.Note", schema, b"\xff") if schema else 0
            writer.add_message(writer.register_channel(f"/{name}", name, schema_id), 200, b"{}", 200)
        camera = writer.register_channel("cam", encoding, writer.register_schema(kind, "ros2msg", b""))
        serialise = ROS1.serialize_ros1 if encoding == "ros1" else ROS2.serialize_cdr
        for log_ns, message in enumerate(images, 100):
            writer.add_message(camera, log_ns, bytes(serialise(message, message.__msgtype__)), log_ns)
        writer.finish()
    return path


NO_SUMMARY = dict.fromkeys(("repeat_channels", "repeat_schemas", "use_statistics", "use_summary_offsets"), False)
NO_SUMMARY["index_types"] = mcap.writer.IndexType.NONE


@pytest.mark.parametrize(
    "options",
    [
        {"profile": "ros2"},
        {"kind": "sensor_msgs/Image"},
        {"kind": "sensor_msgs::msg::Image", "compression": mcap.writer.CompressionType.LZ4},
        {"kind": "sensor_msgs/Image", "encoding": "ros1", "profile": "ros1"},
        {"kind": "sensor_msgs/Image", "encoding": "ros1", "profile": "ros2"},
        {"index_types": mcap.writer.IndexType.CHUNK, "chunk_size": 1},
        {"use_chunking": False},
        *[{name: value} for name, value in NO_SUMMARY.items()],
        NO_SUMMARY,
    ],
    ids=str,
)
def test_any_whole_mcap_is_read_and_only_a_damaged_one_is_called_so(tmp_path, options):
    store = ROS1 if options.get("encoding") == "ros1" else ROS2
    path = mcap_file(tmp_path / "a.mcap", [grey(number, 7 * number, store=store) for number in range(3)], **options)
    assert (open_recording(path).counts, read(path)) == ({"/cam": 3}, THREE_READ)
    with pytest.raises(DataError, match=r"cut short or damaged \(it has no end"):
        read(cut(path))


def test_an_image_channel_that_is_not_ros_is_named_with_its_encoding(tmp_path):
    with pytest.raises(DataError, match=r"no Image.*/cam \(sensor_msgs/msg/Image as json\)"):
        read(mcap_file(tmp_path / "a.mcap", [grey(0, 0)], encoding="json"))


@pytest.mark.parametrize("options", [{}, {"use_chunking": False}, NO_SUMMARY], ids=str)
def test_no_mcap_is_loaded_whole(tmp_path, options):
    path = mcap_file(tmp_path / "a.mcap", [image(np.zeros((300, 400, 3), np.uint8), 0)] * 100, **options)
    tracemalloc.start()
    count, (_, peak) = sum(1 for _ in open_source(path)), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (count, peak < 25 * 300 * 400 * 3) == (100, True)


def test_a_humble_db3_has_no_definitions(tmp_path):
    with closing(sqlite3.connect(tmp_path / "humble_0.db3")) as db, db:
        db.executescript("""
            CREATE TABLE schema(schema_version INTEGER PRIMARY KEY, ros_distro TEXT);
            CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type, serialization_format, offered_qos_profiles);
            CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER, data BLOB);
            INSERT INTO schema VALUES (3, 'humble');
            INSERT INTO topics VALUES (1, '/cam', 'sensor_msgs/msg/Image', 'cdr', ''), (2, '/b', 'a/msg/B', 'cdr', '');
            INSERT INTO messages VALUES (1, 2, 99, x'00010000');
        """)
        for _, log_ns, message in THREE:
            data = ROS2.serialize_cdr(message, message.__msgtype__)
            db.execute("INSERT INTO messages VALUES (NULL, 1, ?, ?)", (log_ns, data))
    assert read(tmp_path / "humble_0.db3") == THREE_READ


@pytest.mark.parametrize("compression", ["NONE", "FILE"])
def test_a_split_bag_is_read_in_order_and_a_missing_part_is_named(tmp_path, compression):
    (folder := tmp_path / "split").mkdir()
    for number, row in zip((9, 10, 11), THREE, strict=True):
        shutil.copy(part(last := bag(tmp_path / f"split_{number}", [row], compression=compression)), folder)
    assert read(folder) == THREE_READ
    metadata, suffix = YAML().load(last / "metadata.yaml"), "".join(part(last).suffixes)
    metadata["rosbag2_bagfile_information"]["relative_file_paths"] = [f"split/split_{n}{suffix}" for n in (9, 10, 11)]
    YAML().dump(metadata, folder / "metadata.yaml")
    assert read(folder) == THREE_READ
    (folder / f"split_10{suffix}").unlink()
    with pytest.raises(DataError, match=f"split_10{suffix}, which is missing"):
        read(folder)


def test_separate_bags_in_a_folder_are_not_joined(tmp_path):
    for name in ("monday", "tuesday"):
        shutil.copy(part(bag(tmp_path / name, THREE)), tmp_path)
    with pytest.raises(DataError, match="2 separate bags"):
        read(tmp_path)


def test_a_converted_drive_of_several_cameras_is_read_by_its_left_colour_one(tmp_path):
    cameras = [
        (f"/kitti/camera_{name}_left/image_raw", 5, grey(level, 4)) for name, level in (("gray", 1), ("color", 9))
    ]
    assert read(bag(tmp_path / "a", cameras)) == [(9, 4, 5)]


def test_several_image_topics_or_none_are_listed(tmp_path):
    note = ROS2.types["std_msgs/msg/String"]("hello")
    two = bag(tmp_path / "two", [*THREE, ("/rear/compressed", 5, grey(9, 4, suffix=".png")), ("/note", 6, note)])
    for topic in (None, "/note"):
        with pytest.raises(DataError, match=r"--topic from: /cam/image_raw \(3 frames\), /rear/compressed \(1 "):
            read(two, topic)
    assert read(two, "rear/compressed") == [(9, 4, 5)]
    with pytest.raises(DataError, match=r"no Image.*/note \(std_msgs/msg/String\)"):
        read(bag(tmp_path / "none", [("/note", 6, note)]))


@pytest.mark.parametrize("share", [0, 0.3, 0.95])
@pytest.mark.parametrize(
    ("storage", "compression", "remedy"),
    [
        ("MCAP", "NONE", "mcap recover"),
        ("SQLITE3", "NONE", ".recover"),
        ("MCAP", "FILE", "zstd -d"),
        ("1", "", "reindex"),
    ],
)
def test_a_bag_that_is_cut_short_says_how_to_recover_it(tmp_path, storage, compression, remedy, share):
    if storage == "1":
        path = file = bag(tmp_path / "a.bag", [("/cam", 1, grey(0, 0, store=ROS1))])
    else:
        file = part(path := bag(tmp_path / "a", THREE, storage, compression))
    cut(file, share)
    with pytest.raises(DataError, match=f"{file.name}: is cut short.*{remedy}"):
        read(path)


def test_messages_left_in_a_journal_are_not_lost_in_silence(tmp_path):
    file = part(bag(tmp_path / "a", THREE, "SQLITE3"))
    with closing(sqlite3.connect(file)) as db:
        db.executescript("PRAGMA journal_mode=WAL; INSERT INTO messages SELECT NULL, 1, 200, data FROM messages")
        with pytest.raises(DataError, match="wal_checkpoint"):
            read(file)
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        assert len(read(file)) == 6


def test_damaged_frames_are_skipped_and_a_topic_of_nothing_else_is_refused(tmp_path, caplog):
    short = ("/cam/image_raw", 101, replace(THREE[1][2], data=THREE[1][2].data[:10]))
    recording = open_recording(bag(tmp_path / "some", [THREE[0], short, THREE[2]]))
    assert ([frame.stamp_ns for frame in recording.frames()], recording.skipped) == ([0, 14], 1)
    assert "needs 4,608 bytes" in caplog.text
    with pytest.raises(DataError, match=r"no frames that can be read.*is depth"):
        read(bag(tmp_path / "depth", [("/depth", 1, replace(THREE[0][2], encoding="32FC1"))]))


def test_metadata_is_read_as_people_save_it_or_the_line_is_named(tmp_path):
    metadata = bag(tmp_path / "a", THREE) / "metadata.yaml"
    clean = metadata.read_text()
    metadata.write_bytes(("\ufeff" + clean.replace("\n", "  \r\n\r\n")).encode())
    assert read(tmp_path / "a") == THREE_READ
    for text, words in (
        (clean.replace("  ", "\t"), "metadata.yaml.*line 2"),
        ("", "information: Field required"),
        (clean[: clean.index("  files")], "required"),
    ):
        metadata.write_text(text)
        with pytest.raises(DataError, match=f"{words}.*remove it"):
            read(tmp_path / "a")


@settings(max_examples=30)
@given(st.sampled_from(["MCAP", "SQLITE3"]), st.floats(0, 0.999), st.binary(min_size=1, max_size=8))
def test_damage_anywhere_gives_frames_or_our_own_error(tmp_path_factory, storage, place, noise):
    file = part(bag(tmp_path_factory.mktemp("fuzz") / "a", THREE, storage))
    with file.open("r+b") as damaged:
        damaged.seek(int(place * file.stat().st_size))
        damaged.write(noise)
    frames, refusal = [], ""
    try:
        frames = read(file)
    except DataError as error:
        refusal = str(error)
    assert 1 <= len(frames) <= 3 or (refusal.startswith(str(file)) and "\n" not in refusal)
