"""Augmentation of whole batches (B, N, C), on the device that they are on. The first three channels are x y z."""

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor

from pointsight.training.recipe import Strict


class Augmentation(Strict):
    """Lengths are as the backbone sees them: a shape's radius, or half a block, is 1."""

    turn: float = Field(default=1.0, ge=0, le=1, description="The share of clouds given a random heading")
    stretch: float = Field(default=1.25, ge=1, description="The most by which each axis grows or shrinks")
    shift: NonNegativeFloat = 0.1
    jitter: NonNegativeFloat = 0.005
    input_dropout: float = Field(default=0.875, ge=0, lt=1, description="Half of the clouds lose up to this share")

    def __call__(self, clouds: Tensor, seed: int) -> tuple[Tensor, Tensor]:
        """The new clouds, and the row (B, N) that each point came from. A dropped point is replaced by the first."""
        (count, points, _), device = clouds.shape, clouds.device
        generator = torch.Generator(device).manual_seed(seed)
        draws = torch.rand(count, 1, 10, generator=generator, device=device)
        turned, heading, mirror, loss, stretch, shift = draws.split([1, 1, 1, 1, 3, 3], 2)
        noise = torch.randn(count, points, 3, generator=generator, device=device)
        x, y, z = (clouds[..., :3] * self.stretch ** (2 * stretch - 1) + self.jitter * noise).split(1, 2)
        x, angle = torch.where(mirror < 0.5, -x, x), 2 * torch.pi * heading * (turned < self.turn)
        xyz = torch.cat([x * angle.cos() - y * angle.sin(), x * angle.sin() + y * angle.cos(), z], 2)
        clouds = torch.cat([xyz + self.shift * (2 * shift - 1), clouds[..., 3:]], 2)

        chances = torch.rand(count, points, generator=generator, device=device)
        rows = chances.argsort(1, descending=True)  # shuffles, since sampling starts from the first point
        rows = torch.where(chances.gather(1, rows) < self.input_dropout * (2 * loss[:, 0] - 1), rows[:, :1], rows)
        return clouds.gather(1, rows[..., None].expand_as(clouds)), rows
