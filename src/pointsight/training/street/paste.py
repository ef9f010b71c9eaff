"""Real objects, cut from one sweep and stood in another where the sensor would see them the same way."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.pose import yaw_rotation
from pointsight.ops.ground import heights
from pointsight.ops.overlap import points_in_boxes, suppress
from pointsight.training.street.sample import Sample

MIN_POINTS = 12
CLEARANCE = 0.25  # metres: lower points are ground, and may be stood on
SMALL = 1.4  # metres long: a person
RAY = np.radians([0.17, 0.4])  # azimuth and elevation between the rays of a 64-beam lidar
SHADOW = np.radians([0.35, 0.55])  # what one point hides


@dataclass(frozen=True)
class Cutout:
    sample: Sample  # one object, with the ground below it at z = 0
    extent: Floats  # (7,) its box, or one around its points


class ObjectBank:
    """Objects by class, then by identity, so that one followed for many frames is drawn no more than the others."""

    def __init__(self) -> None:
        self._objects: dict[int, dict[object, list[Cutout]]] = defaultdict(dict)

    def add(self, sample: Sample, identities: list[object]) -> None:
        height = heights(sample.xyz)
        for number, identity in enumerate(identities):
            own = np.flatnonzero(sample.owner == number)
            if len(own) < MIN_POINTS:
                continue
            part, row = sample[own], sample.rows[number]
            low, high = part.xyz.min(0), part.xyz.max(0)
            extent = row.copy() if np.isfinite(row).all() else np.array([*(low + high) / 2, *(high - low), 0.0])
            floor = np.median(part.xyz[:, 2] - height[own])
            extent[2] -= floor
            part = replace(
                part,
                xyz=part.xyz - np.array([0, 0, floor], np.float32),
                owner=np.zeros(len(own), np.int32),
                rows=(extent + 0 * row)[None],
                kinds=sample.kinds[number : number + 1],
            )
            self._objects[int(sample.kinds[number])].setdefault(identity, []).append(Cutout(part, extent))

    def paste(self, sample: Sample, count: int, rng: np.random.Generator) -> Sample:
        """Try to add `count` objects. They hide what is behind them, and are hidden by what is in front."""
        if not self._objects:
            return sample
        height, distance = heights(sample.xyz), sample.view()[2]
        ground, things = np.flatnonzero(np.abs(height) < 0.06), np.flatnonzero(np.abs(height - 0.9) < 0.5)
        placed = []
        for cutout in self._draw(count, rng):
            # People are hardest to find beside walls, cars and each other, so many are put there.
            small, nearest = cutout.extent[3] < SMALL, np.hypot(*cutout.extent[:2]) * rng.choice([0.8, 0.9, 1.3, 1.8])
            huddled = small and rng.random() < 0.5
            spots = rng.choice(points, 300) if len(points := things if huddled else ground) else points
            for point in spots[(distance[spots] > nearest) & (distance[spots] < 1.3 * nearest)][:1]:
                spot = sample.xyz[point] - (0, 0, height[point])
                for beside in (huddled, True)[: 1 + (small and rng.random() < 0.3)]:
                    spot = spot + beside * rng.uniform(0.5, 0.95) * yaw_rotation(rng.uniform(0, 2 * np.pi))[:, 0]
                    placed.append(_moved(cutout, spot, sample.eye, rng))
        extents = np.array([cutout.extent for cutout in placed]).reshape(-1, 7)
        taken = np.nan_to_num(sample.rows)
        order = suppress(np.vstack([taken, extents]), -np.arange(len(taken) + len(extents)), 0.005) - len(taken)
        order = order[order >= 0]
        hits = points_in_boxes(sample.xyz[height > CLEARANCE], extents[order])
        free = order[np.bincount(hits + 1, minlength=len(order) + 1)[1:] < 3]
        return _occlude(sample, Sample.join([placed[i].sample for i in free])) if len(free) else sample

    def _draw(self, count: int, rng: np.random.Generator) -> list[Cutout]:
        classes = [list(identities.values()) for identities in self._objects.values()]
        shares = np.array([len(identities) for identities in classes]) ** 0.4  # rare classes gain
        chosen = (
            classes[k][rng.integers(len(classes[k]))] for k in rng.choice(len(classes), count, p=shares / shares.sum())
        )
        return [views[rng.integers(len(views))] for views in chosen]


def _moved(cutout: Cutout, spot: Floats, eye: float, rng: np.random.Generator) -> Cutout:
    """Standing on `spot` with the same side to the sensor, perhaps mirrored, and as sparse as it would be there."""
    part, extent, mirror = cutout.sample, cutout.extent, rng.choice([-1, 1])
    before, after = np.arctan2(extent[1], extent[0]), np.arctan2(spot[1], spot[0]) + rng.normal(0, 0.12)
    turn = yaw_rotation(after) * (1, mirror, 1) @ yaw_rotation(-before)
    xyz = ((part.xyz - (*extent[:2], 0)) @ turn.T + spot).astype(np.float32)
    extent = np.array([*spot[:2], spot[2] + extent[2], *extent[3:6], after + mirror * (extent[6] - before)])
    part = replace(part, xyz=xyz, rows=extent + 0 * part.rows, eye=eye)
    return Cutout(part[np.unique(_cells(part, RAY)[0], return_index=True)[1]], extent)


def _cells(sample: Sample, step: Floats) -> tuple[Ints, Floats]:
    azimuth, elevation, distance = sample.view()
    columns, rows = (
        (angle + np.pi) * np.float32(1 / size)
        for angle, size in zip((azimuth, elevation / 2), step / (1, 2), strict=True)
    )
    return rows.astype(np.int64) * int(2 * np.pi / step[0] + 2) + columns.astype(np.int64), distance


def _occlude(scene: Sample, added: Sample) -> Sample:
    both = Sample.join([scene, added])
    cells, distance = _cells(both, SHADOW)
    cells -= cells.min()
    nearest, nearest_added = np.full((2, cells.max() + 1), np.inf, np.float32)
    np.minimum.at(nearest, cells, distance)
    np.minimum.at(nearest_added, cells[len(scene) :], distance[len(scene) :])
    is_added = np.arange(len(both)) >= len(scene)
    return both[distance <= np.where(is_added, nearest[cells] + 1.5, nearest_added[cells])]
