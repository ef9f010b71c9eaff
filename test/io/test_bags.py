import sqlite3
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
import yaml
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from pointsight.errors import PointsightError
from pointsight.geometry.cloud import Cloud
from pointsight.io.bag_writer import BagWriter
from pointsight.io.messages.points import decode_cloud, encode_cloud
from pointsight.io.messages.types import POINT_CLOUD, TF, TYPES, build, header, serialize, stamp_of
from pointsight.io.recording import open_recording

NOETIC = get_typestore(Stores.ROS1_NOETIC)
KINDS = ["ours", "ours zstd", "db3", "db3 file", "db3 message", "mcap file", "mcap loose", "mcap ros1"]
KINDS += ["bag", "bag lz4", "bag bz2"]


def cloud_at(time, points=6000):
    return encode_cloud(header(time, "lidar"), Cloud(np.random.default_rng(time).random((points, 3), np.float32)))


def write(kind, path, times, points=6000):
    """A bag from another library's writer, unless it is "ours". Gives what to open, and the file with the data."""
    (storage, _, option), clouds = kind.partition(" "), ((time, cloud_at(time, points)) for time in times)
    if storage == "ours":
        with BagWriter(path, compress=bool(option)) as bag:
            for time, msg in clouds:
                bag.write("/points", time, msg)
    elif storage == "bag":
        bag = rosbag1.Writer(path := path.with_suffix(".bag"))
        if option:
            bag.set_compression(bag.CompressionFormat[option.upper()])
        with bag:
            connection = bag.add_connection("points", POINT_CLOUD, typestore=NOETIC)
            for time, msg in clouds:
                bag.write(connection, time, TYPES.cdr_to_ros1(serialize(msg), POINT_CLOUD))
    elif option in ("loose", "ros1"):
        with (path := path.with_suffix(".mcap")).open("wb") as file:
            bag, old = McapWriter(file, use_chunking=option == "ros1"), option == "ros1"
            bag.start("ros1" if old else "ros2")
            schema = bag.register_schema("sensor_msgs/PointCloud2" if old else POINT_CLOUD, "ros2msg", b"")
            channel = bag.register_channel("/points", "ros1" if old else "cdr", schema)
            for time, msg in clouds:
                raw = TYPES.cdr_to_ros1(serialize(msg), POINT_CLOUD) if old else serialize(msg)
                bag.add_message(channel, time, bytes(raw), time)
            bag.finish()
    else:
        plugin = rosbag2.StoragePlugin["MCAP" if storage == "mcap" else "SQLITE3"]
        bag = rosbag2.Writer(path, version=9, storage_plugin=plugin)
        bag.set_compression(rosbag2.CompressionMode[option.upper() or "NONE"], rosbag2.CompressionFormat.ZSTD)
        with bag:
            connection = bag.add_connection("/points", POINT_CLOUD, typestore=TYPES)
            for time, msg in clouds:
                bag.write(connection, time, serialize(msg))
    return path, path if path.is_file() else next(file for file in path.iterdir() if file.suffix != ".yaml")


def read(path):
    """The times of the clouds, each of which is checked, and the losses."""
    with open_recording(path) as recording:
        times = []
        for message in recording.messages(["/points"]):
            cloud = decode_cloud(message.decode())
            np.testing.assert_array_equal(cloud.xyz, decode_cloud(cloud_at(message.time, len(cloud))).xyz)
            times.append(stamp_of(message.decode()))
        return times, recording.losses


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_is_read_in_time_order_with_or_without_metadata(tmp_path, kind):
    times = [*range(0, 20, 2), *range(1, 20, 2)]  # as a script that writes one thing after another
    (tmp_path / "a").mkdir()
    made = write(kind, tmp_path / "a/b", times)
    odd = (tmp_path / "a").rename(tmp_path / "run #1?")
    path, file = (odd / each.relative_to(tmp_path / "a") for each in made)
    assert read(path) == read(file) == (sorted(times), [])
    if path.is_dir():
        (path / "metadata.yaml").unlink()
    with open_recording(path) as recording:
        assert [(t.name, t.type, t.count) for t in recording.topics.values()] == [("/points", POINT_CLOUD, 20)]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "bag bz2"])
def test_a_cut_off_bag_gives_what_is_left_and_says_so(tmp_path, kind):
    path, file = write(kind, tmp_path / "b", range(40))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    times, losses = read(path)
    assert times == list(range(len(times)))
    assert 20 <= len(times) <= 24
    assert len(losses) == 1
    assert "cut off" in losses[0]


@pytest.mark.parametrize("kind", ["ours", "ours zstd"])
def test_damage_in_the_middle_costs_one_chunk(tmp_path, kind):
    path, file = write(kind, tmp_path / "b", range(40))
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)
    times, [loss] = read(path)
    assert times == [*range(15), *range(30, 40)]
    assert "b_0.mcap is damaged" in loss


def test_an_unclosed_sqlite_bag_is_read_with_its_log(tmp_path):
    path, file = write("db3", tmp_path / "b", [1])
    recorder = sqlite3.connect(file)
    recorder.execute("PRAGMA journal_mode = WAL")
    recorder.execute("INSERT INTO messages VALUES (2, 1, 2, ?)", [serialize(cloud_at(2))])
    recorder.commit()
    assert read(path) == ([1, 2], [])
    recorder.close()


def test_a_split_bag_is_joined_and_a_lost_part_is_reported(tmp_path):
    (folder := tmp_path / "drive").mkdir()
    for part in (0, 2, 10):
        write("ours", tmp_path / str(part), [part])[1].rename(folder / f"drive_{part}.mcap")
    assert read(folder) == ([0, 2, 10], [])
    (folder / "drive_11.mcap").touch()
    metadata = {"rosbag2_bagfile_information": {"relative_file_paths": ["drive_0.mcap", "drive_1.mcap"]}}
    (folder / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    times, (empty, missing) = read(folder)
    assert times == [0, 2, 10]
    assert "drive_11.mcap is empty" in empty
    assert "drive_1.mcap is missing" in missing


def test_unrelated_bags_in_a_folder_are_not_joined(tmp_path):
    for name in ("monday", "tuesday"):
        write("bag", tmp_path / name, [1])
    with pytest.raises(PointsightError, match="several bags"):
        open_recording(tmp_path)


@pytest.mark.parametrize("name", ["x.mcap", "x.db3", "x.bag", "x.db3.zstd", "x.txt"])
def test_a_file_that_is_no_bag_is_named(tmp_path, name):
    (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1\n" * 9)
    with pytest.raises(PointsightError, match=name):
        open_recording(tmp_path / name)


@pytest.mark.parametrize("kind", ["ours", "ours zstd", "mcap loose", "db3", "db3 message", "bag", "bag lz4"])
def test_corrupt_bags_are_read_or_raise_our_error(tmp_path, mutations, kind):
    (_, file), decoded = write(kind, tmp_path / "b", range(3), points=5), 0
    for data in mutations(file.read_bytes(), 200):
        file.write_bytes(data)
        with suppress(PointsightError), open_recording(file) as recording:
            decoded += sum(len(decode_cloud(message.decode())) for message in recording.messages(["/points"]))
    assert 0 < decoded < 200 * 15


@pytest.mark.parametrize("kind", ["ours", "db3", "bag"])
def test_memory_does_not_grow_with_the_bag(tmp_path, kind):
    path, file = write(kind, tmp_path / "b", range(300))
    tracemalloc.start()
    with open_recording(path) as recording:
        count = sum(1 for _ in recording.messages())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 300
    assert peak < file.stat().st_size / 4


@pytest.mark.parametrize("compress", [False, True])
def test_our_bags_are_humbles_and_open_in_rosbags(tmp_path, compress):
    with BagWriter(tmp_path / "b", compress=compress) as bag:
        bag.write("/static", 5, build(TF), latched=True)
        bag.write("/points", 9, cloud_at(9))
    metadata = yaml.safe_load((tmp_path / "b/metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert (metadata["version"], metadata["message_count"], metadata["duration"]) == (5, 2, {"nanoseconds": 4})
    with AnyReader([tmp_path / "b"]) as reader:
        assert [c.ext.offered_qos_profiles[0].durability.name for c in reader.connections] == [
            "TRANSIENT_LOCAL",
            "VOLATILE",
        ]
        assert [reader.deserialize(raw, c.msgtype).__msgtype__ for c, _, raw in reader.messages()] == [TF, POINT_CLOUD]
    assert [topic.latched for topic in open_recording(tmp_path / "b").topics.values()] == [False, True]


def test_only_a_bag_is_replaced_and_only_when_asked(tmp_path):
    path, file = write("ours", tmp_path / "b", [1])
    for output, options, cause in [
        (path, {}, "--overwrite"),
        (path, {"overwrite": True, "inputs": [file]}, "holds the input"),
        (file, {"overwrite": True}, "never replaced"),
        (tmp_path, {"overwrite": True}, "never replaced"),
        (file / "below", {}, "cannot write"),
    ]:
        with pytest.raises(PointsightError, match=cause):
            BagWriter(output, **options)
    with BagWriter(path, overwrite=True) as bag:
        bag.write("/points", 2, cloud_at(2))
        assert read(path) == ([1], [])
    assert read(path) == ([2], [])
    (path / "notes.txt").touch()
    with pytest.raises(PointsightError, match="never replaced"):
        BagWriter(path, overwrite=True)


def test_an_interrupt_keeps_the_old_bag_and_leaves_the_new_one_readable(tmp_path):
    path, _ = write("ours", tmp_path / "b", [1])
    for time, error in ((2, KeyboardInterrupt), (3, KeyboardInterrupt), (4, PointsightError)):
        with pytest.raises(error), BagWriter(path, overwrite=True) as bag:
            bag.write("/points", time, cloud_at(time))
            raise error
    assert {each.name: read(each) for each in tmp_path.iterdir()} == {
        "b": ([1], []),
        "b.partial": ([2], []),
        "b.partial2": ([3], []),
    }


def test_real_bags_agree_with_rosbags(data):
    paths = sorted((data("recordings") / "bags").glob("*.bag"))
    for path in paths:
        with AnyReader([path]) as reader, open_recording(path) as recording:
            expected = sorted((time, connection.topic) for connection, time, _ in reader.messages())
            assert sorted((message.time, message.topic) for message in recording.messages()) == expected
            assert sum(topic.count for topic in recording.topics.values()) == len(expected)
            assert recording.losses == []
    assert len(paths) == 7
