"""The box network, on a frustum's points. Crops are of one size and stay tensors, so a GPU never waits for them."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from pointsight.models.boxnet import MARGIN, STEPS, BoxEstimate, BoxNet
from pointsight.models.frustum.cues import Cues
from pointsight.models.frustum.frustums import choose, in_box_frame, outline, take, turned, wrapped
from pointsight.ops.pooling import segment_max

CONTEXT = 8
WIDTH = 64


class Refiner(nn.Module):
    def __init__(self, points: int) -> None:
        super().__init__()
        self.points, self.boxnet = points, BoxNet(CONTEXT, 1, WIDTH)
        self.margin: Tensor
        self.steps: Tensor
        self.register_buffer("margin", torch.tensor(MARGIN).float(), persistent=False)
        self.register_buffer("steps", torch.tensor(STEPS).float(), persistent=False)

    def forward(self, cues: Cues, mask: Tensor, rows: Tensor) -> BoxEstimate:
        """How to correct rough boxes (B, 7), given each point's chance (B, N) of being the object's."""
        frustums, size = cues.frustums, rows[:, None, 3:6]
        local = in_box_frame(frustums.xyz, rows)
        near = (2 * local.abs() < size + self.margin).all(2) & frustums.distinct
        values = torch.cat([local, cues.ground, 2 * mask[..., None] - 1, cues.strength, cues.place], 2)
        values = take(values, choose(near, self.points)) * near.any(1)[:, None, None]
        local, ground, context = values.split([3, 2, 4], 2)
        points = torch.cat([local, (3 * (local.abs() - size / 2)).tanh(), ground], 2)

        # How far, in metres, the box reaches past each edge of the 2D box.
        distance, edge = rows[:, :3].norm(dim=1), frustums.half.atan()
        gaps = (outline(rows, frustums.pitch) - torch.stack([-edge, edge], 1)).flatten(1) * distance[:, None]
        context = 4 * torch.cat([context, (1.5 * gaps).tanh()[:, None].expand(-1, self.points, -1)], 2)

        bearing, count = rows[:, 1].atan2(rows[:, 0]) - rows[:, 6], near.sum(1).clamp_max(96).log1p() / 2 - 2
        lit = frustums.strength[:, 0].isfinite().float()
        boxes = torch.cat(
            [size[:, 0].log(), torch.stack([bearing.cos(), bearing.sin(), distance.log1p() - 3, count, lit], 1)], 1
        )
        owner = torch.arange(len(rows) * self.points, device=rows.device) // self.points
        pool = partial(segment_max, starts=np.arange(len(rows) + 1) * self.points)
        return self.boxnet.estimate(points.flatten(0, 1), boxes, owner, context.flatten(0, 1), pool)

    def look_twice(self, cues: Cues, mask: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Corrected boxes, and how well each should fit. The second look errs in other ways, so their mean is best."""
        first = self(cues, mask, rows)
        rows = self.correct(rows, first.correction)
        second = self(cues, mask, rows)
        rows = self.correct(rows, 0.6 * second.correction)
        rows[:, 6] = wrapped(rows[:, 6] + torch.pi * (first.backwards + second.backwards > 0))
        there = ((first.classes + second.classes) / 2).softmax(1)[:, 1]
        return rows, there * ((first.overlap + second.overlap) / 2).sigmoid().sqrt()

    def correct(self, rows: Tensor, correction: Tensor) -> Tensor:
        step = correction * self.steps
        centre = rows[:, :3] + turned(step[:, None, :3], rows[:, 6])[:, 0]
        return torch.cat([centre, rows[:, 3:6] * step[:, 3:6].clamp(-2, 2).exp(), rows[:, 6:] + step[:, 6:]], 1)

    def correction_to(self, rows: Tensor, wanted: Tensor) -> Tensor:
        """The inverse of `correct`, but for a half turn."""
        shift, turn = in_box_frame(wanted[:, None, :3], rows)[:, 0], wrapped(wanted[:, 6:] - rows[:, 6:], torch.pi)
        return torch.cat([shift, (wanted[:, 3:6] / rows[:, 3:6]).log(), turn], 1) / self.steps
