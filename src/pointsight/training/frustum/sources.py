"""A recipe's source as a shelf of frustums."""

import zlib
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.boxes import CORNERS, Boxes
from pointsight.geometry.pose import transform, yaw_rotation
from pointsight.geometry.windows import Windows
from pointsight.io.datasets import DatasetScan
from pointsight.io.kitti_labels import DONT_CARE
from pointsight.models.frustum.frustums import UNKNOWN
from pointsight.models.voting import VotingSettings
from pointsight.ops.ground import heights
from pointsight.perception.level import Leveller
from pointsight.perception.points import UsablePoints
from pointsight.simulation.cache import cached_arrays, fingerprint
from pointsight.training.frustum.recipe import FrustumSource
from pointsight.training.frustum.shelf import OWN, Shelf
from pointsight.training.sources import TRAINING_SEEDS
from pointsight.training.street.sample import BACKGROUND, Sample
from pointsight.training.street.sources import MAX_RANGE, Samples

FEWEST_POINTS = 3
GHOSTS = 0.4  # of simulated sweeps, which also give a frustum with no object in it
VIEWS = 4  # of each room
# Someone on foot touches the sides of their box, and not its corners.
ROUND = np.array([(*side[:2], z) for side in yaw_rotation(np.arange(8) * np.pi / 4)[:, :, 0] / 2 for z in (-0.5, 0.5)])


def load_shelf(source: FrustumSource, classes: tuple[str, ...], root: Path, cache: Path) -> Shelf:
    name = fingerprint(source.model_dump(exclude={"share"}, exclude_defaults=True), classes)
    path = cache / f"frustums_{name}.npz"
    with cached_arrays(path, lambda: asdict(_fill_shelf(source, classes, root, cache))) as arrays:
        return Shelf(**arrays)


def _fill_shelf(source: FrustumSource, classes: tuple[str, ...], root: Path, cache: Path) -> Shelf:
    if source.rooms:
        parts = _rooms(source)
    else:
        samples = Samples(source, VotingSettings(boxes=classes), root, cache)
        parts = _streets(samples, source) if source.simulate else _real(samples, source)
    shelves = [shelf for shelf in parts if len(shelf)]
    if not shelves:
        raise PointsightError(f"{source.path or 'the simulation'} has no box of {', '.join(classes)} with points")
    return Shelf.join(shelves)


def _real(samples: Samples, source: FrustumSource) -> Iterator[Shelf]:
    for index in range(len(samples)):
        scan = samples.scan(index)
        if scan.boxes is None:
            raise PointsightError(f"{source.path}: {scan.name} has no boxes to learn from")
        scan = replace(scan, cloud=UsablePoints(scan.cloud, None, 0.0, MAX_RANGE).cloud, labels=None)
        level_from_sensor = Leveller()(scan.cloud.xyz)
        sample = samples.targets.sample(scan, level_from_sensor)
        objects, origin = _chosen(sample, source, index), np.array([0, 0, sample.eye])
        windows = _windows(sample.rows[objects], origin)
        if isinstance(scan, DatasetScan) and scan.camera and scan.kitti is not None:
            camera = scan.camera.moved(level_from_sensor)
            origin, windows = (
                camera.origin,
                Windows.through(camera, scan.kitti[scan.kitti.name != DONT_CARE].rect[objects]),
            )
        assert scan.boxes is not None
        drive, tracks = scan.name.rpartition("/")[0], scan.boxes.instance[objects].tolist()
        names = [(drive, track or (index, number)) for number, track in enumerate(tracks)]
        identities = np.array([zlib.crc32(repr(name).encode()) for name in names], np.int64)
        yield Shelf.cut(sample, heights(sample.xyz), origin, objects, windows, identities)


def _streets(samples: Samples, source: FrustumSource) -> Iterator[Shelf]:
    for index in range(len(samples)):
        sample, rng = samples[index], np.random.default_rng(index)
        height, objects = heights(sample.xyz), _chosen(sample, source, index)
        origin = np.array([0, 0, sample.eye]) + rng.normal(0, 0.1, 3)
        yield _cut(sample, height, origin, objects, index)
        if len(objects) and rng.random() < GHOSTS:  # a detector's mistake: the same box, in another direction
            rows, turn = sample.rows.copy(), rng.uniform(1, 2 * np.pi - 1)
            rows[:, :3], rows[:, 6] = rows[:, :3] @ yaw_rotation(turn).T, rows[:, 6] + turn
            anyones = np.where(sample.owner >= 0, objects[0], -1)
            ghost = _cut(replace(sample, rows=rows, owner=anyones), height, origin, objects[:1], index)
            if not (ghost.points[:, -1] == OWN).any():
                yield ghost


def _rooms(source: FrustumSource) -> Iterator[Shelf]:
    from pointsight.simulation.rooms.library import Library
    from pointsight.simulation.rooms.views import room_views

    library = Library(None)
    for room in range(source.simulate or 0):
        for number, scan in enumerate(room_views(TRAINING_SEEDS + room, library, VIEWS, width=160, height=120)):
            assert scan.world_from_sensor is not None and scan.boxes is not None and scan.labels is not None
            seen = np.isfinite(scan.cloud.xyz).all(1)
            xyz, boxes = transform(scan.world_from_sensor, scan.cloud.xyz[seen]), scan.boxes
            owner = (scan.labels.instance[seen, None] == boxes.instance) @ np.arange(1, len(boxes) + 1) - 1
            known, rows = np.full(len(xyz), BACKGROUND), boxes.transformed(scan.world_from_sensor).rows
            sample = Sample(xyz, np.nan * xyz[:, 0], known, known, owner, rows, np.full(len(rows), UNKNOWN), 0.0)
            objects = np.random.default_rng(room).permutation(len(rows))[: source.objects]
            yield _cut(sample, xyz[:, 2], scan.world_from_sensor[:3, 3], objects, VIEWS * room + number)


def _cut(sample: Sample, height: Floats, origin: Floats, objects: Ints, sweep: int) -> Shelf:
    return Shelf.cut(sample, height, origin, objects, _windows(sample.rows[objects], origin), (sweep << 16) + objects)


def _chosen(sample: Sample, source: FrustumSource, seed: int) -> Ints:
    """Objects that a camera beside the sensor could find. Rare classes, and those that show well, come first."""
    points = np.bincount(sample.owner + 1, minlength=len(sample.rows) + 1)[1:]
    clear = np.hypot(*sample.rows[:, :2].T) > 0.3 + 0.55 * sample.rows[:, 3]
    objects = np.flatnonzero((points >= FEWEST_POINTS) & clear)
    kinds = sample.kinds[objects]
    weight = np.minimum(points[objects], 60) / np.bincount(kinds)[kinds] ** 0.3
    return objects[np.argsort(np.random.default_rng(seed).exponential(1 / weight))[: source.objects]]


def _windows(rows: Floats, origin: Floats) -> Windows:
    boxes = Boxes.upright(rows)
    on_foot = (rows[:, 3] < 1.3) & (rows[:, 5] > 1.3 * rows[:, 3])
    outline = np.where(on_foot[:, None, None], ROUND, np.tile(CORNERS, (2, 1))) * boxes.size[:, None]
    return Windows.around(outline @ boxes.rotation.transpose(0, 2, 1) + boxes.centre[:, None] - origin)
