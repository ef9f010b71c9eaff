"""Which way is up in a room, from the surfaces that are level or upright."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pointsight.geometry.arrays import Floats
from pointsight.ops.voxels import voxelise

CELL = 0.11  # m across at 1 m. It grows as the root of the range, since depth gets noisier
MIN_POINTS = 6
TOLERANCES = np.radians((16, 12, 9, 7, 7))  # of a facet's lean, in each step of a fit
RIVALS = 6  # guesses that are fitted to the end
UPPER, LOWER = np.triu_indices(3)

_PITCH, _ROLL = np.radians(np.mgrid[-30:91:15, -40:41:20].reshape(2, -1))
GUESSES = np.column_stack([-np.sin(_PITCH), np.cos(_PITCH) * np.sin(_ROLL), np.cos(_PITCH) * np.cos(_ROLL)])
# A room's three axes all fit alike, so the way that cameras are held must choose: degrees down, and what that costs.
HABIT = ((-90, -45, -20, -5, 35, 65, 90, 105, 180), (2, 0.8, 0.3, 0, 0, 0.2, 0.4, 1, 2))
LOYALTY = 0.25  # what the last frame's answer is worth, against 1 for explaining every facet


class Facets(NamedTuple):
    """Small flat pieces of a cloud."""

    centre: Floats  # (F, 3)
    normal: Floats  # (F, 3), towards the origin
    area: Floats  # (F,) m², roughly
    weight: Floats  # (F,) how much its normal is trusted; they sum to 1

    @classmethod
    def of(cls, xyz: Floats) -> Facets:
        reach = np.sqrt(np.einsum("ij,ij->i", xyz, xyz)) + np.float32(1e-3)
        cells = voxelise(xyz / np.sqrt(reach)[:, None], CELL)
        kept, rows = cells.count >= MIN_POINTS, np.ascontiguousarray(xyz.T)
        centre = np.column_stack([cells.mean(values) for values in rows])
        rows = rows - centre.T.take(cells.of_point, 1)
        spread = np.empty((kept.sum(), 3, 3))
        for a, b in zip(UPPER, LOWER, strict=True):
            spread[:, a, b] = spread[:, b, a] = cells.mean(rows[a] * rows[b])[kept]
        variances, axes = np.linalg.eigh(spread)
        thin, narrow, wide = np.maximum(variances.T, 1e-12)
        centre, normal = centre[kept].astype(np.float64), axes[:, :, 0]
        normal *= np.where(np.einsum("ij,ij->i", normal, centre) > 0, -1, 1)[:, None]
        flat = (thin < 0.35 * narrow) & (narrow > 0.01 * wide)
        area = 12 * np.sqrt(narrow * wide)
        weight = (np.sqrt(area * np.sqrt(cells.count[kept])) / (0.05 + thin / narrow))[flat]
        return cls(centre[flat], normal[flat], area[flat], weight / max(weight.sum(), 1e-9))


def find_up(facets: Facets, axes: Floats, last: Floats | None) -> Floats:
    """`axes` are rows of the camera's forward, left and up. It may look anywhere from 30° up to straight down."""
    if not len(facets.weight):
        return axes[2] if last is None else last
    ups = GUESSES @ axes if last is None else np.vstack([last, GUESSES[_ROLL == 0] @ axes])
    # What a bare wall leaves open stays as it was, or else without roll.
    hold = 0.003 * (np.outer(axes[1], axes[1]) if last is None else np.eye(3) - np.outer(last, last))
    for step, tolerance in enumerate(TOLERANCES):
        ups = fit_up(facets, ups, tolerance, hold)
        if step == 1:
            ups = ups[np.argsort(-_merit(facets, ups, axes, last, tolerance), kind="stable")[:RIVALS]]
    return ups[_merit(facets, ups, axes, last, TOLERANCES[-1]).argmax()]


def fit_up(facets: Facets, ups: Floats, tolerance: float, hold: Floats) -> Floats:
    """One step of reweighted least squares for each guess (G, 3). `hold` is a prior's quadratic form."""
    level, upright = _agreement(facets, ups, tolerance)
    products = (facets.normal[:, :, None] * facets.normal[:, None]).reshape(-1, 9)
    form = ((upright - level) @ products).reshape(-1, 3, 3) + hold + np.eye(3) * (level.sum(1) + 1e-4)[:, None, None]
    ups = np.linalg.solve(form, ups[:, :, None])[:, :, 0]  # inverse iteration, towards the form's least direction
    return ups / np.linalg.norm(ups, axis=1, keepdims=True)


def _agreement(facets: Facets, ups: Floats, tolerance: float) -> tuple[Floats, Floats]:
    """(G, F) weights of each facet as level, and as upright."""
    square, scale = (ups @ facets.normal.T) ** 2, np.sin(tolerance) ** -2
    return (
        facets.weight * np.maximum(1 - (1 - square) * scale, 0) ** 2,
        facets.weight * np.maximum(1 - square * scale, 0) ** 2,
    )


def _merit(facets: Facets, ups: Floats, axes: Floats, last: Floats | None, tolerance: float) -> Floats:
    level, upright = _agreement(facets, ups, 1.5 * tolerance)
    depth = -(ups @ facets.centre.T)
    # Floors and tables are the likeliest things to see. No ceiling is at the camera's level, and no floor far below.
    likely = np.interp(depth, (-0.5, -0.1, 0.0, 1.9, 2.6), (1.0, 0.5, 1.0, 1.0, 0.6))
    underfoot = (level * (depth > 0) * (depth < 2)).sum(1)
    forward, left, up = axes @ ups.T
    habit = np.interp(np.degrees(np.arctan2(-forward, up)), *HABIT) + 0.7 * left**2
    merit = (level * likely + upright).sum(1) + 0.2 * np.sqrt(underfoot) - habit
    return merit if last is None else merit + LOYALTY * np.clip((ups @ last - 0.9) * 10, 0, 1)
