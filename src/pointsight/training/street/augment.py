"""Random changes to a sample that keep its targets true."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from pointsight.geometry.pose import wrap_angle, yaw_rotation
from pointsight.training.street.sample import Sample

BEAM = np.radians(0.42)  # between the beams of a 64-beam lidar


def sector(sample: Sample, width: float, rng: Generator) -> Sample:
    """A wedge of the sweep, about an object of any class alike, or about any point that teaches something."""
    azimuth = np.arctan2(sample.xyz[:, 1], sample.xyz[:, 0])
    taught = np.flatnonzero(sample.objects[::7] | sample.labels[::7]) * 7
    if len(sample.kinds) and rng.random() < 0.5:
        chosen = np.flatnonzero(np.append(sample.kinds == rng.choice(np.unique(sample.kinds)), False)[sample.owner])
        taught = chosen if len(chosen) else taught
    centre = azimuth[rng.choice(taught)] if len(taught) else azimuth[0]
    return sample[np.cos(azimuth - centre) > np.cos(width / 2)]


def disc(sample: Sample, rng: Generator) -> Sample:
    """All that is near the sensor. That is where most points are, and where the network sees right round it."""
    near = sample.view()[2] < rng.uniform(11, 18)
    return sample[near] if near.any() else sample


def stretch(sample: Sample, rng: Generator) -> Sample:
    """A wider or narrower street, with taller or lower things in it. For samples without boxes."""
    scale = np.exp(rng.uniform(-1, 1, 3) * (0.15, 0.2, 0.15))
    return replace(sample, xyz=sample.xyz @ np.diag(scale).astype(np.float32), eye=sample.eye * scale[2])


def jitter_objects(sample: Sample, rng: Generator) -> Sample:
    """Stretch, turn and nudge each boxed object about the middle of its base, and change its brightness."""
    old, count = sample.rows, len(sample.rows)
    stretch = np.exp(rng.normal(0, 0.03, (count, 1)) + rng.normal(0, 0.03, (count, 3)))
    new = old + rng.normal(0, (0.05, 0.05, 0.02, 0, 0, 0, 0.05), (count, 7))
    new[:, 3:6] *= stretch
    new[:, 2] += (new[:, 5] - old[:, 5]) / 2
    linear = yaw_rotation(new[:, 6]) * stretch[:, None] @ yaw_rotation(-old[:, 6])
    moved = np.flatnonzero(sample.boxed())
    xyz, strength, owner = sample.xyz.copy(), sample.strength.copy(), sample.owner[moved]
    xyz[moved] = np.einsum("nij,nj->ni", linear[owner], xyz[moved] - old[owner, :3]) + new[owner, :3]
    strength[moved] **= np.exp(rng.normal(0, 0.3, count))[owner]
    return replace(sample, xyz=xyz, strength=strength, rows=new)


def thin(sample: Sample, rng: Generator) -> Sample:
    """As a lidar with fewer beams, fewer columns or more dropouts would have seen it."""
    azimuth, elevation, _ = sample.view()
    keep = rng.random(len(sample), np.float32) > rng.choice([0, 0, 0.1, 0.3])
    if rng.random() < 0.3:
        every = rng.choice([2, 2, 3, 4, 4])
        keep &= (elevation / np.float32(BEAM * every) + rng.random()) % 1 < 1 / every
    if rng.random() < 0.1:
        keep &= (azimuth / np.float32(BEAM)) % 1 < 0.5
    return sample[keep] if keep.any() else sample


def relight(sample: Sample, rng: Generator) -> Sample:
    """Another sensor's intensity, or none."""
    if rng.random() < 0.3:
        return replace(sample, strength=np.full(len(sample), np.nan, np.float32))
    contrast, shift, noise = np.exp(rng.normal(0, 0.3)), rng.normal(0, 0.05), rng.uniform(0, 0.08)
    strength = (sample.strength - 0.5) * np.float32(contrast) + np.float32(0.5 + shift)
    return replace(
        sample, strength=np.clip(strength + np.float32(noise) * rng.standard_normal(len(sample), np.float32), 0, 1)
    )


def turned(sample: Sample, yaw: float, mirror: int = 1) -> Sample:
    """Mirrored in y if `mirror` is -1, then turned about the sensor."""
    linear, rows = yaw_rotation(yaw) * (1, mirror, 1), sample.rows.copy()
    rows[:, :3], rows[:, 6] = rows[:, :3] @ linear.T, wrap_angle(mirror * rows[:, 6] + yaw)
    return replace(sample, xyz=sample.xyz @ np.ascontiguousarray(linear.T, np.float32), rows=rows)


def disturb(sample: Sample, rng: Generator) -> Sample:
    """Another heading and scale, an origin beside the sensor, imperfect levelling, and range noise.

    Robots mostly drive along their sensor's x, and some along its y, so most turns are near a half or a quarter.
    """
    step = rng.choice([np.pi, np.pi / 2, rng.uniform(0, 2 * np.pi)], p=[0.5, 0.25, 0.25])
    yaw = step * rng.integers(1, 5) + rng.normal(0, 0.1)
    sample = turned(sample, yaw, rng.choice([-1, 1]))
    linear = np.eye(3) * (scale := rng.uniform(0.95, 1.05))
    linear[2, :2] = rng.normal(0, 0.01, 2)
    shift, rows = rng.normal(0, (0.4, 0.4, 0.04)), sample.rows.copy()
    rows[:, :3], rows[:, 3:6] = rows[:, :3] @ linear.T + shift, rows[:, 3:6] * scale
    xyz = sample.xyz @ np.ascontiguousarray(linear.T, np.float32) + shift.astype(np.float32)
    if rng.random() < 0.3:
        xyz += rng.standard_normal(xyz.shape, np.float32) * np.float32(rng.uniform(0, 0.012))
    return replace(sample, xyz=xyz, rows=rows)


def mix(first: Sample, second: Sample, rng: Generator) -> Sample:
    """Sectors or rings of two wedges in turn, so that a class is not known by its surroundings. Objects stay whole."""
    # Mirrors bring the second into the first's quadrant, and keep its road along x.
    same_x, same_y = (first.xyz[::16, axis].sum() * second.xyz[::16, axis].sum() > 0 for axis in (0, 1))
    second = turned(second, 0 if same_x else np.pi, 1 if same_x == same_y else -1)
    period, phase, by_sector = rng.uniform(0.6, 1.6), rng.random(), rng.random() < 0.7
    parts = []
    for side, sample in enumerate((first, second)):
        azimuth, _, distance = sample.view()
        chosen = ((azimuth if by_sector else np.log1p(distance)) / period + phase + side / 2) % 1 < 0.5
        votes = np.bincount(sample.owner + 1, chosen - 0.5, len(sample.rows) + 1)
        parts.append(sample[np.where(sample.owner < 0, chosen, votes[sample.owner + 1] > 0)])
    return Sample.join(parts) if sum(map(len, parts)) else first
