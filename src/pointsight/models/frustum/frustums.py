"""A batch of frustums, and geometry on batches of points (B, N, 3) and of boxes (B, 7)."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

GROWTH = 1.2  # a frustum is this much wider than its 2D box, which shows the ground and forgives a tight box
UNKNOWN = -1


class Frustums(NamedTuple):
    """Each in its own frame: the camera is at the origin, z is up, and the centre ray lies above or below x."""

    xyz: Tensor  # (B, N, 3)
    height: Tensor  # (B, N) above the ground
    strength: Tensor  # (B, N) relative intensity, or NaN
    count: Tensor  # type: ignore[assignment]  # (B,) the points that differ; the rest repeat them
    pitch: Tensor  # (B,) of the centre ray
    half: Tensor  # (B, 2) tangents of half the 2D box's width and height
    kind: Tensor  # (B,) the detector's class, or UNKNOWN

    @property
    def distinct(self) -> Tensor:
        """(B, N)"""
        return torch.arange(self.xyz.shape[1], device=self.xyz.device) < self.count[:, None]


def view(xyz: Tensor, pitch: Tensor) -> tuple[Tensor, Tensor]:
    """Depths (B, N) along the centre ray, and slopes (B, N, 2) to its left and above it."""
    (x, y, z), cos, sin = xyz.unbind(2), pitch.cos()[:, None], pitch.sin()[:, None]
    depth = (cos * x + sin * z).clamp_min(0.02)
    return depth, torch.stack([y, cos * z - sin * x], 2) / depth[..., None]


def turned(xyz: Tensor, yaw: Tensor) -> Tensor:
    """About z, anticlockwise."""
    (x, y, z), cos, sin = xyz.unbind(2), yaw.cos()[:, None], yaw.sin()[:, None]
    return torch.stack([cos * x - sin * y, sin * x + cos * y, z], 2)


def in_box_frame(xyz: Tensor, rows: Tensor) -> Tensor:
    return turned(xyz - rows[:, None, :3], -rows[:, 6])


def corners(rows: Tensor) -> Tensor:
    """(B, 8, 3)"""
    number = torch.arange(8, device=rows.device)
    signs = torch.stack([number // 4, number // 2 % 2, number % 2], 1) - 0.5
    return turned(signs * rows[:, None, 3:6], rows[:, 6]) + rows[:, None, :3]


def outline(rows: Tensor, pitch: Tensor) -> Tensor:
    """(B, 2, 2) the least and the greatest angles of the boxes from the centre ray, leftwards and upwards."""
    return torch.stack(view(corners(rows), pitch)[1].atan().aminmax(dim=1), 1)


def choose(wanted: Tensor, count: int) -> Tensor:
    """(B, count) evenly spread columns where `wanted` (B, N) is true, repeated if they are few; the last if none."""
    so_far = wanted.cumsum(1)
    rank = torch.arange(count, device=wanted.device) * so_far[:, -1:] // count
    return torch.searchsorted(so_far, rank + 1).clamp_max(wanted.shape[1] - 1)


def take(values: Tensor, columns: Tensor) -> Tensor:
    """(B, K, C) of values (B, N, C)."""
    first = torch.arange(len(values), device=values.device)[:, None] * values.shape[1]
    return values.flatten(0, 1).index_select(0, (first + columns).flatten()).unflatten(0, columns.shape)


def wrapped(angle: Tensor, period: float = 2 * torch.pi) -> Tensor:
    return (angle + period / 2) % period - period / 2
