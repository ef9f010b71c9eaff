"""What the networks are told about a frustum's points."""

import torch
from torch import Tensor

from pointsight.models.frustum.frustums import UNKNOWN, Frustums, view

POINT_FEATURES, OBJECT_FEATURES, VIEW_FEATURES = 17, 5, 8


class Cues:
    def __init__(self, frustums: Frustums, classes: int) -> None:
        self.frustums = frustums
        self.one_hot = (frustums.kind[:, None] == torch.arange(classes, device=frustums.kind.device)).float()
        self.depth, slopes = view(frustums.xyz, frustums.pitch)
        self.place = slopes / frustums.half[:, None]  # (B, N, 2), ±1 at the 2D box's edges
        above = frustums.height.clamp(-0.5, 3)
        self.ground = torch.stack([above, (4 * above).clamp_max(1)], 2)
        self.strength = (4 * frustums.strength - 2).nan_to_num(0.0)[..., None]
        self.of_object = torch.cat([self.place, self.ground, self.strength], 2)

    def for_segmentation(self) -> tuple[Tensor, Tensor]:
        """Places (B, N, 3) and features (B, N, POINT_FEATURES + classes).

        Places are measured in widths of the 2D box, from the surface that fills its middle. An unknown class gets
        nothing in metres, so that a cup on a table looks like a van on a road.
        """
        frustums, depth, place = self.frustums, self.depth, self.place
        weight = torch.exp(-2 * place.square().sum(2)) * frustums.distinct
        depths, order = depth.sort(1)
        weights = weight.gather(1, order).cumsum(1)
        median = depths.gather(1, (weights < weights[:, -1:] / 2).sum(1, keepdim=True))
        span = 2 * median * frustums.half.prod(1, keepdim=True).sqrt()
        ray = torch.stack([frustums.pitch.cos(), 0 * frustums.pitch, frustums.pitch.sin()], 1)
        xyz = ((frustums.xyz - (median * ray)[:, None]) / span[..., None]).asinh()

        width, height = frustums.half.log().unbind(1)
        count = frustums.count.clamp_max(128).log1p() / 2 - 2
        lit = frustums.strength[:, 0].isfinite().float()
        shared = torch.stack([height - width, 2 * frustums.pitch, count, lit], 1)
        behind = torch.stack([(3 * xyz[..., 0]).tanh(), (depth / median).log()], 2)

        extent = 2 * depth[..., None] * frustums.half[:, None]  # of the 2D box, if the object were at this depth
        foot = frustums.height - (place[..., 1] + 1) * extent[..., 1] / 2
        metres = torch.stack([(2 * foot).tanh(), depth.log() - 3, (depth - median).tanh(), (depth - median) / 20], 2)
        metric = torch.cat([2 * extent.log() - 1, self.ground, metres.clamp(-3, 3)], 2)
        metric = metric * (frustums.kind != UNKNOWN)[:, None, None]
        shared = torch.cat([shared, self.one_hot], 1)[:, None].expand(-1, xyz.shape[1], -1)
        return xyz, torch.cat([place, behind, self.strength, metric, shared], 2)

    def seen_from(self, centre: Tensor, chosen: Tensor) -> Tensor:
        """(B, VIEW_FEATURES + classes): the 2D box about a centre (B, 3) in metres, its range, and its points."""
        frustums = self.frustums
        depth, slopes = view(centre[:, None], frustums.pitch)
        lit = frustums.strength[:, :1].isfinite().float()
        count = chosen.sum(1, keepdim=True).clamp_max(96).log1p() / 2 - 2
        box = (slopes[:, 0] * depth).clamp(-4, 4), 2 * (frustums.half * depth).log()
        return torch.cat([*box, depth.log() - 3, 2 * frustums.pitch[:, None], count, lit, self.one_hot], 1)
