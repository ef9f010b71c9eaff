import numpy as np
import pytest

from pointsight.geometry.depth import optical_pose, pinhole, unproject
from pointsight.geometry.pose import transform
from pointsight.ops.flying import flying_pixels
from pointsight.simulation.depth_noise import TABLE_NOISE, DepthNoise, add_noise
from pointsight.simulation.meshes import box, join
from pointsight.simulation.render import render

CAMERA = pinhole(160, 120, 130.0)


def crate_in_a_room(height=1.0, pitch=0.2, camera=CAMERA):
    mesh = join([box(0, 0, 0, 12, 6, 3), box(2, 0, 0, 0.6, 0.6, 0.8)])
    depth, face = render(mesh.vertices, mesh.faces, camera, optical_pose((0, 0, height), 0.1, pitch))
    return depth, face // 12


@pytest.mark.parametrize("seed", range(4))
def test_a_rendering_is_what_rays_hit_even_where_faces_pass_behind_the_camera(seed):
    rng, camera = np.random.default_rng(seed), pinhole(40, 30, 25.0, 28.0, 18.3, 16.1)
    corners, pose = rng.uniform(-2, 2, (12, 3, 3)), optical_pose(rng.normal(0, 0.3, 3), *rng.normal(0, 1, 3))
    depth, face = render(corners.reshape(-1, 3), np.arange(36).reshape(-1, 3), camera, pose, near=0.3)

    rays = unproject(np.ones((30, 40), np.float32), camera).xyz @ pose[:3, :3].T
    columns = np.broadcast_arrays(rays[:, None], *(corners[:, 0] - corners[:, k] for k in (1, 2)))
    z, a, b = np.linalg.solve(np.stack(columns, -1), (corners[:, 0] - pose[:3, 3])[None, ..., None])[..., 0].T
    z[(z < 0.3) | (a < 0) | (b < 0) | (a + b > 1)] = np.inf
    hit = np.isfinite(z.min(0))
    assert hit.any() and np.array_equal(face.ravel(), np.where(hit, z.argmin(0), -1))
    assert np.allclose(depth.ravel(), np.where(hit, z.min(0), np.nan), rtol=1e-4, equal_nan=True)


def test_nothing_shows_between_the_faces_of_a_closed_room():
    mesh, pose = box(0, 0, 0, 4, 4, 2), optical_pose((0, 0, 1), np.pi / 4)
    camera = pinhole(161, 121, 60.0)
    world = transform(pose, unproject(render(mesh.vertices, mesh.faces, camera, pose)[0], camera).xyz)
    assert np.allclose(np.abs((world - (0, 0, 1)) / (2, 2, 1)).max(1), 1, atol=1e-5)


def test_noise_is_absent_unless_given_and_has_the_size_asked_for():
    (depth, thing), rng = crate_in_a_room(), np.random.default_rng(0)
    assert np.array_equal(add_noise(depth, CAMERA, DepthNoise(), rng), depth)
    noisy = add_noise(depth, CAMERA, TABLE_NOISE, rng)
    assert np.nanstd(noisy - depth) == pytest.approx(0.002, rel=0.05)
    outline = (thing[:, 1:] != thing[:, :-1]) & (np.abs(np.diff(depth)) > 0.2)
    assert 0.3 < np.isnan(noisy[:, 1:][outline]).mean() < 0.7 and np.isnan(noisy).mean() < 0.03
    wavy = add_noise(depth, CAMERA, DepthNoise(axial_growth=0.003, grain=5), rng)
    assert np.std((wavy - depth) / depth**2) == pytest.approx(0.003, rel=0.15)
    assert np.isnan(add_noise(depth, CAMERA, DepthNoise(holes=0.2), rng)).mean() == pytest.approx(0.2, abs=0.03)
    limited = add_noise(depth, CAMERA, DepthNoise(step=0.003, min_range=1.6, max_range=4), rng)
    assert np.nanmin(limited) > 1.6 and np.nanmax(limited) <= 4 and len(np.unique(limited)) < 130


def test_ids_follow_the_jitter_and_shadows_fall_on_one_side():
    (depth, thing), rng = crate_in_a_room(), np.random.default_rng(0)
    ids = thing.copy()
    noisy = add_noise(depth, CAMERA, DepthNoise(jitter=1.5), rng, ids)
    assert (ids != thing).any() and noisy[ids == 1].max() <= depth[thing == 1].max()
    rows, columns = np.nonzero(np.isnan(add_noise(depth, CAMERA, DepthNoise(shadow=0.1), rng)))
    assert len(rows) > 30 and not thing[rows, columns].any() and (columns < thing.argmax(1)[rows]).all()


@pytest.mark.parametrize("height", [0.2, 1.2])
def test_flying_pixels_go_and_a_floor_at_a_grazing_angle_stays(height):
    camera = pinhole(320, 240, 260.0)
    depth, _ = crate_in_a_room(height, 0.0, camera)
    assert flying_pixels(unproject(depth, camera).xyz, 240).mean() < 0.001
    noisy = add_noise(depth, camera, DepthNoise(flying=0.5), np.random.default_rng(0))
    dropped = flying_pixels(unproject(noisy, camera).xyz, 240).reshape(240, 320)
    assert dropped[np.abs(noisy - depth) > 0.04 * depth].mean() > 0.9
