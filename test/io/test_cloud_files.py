import struct
from contextlib import suppress

import lzf
import numpy as np
import pytest

from pointsight.errors import PointsightError
from pointsight.io.clouds.files import read_cloud


def rows_of(cloud):
    return np.column_stack([cloud.xyz, cloud.intensity])


def as_text(table):
    return "".join(" ".join(map(repr, row)) + "\n" for row in table.tolist()).encode()


def pcd(cloud, kind):
    """With the padding fields that PCL writes, one of them of count 0."""
    head = (
        "# .PCD v0.7\nVERSION 0.7\nFIELDS x y z _ intensity _\nSIZE 4 4 4 4 4 1\nTYPE F F F F F U\nCOUNT 1 1 1 1 1 0\n"
        f"WIDTH {len(cloud) // 2}\nHEIGHT 2\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {len(cloud)}\nDATA {kind}\n"
    )
    table = np.insert(rows_of(cloud), 3, 0, axis=1)
    packed = lzf.compress(table.T.tobytes(), 2 * table.nbytes)
    compressed = struct.pack("<II", len(packed), table.nbytes) + packed
    return head.encode() + {"ascii": as_text(table), "binary": table.tobytes(), "binary_compressed": compressed}[kind]


def ply(cloud, kind):
    """As CloudCompare names its fields, and with a mesh's faces."""
    properties = "".join(f"property double {name}\n" for name in ("X", "Y", "Z", "scalar_Intensity"))
    head = f"ply\nformat {kind} 1.0\ncomment é\nelement vertex {len(cloud)}\n{properties}"
    head += "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
    if kind == "ascii":
        return head.encode() + as_text(rows_of(cloud)) + b"3 0 1 2\n"
    return head.encode() + rows_of(cloud).astype(">f8" if "big" in kind else "<f8").tobytes() + b"\3" + bytes(12)


FORMATS = [(pcd, kind) for kind in ("ascii", "binary", "binary_compressed")]
FORMATS += [(ply, kind) for kind in ("ascii", "binary_little_endian", "binary_big_endian")]


@pytest.mark.parametrize(("write", "kind"), FORMATS)
def test_every_format_gives_the_same_cloud(sweep, tmp_path, write, kind):
    path = tmp_path / f"scan.{write.__name__.upper()}"
    path.write_bytes(write(sweep, kind))
    np.testing.assert_array_equal(rows_of(read_cloud(path)), rows_of(sweep))
    assert read_cloud(path).rows == (2 if write is pcd else 1)


@pytest.mark.parametrize("write", [pcd, ply])
def test_text_saved_on_windows_is_the_same(sweep, tmp_path, write):
    path = tmp_path / f"scan.{write.__name__}"
    path.write_bytes(b"\xef\xbb\xbf" + write(sweep, "ascii").replace(b"\n", b"\r\n\r\n"))
    np.testing.assert_array_equal(rows_of(read_cloud(path)), rows_of(sweep))


@pytest.mark.parametrize(("write", "kind"), FORMATS)
@pytest.mark.parametrize("kept", [0, 60, 2000])
def test_a_cut_off_file_is_named(sweep, tmp_path, write, kind, kept):
    path = tmp_path / f"scan.{write.__name__}"
    path.write_bytes(write(sweep, kind)[:kept])
    with pytest.raises(PointsightError, match=f"{path.name}: .*cut off"):
        read_cloud(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("write", "kind"), FORMATS)
def test_corrupt_files_are_read_or_raise_our_error(sweep, tmp_path, mutations, write, kind):
    path, read = tmp_path / f"scan.{write.__name__}", 0
    for data in mutations(write(sweep[:20], kind), 300):
        path.write_bytes(data)
        with suppress(PointsightError):
            read += read_cloud(path).xyz.shape[1] == 3
    assert 0 < read < 300


def test_too_many_points_are_refused_from_the_header(sweep, tmp_path):
    (tmp_path / "big.pcd").write_bytes(pcd(sweep, "binary").replace(b"POINTS 600", b"POINTS 4000000000"))
    with (tmp_path / "big.bin").open("wb") as file:
        file.truncate(2**32)
    for name in ("big.pcd", "big.bin"):
        with pytest.raises(PointsightError, match=f"{name}.*past the limit of 10,000,000"):
            read_cloud(tmp_path / name)


def test_bin_files_of_four_or_five_columns_are_told_apart(sweep, tmp_path):
    table, path = np.tile(rows_of(sweep), (4, 1)), tmp_path / "scan.bin"
    for columns in (table, np.insert(table, 4, 31, axis=1)):
        columns.tofile(path)
        np.testing.assert_array_equal(rows_of(read_cloud(path)), table)
    for other in (table[:, :3], table.astype("f8"), table.astype("f8") * 1.1, table.astype(">f4")):
        other.tofile(path)
        with pytest.raises(PointsightError, match="not float32 x y z intensity"):
            read_cloud(path)
    path.write_bytes(table.tobytes()[:-4])
    with pytest.raises(PointsightError, match="cut off"):
        read_cloud(path)


def test_npy_files_of_any_shape_and_precision(sweep, tmp_path):
    path, table = tmp_path / "scan.npy", rows_of(sweep)
    named = table.view([(name, "f4") for name in ("x", "y", "z", "intensity")]).ravel()
    for array in (table, np.asfortranarray(table, "f8"), np.hstack([table, table]), table.reshape(6, 100, 4), named):
        np.save(path, array)
        np.testing.assert_array_equal(rows_of(read_cloud(path)), table)
        assert read_cloud(path).rows == (6 if array.ndim == 3 else 1)
    np.save(path, sweep.xyz)
    assert read_cloud(path).intensity is None


@pytest.mark.parametrize(("array", "cause"), [(np.zeros((3, 600)), "shape"), (np.array([{}]), "Python objects")])
def test_an_npy_file_that_is_no_cloud_is_refused(tmp_path, array, cause):
    np.save(tmp_path / "scan.npy", array)
    with pytest.raises(PointsightError, match=cause):
        read_cloud(tmp_path / "scan.npy")


def test_real_files_agree_with_open3d(data):
    open3d = pytest.importorskip("open3d")
    paths = sorted((data("recordings") / "clouds").glob("*.pcd"))
    for path in paths:
        expected = np.asarray(open3d.io.read_point_cloud(str(path)).points, np.float32)
        np.testing.assert_array_equal(read_cloud(path).xyz, expected, path.name)
    assert len(paths) == 10


def test_a_compressed_pcd_is_not_unpacked_past_what_its_bytes_can_hold(tmp_path):
    head = b"FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 9000000\nDATA binary_compressed\n"
    (tmp_path / "a.pcd").write_bytes(head + np.array([4, 12 * 9_000_000, 0], "<u4").tobytes())
    with pytest.raises(PointsightError, match="4 bytes that unpack to 108,000,000"):
        read_cloud(tmp_path / "a.pcd")
    zeros = lzf.compress(bytes(120_000))  # as dense as LZF gets
    sizes = np.array([len(zeros), 120_000], "<u4").tobytes()
    (tmp_path / "a.pcd").write_bytes(head.replace(b"9000000", b"10000") + sizes + zeros)
    assert len(read_cloud(tmp_path / "a.pcd")) == 10_000
