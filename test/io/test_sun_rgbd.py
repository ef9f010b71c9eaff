import numpy as np
import pytest
from scipy.io import savemat

from pointsight.errors import PointsightError
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.inside import box_of_points
from pointsight.io.datasets import open_dataset

POINTS = np.random.default_rng(0).random((50, 6))
SOFA = [1, 3, -0.8, 0.9, 2, 0.8, np.pi / 6]


def test_both_layouts_give_full_sizes_and_an_anticlockwise_yaw(tmp_path):
    packed, root = tmp_path / "packed", tmp_path / "sunrgbd_trainval"
    for folder in (packed, root / "depth", root / "label"):
        folder.mkdir(parents=True)
    np.savez(packed / "000007_pc.npz", pc=POINTS)
    np.save(packed / "000007_bbox.npy", [[1, 3, -0.8, 0.45, 1, 0.4, -np.pi / 6, 2]])
    for name in ("000007", "000008"):
        savemat(root / f"depth/{name}.mat", {"instance": POINTS})
    lines = f"sofa 1 2 3 4 1 3 -0.8 1 0.45 0.4 {3**0.5 / 2} 0.5\r\n\r\nlamp 1 2 3 4 1 3 0 0.1 0.1 0.3 1 0\r\n"
    (root / "label/000007.txt").write_bytes(lines.encode("utf-8-sig"))
    (root / "label/000008.txt").touch()
    (root / "val_data_idx.txt").write_text("7\n")

    for (scan,) in (open_dataset(packed), open_dataset(tmp_path, "val")):
        assert scan.name == "000007" and np.allclose(scan.cloud.xyz, POINTS[:, :3])
        assert np.allclose(scan.boxes.rows, [SOFA]) and list(scan.boxes.name) == ["sofa"]
    assert [len(scan.boxes) for scan in open_dataset(root)] == [1, 0]
    with pytest.raises(PointsightError, match="no split 'test'; it has val"):
        open_dataset(root, "test")
    np.save(packed / "000007_bbox.npy", [SOFA])
    with pytest.raises(PointsightError, match=r"000007_bbox\.npy.*8 columns"):
        open_dataset(packed)[0]


def test_real_boxes_hold_points(data):
    scans = list(open_dataset(data("sunrgbd")))
    assert [len(scan.boxes) for scan in scans] == [3, 8] and list(scans[0].boxes.name) == [
        "bed",
        "night_stand",
        "dresser",
    ]
    table = scans[1].boxes[scans[1].boxes.name == "table"]
    top = scans[1].cloud.xyz[np.abs(scans[1].cloud.xyz[:, 2] + 0.75) < 0.05]
    mirrored = Boxes.upright(table.rows * (1, 1, 1, 1, 1, 1, -1))
    assert (box_of_points(table, top) == 0).sum() > 1.2 * (box_of_points(mirrored, top) == 0).sum()
