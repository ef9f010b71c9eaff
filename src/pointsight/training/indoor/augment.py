"""Other rooms, views and cameras, made from a sample. The camera is above the origin, and looks within 45° of x."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from pointsight.geometry.arrays import Floats
from pointsight.geometry.pose import yaw_rotation
from pointsight.training.indoor.sample import RoomSample

SEAM = np.radians(14)  # how far from the middle of the view a splice may cut
TILT = np.radians(0.6)  # of levelling, as a standard deviation
LEAST_POINTS = 300  # a cut that would leave fewer is not made


def mapped(sample: RoomSample, matrix: Floats, lift: float = 0.0) -> RoomSample:
    """After a linear map that keeps boxes nearly upright and square."""
    xyz, rows = sample.xyz @ matrix.T.astype(np.float32), sample.rows
    xyz[:, 2] += np.float32(lift)
    axes = matrix @ yaw_rotation(rows[:, 6])
    size, yaw = rows[:, 3:6] * np.linalg.norm(axes, axis=1), np.arctan2(axes[:, 1, 0], axes[:, 0, 0])
    rows = np.column_stack([rows[:, :3] @ matrix.T + (0, 0, lift), size, yaw])
    return replace(sample, xyz=xyz, rows=rows, eye=sample.eye * matrix[2, 2] + lift)


def reshape(sample: RoomSample, rng: np.random.Generator) -> RoomSample:
    """Mirrored or not, stretched, and gently bent."""
    scale = np.exp(rng.normal(0, 0.07) + rng.normal(0, 0.06, 3)) * (1, rng.choice([-1, 1]), 1)
    scale[2] **= 0.7  # the heights of furniture vary least
    sample = mapped(sample, np.diag(scale))
    phase = sample.xyz @ rng.normal(0, 2.0, (3, 3)).astype(np.float32)  # radians a metre
    return replace(
        sample, xyz=sample.xyz + np.sin(phase) @ np.diag(rng.normal(0, (0.015, 0.015, 0.008))).astype(np.float32)
    )


def splice(first: RoomSample, second: RoomSample, rng: np.random.Generator) -> RoomSample:
    """One view of two rooms, so that furniture is learnt apart from the room that it stood in."""
    right, left = sorted((first, second), key=_bearing)
    seam = (_bearing(right) + _bearing(left)) / 2 + rng.uniform(-SEAM, SEAM)
    normal = yaw_rotation(seam)[:, 1].astype(np.float32)
    kept = right.xyz @ normal < 0, left.xyz @ normal > 0
    return right.cut(kept[0]).beside(left.cut(kept[1])) if min(map(np.sum, kept)) >= LEAST_POINTS else first


def narrow(sample: RoomSample, points: int, rng: np.random.Generator) -> RoomSample:
    """At most so many points: from a camera with a shorter range, or a narrower view."""
    if len(sample) <= points:
        return sample
    x, y, _ = sample.xyz.T
    order = x * x + y * y if rng.random() < 0.4 else np.arctan2(y, x) * np.float32(rng.choice([-1, 1]))
    return sample.cut(order <= np.partition(order, points)[points])


def hide_floor(sample: RoomSample, rng: np.random.Generator) -> RoomSample:
    """From a camera that looks too high to see the floor, whose height is then a guess."""
    slope = (sample.xyz[:, 2] - np.float32(sample.eye)) / (np.hypot(sample.xyz[:, 0], sample.xyz[:, 1]) + 0.01)
    low = slope[sample.xyz[:, 2] < 0.06]
    keep = slope > (np.quantile(low, 0.9) if len(low) else -np.inf)
    if keep.sum() < max(LEAST_POINTS, 0.3 * len(keep)):
        return sample
    return mapped(replace(sample.cut(keep), floor_seen=False), np.eye(3), rng.normal(0, 0.15))


def sparser(sample: RoomSample, rng: np.random.Generator) -> RoomSample:
    """With fewer pixels, or as a cloud that was sampled at random."""
    keep = rng.random(len(sample), np.float32) > np.exp(-np.float32(rng.uniform(0.2, 1.2)) * sample.pixels)
    return sample.thinned(keep) if keep.sum() >= LEAST_POINTS else sample


def turn(sample: RoomSample, rng: np.random.Generator) -> RoomSample:
    """Levelled and squared a little wrongly. Some rooms have no square walls, and some clouds lie all round."""
    yaw = rng.uniform(-np.pi, np.pi) if rng.random() < 0.15 else rng.normal(0, 0.04)
    rotation = Rotation.from_euler("xyz", (*rng.normal(0, TILT, 2), yaw)).as_matrix()
    return mapped(sample, rotation, rng.normal(0, 0.015))


def _bearing(sample: RoomSample) -> float:
    x, y, _ = sample.xyz[::50].T
    return float(np.median(np.arctan2(y, x)))
