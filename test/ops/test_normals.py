import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pointsight.ops.normals import local_planes
from pointsight.ops.sparse.grid import Grid
from pointsight.ops.voxels import voxelise

EYE = np.zeros(3, np.float32)


def planes_of(xyz):
    voxels = voxelise(xyz, 0.05)
    return voxels.centroids, local_planes(Grid(voxels.keys), voxels.centroids, EYE, 3)


@pytest.mark.parametrize("seed", range(4))
def test_a_plane_has_one_normal_at_every_size_and_it_faces_the_eye(seed):
    axes = Rotation.random(random_state=seed).as_matrix()
    flat = np.random.default_rng(seed).uniform(-1, 1, (20_000, 2))
    centroids, planes = planes_of(np.column_stack([flat, np.full(len(flat), 3)]) @ axes.T)
    inner = np.abs(centroids @ axes[:, :2]).max(1) < 0.9
    assert (planes[:, inner, :3] @ -axes[:, 2] > 0.9999).all()
    assert np.abs(planes[:, inner, 3]).max() < 1e-3 and planes[:, inner, 4].max() < 0.004


def test_a_picture_stands_in_front_of_its_wall():
    yz = np.random.default_rng(0).uniform(-1, 1, (20_000, 2))
    centroids, planes = planes_of(np.column_stack([3.01 - 0.03 * (np.abs(yz).max(1) < 0.1), yz]))
    assert planes[2, centroids[:, 0] < 2.99, 3] == pytest.approx(0.026, abs=0.004)


def test_a_lone_point_faces_the_eye():
    assert planes_of(np.array([[3.0, 4.0, 0.0]]))[1][:, 0, :3] == pytest.approx(
        np.tile((-0.6, -0.8, 0), (3, 1)), abs=1e-4
    )
