"""Which plane the objects stand on. A plane is its unit normal, which points up, and the origin's height above it."""

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats, Mask
from pointsight.geometry.pose import Pose, make_pose
from pointsight.ops.plane import axes_about, even_places

SAMPLES, GUESSES, PLANES = 2048, 96, 4
BAND = 0.008  # m either side of a plane
MAX_TILT = np.radians(20)  # from a given "up"
MIN_SHARE = 0.04  # of the samples, on a support
MIN_WIDTH = 0.12  # m
REACH = 1.2  # m: farther planes count for less and less
TABLE_HEIGHT = 0.35  # m: a plane that is so far above another is a table on a floor, and not a lid on a table

_PLACES = even_places(SAMPLES)
_DRAWS = np.random.default_rng(0).random((GUESSES, 16))


def find_support(xyz: Floats, up: Floats | None = None) -> Pose:
    """`table_from_sensor` for finite points (N, 3) and, if it is known, roughly which way is up."""
    samples = xyz.take((_PLACES * len(xyz)).astype(np.intp), 0).astype(np.float64)
    optical = np.mean(samples[:, 2] > 0.45 * np.linalg.norm(samples, axis=1)) > 0.97
    middle = np.median(samples, axis=0)
    ranges = np.linalg.norm(samples - (0 if optical else middle), axis=1)
    weight = 1 / (1 + (ranges / REACH) ** 4)

    found = []
    for plane in _planes(samples, weight, up):
        on = np.abs(samples @ plane[:3] + plane[3]) < BAND
        if on.mean() >= MIN_SHARE and np.linalg.eigvalsh(np.cov(samples[on].T))[1] > MIN_WIDTH**2 / 12:
            plane = _upwards(plane, samples, on) if up is None else plane * np.sign(plane[:3] @ up)
            likely = 1.0 if up is not None else _uprightness(plane[:3], optical=bool(optical))
            found.append((weight @ on * likely, plane, np.average(samples[on], 0, weight[on])))
    if not found:
        level = "" if up is None else f", and within {np.degrees(MAX_TILT):.0f}° of level by TF"
        raise PointsightError(f"no support is in view: it needs a flat surface over {MIN_WIDTH} m wide{level}")

    score, plane, centre = max(found, key=lambda each: each[0])
    for other_score, other, other_centre in found:
        parallel, above = other[:3] @ plane[:3] > 0.97, other_centre @ plane[:3] + plane[3]
        if parallel and (other_score > 0.2 * score if above > TABLE_HEIGHT else -TABLE_HEIGHT < above < -BAND * 2):
            plane, centre = other, other_centre
    axes = axes_about(plane[:3])
    return make_pose(axes, (*-axes[:2] @ centre, plane[3]))


def _planes(samples: Floats, weight: Floats, up: Floats | None) -> list[Floats]:
    """The largest few, by RANSAC on what the earlier ones leave."""
    planes: list[Floats] = []
    while len(planes) < PLANES and len(samples) > MIN_SHARE * SAMPLES:
        drawn = samples[(_DRAWS * len(samples)).astype(np.intp)]
        sides = drawn[:, 1:] - drawn[:, :1]
        nearest = np.argsort(np.einsum("gdi,gdi->gd", sides, sides))[:, 1:3, None]  # so that small planes are hit
        normals = np.cross(*np.take_along_axis(sides, nearest, 1).transpose(1, 0, 2))
        lengths = np.linalg.norm(normals, axis=1)
        sound = lengths > 1e-7 if up is None else np.abs(normals @ up) > np.cos(MAX_TILT) * lengths + 1e-7
        if not sound.any():
            break
        normals = normals[sound] / lengths[sound, None]
        offsets = -np.einsum("gi,gi->g", normals, drawn[sound, 0])
        misses = np.abs(normals.astype(np.float32) @ samples.T.astype(np.float32) + np.float32(offsets[:, None]))
        best = np.argmax((misses < BAND) @ weight.astype(np.float32))
        plane = _refined(np.append(normals[best], offsets[best]), samples, weight)
        if up is None or abs(plane[:3] @ up) > np.cos(MAX_TILT):
            planes.append(plane)
        rest = (np.abs(samples @ plane[:3] + plane[3]) > 2 * BAND) & (misses[best] > BAND)
        samples, weight = samples[rest], weight[rest]
    return planes


def _refined(plane: Floats, samples: Floats, weight: Floats) -> Floats:
    """Least squares with Tukey's weights, in a narrowing band."""
    for band in (2.5 * BAND, 1.5 * BAND, BAND, BAND):
        share = weight * np.maximum(1 - ((samples @ plane[:3] + plane[3]) / band) ** 2, 0) ** 2 + 1e-12
        mean = share @ samples / share.sum()
        spread = (samples - mean).T
        normal = np.linalg.eigh(spread * share @ spread.T)[1][:, 0]
        plane = np.append(normal, -normal @ mean)
    return plane


def _upwards(plane: Floats, samples: Floats, on: Mask) -> Floats:
    """Facing the origin, unless things stand on its other side, as in a cloud that is in the robot's frame."""
    plane = plane * (1 if plane[3] >= 0 else -1)
    flat = samples @ axes_about(plane[:3])[:2].T
    low, high = np.percentile(flat[on], (10, 90), axis=0)
    height = samples[((flat > low) & (flat < high)).all(1)] @ plane[:3] + plane[3]
    over, under = (np.count_nonzero((side > 2 * BAND) & (side < 0.25)) for side in (height, -height))
    return -plane if under > 5 * over + 5 else plane


def _uprightness(normal: Floats, *, optical: bool) -> float:
    """A camera is seldom rolled, or turned up at a support: so that leans away up the image, as a wall does not."""
    if optical:
        return float(np.interp(-normal[1], (-0.3, -0.05, 0.5), (0.1, 0.35, 1)) * (1 - 0.8 * abs(normal[0])))
    return float(np.interp(abs(normal[2]), (0.3, 0.8), (0.1, 1)))
