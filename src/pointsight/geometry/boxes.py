"""Oriented 3D boxes.

Kernels and networks take upright boxes as rows of `x y z length width height yaw`: the centre, the full size with the
length along the heading, and the yaw anticlockwise from x. `Boxes` can also lean, as in a tilted sensor's frame.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pointsight.geometry.arrays import Floats, Ints, Mask
from pointsight.geometry.pose import Pose, transform, yaw_rotation

CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
EDGES = np.array([(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit])  # pairs of rows of CORNERS


@dataclass(frozen=True)
class Boxes:
    centre: Floats  # (N, 3)
    size: Floats  # (N, 3) length, width, height
    rotation: Floats  # (N, 3, 3), whose columns are the box's forward, left and up
    name: NDArray[np.str_]  # (N,) class
    score: Floats  # (N,) 0–1
    instance: Ints  # (N,) uint32, 0 for none

    @classmethod
    def upright(
        cls, rows: ArrayLike = (), name: ArrayLike = "", score: ArrayLike = 1.0, instance: ArrayLike = 0
    ) -> Boxes:
        """Boxes from (N, 7) rows; with no arguments, none."""
        table = np.asarray(rows, np.float64).reshape(-1, 7)
        names = np.broadcast_to(np.asarray(name, np.str_), len(table)).copy()
        scores, instances = np.full(len(table), score, np.float64), np.full(len(table), instance, np.uint32)
        return cls(table[:, :3], table[:, 3:6], yaw_rotation(table[:, 6]), names, scores, instances)

    @classmethod
    def join(cls, parts: Sequence[Boxes]) -> Boxes:
        parts = [cls.upright(), *parts]
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.centre)

    def __getitem__(self, which: Mask | Ints | slice) -> Boxes:
        return Boxes(*(getattr(self, field.name)[which] for field in fields(self)))

    @property
    def yaw(self) -> Floats:
        return np.arctan2(self.rotation[:, 1, 0], self.rotation[:, 0, 0])

    @property
    def rows(self) -> Floats:
        """(N, 7), without any lean."""
        return np.column_stack([self.centre, self.size, self.yaw])

    @property
    def corners(self) -> Floats:
        """(N, 8, 3), in the order of CORNERS."""
        return (CORNERS * self.size[:, None]) @ self.rotation.transpose(0, 2, 1) + self.centre[:, None]

    def transformed(self, pose: Pose) -> Boxes:
        return replace(self, centre=transform(pose, self.centre), rotation=pose[:3, :3] @ self.rotation)
