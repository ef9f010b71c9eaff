"""From a labelled depth frame to a sample, by the same steps that prepare a frame for the network at run time."""

from dataclasses import replace

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Ints
from pointsight.geometry.labels import Labels
from pointsight.geometry.pose import transform
from pointsight.io.datasets import DatasetScan
from pointsight.models.indoor import IndoorNetworkSettings
from pointsight.models.room_features import square_to_walls
from pointsight.ops.overlap import points_in_boxes
from pointsight.ops.voxels import voxelise
from pointsight.perception.floor import RoomLeveller
from pointsight.perception.points import solid_points
from pointsight.training.indoor.sample import UNKNOWN, RoomSample
from pointsight.training.indoor.weak_boxes import with_weak_boxes

MAX_RANGE = 10.0  # metres
THIN = 0.6  # voxels between the points that are kept
PIXELS = 320 * 240
INSIDE, UNDERFOOT = 0.03, 0.05  # metres round a box within which a point is the object's, and above the floor where not


def make_sample(scan: DatasetScan, model: IndoorNetworkSettings, unsure: tuple[str, ...] = ()) -> RoomSample:
    if scan.boxes is None and scan.labels is None:
        raise PointsightError("it has neither boxes nor labels to learn from")
    usable, leveller = solid_points(scan.cloud, None, 0.0, MAX_RANGE), RoomLeveller()
    # True boxes must stay upright. Otherwise the room is a better guide than a recorded pose, which is rough in NYU.
    up = None if scan.boxes is None or scan.world_from_sensor is None else scan.world_from_sensor[2, :3]
    level = leveller(usable.cloud.xyz, up)
    level = square_to_walls(usable.cloud.xyz, level) @ level
    cells = voxelise(transform(level, usable.cloud.xyz), THIN * model.voxel)
    pixel = usable.index[cells.one_point_each()]
    unknown = np.full(len(cells), UNKNOWN, np.int8)
    sample = RoomSample(
        xyz=cells.centroids,
        pixels=(cells.count * (PIXELS / len(scan.cloud))).astype(np.float32),
        label=_looked_up(scan.labels, pixel, model.labels, UNKNOWN) if scan.labels else unknown,
        kind=unknown,
        owner=unknown.astype(np.int16),
        rows=np.empty((0, 7)),
        kinds=np.empty(0, np.int64),
        eye=float(level[2, 3]),
        floor_seen=leveller.floor_seen,
    )
    if scan.boxes is None:
        labels = scan.fine_labels or scan.labels
        assert labels is not None
        kind = _looked_up(labels, pixel, ("", *model.boxes), 0)
        kind[np.isin(labels.label[pixel], [n for n, name in enumerate(labels.names) if name in unsure])] = UNKNOWN
        return with_weak_boxes(replace(sample, kind=kind), model.boxes)

    boxes = scan.boxes[np.isin(scan.boxes.name, model.boxes)].transformed(level)
    kinds = np.array([model.boxes.index(name) for name in boxes.name], np.int64)
    if scan.labels is not None and scan.labels.instance.any() and boxes.instance.all():
        instance, owner = scan.labels.instance[pixel], sample.owner.copy()
        for row, number in enumerate(boxes.instance):
            owner[instance == number] = row
        unboxed = (instance > 0) & (owner < 0)
    else:
        order = np.append(np.argsort(boxes.size.prod(1)), UNKNOWN)  # a chair under a table comes before the table
        owner = order[points_in_boxes(sample.xyz, boxes.rows[order[:-1]], INSIDE)].astype(np.int16)
        unboxed = (owner >= 0) & (sample.xyz[:, 2] < UNDERFOOT)
        owner[unboxed] = UNKNOWN
    kind = np.where(unboxed, UNKNOWN, np.append(kinds + 1, 0)[owner]).astype(np.int8)
    return replace(sample, kind=kind, owner=owner, rows=boxes.rows, kinds=kinds)


def _looked_up(labels: Labels, pixel: Ints, ours: tuple[str, ...], other: int) -> Ints:
    """Where the class of each pixel is in `ours`, else `other`; UNKNOWN if it has none."""
    names = [name.lower().replace(" ", "_") for name in labels.names]
    table = np.array([ours.index(name) if name in ours else other for name in names] + [UNKNOWN], np.int8)
    return table[np.minimum(labels.label[pixel], len(names))]
