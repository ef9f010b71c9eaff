"""Other rooms, views and cameras, made from a sample. In its level frame, the camera looks along x."""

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
    scale = np.exp(rng.normal(0, 0.06) + rng.normal(0, 0.045, 3)) * (1, rng.choice([-1, 1]), 1)
    scale[2] **= 0.7  # the heights of furniture vary least
    turn = yaw_rotation(rng.uniform(0, np.pi))
    sample = mapped(sample, turn @ np.diag(np.abs(scale)) @ turn.T * np.sign(scale))
    for waves, metres in ((2.0, 0.025), (5.0, 0.008)):  # radians a metre
        phase = sample.xyz @ rng.normal(0, waves, (3, 3)).astype(np.float32)
        sample.xyz[:] += np.sin(phase) @ np.diag(rng.normal(0, metres, 3) * (1, 1, 0.5)).astype(np.float32)
    return sample


def splice(right: RoomSample, left: RoomSample, rng: np.random.Generator) -> RoomSample:
    """One view of two rooms, so that furniture is learnt apart from the room that it stood in."""
    seams = rng.uniform(-SEAM, SEAM, 2)
    kept = [
        side * (sample.xyz[:, 1] - np.float32(np.tan(seam)) * sample.xyz[:, 0]) > 0
        for sample, seam, side in zip((right, left), seams, (-1, 1), strict=True)
    ]
    if min(keep.sum() for keep in kept) < LEAST_POINTS:
        return right
    return right.cut(kept[0]).beside(mapped(left.cut(kept[1]), yaw_rotation(seams[0] - seams[1])))


def hide_floor(sample: RoomSample, rng: np.random.Generator) -> RoomSample:
    """From a camera that looks too high to see the floor, whose height is then a guess."""
    slope = (sample.xyz[:, 2] - np.float32(sample.eye)) / np.maximum(sample.xyz[:, 0], 0.1)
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
    """Levelled a little wrongly, and turned: a plain cloud's x may point anywhere."""
    yaw = rng.uniform(-np.pi, np.pi) if rng.random() < 0.4 else rng.normal(0, 0.35)
    rotation = Rotation.from_euler("xyz", (*rng.normal(0, TILT, 2), yaw)).as_matrix()
    return mapped(sample, rotation, rng.normal(0, 0.015))
