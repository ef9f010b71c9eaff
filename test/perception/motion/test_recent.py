import numpy as np
import pytest

from pointsight.geometry.cloud import Cloud
from pointsight.geometry.motion import Flow, Odometry
from pointsight.geometry.pose import make_pose
from pointsight.perception.motion.recent import RecentScans, own_part


def drive(seeds, sigma=0.1):
    """At 5 m/s towards a wall that recedes at 2 m/s. Each scan's directions come from its seed."""
    recent = RecentScans()
    for number, seed in enumerate(seeds):
        rays = np.column_stack([np.ones(500), np.random.default_rng(seed).uniform(-1, 1, (500, 2))])
        cloud = Cloud((rays * (10 - 0.3 * number)).astype(np.float32), np.full(500, number, np.float32))
        seen = recent.extend(cloud, 0.1 if number else None)
        flow = Flow(np.tile(np.float32([2, 0, 0]), (500, 1)), np.ones(500, bool))
        pose, twist = make_pose(translation=(0.5 * number, 0, 0)), np.eye(6)[0] * 5
        recent.remember(cloud, flow, Odometry(pose, np.eye(6), twist, np.eye(6) * sigma**2))
    return recent, cloud, seen


def test_non_repeating_scans_are_laid_on_the_newest_by_odometry_and_flow():
    recent, cloud, seen = drive(range(7))
    assert seen.intensity.tolist() == np.repeat([6, 5, 4], 500).tolist()
    assert (seen.xyz[:500] == cloud.xyz).all() and seen.xyz[:, 0] == pytest.approx(8.2, abs=1e-4)
    assert recent.extend(cloud, None) is cloud


@pytest.mark.parametrize(("seeds", "sigma"), [([0] * 7, 0.1), (range(7), 5.0)], ids=["repeating", "lost"])
def test_nothing_is_added_where_it_would_not_help(seeds, sigma):
    _, cloud, seen = drive(seeds, sigma)
    assert seen is cloud


def test_the_answer_is_cut_back_to_the_newest_scan(world):
    scene = world(("car", (8, 3)))
    scene.look()
    whole, part = scene.scene, own_part(scene.scene, scene.cloud[:9000])
    assert len(part.xyz) == 9000 and set(part.voxel) == set(range(len(part.centroids)))
    assert np.abs(part.centroids[part.voxel] - part.xyz).max() < 0.2
    assert (part.chances[part.voxel] == whole.chances[whole.voxel[:9000]]).all()
