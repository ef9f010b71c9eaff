from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from pointsight.geometry.boxes import Boxes
from pointsight.geometry.depth import optical_pose, pinhole, unproject
from pointsight.geometry.labels import INDOOR_LABELS
from pointsight.geometry.pose import invert, rotate, transform
from pointsight.ops.voxels import voxelise
from pointsight.perception.floor import RoomLeveller
from pointsight.perception.frame import Frame, Scene
from pointsight.perception.motion.room import RoomMotion
from pointsight.perception.obstacles import room_obstacles
from pointsight.perception.points import solid_points
from pointsight.perception.settings import PipelineSettings
from pointsight.perception.warm_up import made_up_room
from pointsight.simulation.depth_noise import DepthNoise, add_noise
from pointsight.simulation.meshes import box, join
from pointsight.simulation.render import render
from pointsight.simulation.rooms.library import Library
from pointsight.simulation.rooms.views import room_views, room_walk

CAMERA = pinhole(200, 150, 165.0)
KINECT = DepthNoise(0.002, 0.0012, step=0.003, jitter=0.4, edge_dropout=0.3)
ROOM = join([box(1, 0, 0, 6, 4, 2.6), box(3.5, 1.4, 0, 0.6, 0.8, 1.2), box(3, -1.6, 0, 0.5, 0.5, 0.6)])


@cache
def walk(seed, frames=16, rate=10.0):
    return list(room_walk(seed, Library(), frames, width=200, height=150, rate=rate))


def scene_of(cloud, leveller, boxes=None, label=None):
    """With true boxes and labels in place of a network's. Also gives the rows of the cloud that it holds."""
    usable = solid_points(cloud, None, 0.1, 10)
    level = leveller(usable.cloud.xyz)
    xyz = transform(level, usable.cloud.xyz)
    voxels = voxelise(xyz, 0.05)
    chances = np.zeros((len(voxels), len(INDOOR_LABELS)), np.float32)
    chances[voxels.of_point, INDOOR_LABELS.index("objects") if label is None else label[usable.index]] = 1
    boxes = Boxes.upright() if boxes is None else boxes.transformed(level)
    parts = (voxels.of_point, voxels.centroids, voxels.centroids[:, 2], chances, INDOOR_LABELS, boxes)
    return Scene(level, xyz, xyz[:, 2], *parts), usable.index


def play(scans, tf=False, **settings):
    motion, leveller = RoomMotion(), RoomLeveller()
    for scan in scans:
        scene, rows = scene_of(scan.cloud, leveller, scan.boxes, scan.labels.label)
        frame = Frame(scan.cloud, scan.stamp, odom_from_sensor=scan.world_from_sensor if tf else None)
        yield (
            scan,
            rows,
            motion.update(frame, scene, PipelineSettings(**settings)).transformed(invert(scene.level_from_sensor)),
        )


def seen(mesh, pose, seed, noise=KINECT):
    depth, face = render(mesh.vertices, mesh.faces, CAMERA, pose)
    return unproject(add_noise(depth, CAMERA, noise, np.random.default_rng(seed), face), CAMERA), face.ravel() // 12


@pytest.mark.parametrize(("seed", "rate", "tf"), [(0, 10, False), (3, 10, False), (3, 30, False), (1, 10, True)])
def test_a_person_walking_past_a_moving_camera_is_dynamic_and_the_room_is_not(seed, rate, tf):
    answers = list(play(walk(seed, 16, rate), tf))
    assert answers[0][2].flow is None
    found, wrong, ids = [], [], set()
    for scan, rows, moved in answers[4:]:
        person = scan.flow.velocity[rows].any(1)
        found.append(moved.flow.dynamic[scan.flow.dynamic[rows]].mean())
        wrong.append(moved.flow.dynamic[~person].mean())
        ids.add(np.bincount(moved.instance[person]).argmax())
        assert "obstacle" not in moved.boxes.name
    assert np.mean(found) > 0.8 and np.mean(wrong) < 0.002 and len(ids) == 1
    track = moved.tracks.boxes.instance == ids.pop()
    assert np.linalg.norm(moved.tracks.velocity[track] - scan.flow.velocity[rows][person].mean(0)) < 0.5
    assert np.linalg.norm(moved.tracks.velocity[moved.tracks.boxes.name != "obstacle"], axis=1).max() < 0.1
    truth = scan.world_from_sensor if tf else invert(answers[0][0].world_from_sensor) @ scan.world_from_sensor
    assert np.allclose(moved.odometry.odom_from_sensor, truth, atol=0.04)


def moves(clouds):
    """A tenth of a second apart, with no labels."""
    motion, leveller = RoomMotion(), RoomLeveller()
    return [
        motion.update(Frame(cloud, 10**9 + index * 10**8), scene_of(cloud, leveller)[0], PipelineSettings())
        for index, cloud in enumerate(clouds)
    ]


@pytest.mark.parametrize("frames", [1, 3])
def test_each_cut_to_another_room_starts_afresh(frames):
    answers = moves(scan.cloud for seed in range(8) for scan in walk(seed, 3)[:frames])
    assert [moved.flow is None for moved in answers] == [index % frames == 0 for index in range(8 * frames)]
    for moved in answers[frames::frames]:
        assert not moved.odometry.twist.any() and moved.odometry.twist_covariance[0, 0] > 1


def test_a_turn_of_150_degrees_a_second_is_followed():
    poses = [optical_pose((0, 0, 1.2), np.radians(yaw), 0.3) for yaw in (-30, -30, -15, 0, 15, 30)]
    answers = moves(seen(ROOM, pose, index)[0] for index, pose in enumerate(poses))
    assert all(moved.flow for moved in answers[1:])
    assert np.allclose(answers[-1].odometry.odom_from_sensor, invert(poses[0]) @ poses[-1], atol=0.05)


def test_someone_crossing_at_arms_length_does_not_restart_odometry():
    pose = optical_pose((-0.5, 0, 1.2), 0, 0.3)
    people = (box(0.3, y, 0, 0.25, 0.45, 1.75) for y in np.arange(-0.9, 0.9, 0.14))
    answers = moves(seen(join([person, ROOM]), pose, index)[0] for index, person in enumerate(people))
    assert all(moved.flow for moved in answers[1:])


def test_furniture_keeps_its_id_and_its_size():
    ids = {}
    for scan, _, moved in play(walk(1), flow="none"):
        for centre, size, true_id in zip(scan.boxes.centre, scan.boxes.size, scan.boxes.instance, strict=True):
            row = np.linalg.norm(moved.boxes.centre - centre, axis=1).argmin()
            assert np.allclose(moved.boxes.centre[row], centre, atol=0.05) and np.allclose(moved.boxes.size[row], size)
            assert ids.setdefault(true_id, moved.boxes.instance[row]) == moved.boxes.instance[row]
    assert len(set(ids.values())) == len(ids) > 1 and moved.flow is None


def test_a_chair_under_a_table_keeps_its_own_points():
    views = room_views(2, Library(), 3, width=200, height=150, noisy=False, kind="meeting")
    for scan, rows, moved in play(replace(scan, stamp=None) for scan in views):
        mine = np.isin(scan.labels.instance[rows], scan.boxes.instance)
        true_id = np.append(0, scan.boxes.instance)[moved.instance]
        assert (true_id == scan.labels.instance[rows])[mine].mean() > 0.9
        assert not true_id[scan.labels.label[rows] == INDOOR_LABELS.index("floor")].any()


@pytest.mark.parametrize("velocity", [(0.8, 0, 0), (0, 0.8, 0)])
def test_a_pushed_cabinet_moves_and_the_table_that_it_brushes_does_not(velocity):
    motion, leveller, pose = RoomMotion(), RoomLeveller(), optical_pose((-0.5, 0, 1.2), 0, 0.3)
    table = box(2.1, -0.68, 0, 1.0, 0.6, 0.75) if velocity[0] else box(2.48, 0.3, 0, 0.6, 1.0, 0.75)
    for index in range(9):
        x, y, _ = np.array([1.3, -0.15, 0] if velocity[0] else [1.95, -0.6, 0]) + np.multiply(velocity, index / 10)
        cloud, thing = seen(join([box(x, y, 0, 0.4, 0.4, 1.1), table, ROOM]), pose, index)
        boxes = Boxes.upright([x, y, 0.55, 0.4, 0.4, 1.1, 0], "dresser").transformed(invert(pose))
        scene, rows = scene_of(cloud, leveller, boxes)
        moved = motion.update(Frame(cloud, 10**9 + index * 10**8), scene, PipelineSettings())
    assert moved.flow.dynamic[thing[rows] == 0].mean() > 0.7 and moved.flow.dynamic[thing[rows] == 1].mean() < 0.1
    assert list(moved.tracks.boxes.name) == ["dresser"]
    assert np.allclose(rotate(pose @ invert(scene.level_from_sensor), moved.tracks.velocity), velocity, atol=0.15)


def test_the_made_up_room_has_a_mover_so_that_warming_up_reaches_every_kernel():
    motion, leveller = RoomMotion(), RoomLeveller()
    answers = [motion.update(frame, scene_of(frame.cloud, leveller)[0], PipelineSettings()) for frame in made_up_room()]
    assert answers[-1].flow.dynamic.any()


@pytest.mark.parametrize("noise", [KINECT, DepthNoise(0.003, 0.004, grain=6)])
def test_a_shoe_is_an_obstacle_and_neither_a_noisy_floor_nor_a_lamp_overhead_is(noise):
    mesh = join([box(1.5, 0.3, 0, 0.25, 0.1, 0.08), box(3, 0, 1.3, 0.4, 0.4, 0.2), ROOM])
    cloud, thing = seen(mesh, optical_pose((0, 0, 0.6), 0, 0.1), 0, noise)
    scene, rows = scene_of(cloud, RoomLeveller())
    marked = room_obstacles(scene.xyz, 1.0)
    x, y, _ = scene.xyz[marked].T
    assert {0, 2, 3} <= set(thing[rows[marked]]) and 1 not in thing[rows[marked]]
    assert not ((x < 3.5) & (np.abs(y) < 1.7) & (thing[rows[marked]] == 2)).any()
    assert 1 in thing[rows[room_obstacles(scene.xyz, 1.0, floor_known=False)]]
