import pickle
from random import Random

import numpy as np
import pytest

from pointsight.errors import PointsightError
from pointsight.geometry.labels import INDOOR_BOXES, INDOOR_LABELS, NO_LABEL
from pointsight.geometry.pose import rotate, transform
from pointsight.simulation.rooms import library as meshes
from pointsight.simulation.rooms.furniture import chair
from pointsight.simulation.rooms.layouts import LAYOUTS
from pointsight.simulation.rooms.library import KINDS, Library, size_of
from pointsight.simulation.rooms.views import room_views, room_walk

SMALL = {"width": 96, "height": 72}


def write_off(path, vertices, faces, head="OFF\n", end="\n"):
    lines = [f"{len(vertices)} {len(faces)} 0", *(" ".join(map(str, row)) for row in vertices)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((head + end.join([*lines, *(f"3 {a} {b} {c}" for a, b, c in faces)])).encode())


def backwardness(mesh):
    """How far behind the middle the top fifth is, as a share of the depth."""
    depth, _, height = size_of(mesh)
    return -mesh.vertices[mesh.vertices[:, 2] > 0.8 * height, 0].mean() / depth


def test_boxes_hold_their_points_and_every_class_occurs():
    names, labels = set(), set()
    for seed, kind in enumerate([*LAYOUTS] * 2):
        for scan in room_views(seed, Library(), 3, noisy=False, kind=kind, **SMALL):
            world = transform(scan.world_from_sensor, scan.cloud.xyz)
            assert np.abs(world[scan.labels.label == INDOOR_LABELS.index("floor"), 2]).max(initial=0) < 0.015
            boxes = scan.boxes.transformed(scan.world_from_sensor)
            assert np.allclose(boxes.centre[:, 2], boxes.size[:, 2] / 2) and np.allclose(boxes.rotation[:, 2, 2], 1)
            for row, name in enumerate(boxes.name):
                local = (world[scan.labels.instance == boxes.instance[row]] - boxes.centre[row]) @ boxes.rotation[row]
                assert len(local) and (np.abs(local) < boxes.size[row] / 2 + (0.15 if name == "bed" else 0.03)).all()
            names.update(boxes.name)
            labels.update(np.unique(scan.labels.label))
    assert names == set(INDOOR_BOXES) and labels - {NO_LABEL} == set(range(len(INDOOR_LABELS)))


def test_a_seed_gives_the_same_views_and_holes_have_no_label():
    first, again = (list(room_views(5, pickle.loads(pickle.dumps(Library())), 3, **SMALL)) for _ in range(2))
    for scan, same in zip(first, again, strict=True):
        assert np.array_equal(scan.depth, same.depth) and np.array_equal(scan.boxes.rows, same.boxes.rows)
        assert np.array_equal(scan.labels.label == NO_LABEL, scan.depth.ravel() == 0)
    assert any((scan.depth == 0).any() for scan in first) and len({scan.stamp for scan in first}) == 3


def test_in_a_walk_only_the_person_moves_and_as_the_flow_says():
    before, *_, now = scans = list(room_walk(1, Library(), 4, noisy=False, **SMALL))
    person = now.labels.instance[now.flow.dynamic].max()
    assert (
        before.flow is None and not now.flow.velocity[(now.labels.instance != person) & (now.depth.ravel() > 0)].any()
    )
    start, end = (
        transform(s.world_from_sensor, s.cloud.xyz[s.labels.instance == person]).mean(0) for s in (before, now)
    )
    velocity = np.mean(
        [rotate(s.world_from_sensor, s.flow.velocity[s.labels.instance == person]).mean(0) for s in scans[1:]], 0
    )
    assert np.linalg.norm(velocity) > 0.7 and np.allclose((end - start)[:2] / 0.3, velocity[:2], atol=0.3)


@pytest.mark.parametrize("form", [{}, {"head": "OFF"}, {"head": "\ufeffOFF\r\n", "end": "\r\n\r\n"}])
def test_a_mesh_in_any_unit_comes_at_a_real_size_facing_forward(tmp_path, form):
    made = chair(Random(0), 0.5, 0.5, 0.9)
    write_off(tmp_path / "chair/test/a.off", made.vertices[:, [1, 0, 2]] * (39, -39, 39) + 100, made.faces, **form)
    mesh = Library(tmp_path, "test").pick(Random(1), "chair")
    assert np.allclose(size_of(mesh), (0.5, 0.5, 0.9), rtol=0.25) and backwardness(mesh) > 0.3
    with pytest.raises(PointsightError, match="chair/train"):
        Library(tmp_path, "train")


def test_a_heavy_mesh_is_simplified_and_a_cut_one_is_named(tmp_path):
    grid = np.indices((70, 70)).reshape(2, -1).T / 69
    corner = (np.arange(69)[:, None] * 70 + np.arange(69)).reshape(-1, 1)
    path = tmp_path / "bed/test/a.off"
    write_off(path, np.column_stack([grid, grid[:, 1] ** 4]), (corner + np.array([0, 1, 70, 1, 70, 71])).reshape(-1, 3))
    mesh = Library(tmp_path, "test").pick(Random(0), "bed")
    assert 1000 < len(mesh.faces) <= meshes.MOST_FACES and backwardness(mesh) > 0.3
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(PointsightError, match=r"a\.off.*whole"):
        Library(tmp_path, "test").pick(Random(0), "bed")


def test_modelnet_furniture_has_its_back_behind(data):
    library, rng = Library(data("modelnet10_meshes"), "test"), Random(0)
    for kind in ("bed", "chair", "sofa", "toilet"):
        picked = [library.pick(rng, kind) for _ in range(8)]
        assert np.median([backwardness(mesh) for mesh in picked]) > 0.15
        assert all(np.allclose(size_of(mesh), size_of(mesh).clip(*KINDS[kind][1:]), atol=1e-4) for mesh in picked)
