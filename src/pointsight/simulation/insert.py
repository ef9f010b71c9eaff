"""Simulated objects in real scans. The scan's own rays are cast at them, so density and shadows are the sensor's."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.labels import NO_LABEL, STREET_LABELS, Labels
from pointsight.geometry.pose import yaw_rotation
from pointsight.geometry.scan import Scan
from pointsight.simulation.casting import cast, echo
from pointsight.simulation.catalogue import pick
from pointsight.simulation.lidars import LIDARS
from pointsight.simulation.plan import Thing, vary
from pointsight.simulation.staging import Stance, stage

CHOICES = {
    "car": ["car"] * 8 + ["large_car", "van"],
    "truck": ["truck"] * 4 + ["bus", "trailer"],
    "pedestrian": ["walker", "walker", "bystander"],
    "cyclist": ["cyclist"],
    "bicycle": ["bicycle", "bicycle", "motorcycle"],  # parked, so with no box
    "other": ["street_furniture"] * 5 + ["goods", "dog"],
    "vegetation": ["bush"],
    "pole": ["sign", "lamp"],
}
ATTEMPTS = 12  # spots tried for each object
CLEARANCE = 0.3  # metres: what is lower than this above the spot counts as ground


def insert_objects(scan: Scan, ground: Floats, rng: np.random.Generator, names: Sequence[str]) -> Scan:
    """The scan with an object for each name that finds room, standing on one of the (M, 3) `ground` points.

    The sensor is at the origin with z roughly up, and every point is a real return. Points that meet an object move
    onto it, or go if its echo is lost. A scan without labels or boxes gains those of the new objects alone. Flow goes.
    """
    if unknown := set(names) - set(CHOICES):
        raise PointsightError(f"Cannot insert {sorted(unknown)}; choose from {', '.join(CHOICES)}")
    cloud, boxes = scan.cloud, Boxes.upright() if scan.boxes is None else scan.boxes
    labels = scan.labels or _unlabelled(len(cloud))
    if labels.names != STREET_LABELS:
        raise PointsightError("Objects can be inserted only into scans whose labels are the street classes")
    view = _View(cloud.xyz)
    things, positions, rays = _place(view, boxes, ground, Random(int(rng.integers(2**62))), names)
    if not things:
        return replace(scan, boxes=boxes, labels=labels, flow=None)

    first = 1 + max(boxes.instance.max(initial=0), labels.instance.max(initial=0))
    stance = Stance(positions, yaw_rotation([thing.heading for thing in things]), 0 * positions, np.zeros(len(things)))
    staged = stage(things, np.arange(first, first + len(things), dtype=np.uint32), stance)
    ranges = np.linalg.norm(cloud.xyz[rays], axis=1)
    directions = cloud.xyz[rays] / ranges[:, None]
    hits = cast(staged.mesh, np.zeros(3), directions, rng)
    distance, brightness = echo(staged.mesh, hits, LIDARS["hdl64"].reach, 0.018, rng)
    nearer = hits.distance < ranges[hits.ray]
    seen = nearer & np.isfinite(distance)
    moved, face = rays[hits.ray[seen]], hits.face[seen]

    new = staged.boxes[np.isin(staged.boxes.instance, staged.instance[face])]
    xyz, label, instance = cloud.xyz.copy(), labels.label.copy(), labels.instance.copy()
    xyz[moved] = directions[hits.ray[seen]] * distance[seen, None]
    label[moved] = staged.mesh.surfaces[face, -1]
    instance[moved] = staged.instance[face] * np.isin(staged.instance[face], new.instance)
    intensity = None if cloud.intensity is None else cloud.intensity.copy()
    if intensity is not None:  # on the scan's own scale, where 90% of KITTI's points are under 0.45
        intensity[moved] = np.clip(1.1 * brightness[seen] - 0.04, 0, 1) * np.percentile(intensity[::16], 90) / 0.45
    kept = np.delete(np.arange(len(cloud)), rays[hits.ray[nearer & ~seen]])
    return replace(
        scan,
        cloud=Cloud(xyz, intensity, cloud.time)[kept],
        boxes=Boxes.join([boxes, new]),
        labels=Labels(STREET_LABELS, label[kept], np.ones(len(kept), np.float32), instance[kept]),
        flow=None,
    )


class _View:
    """A cloud as the sensor sees it, sorted into one-degree sectors."""

    def __init__(self, xyz: Floats) -> None:
        self.xyz = xyz
        x, y, z = np.ascontiguousarray(xyz.T)
        self.slope = z / np.maximum(np.sqrt(x * x + y * y), 0.1)
        self.sector = np.floor(np.degrees(np.arctan2(y, x)) + 180).astype(np.int16) % 360
        self.order = np.argsort(self.sector, kind="stable")
        self.starts = np.concatenate([[0], np.bincount(self.sector, minlength=360).cumsum()])

    def towards(self, azimuth: float, half: float) -> tuple[Ints, int]:
        """The points within an angle of a direction, and how many sectors that is."""
        first, last = (int(np.floor(np.degrees(angle) + 180)) for angle in (azimuth - half, azimuth + half))
        start, end = self.starts[first % 360], self.starts[last % 360 + 1]
        parts = [self.order[start:end]] if first // 360 == last // 360 else [self.order[start:], self.order[:end]]
        return np.concatenate(parts), last - first + 1

    def covers(self, points: Ints, sectors: int, low: float, high: float) -> bool:
        """Whether most rays between two slopes came back. Those that met only sky are not in the scan to be cast."""
        band = (self.slope > low) & (self.slope < high)
        fullest = np.sort(np.bincount(self.sector[band], minlength=360))[-10]
        return bool(band[points].sum() > 0.65 * fullest * sectors)


def _place(
    view: _View, boxes: Boxes, ground: Floats, rng: Random, names: Sequence[str]
) -> tuple[list[Thing], Floats, Ints]:
    """Things that stand clear of points and boxes, their positions, and the points whose rays may meet them."""
    things, positions, rays = [], [], np.zeros(len(view.xyz), bool)
    taken = np.column_stack([boxes.centre[:, :2], 0.4 * np.hypot(*boxes.size[:, :2].T)])
    for name in names if len(ground) else ():
        shape = pick(rng, rng.choice(CHOICES[name]))
        length, width, height = shape.size
        radius = np.hypot(length, width) / 2 + 0.3
        for _ in range(ATTEMPTS):
            spot = ground[rng.randrange(len(ground))].astype(np.float64)
            distance = np.hypot(*spot[:2])
            if distance < radius + 1 or (np.hypot(*(taken[:, :2] - spot[:2]).T) < taken[:, 2] + radius).any():
                continue
            heading = rng.choice([0, np.pi]) + rng.gauss(0, 0.08) if rng.random() < 0.5 else rng.uniform(-np.pi, np.pi)
            points, sectors = view.towards(np.arctan2(spot[1], spot[0]), np.arcsin(radius / distance))
            x, y, z = np.abs(
                (view.xyz.take(points, 0) - spot - (0, 0, height / 2 + CLEARANCE)) @ yaw_rotation(heading)
            ).T
            if ((x < length / 2 + 0.2) & (y < width / 2 + 0.2) & (z < height / 2)).any():
                continue
            if view.covers(points, sectors, spot[2] / distance, (spot[2] + min(height, 2)) / distance):
                things.append(vary(rng, shape, 0, 0, heading))
                positions.append(spot)
                taken, rays[points] = np.vstack([taken, (*spot[:2], radius - 0.3)]), True
                break
    return things, np.array(positions), np.flatnonzero(rays)


def _unlabelled(count: int) -> Labels:
    return Labels(
        STREET_LABELS, np.full(count, NO_LABEL, np.uint16), np.ones(count, np.float32), np.zeros(count, np.uint32)
    )
