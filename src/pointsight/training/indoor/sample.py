"""A levelled, thinned depth frame with its targets."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from pointsight.geometry.arrays import Floats, Ints, Mask

UNKNOWN = -1
POINT_FIELDS = ("xyz", "pixels", "label", "kind", "owner")
LEAST_LEFT = 0.3  # an object that is cut down to a smaller share of its points keeps its class, but not its box


@dataclass(frozen=True)
class RoomSample:
    xyz: Floats  # (N, 3) float32, level and square to the walls
    pixels: Floats  # (N,) how many pixels of a 320×240 image each point stands for
    label: Ints  # (N,) int8, or UNKNOWN
    kind: Ints  # (N,) int8: 0 for background, 1 + the class of the object that the point is on, or UNKNOWN
    owner: Ints  # (N,) int16, that object's row below, or UNKNOWN if it has no box
    rows: Floats  # (M, 7)
    kinds: Ints  # (M,) the class of each box
    eye: float  # the camera's height
    floor_seen: bool

    def __len__(self) -> int:
        return len(self.xyz)

    def thinned(self, keep: Mask) -> RoomSample:
        index = np.flatnonzero(keep)
        return replace(self, **{name: getattr(self, name).take(index, 0) for name in POINT_FIELDS})

    def cut(self, keep: Mask) -> RoomSample:
        """What a narrower view shows."""
        part = self.thinned(keep)
        before, after = (np.bincount(each.owner + 1, minlength=len(self.rows) + 1) for each in (self, part))
        return replace(part, owner=np.where((after < LEAST_LEFT * before)[part.owner + 1], UNKNOWN, part.owner))

    def beside(self, other: RoomSample) -> RoomSample:
        other = replace(other, owner=np.where(other.owner < 0, other.owner, other.owner + len(self.rows)))
        names = (*POINT_FIELDS, "rows", "kinds")
        joined = {name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in names}
        return RoomSample(**joined, eye=(self.eye + other.eye) / 2, floor_seen=self.floor_seen and other.floor_seen)
