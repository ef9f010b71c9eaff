"""A levelled sweep with its targets.

Data sets differ in what they say of a point, so each target is the set of classes that the point may have, one bit a
class. One bit is a full label, several are a partial one, and all or none teach nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from pointsight.geometry.arrays import Floats, Ints, Mask

BACKGROUND = 1  # the first bit of `objects`; box class k is bit k + 1
POINT_FIELDS = ("xyz", "strength", "labels", "objects", "owner")


@dataclass(frozen=True)
class Sample:
    xyz: Floats  # (N, 3) float32, level frame
    strength: Floats  # (N,) float32 relative intensity, or NaN
    labels: Ints  # (N,) uint32 bits
    objects: Ints  # (N,) uint32 bits
    owner: Ints  # (N,) int32, the point's object below, or -1
    rows: Floats  # (M, 7) each object's box, or NaN where only its points are known
    kinds: Ints  # (M,) its box class, or -1
    eye: float  # the sensor's height

    def __len__(self) -> int:
        return len(self.xyz)

    def __getitem__(self, which: Mask | Ints) -> Sample:
        """Some of the points, and every object."""
        index = np.flatnonzero(which) if which.dtype == bool else which
        return replace(self, **{name: getattr(self, name).take(index, 0) for name in POINT_FIELDS})

    @classmethod
    def join(cls, parts: Sequence[Sample]) -> Sample:
        firsts = np.cumsum([0, *(len(part.rows) for part in parts[:-1])], dtype=np.int32)
        parts = [
            replace(p, owner=np.where(p.owner < 0, p.owner, p.owner + n)) for p, n in zip(parts, firsts, strict=True)
        ]
        columns = {f.name: np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls) if f.name != "eye"}
        return cls(**columns, eye=parts[0].eye)

    def boxed(self) -> Mask:
        """The points of objects whose box is known."""
        return np.append(np.isfinite(self.rows[:, 0]), False)[self.owner]

    def view(self) -> tuple[Floats, Floats, Floats]:
        """Each point's azimuth, elevation and distance along the ground, as the sensor sees it."""
        x, y, z = np.ascontiguousarray(self.xyz.T)
        distance = np.sqrt(x * x + y * y)
        return np.arctan2(y, x), np.arctan2(z - np.float32(self.eye), distance), distance
