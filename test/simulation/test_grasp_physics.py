# ruff: noqa: E402
import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import ConvexHull

mujoco, trimesh = map(pytest.importorskip, ("mujoco", "trimesh"))

from pointsight.cli.main import main
from pointsight.errors import PointsightError
from pointsight.geometry.boxes import CORNERS, Boxes
from pointsight.geometry.pose import make_pose
from pointsight.io.recording import open_recording
from pointsight.simulation.tabletop import items as reading
from pointsight.simulation.tabletop.items import HELD_OUT, Item, read_items, volume
from pointsight.simulation.tabletop.journal import Journal
from pointsight.simulation.tabletop.procedural import procedural_items
from pointsight.simulation.tabletop.rounds import fitting_layout, play_round, share
from pointsight.simulation.tabletop.world import World

DOWN = np.diag([1.0, -1, -1])


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


def block_on_table(size=(0.04, 0.04, 0.06), mass=0.2):
    corners = CORNERS * size
    item = Item("block", corners, ConvexHull(corners).simplices, (corners,), mass / np.prod(size))
    world = World([item], [make_pose(None, (0, 0, size[2] / 2))])
    world.settle()
    return world


def command(*arguments):
    with pytest.raises(SystemExit) as done:
        main(list(map(str, arguments)))
    return done.value.code


def test_each_finger_presses_with_40_newtons_and_the_hand_lifts_10_cm():
    world = block_on_table(mass=0.01)
    assert world.attempt(make_pose(DOWN, (0, 0, 0.04)), 0.08) == (0, True)
    assert world.poses[0, 2, 3] == pytest.approx(0.13, abs=0.002)
    forces = np.zeros((world.data.ncon, 6))
    for contact, force in enumerate(forces):
        mujoco.mj_contactForce(world.model, world.data, contact, force)
    assert forces[:, 0].sum() == pytest.approx(80, rel=0.02)
    assert world.data.contact.dist.min() > -0.001 and (world.data.contact.friction[:, 0] == 0.8).all()
    world.rewind()
    assert world.poses[0, 2, 3] == pytest.approx(0.03, abs=0.0005)


def test_bad_grasps_fail():
    assert block_on_table().attempt(make_pose(DOWN, (0.05, 0, 0.04)), 0.08) == (None, True)  # beside it
    assert block_on_table().attempt(make_pose(DOWN, (0, 0, 0.04)), 0.02) == (None, False)  # not open enough
    assert block_on_table((0.09, 0.09, 0.06)).attempt(make_pose(DOWN, (0, 0, 0.04)), 0.2).lifted is None
    bar = block_on_table((0.3, 0.03, 0.03), mass=1.5)
    assert bar.attempt(make_pose(DOWN, (0.135, 0, 0.015)), 0.08).lifted is None  # it turns between the pads
    bar.rewind()
    assert bar.attempt(make_pose(DOWN, (0, 0, 0.015)), 0.08).lifted == 0


@pytest.mark.parametrize("kind", ["packed", "pile"])
def test_layouts_are_seeded_rest_on_the_table_and_fit_the_hand(kind):
    items = procedural_items(26)
    layout, again = (fitting_layout(np.random.default_rng(3), items, kind) for _ in range(2))
    np.testing.assert_array_equal(layout.poses, again.poses)
    assert len(layout.items) == 5 and abs(layout.triangles()[0][:, 2].min()) < 0.001
    assert all(item.fits(pose[:3, :3]) for item, pose in zip(layout.items, layout.poses, strict=True))
    assert (layout.poses[:, 2, 2].min() > 0.9) == (kind == "packed")
    with pytest.raises(PointsightError, match="do not fit the hand"):
        fitting_layout(np.random.default_rng(0), [item.scaled(20) for item in items], kind)


def test_a_round_ends_after_two_failures_or_when_nothing_is_offered():
    in_the_air = replace(Boxes.upright([(0, 0, 0.2, 0.02, 0.08, 0.05, 0)]), score=np.array([0.5]))
    assert play_round(procedural_items(5), "packed", 0, lambda cloud: in_the_air) == [(0.5, None)] * 2
    assert play_round(procedural_items(5), "pile", 0, lambda cloud: Boxes.upright()) == []


def test_intervals_widen_when_failures_come_in_rounds():
    even, bunched = share([4] * 50, [5] * 50), share([5] * 40 + [0] * 10, [5] * 50)
    assert even.value == bunched.value == 0.8
    assert bunched.low < even.low == pytest.approx(0.746, abs=0.001) and share([5] * 9, [5] * 9).low < 0.95


def test_any_folder_of_meshes_is_read_with_its_masses_and_its_hollows(tmp_path):
    (tmp_path / "pipe" / "scan").mkdir(parents=True)
    trimesh.creation.annulus(0.03, 0.035, 0.06).export(tmp_path / "pipe" / "scan" / "textured.obj")
    trimesh.creation.box((0.03, 0.04, 0.05), make_pose(None, (1, 2, 3))).export(tmp_path / "brick.STL", "stl")
    (tmp_path / "objects.csv").write_bytes(b"\xef\xbb\xbfname, mass_kg\r\n\r\npipe, 0.25\r\n")
    brick, pipe = read_items(tmp_path, "unseen")
    assert len(brick.parts) == 1 and np.abs(brick.parts[0]).max(0) == pytest.approx((0.015, 0.02, 0.025), abs=1e-4)
    assert pipe.density * volume(pipe.parts) == pytest.approx(0.25)
    axis = np.linspace((0.015, 0, -0.03), (-0.015, 0, 0.03))
    for planes in (ConvexHull(part).equations for part in pipe.parts):
        assert (axis @ planes[:, :3].T + planes[:, 3]).max(1).min() > 0


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.txt", "", "holds no meshes"),
        ("empty.obj", "", "no triangles"),
        ("broken.ply", "ply\nformat", "broken.ply"),
        ("flat.obj", "v 0 0 0\nv .1 0 0\nv 0 .1 0\nf 1 2 3", "is flat"),
        ("millimetres.obj", "v 0 0 0\nv 80 0 0\nv 0 80 0\nf 1 2 3", "scale it to metres"),
    ],
)
def test_a_bad_folder_names_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(PointsightError, match=message):
        read_items(tmp_path, "unseen")


def test_a_quarter_of_ycb_is_held_out_with_near_copies_together(data, monkeypatch):
    monkeypatch.setattr(reading, "_read_item", lambda name, path, mass: name)
    train, unseen = (set(read_items(data("ycb"), split)) for split in ("train", "unseen"))
    assert unseen == HELD_OUT and not train & unseen and len(unseen) >= len(train | unseen) / 4
    assert not {name.split("_")[-1] for name in train} & {"airplane", "can"}
    assert not any(name.endswith(("cups", "duplo", "clamp", "ball")) for name in unseen)


def test_the_benchmark_clears_tables_and_resumes(tmp_path, capsys):
    output = tmp_path / "rounds.json"
    assert command("simulate", "grasps", "--rounds", 1, "-o", output) == 0
    printed, rounds = capsys.readouterr().out, json.loads(output.read_text())["rounds"]
    assert sum(each["lifted"] is not None for tries in rounds.values() for each in tries) >= 8
    written = output.stat().st_mtime_ns
    assert command("simulate", "grasps", "--rounds", 1, "-o", output) == 0
    assert capsys.readouterr().out == printed
    assert command("simulate", "grasps", "-o", output, "--set", "min_grasp_score=0.9") == 1
    assert "other min_grasp_score" in capsys.readouterr().err and output.stat().st_mtime_ns == written


@pytest.mark.parametrize("record", [{"rounds": {}}, {"terms": {}, "rounds": {"pile/scorer/0": [{"score": 1}]}}])
def test_a_damaged_record_of_rounds_is_named(tmp_path, record):
    (path := tmp_path / "rounds.json").write_text(json.dumps({"format": 1, **record}))
    with pytest.raises(PointsightError, match=r"rounds\.json"):
        Journal(path, {"objects": []})


def test_tables_are_written_to_a_bag(tmp_path):
    assert command("simulate", "tabletop", "-o", tmp_path / "bag", "--frames", 1) == 0
    with open_recording(tmp_path / "bag") as recording:
        assert {"/depth/image", "/depth/camera_info", "/truth/labels", "/truth/detections"} <= set(recording.topics)
