"""What a data set's boxes and labels say about each point, in the model's classes."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats, Ints, Mask
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.labels import OFTEN_UNBOXED, STREET_LABELS
from pointsight.geometry.pose import Pose, transform
from pointsight.geometry.scan import Scan
from pointsight.io.datasets.names import street_labels
from pointsight.models.features import relative_intensity
from pointsight.models.voting import VotingSettings
from pointsight.ops.overlap import points_in_boxes
from pointsight.training.street.recipe import Source
from pointsight.training.street.sample import BACKGROUND, Sample

INSIDE, UNSURE = 0.08, 0.25  # metres round a box within which a point is the object's, and might be
UNDERFOOT = 0.1  # metres at the bottom of a box that might be ground


class Targets:
    def __init__(self, model: VotingSettings, source: Source) -> None:
        self.model, self.source = model, source
        for name in (*source.unboxed, *(name for names in source.names.values() for name in names)):
            if name not in model.labels + model.boxes:
                raise PointsightError(f"the recipe names the class '{name}', which is in neither `labels` nor `boxes`")
        self._unboxed = self._bits(source.unboxed, model.boxes) << 1
        always_boxed = [name for name in model.boxes if name not in source.unboxed + OFTEN_UNBOXED]
        self._scenery = self._bits(set(model.labels) - set(always_boxed), model.labels)

    def meanings(self, name: str) -> tuple[str, ...]:
        """The model's classes that a class of the data may be."""
        if name in self.source.names:
            return self.source.names[name]
        known = self.model.labels + self.model.boxes
        usual = [STREET_LABELS[label] for label in street_labels([name]) if label < len(STREET_LABELS)]
        alike = [ours for ours in known if ours.lower() == name.lower()]
        return tuple((alike or [ours for ours in usual if ours in known])[:1])

    def sample(self, scan: Scan, level_from_sensor: Pose) -> Sample:
        """The scan's points must be finite."""
        xyz, none = transform(level_from_sensor, scan.cloud.xyz), np.zeros(len(scan.cloud), np.uint32)
        strength, owner = relative_intensity(scan.cloud.intensity, len(xyz)), np.full(len(xyz), -1, np.int32)
        empty = np.empty((0, 7)), np.empty(0, np.int64)
        sample = Sample(xyz, strength, none, none, owner, *empty, eye=float(level_from_sensor[2, 3]))
        if scan.boxes is not None:
            sample = self._with_boxes(sample, scan, scan.boxes.transformed(level_from_sensor))
        return sample if scan.labels is None else self._with_labels(sample, scan)

    def _with_boxes(self, sample: Sample, scan: Scan, boxes: Boxes) -> Sample:
        rows, meanings = boxes.rows, [self.meanings(name) for name in boxes.name.tolist()]
        if not (rows[:, 3:6] > 0).all():
            raise PointsightError(f"{scan.name} has a box whose size is not positive")
        labels = np.array([self._bits(names, self.model.labels) for names in meanings] + [0], np.uint32)
        objects = np.array([self._bits(names, self.model.boxes) << 1 for names in meanings] + [0], np.uint32)
        kinds = np.array([int(bits).bit_length() - 2 if bits else -1 for bits in objects[:-1]], np.int64)
        # A box of a class that has only point labels, such as `other`, is known not to be an object.
        objects[(objects == 0) & (labels != 0)] = BACKGROUND
        if scan.labels is not None and scan.labels.instance.any() and boxes.instance.all():
            owner, outside = _rows_of(scan.labels.instance, boxes.instance), np.ones(len(sample), bool)
        else:
            owner = points_in_boxes(sample.xyz, _raised(rows), INSIDE)
            outside = (points_in_boxes(sample.xyz, rows, UNSURE) < 0) & _labelled(scan)
        return replace(
            sample,
            labels=np.where(owner >= 0, labels[owner], outside * np.uint32(self._scenery)),
            objects=np.where(owner >= 0, objects[owner], outside * np.uint32(BACKGROUND | self._unboxed)),
            owner=np.where(np.append(kinds, -1)[owner] >= 0, owner, -1).astype(np.int32),
            rows=rows,
            kinds=kinds,
        )

    def _with_labels(self, sample: Sample, scan: Scan) -> Sample:
        assert scan.labels is not None
        meanings = [self.meanings(name) for name in scan.labels.names] + [()]
        label = np.minimum(scan.labels.label, len(meanings) - 1)
        labels = np.array([self._bits(names, self.model.labels) for names in meanings], np.uint32)[label]
        if scan.boxes is not None:
            return replace(sample, labels=np.where(labels > 0, labels, sample.labels))
        objects = np.array([self._may_be(names) for names in meanings], np.uint32)[label]
        ids = np.where(objects > BACKGROUND, scan.labels.instance.astype(np.int64) << 16 | label, 0)
        found = np.unique(ids[ids >> 16 > 0])
        kinds = np.array([self._bits(meanings[i & 0xFFFF], self.model.boxes).bit_length() - 1 for i in found], np.int64)
        rows = np.full((len(found), 7), np.nan)
        return replace(sample, labels=labels, objects=objects, owner=_rows_of(ids, found), rows=rows, kinds=kinds)

    def _may_be(self, names: tuple[str, ...]) -> int:
        """The objects that points with these labels may be on."""
        if not names:
            return 0
        unlabelled = [name for name in self.model.boxes if name not in self.model.labels]
        bits = self._bits([*names, *unlabelled], self.model.boxes) << 1
        return (
            bits | BACKGROUND if any(name not in self.model.boxes or name in OFTEN_UNBOXED for name in names) else bits
        )

    @staticmethod
    def _bits(names: Iterable[str], classes: tuple[str, ...]) -> int:
        return sum(1 << classes.index(name) for name in set(names) if name in classes)


def _raised(rows: Floats) -> Floats:
    lift = np.minimum(UNDERFOOT + INSIDE, rows[:, 5] / 2)
    return rows + lift[:, None] * np.array([0, 0, 0.5, 0, 0, -1, 0])


def _rows_of(ids: Ints, known: Ints) -> Ints:
    """(N,) where each id is in `known`, or -1."""
    rows, some = np.full(len(ids), -1, np.int32), np.flatnonzero(np.isin(ids, known))
    order = np.argsort(known)
    rows[some] = order[np.searchsorted(known[order], ids[some])]
    return rows


def _labelled(scan: Scan) -> Mask:
    """The points that would have been given a box if they were on an object."""
    if scan.camera is None:
        return np.ones(len(scan.cloud), bool)
    seen, (u, v) = scan.camera.sees(scan.cloud.xyz), scan.camera.project(scan.cloud.xyz)[0].T
    for left, top, right, bottom in () if scan.unlabelled_regions is None else scan.unlabelled_regions:
        seen &= (u < left) | (u > right) | (v < top) | (v > bottom)
    return seen
