"""Random changes to a whole batch of frustums at once, on whatever device trains, which they never wait for."""

from __future__ import annotations

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from pointsight.geometry.windows import HALF_ANGLES
from pointsight.models.frustum.frustums import GROWTH, UNKNOWN, Frustums, in_box_frame, outline, take, turned, view
from pointsight.training.frustum.shelf import OTHER, OWN
from pointsight.training.street.augment import BEAM

NAMELESS = 0.08  # the share of frustums whose class is hidden, which teach the segmenter about classes it never saw


@dataclass(frozen=True)
class Draft:
    """B frustums of P points, as in `Frustums`."""

    xyz: Tensor
    height: Tensor
    strength: Tensor
    role: Tensor  # (B, P) OTHER, OWN or UNSURE
    kept: Tensor  # (B, P)
    rows: Tensor  # (B, 7)
    pitch: Tensor
    edges: Tensor  # (B, 2, 2) of the 2D box, as `outline` gives them
    kind: Tensor


class Dice:
    """Each throw is (B, *shape)."""

    def __init__(self, seed: int, count: int, device: torch.device) -> None:
        self.generator, self.count = torch.Generator(device).manual_seed(seed), count

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return self._empty(shape).uniform_(low, high, generator=self.generator)

    def normal(self, sigma: float, *shape: int) -> Tensor:
        return self._empty(shape).normal_(0, sigma, generator=self.generator)

    def chance(self, share: float, *shape: int) -> Tensor:
        return self.uniform(0, 1, *shape) < share

    def _empty(self, shape: tuple[int, ...]) -> Tensor:
        return torch.empty(self.count, *shape, device=self.generator.device)


def augment(draft: Draft, dice: Dice, points: int) -> tuple[Frustums, Tensor, Tensor]:
    """The frustums, each point's role, and the boxes."""
    for change in (_thin, _mirror, _reshape, _paste, _blur, _relight, _detect):
        draft = change(draft, dice)
    return _cut(draft, dice, points)


def _thin(draft: Draft, dice: Dice) -> Draft:
    """As a lidar with fewer beams or more dropouts would have seen it. A few objects give no return at all."""
    every = torch.where(dice.chance(0.2, 1), dice.uniform(2, 5, 1).floor(), 1)
    beam = (draft.xyz[..., 2].atan2(draft.xyz[..., 0]) / (float(BEAM) * every) + dice.uniform(0, 1, 1)) % 1 <= 1 / every
    kept = draft.kept & beam & (dice.uniform(0, 1, draft.kept.shape[1]) > dice.uniform(-1.0, 0.6, 1))
    kept = torch.where((kept & (draft.role == OWN)).sum(1, keepdim=True) < 4, draft.kept, kept)
    return replace(draft, kept=kept & ~(dice.chance(0.015, 1) & (draft.role != OTHER)))


def _mirror(draft: Draft, dice: Dice) -> Draft:
    sign, xyz, rows = dice.uniform(-1, 1, 1).sign(), draft.xyz.clone(), draft.rows.clone()
    xyz[..., 1] *= sign
    rows[:, 1::5] *= sign  # y and yaw
    return replace(draft, xyz=xyz, rows=rows)


def _reshape(draft: Draft, dice: Dice) -> Draft:
    """Stretch and turn the object about its base, scale everything, and move the camera. People vary most."""
    old, stretch = draft.rows, dice.normal(0.035, 3).exp()
    rows = torch.cat([old[:, :3], old[:, 3:6] * stretch, old[:, 6:] + dice.normal(0.08, 1)], 1)
    rows[:, 2] += (rows[:, 5] - old[:, 5]) / 2
    own = turned(in_box_frame(draft.xyz, old) * stretch[:, None], rows[:, 6]) + rows[:, None, :3]
    xyz = torch.where(draft.role[..., None] == OWN, own, draft.xyz)
    height = draft.height + (xyz - draft.xyz)[..., 2]

    small = dice.chance(0.12, 1) & (old[:, 3:4] < 1.3)
    scale = dice.normal(0.03, 1).exp() * torch.where(small, dice.uniform(0.65, 1.1, 1), 1)
    shift = dice.normal(0.06, 3) + old[:, :3] * dice.uniform(-0.1, 0.25, 1)
    rows[:, :3] += shift
    rows[:, :6] *= scale
    edges = draft.edges + outline(rows, draft.pitch) - outline(old, draft.pitch)
    return replace(draft, xyz=(xyz + shift[:, None]) * scale[..., None], height=height * scale, rows=rows, edges=edges)


def _paste(draft: Draft, dice: Dice) -> Draft:
    """Stand the next frustum's object before or beside this one, where it hides what is behind it."""
    xyz, height, strength, role, kept, other = (
        values.roll(1, 0) for values in (draft.xyz, draft.height, draft.strength, draft.role, draft.kept, draft.rows)
    )
    rows, reach = draft.rows, (other[:, 3] + draft.rows[:, 3]) / 2
    broad = (_breadth(rows) + _breadth(other)) / 2
    nearer, aside = reach * dice.uniform(0.8, 2.0), broad * dice.uniform(0.5, 1.0) * dice.uniform(-1, 1).sign()
    shift = rows[:, :3] - other[:, :3] + torch.stack([-nearer, aside, (other[:, 5] - rows[:, 5]) / 2], 1)
    xyz = xyz + shift[:, None]
    fits = dice.chance(0.3) & (rows[:, 0] > nearer + reach + 1) & (other[:, 5] < 2.2) & (other[:, 0] > 0.5 * rows[:, 0])
    added = kept & (role == OWN) & fits[:, None]

    (depth, slopes), new_slopes = view(draft.xyz, draft.pitch), view(xyz, draft.pitch)[1]
    low, high = _extent(new_slopes, added)[:, :, None].unbind(1)
    hidden = ((slopes > low) & (slopes < high)).all(2) & (depth > (rows[:, :1] - nearer[:, None]))
    shown = (draft.kept & ~hidden & (draft.role == OWN)).sum(1, keepdim=True) >= 5
    lit = draft.strength[:, :1].isfinite()
    return replace(
        draft,
        xyz=torch.cat([draft.xyz, xyz], 1),
        height=torch.cat([draft.height, height], 1),
        strength=torch.cat([draft.strength, torch.where(lit, strength.nan_to_num(0.5), torch.nan)], 1),
        role=torch.cat([draft.role, torch.full_like(role, OTHER)], 1),
        kept=torch.cat([draft.kept & ~(hidden & shown), added & shown], 1),
    )


def _blur(draft: Draft, dice: Dice) -> Draft:
    """Range noise; near by, sometimes the swell of a stereo camera; and ground that was misjudged or never seen."""
    (depth, slopes), count = view(draft.xyz, draft.pitch), draft.xyz.shape[1]
    place = slopes / (draft.edges[:, 1:] - draft.edges[:, :1]).clamp_min(0.01)
    swell = (place * dice.normal(12, 1, 2) + dice.uniform(0, 6.3, 1, 2)).sin().sum(2)
    stereo = dice.chance(0.4, 1) & (draft.rows[:, :1] < 8)
    error = dice.normal(1, count) * dice.uniform(-0.02, 0.02, 1).clamp_min(0)
    error += stereo * dice.uniform(0, 0.003, 1) * depth.clamp_max(8) ** 2 * swell
    lost = dice.chance(0.05, 1) | (stereo & dice.chance(0.3, 1))
    height = draft.height + dice.normal(0.025, 1) + lost * dice.uniform(-1, 0.6, 1)
    return replace(draft, xyz=draft.xyz * (1 + error / depth.clamp_min(0.5))[..., None], height=height)


def _relight(draft: Draft, dice: Dice) -> Draft:
    """Another paint, and another sensor's intensity or none."""
    strength = draft.strength ** torch.where(draft.role == OWN, dice.normal(0.3, 1).exp(), 1)
    strength = (strength - 0.5) * dice.normal(0.3, 1).exp() + 0.5 + dice.normal(0.05, 1)
    strength += dice.normal(1, strength.shape[1]) * dice.uniform(0, 0.08, 1)
    return replace(draft, strength=torch.where(dice.chance(0.3, 1), torch.nan, strength.clamp(0, 1)))


def _detect(draft: Draft, dice: Dice) -> Draft:
    """The 2D box as a detector gives it: perhaps round only what shows, or cut by the image's edge, and never exact."""
    angles, own, edges = view(draft.xyz, draft.pitch)[1].atan(), draft.kept & (draft.role == OWN), draft.edges
    kind = torch.where(dice.chance(NAMELESS), UNKNOWN, draft.kind)
    tight = torch.where(kind == UNKNOWN, dice.uniform(0.7, 1.0), dice.chance(0.3) * dice.uniform(0.2, 0.95))
    edges = torch.where(own.any(1)[:, None, None], edges.lerp(_extent(angles, own), tight[:, None, None]), edges)

    size = edges[:, 1:] - edges[:, :1]
    cuts = (dice.uniform(0, 1, 2, 2) < 0.015 + 0.15 * size.clamp_max(1)) * dice.uniform(0, 0.55, 2, 2) * size
    cuts[:, 1] *= (cuts[:, 0] == 0) * -1.0
    outside = ((angles < edges[:, :1] + cuts[:, :1]) & (cuts[:, :1] != 0)).any(2)
    outside |= ((angles > edges[:, 1:] + cuts[:, 1:]) & (cuts[:, 1:] != 0)).any(2)
    shown = (own & ~outside).sum(1, keepdim=True) >= 8
    edges = edges + cuts * shown[..., None]
    kept = draft.kept & ~(outside & shown & dice.chance(0.5, 1))  # a depth camera has no points there either

    error = (dice.normal(1, 2, 2) + dice.normal(0.5, 1, 2)) * dice.uniform(-4.4, -2.4, 1, 1).exp()
    size = edges[:, 1:] - edges[:, :1]
    return replace(draft, kept=kept, kind=kind, edges=edges + error.clamp(-0.25, 0.25) * (size + 0.01))


def _cut(draft: Draft, dice: Dice, points: int) -> tuple[Frustums, Tensor, Tensor]:
    """Turn to the new centre ray, and draw the points within the new 2D box."""
    across, up = draft.edges.mean(1).unbind(1)
    turn, pitch = -across / draft.pitch.cos().clamp_min(0.3), draft.pitch + up
    half = ((draft.edges[:, 1] - draft.edges[:, 0]) / 2).clamp(*HALF_ANGLES).tan()
    xyz, centre = turned(draft.xyz, turn), turned(draft.rows[:, None, :3], turn)[:, 0]
    rows = torch.cat([centre, draft.rows[:, 3:6], draft.rows[:, 6:] + turn[:, None]], 1)

    kept = draft.kept & (view(xyz, pitch)[1].abs() < GROWTH * half[:, None]).all(2)
    count = kept.sum(1).clamp(1, points)
    order = (dice.uniform(0, 0.4, kept.shape[1]) + kept + 0.5 * draft.kept).argsort(1, descending=True)
    columns = order.gather(1, torch.arange(points, device=order.device) % count[:, None])
    values = take(torch.cat([xyz, torch.stack([draft.height, draft.strength, draft.role], 2)], 2), columns)
    frustums = Frustums(values[..., :3], values[..., 3], values[..., 4], count, pitch, half, draft.kind)
    return frustums, values[..., 5], rows


def _breadth(rows: Tensor) -> Tensor:
    """Of boxes, across the centre ray."""
    return rows[:, 3] * rows[:, 6].sin().abs() + rows[:, 4] * rows[:, 6].cos().abs()


def _extent(values: Tensor, which: Tensor) -> Tensor:
    """(B, 2, 2) the least and the greatest of some values (B, P, 2); with none, they hold nothing between them."""
    return torch.stack(
        [values.masked_fill(~which[..., None], 99).amin(1), values.masked_fill(~which[..., None], -99).amax(1)], 1
    )
