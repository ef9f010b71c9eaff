from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pointsight.errors import PointsightError
from pointsight.geometry.depth import optical_pose, pinhole, unproject
from pointsight.geometry.lens import Lens
from pointsight.geometry.windows import Windows

K = np.array([[510.0, 0, 322], [0, 505, 236], [0, 0, 1]])
LENSES = {
    "plumb_bob": (-0.28, 0.07, 0.002, -0.001, 0.0),
    "rational_polynomial": (0.6, -0.2, 0.001, 0.002, 0.01, 0.9, -0.1, 0.02),
    "equidistant": (-0.02, 0.01, -0.004, 0.001),
}


def camera_with(model, turn=(0.01, -0.02, 0.005)):
    """The right half of a stereo pair, looking along the sensor's x."""
    camera = pinhole(640, 480, 450).moved(optical_pose((0.3, 0, -0.1), 0))
    camera.projection[0, 3] = -450 * 0.5
    turn = Rotation.from_rotvec(turn).as_matrix()
    return replace(camera, lens=model and Lens.of(K, LENSES[model], model, turn, camera.projection))


@pytest.mark.parametrize("model", [None, *LENSES])
def test_rays_lead_back_to_the_points(model):
    camera, points = camera_with(model), np.random.default_rng(0).uniform((4, -2.5, -1.5), (9, 1.5, 1.5), (200, 3))
    pixels, depth = camera.project(points)
    assert camera.origin == pytest.approx((0.3, -0.5, -0.1))
    assert np.abs(camera.origin + camera.rays(pixels) * depth[:, None] - points).max() < 1e-3


def test_distortion_follows_the_published_formulae():
    x, y, point = 0.4, -0.3, np.array([[0.3 + 5, -0.5 - 2, -0.1 + 1.5]])
    k1, k2, p1, p2, _ = LENSES["plumb_bob"]
    gain = 1 + k1 * 0.25 + k2 * 0.25**2
    bent = x * gain + 2 * p1 * x * y + p2 * (0.25 + 2 * x * x), y * gain + p1 * (0.25 + 2 * y * y) + 2 * p2 * x * y
    assert camera_with("plumb_bob", (0, 0, 0)).project(point)[0][0] == pytest.approx((K @ (*bent, 1))[:2])
    angle = np.arctan(0.5)
    gain = angle * (1 + sum(k * angle ** (2 * n + 2) for n, k in enumerate(LENSES["equidistant"]))) / 0.5
    assert camera_with("equidistant", (0, 0, 0)).project(point)[0][0] == pytest.approx(
        (K @ (x * gain, y * gain, 1))[:2]
    )


def test_a_barrel_lens_does_not_fold_the_surroundings_into_the_image():
    camera = pinhole(640, 480, 500)
    camera = replace(camera, lens=Lens.of(K, (-0.3, 0, 0, 0, 0), "plumb_bob", np.eye(3), camera.projection))
    assert camera.sees(np.array([(0.3, 0, 1), (1.8, 0, 1), (0, 0, -1)])).tolist() == [True, False, False]


def test_calibrations_that_cannot_be_used_are_refused():
    projection = pinhole(640, 480, 500).projection
    assert Lens.of(projection[:, :3], np.zeros(5), "", np.zeros(9), projection) is None
    with pytest.raises(PointsightError, match="'omni'"):
        Lens.of(K, (0.1, 0.2), "omni", np.eye(3), projection)
    with pytest.raises(PointsightError, match="calibrate"):
        Lens.of(K, (np.nan,), "plumb_bob", np.eye(3), projection)


@pytest.mark.parametrize("model", [None, "plumb_bob"])
def test_a_binned_region_shows_the_same_rays(model):
    camera = camera_with(model)
    part = camera.windowed(100, 40, 400, 300, 2, 2)
    assert (part.width, part.height) == (200, 150)
    assert part.rays(np.array([[10.0, 20]])) == pytest.approx(camera.rays(np.array([[120.5, 80.5]])))


@pytest.mark.parametrize("roll", [0, 90, 180])
def test_a_window_does_not_depend_on_how_the_camera_is_turned(roll):
    camera = pinhole(801, 801, 400).moved(optical_pose((0, 0, 0), 0.7, 0.2, np.radians(roll)))
    windows = Windows.through(camera, np.array([[300, 360, 500, 440] if roll == 90 else [360, 300, 440, 500]], float))
    assert [*windows.azimuth, *windows.pitch, *windows.half[0]] == pytest.approx([0.7, -0.2, 0.1, 0.25])


def test_points_given_as_integers_are_not_rounded():
    camera, points = camera_with(None), np.array([(5, 1, 0), (8, -2, 1)])
    np.testing.assert_array_equal(camera.project(points)[0], camera.project(points.astype(float))[0])


@pytest.mark.parametrize("shape", [(240, 320), (640, 480), (480, 640, 1)])
def test_depth_of_another_shape_than_its_camera_is_refused(shape):
    with pytest.raises(PointsightError, match=r"camera's is \(480, 640\)"):
        unproject(np.ones(shape, np.float32), pinhole(640, 480, 525))
