"""A box as a choice of heading bin and size template, each with a residual."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from pointsight.models.frustum.frustums import take


class Amodal(NamedTuple):
    rough_centre: Tensor  # (B, 3) the T-Net's
    centre: Tensor  # (B, 3)
    heading_logits: Tensor  # (B, H)
    headings: Tensor  # (B, H) each bin's, with its residual
    size_logits: Tensor  # (B, S)
    sizes: Tensor  # (B, S, 3) each template's, with its residual

    @staticmethod
    def outputs(headings: int, sizes: int) -> int:
        return 3 + 2 * headings + 4 * sizes

    @classmethod
    def split(cls, centre: Tensor, values: Tensor, headings: int, templates: Tensor) -> Amodal:
        widths = [3, headings, headings, len(templates), 3 * len(templates)]
        shift, heading_logits, turns, size_logits, growth = values.split(widths, 1)
        angles = (torch.arange(headings, device=values.device) + turns / 2) * (2 * torch.pi / headings)
        sizes = templates * (0.2 * growth).clamp(-2, 2).exp().unflatten(1, (-1, 3))
        return cls(centre, centre.detach() + 0.5 * shift, heading_logits, angles, size_logits, sizes)

    def rows(self, heading: Tensor | None = None, size: Tensor | None = None) -> Tensor:
        """(B, 7) with these bins and templates (B,), or the likeliest."""
        if heading is None or size is None:
            heading, size = self.heading_logits.argmax(1), self.size_logits.argmax(1)
        return torch.cat(
            [self.centre, take(self.sizes, size[:, None])[:, 0], self.headings.gather(1, heading[:, None])], 1
        )
