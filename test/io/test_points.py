import array
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pointsight.errors import PointsightError
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.extent import check_extent
from pointsight.io.messages.points import DATATYPES, decode_cloud, encode_cloud, view_points
from pointsight.io.messages.types import POINT_CLOUD, build, deserialize, header, serialize

STAMP = 1_700_000_000_250_000_000


def message(columns, offsets=None, step=None, rows=1, row_padding=0, order="<"):
    """A cloud laid out byte by byte, without the encoder."""
    sizes = [values.dtype.itemsize for values in columns.values()]
    offsets, step = offsets or np.cumsum([0, *sizes[:-1]]).tolist(), step or sum(sizes)
    points, fields = np.full((len(columns["x"]), step), 0xAB, np.uint8), []
    for (name, values), offset, size in zip(columns.items(), offsets, sizes, strict=True):
        points[:, offset : offset + size] = values.astype(values.dtype.newbyteorder(order))[:, None].view(np.uint8)
        datatype = DATATYPES[values.dtype]
        fields.append(build("sensor_msgs/msg/PointField", name=name, offset=offset, datatype=datatype, count=1))
    data = np.pad(points.reshape(rows, -1), ((0, 0), (0, row_padding)))
    shape = {"height": rows, "width": len(points) // rows, "point_step": step, "row_step": data.shape[1]}
    msg = build(
        POINT_CLOUD, header=header(STAMP, "lidar"), fields=fields, is_bigendian=order == ">", data=data.ravel(), **shape
    )
    return deserialize(serialize(msg), POINT_CLOUD)


def xyz_of(cloud, dtype="f4"):
    return dict(zip("xyz", cloud.xyz.T.astype(dtype), strict=True))


@given(
    precision=st.sampled_from(["f4", "f8"]),
    intensity=st.sampled_from(["u1", "u2", "f4"]),
    places=st.permutations(range(5)),
    gaps=st.lists(st.integers(0, 5), min_size=5, max_size=5),
    rows=st.sampled_from([1, 4]),
    row_padding=st.integers(0, 9),
    order=st.sampled_from("<>"),
)
def test_every_layout_gives_the_same_cloud(sweep, precision, intensity, places, gaps, rows, row_padding, order):
    times = np.linspace(0, 0.1, len(sweep))
    columns = xyz_of(sweep, precision) | {"intensity": sweep.intensity.astype(intensity), "time": times}
    offsets, step = [0] * 5, 0
    for place, gap in zip(places, gaps, strict=True):
        offsets[place], step = step, step + list(columns.values())[place].itemsize + gap
    cloud = decode_cloud(message(columns, offsets, step, rows, row_padding, order))
    np.testing.assert_array_equal(cloud.xyz, sweep.xyz)
    np.testing.assert_array_equal(cloud.intensity, sweep.intensity)
    np.testing.assert_allclose(cloud.time, times, atol=1e-7)
    assert (cloud.rows, cloud.xyz.dtype, cloud.xyz.flags.c_contiguous) == (rows, np.float32, True)


@pytest.mark.parametrize("step", [15, 26, 48])
def test_odd_steps_are_viewed_without_a_copy(sweep, step):
    msg = message(xyz_of(sweep), step=step)
    assert np.shares_memory(view_points(msg), msg.data)
    np.testing.assert_array_equal(decode_cloud(msg).xyz, sweep.xyz)
    assert decode_cloud(msg).intensity is None


def test_rclpys_arrays_and_a_wrong_row_step_are_taken(sweep):
    msg = message(xyz_of(sweep), rows=4)
    for row_step in (0, len(msg.data)):
        cloud = decode_cloud(replace(msg, data=array.array("B", msg.data.tobytes()), row_step=row_step))
        np.testing.assert_array_equal(cloud.xyz, sweep.xyz)


@pytest.mark.parametrize(
    ("name", "dtype", "per_second", "origin", "start"),
    [
        ("time", "f4", 1, 0, 0),
        ("time", "f4", 1, 0, -0.1),  # stamped at the sweep's end
        ("time", "f4", 1e3, 0, 0),
        ("t", "u4", 1e9, 0, 0),
        ("offset_time", "u4", 1e6, 0, 0),
        ("timestamp", "f8", 1, STAMP / 1e9, 0),
        ("timestamp", "f8", 1e9, STAMP / 1e9, -0.05),
        ("timestamp", "u8", 1e9, STAMP / 1e9, 0),
        ("timestamp", "f8", 1, 5000, 0),  # the sensor's own clock
    ],
)
def test_times_become_seconds_after_the_stamp(sweep, name, dtype, per_second, origin, start):
    seconds = start + np.linspace(0, 0.1, len(sweep))
    values = ((origin + seconds) * per_second).astype(dtype)
    values[7] = seconds[7] = 0  # a missing return
    np.testing.assert_allclose(decode_cloud(message(xyz_of(sweep) | {name: values})).time, seconds, atol=2e-6)


@pytest.mark.parametrize("times", [np.zeros(600), np.full(600, np.nan), np.linspace(1.7e9, 1.7e9 + 128, 600)])
def test_times_that_tell_nothing_are_dropped(sweep, times):
    assert decode_cloud(message(xyz_of(sweep) | {"time": times.astype("f4")})).time is None


def test_an_organised_cloud_keeps_its_shape_and_missing_returns(sweep):
    xyz = sweep.xyz.copy()
    xyz[:4] = [[np.nan] * 3, [np.inf] * 3, [-np.inf] * 3, [0] * 3]
    msg = encode_cloud(header(1, "lidar"), Cloud(xyz, rows=6))
    assert (msg.height, msg.width, msg.is_dense) == (6, 100, False)
    np.testing.assert_array_equal(decode_cloud(msg).xyz, xyz)


def test_an_empty_cloud_has_no_points():
    assert len(decode_cloud(build(POINT_CLOUD))) == 0
    assert len(decode_cloud(encode_cloud(header(1, ""), Cloud(np.empty((0, 3)))))) == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"width": 601}, "cut short: 7,200 bytes for 601 × 1"),
        ({"point_step": 10}, "'z' ends past its point_step"),
        ({"fields": []}, "no field 'x'"),
        ({"width": 2**31, "height": 2**31}, "past the limit"),
    ],
)
def test_a_broken_cloud_names_the_cause(sweep, change, cause):
    with pytest.raises(PointsightError, match=cause):
        decode_cloud(replace(message(xyz_of(sweep)), **change))


@pytest.mark.parametrize(
    ("scale", "shift", "cause"), [(1000, 0, "millimetres"), (1, (5e5, 5.4e6, 300), "UTM"), (1, (900, 0, 0), "map")]
)
def test_the_extent_suggests_the_mistake(sweep, scale, shift, cause):
    check_extent(sweep.xyz)
    with pytest.raises(PointsightError, match=cause):
        check_extent(sweep.xyz * scale + shift)


@pytest.mark.filterwarnings("error")
def test_corrupt_messages_decode_or_raise_our_error(sweep, mutations):
    raw = bytes(serialize(encode_cloud(header(STAMP, "a"), replace(sweep, time=np.linspace(0, 0.1, 600))[:20])))
    decoded = 0
    for data in mutations(raw, 1500):
        with suppress(PointsightError):
            decoded += decode_cloud(deserialize(data, POINT_CLOUD)).xyz.shape[1] == 3
    assert 100 < decoded < 1400


def test_a_real_message_with_a_step_of_26(data):
    msg = deserialize((data("recordings") / "bags/pointcloud2_step26.cdr").read_bytes(), POINT_CLOUD)
    cloud = decode_cloud(msg)
    assert (msg.point_step, len(cloud)) == (26, 64_000)
    assert np.ptp(cloud.time) == pytest.approx(0.05, abs=0.001)  # 20 Hz
    check_extent(cloud.xyz)
