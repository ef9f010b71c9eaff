"""Frustums, cut once from sweeps with room for any jitter of their 2D boxes, and kept in centimetres."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.pose import yaw_rotation
from pointsight.geometry.windows import Windows
from pointsight.ops.frustums import points_in_frustums
from pointsight.training.street.sample import Sample

ROOM = 1.55  # times the size of the 2D box
MOST_POINTS = 576
OTHER, OWN, UNSURE = 0, 1, 2
SHADES = 16  # of strength; -1 is none


@dataclass(frozen=True)
class Shelf:
    """Each frustum is in its own frame, as in `Frustums`."""

    points: Ints  # (P, 6) int16: x, y, z and the ground's z in centimetres, strength, and OTHER, OWN or UNSURE
    counts: Ints  # (M,)
    rows: Floats  # (M, 7) the object's box
    windows: Floats  # (M, 3) pitch, and the tangents of half the 2D box's width and height
    kinds: Ints  # (M,)
    identities: Ints  # (M,) the same for the views of one object

    @classmethod
    def cut(
        cls, sample: Sample, height: Floats, origin: Floats, objects: Ints, windows: Windows, identities: Ints
    ) -> Shelf:
        """Those of the sample's `objects`, from a camera at `origin`."""
        axes = windows.scaled_axes(ROOM).astype(np.float32)
        index, counts = points_in_frustums(sample.xyz, origin.astype(np.float32), axes, MOST_POINTS)
        turn, rows = yaw_rotation(windows.azimuth), sample.rows[objects]
        xyz = (sample.xyz[index] - origin) @ turn
        rows[:, :3], rows[:, 6] = ((rows[:, None, :3] - origin) @ turn)[:, 0], rows[:, 6] - windows.azimuth
        role = np.where(sample.owner[index] == objects[:, None], OWN, np.where(sample.objects[index], OTHER, UNSURE))
        shade = np.nan_to_num(sample.strength[index] * SHADES, nan=-1)
        points = np.dstack([100 * xyz, 100 * (xyz[..., 2] - height[index]), shade, role]).round().astype(np.int16)
        table, some = np.column_stack([windows.pitch, windows.half]), counts > 0
        points = points[np.arange(MOST_POINTS) < counts[:, None]]
        rows, table = rows[some].astype(np.float32), table[some].astype(np.float32)
        return cls(points, counts[some], rows, table, sample.kinds[objects[some]], identities[some])

    @classmethod
    def join(cls, parts: Sequence[Shelf]) -> Shelf:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.counts)

    def chances(self) -> Floats:
        """How often to draw each. An object that is followed for many frames, or of a common class, counts less."""
        _, identity, views = np.unique(self.identities, return_inverse=True, return_counts=True)
        weight = views[identity] ** -0.6
        weight /= np.bincount(self.kinds + 1, weight)[self.kinds + 1] ** 0.4
        return weight / weight.sum()
