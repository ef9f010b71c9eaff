import json

import numpy as np
import pytest

from pointsight.errors import PointsightError
from pointsight.geometry.labels import INDOOR_LABELS
from pointsight.io.point_sets.modelnet import read_modelnet
from pointsight.io.point_sets.scenes import read_scenes
from pointsight.io.point_sets.shapenet_part import read_shapenet_part

TRIANGLES = "6 2 0\n0 0 0\n1 0 0\n0 1 0\n0 0 5\n3 0 5\n0 1 5\n3 0 1 2\n3 3 4 5\n"  # the upper has 3 times the area


def write(root, files):
    """As Windows' Notepad would."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n\n", "utf-8-sig", newline="\r\n")
    return root


@pytest.mark.parametrize("header", ["OFF\n", "OFF"])
def test_modelnet_meshes_are_sampled_by_area(tmp_path, header):
    write(tmp_path, {"night_stand/train/a.off": header + TRIANGLES, "night_stand/test/b.off": "OFF\n6 2 0\n0 0"})
    ((category, xyz, _),) = read_modelnet(tmp_path, "train")
    assert category == "night_stand" and np.mean(xyz[:, 2] > 1) == pytest.approx(0.75, abs=0.02)
    with pytest.raises(PointsightError, match=r"b\.off"):
        list(read_modelnet(tmp_path, "test"))
    with pytest.raises(PointsightError, match="no shapes such as chair/val"):
        read_modelnet(tmp_path, "val")


def test_resampled_modelnet_is_turned_upright(tmp_path):
    write(tmp_path, {"modelnet40_test.txt": "tv_stand_0001", "tv_stand/tv_stand_0001.txt": "1,2,3,0,1,0"})
    ((category, xyz, _),) = read_modelnet(tmp_path, "test")
    assert (category, xyz.tolist()) == ("tv_stand", [[1, -3, 2]])


@pytest.mark.parametrize(
    "files",
    [
        {"0379/a.txt": "1 2 3 0 0 1 36.000000\n4 5 6 0 0 1 37.000000"},
        {"0379/points/a.pts": "1 2 3\n4 5 6", "0379/points_label/a.seg": "36\n37"},
    ],
)
def test_both_editions_of_shapenet_part_read_alike(tmp_path, files):
    lists = {f"train_test_split/shuffled_{name}_file_list.json": json.dumps(["shape_data/0379/a"]) for name in "xy"}
    write(tmp_path, files | lists | {"synsetoffset2category.txt": "Airplane\t0269\nMug\t0379"})
    (category, xyz, parts), _ = read_shapenet_part(tmp_path, "x,y")
    assert (category, xyz.tolist(), parts.tolist()) == ("mug", [[1, -3, 2], [4, -6, 5]], [36, 37])
    with pytest.raises(PointsightError, match="shuffled_z_file_list"):
        list(read_shapenet_part(tmp_path, "z"))


def test_s3dis_rooms_are_made_of_their_objects(tmp_path):
    room = {"floor_1": "0 0 0 255 0 51\n1 0 0 18\x105 0 0\n2 0 0 0 0 0", "stairs_12": "1 1 1 0 0 0"}
    write(tmp_path, {f"Area_{n}/office_1/Annotations/{name}.txt": text for n in (1, 5) for name, text in room.items()})
    (scene,) = read_scenes(tmp_path, "5")
    assert [scene.names[label] for label in scene.label] == ["floor", "floor", "clutter"]
    assert scene.xyz[:, 0].tolist() == [0, 2, 1] and scene.colour[0] == pytest.approx([1, 0, 0.2])
    with pytest.raises(PointsightError, match="no split '2'; it has 1, 5"):
        read_scenes(tmp_path, "2")


def test_depth_images_become_upright_scenes(data):
    floors = []
    for scene, _ in zip(read_scenes(data("nyu_depth_v2"), "train"), range(8), strict=False):
        if len(z := scene.xyz[scene.label == INDOOR_LABELS.index("floor"), 2]) > 2000:
            floors.append((np.median(z), z.std()))
    assert floors and all(height < -0.7 and spread < 0.2 for height, spread in floors)
