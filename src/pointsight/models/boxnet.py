"""The second stage: a PointNet that corrects and scores a rough box from the points around it, in the box's frame."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.pose import wrap_angle
from pointsight.models.layers import SparseLayer
from pointsight.ops.pooling import segment_max, segment_of_rows
from pointsight.ops.proposals import crop_boxes

MARGIN = np.array([1.6, 1.2, 0.8])  # metres added to a box's length, width and height for its crop
POINT_FEATURES, BOX_FEATURES, CONTEXT = 8, 8, 8
STEPS = np.array([0.2, 0.2, 0.1, 0.1, 0.1, 0.1, 0.1])  # a typical correction: metres, log size, radians


@dataclass(frozen=True)
class Crops:
    """The points around some boxes, one run of rows for each."""

    index: Ints  # (P,) into the cloud
    points: Floats  # (P, POINT_FEATURES)
    boxes: Floats  # (M, BOX_FEATURES)
    starts: Ints  # (M + 1,)

    @classmethod
    def around(cls, rows: Floats, xyz: Floats, height: Floats, limit: int, margin: Floats = MARGIN) -> Crops:
        grown = rows.copy()
        grown[:, 3:6] += margin
        index, local, starts = crop_boxes(xyz, grown, limit)
        counts = np.diff(starts)
        beyond = np.abs(local) - np.repeat(rows[:, 3:6].astype(np.float32) / 2, counts, 0)
        above = np.clip(height[index], -0.5, 3)
        points = np.column_stack([local, np.tanh(3 * beyond), above, np.minimum(4 * above, 1)])
        bearing, distance = np.arctan2(rows[:, 1], rows[:, 0]) - rows[:, 6], np.hypot(rows[:, 0], rows[:, 1])
        view = np.cos(bearing), np.sin(bearing), np.log1p(distance) - 3, np.log1p(counts) / 2 - 2, counts == limit
        return cls(index, points, np.column_stack([np.log(rows[:, 3:6]), *view]).astype(np.float32), starts)

    @classmethod
    def join(cls, parts: Sequence[Crops]) -> Crops:
        counts = np.concatenate([[0], *(np.diff(part.starts) for part in parts)])
        columns = (np.concatenate([getattr(part, name) for part in parts]) for name in ("index", "points", "boxes"))
        index, points, boxes = columns
        return cls(index, points, boxes, np.cumsum(counts))


class BoxEstimate(NamedTuple):
    correction: Tensor  # (M, 7), for `correct`
    backwards: Tensor  # (M,) logit that the object faces the other way
    overlap: Tensor  # (M,) logit of the corrected box's IoU with the object
    classes: Tensor  # (M, 1 + classes) logits, background first


class BoxNet(nn.Module):
    def __init__(self, context: int, classes: int, width: int, context_width: int = CONTEXT) -> None:
        super().__init__()
        self.context = SparseLayer(context, context_width, plain=True)
        self.local = nn.Sequential(
            SparseLayer(POINT_FEATURES + BOX_FEATURES + context_width, width), SparseLayer(width, width)
        )
        self.summary = SparseLayer(width, width, plain=True)
        self.mix, self.widen = SparseLayer(width, width), SparseLayer(width, 2 * width)
        self.whole = nn.Sequential(SparseLayer(3 * width + BOX_FEATURES, 256), SparseLayer(256, 192))
        self.geometry, self.classes = SparseLayer(192, 9, plain=True), SparseLayer(192, 1 + classes, plain=True)

    def forward(self, crops: Crops, context: Tensor) -> BoxEstimate:
        """`context` (P, C) holds the backbone's features at each cropped point."""
        points, boxes, owner = (
            torch.as_tensor(part, device=context.device)
            for part in (crops.points, crops.boxes, segment_of_rows(crops.starts))
        )
        return self.estimate(points, boxes, owner, context, lambda x: segment_max(x, crops.starts))

    def estimate(
        self, points: Tensor, boxes: Tensor, owner: Tensor, context: Tensor, pool: Callable[[Tensor], Tensor]
    ) -> BoxEstimate:
        """`owner` (P,) is each point's box, and `pool` takes each box's maxima over its points."""
        x = self.local(torch.cat([points, boxes.index_select(0, owner), self.context(context)], 1))
        first = pool(x)
        # Every point then sees the whole object, so that it can tell which side it is on.
        x = self.widen(self.mix(x, residual=self.summary(first).index_select(0, owner)))
        whole = self.whole(torch.cat([first, pool(x), boxes], 1))
        geometry = self.geometry(whole)
        return BoxEstimate(geometry[:, :7], geometry[:, 7], geometry[:, 8], self.classes(whole))


def correct(rows: Floats, correction: Floats) -> Floats:
    """(M, 7) boxes after a correction, which is in each box's own frame."""
    step, cos, sin = correction * STEPS, np.cos(rows[:, 6]), np.sin(rows[:, 6])
    shift = np.column_stack([cos * step[:, 0] - sin * step[:, 1], sin * step[:, 0] + cos * step[:, 1], step[:, 2]])
    size = np.clip(rows[:, 3:6] * np.exp(np.clip(step[:, 3:6], -2, 2)), 0.05, 40)
    return np.column_stack([rows[:, :3] + shift, size, rows[:, 6] + step[:, 6]])


def correction_to(rows: Floats, wanted: Floats) -> Floats:
    """The inverse of `correct`, but for a half turn."""
    (dx, dy, dz), cos, sin = (wanted[:, :3] - rows[:, :3]).T, np.cos(rows[:, 6]), np.sin(rows[:, 6])
    turn = wrap_angle(wanted[:, 6] - rows[:, 6], np.pi)
    growth = np.log(wanted[:, 3:6] / rows[:, 3:6])
    return np.column_stack([cos * dx + sin * dy, cos * dy - sin * dx, dz, growth, turn]) / STEPS
