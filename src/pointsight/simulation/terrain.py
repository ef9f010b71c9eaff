"""The ground. Places are laid out on a plan, with s along the main road and t to its left, and then bent and raised."""

from dataclasses import dataclass, field
from random import Random

import numpy as np
from numpy.typing import ArrayLike

from pointsight.geometry.arrays import Floats
from pointsight.geometry.labels import STREET_LABELS
from pointsight.simulation.meshes import Mesh, Surface, join, sheet

Rect = tuple[float, float, float, float]  # s from, s to, t from, t to
CELL = 4.0  # metres between the grid lines of open ground


def paving(rng: Random, label: str) -> Surface:
    """A random surface for road, sidewalk, terrain or vegetation, which is undergrowth."""
    reflectivity, nap = {
        "road": (rng.uniform(0.14, 0.32), rng.choice([0, 0.008, 0.016])),
        "sidewalk": (rng.uniform(0.22, 0.38), rng.choice([0.004, 0.012, 0.022])),
        "terrain": (rng.uniform(0.28, 0.42), rng.choice([0.03, 0.05, 0.07, 0.1, 0.16, 0.25])),
        "vegetation": (rng.uniform(0.26, 0.4), rng.uniform(0.4, 0.8)),
    }[label]
    return Surface(reflectivity, nap=nap, label=STREET_LABELS.index(label))


@dataclass
class Island:
    """Ground that is not carriageway: a rounded rectangle whose height and surface go by the distance from its kerb."""

    rect: Rect
    radius: float
    bands: list[tuple[float, float, Surface]]  # distance from the kerb, height there, and the surface from there on
    bumps: float = 0.0  # metres, reached well inside
    patches: list[tuple[Rect, Surface]] = field(default_factory=list)  # driveways and paths

    def inset(self, s: Floats, t: Floats) -> Floats:
        """Distance from the kerb; negative outside."""
        s0, s1, t0, t1 = self.rect
        a, b = self.radius - np.minimum(s - s0, s1 - s), self.radius - np.minimum(t - t0, t1 - t)
        return self.radius - np.where((a > 0) & (b > 0), np.hypot(a, b), np.maximum(a, b))

    def height(self, s: Floats, t: Floats) -> Floats:
        inset = self.inset(s, t)
        distances, heights, _ = zip(*self.bands, strict=True)
        waves = np.sin(0.41 * s + 0.23 * t) * np.sin(0.37 * t - 0.17 * s)
        return np.interp(inset, distances, heights, left=0) + self.bumps * waves * np.clip(inset / 4 - 1, 0, 1)

    def mesh(self, extent: Rect) -> Mesh:
        distances, _, surfaces = zip(*self.bands, strict=True)
        s0, s1, t0, t1 = self.rect
        insets = np.array([*distances, self.radius / 2, self.radius])
        edges = np.array([rect for rect, _ in self.patches]).reshape(-1, 4)
        along = _lines(max(s0, extent[0]), min(s1, extent[1]), [*s0 + insets, *s1 - insets, *edges[:, :2].flat])
        across = _lines(max(t0, extent[2]), min(t1, extent[3]), [*t0 + insets, *t1 - insets, *edges[:, 2:].flat])
        s, t = np.meshgrid(along, across, indexing="ij")
        a, b = np.minimum(s - s0, s1 - s), np.minimum(t - t0, t1 - t)
        inset = np.minimum((a[1:, 1:] + a[:-1, :-1]) / 2, (b[1:, 1:] + b[:-1, :-1]) / 2)
        cells = np.array(surfaces, np.float32)[np.searchsorted(distances, inset, "right") - 1]
        for rect, surface in self.patches:
            i0, i1, j0, j1 = *np.searchsorted(along, rect[:2]), *np.searchsorted(across, rect[2:])
            cells[i0:i1, j0:j1] = surface
        # Pull each corner's nested squares into nested arcs.
        a, b = np.maximum(self.radius - a, 1e-9), np.maximum(self.radius - b, 1e-9)
        pull = 1 - np.maximum(a, b) / np.hypot(a, b)
        s, t = s + a * pull * np.sign((s0 + s1) / 2 - s), t + b * pull * np.sign((t0 + t1) / 2 - t)
        return sheet(np.stack([s, t, self.height(s, t)], axis=2), cells)


@dataclass
class Terrain:
    extent: Rect
    bend: tuple[float, float, float] = (0.0, 0.0, 0.0)  # the road winds: metres to each side, radians a metre, phase
    hills: tuple[tuple[float, float, float, float], ...] = ()  # waves: metres, radians a metre along s and t, phase
    camber: tuple[float, float] = (0.0, 0.0)  # the fall from the road's middle, and how far out it goes
    islands: list[Island] = field(default_factory=list)
    sheets: list[Mesh] = field(default_factory=list)  # on the plan, with z above the carriageway

    def pave(self, rect: Rect, surface: Surface) -> None:
        lines = _lines(rect[0], rect[1], []), _lines(rect[2], rect[3], [-self.camber[1], self.camber[1]])
        s, t = np.meshgrid(*lines, indexing="ij")
        self.sheets.append(sheet(np.stack([s, t, 0 * s], axis=2), surface))

    def locate(self, s: Floats, t: Floats) -> Floats:
        """World positions (..., 3) of the ground at places on the plan."""
        return self._warp(s, t, sum((island.height(s, t) for island in self.islands), 0 * s))

    def mesh(self) -> Mesh:
        flat = join([*self.sheets, *(island.mesh(self.extent) for island in self.islands)])
        return Mesh(self._warp(*flat.vertices.T).astype(np.float32), flat.faces, flat.surfaces)

    def _warp(self, s: Floats, t: Floats, z: Floats) -> Floats:
        z = z - self.camber[0] * np.minimum(np.abs(t), self.camber[1])
        for height, along, across, phase in self.hills:
            z = z + height * np.sin(along * s + across * t + phase)
        swing, rate, phase = self.bend
        return np.stack([s, t + swing * (np.sin(rate * s + phase) - np.sin(phase)), z], axis=-1)


def _lines(start: float, end: float, extra: ArrayLike) -> Floats:
    """Grid lines. Every sheet has the same regular ones, so that neighbours follow the hills alike."""
    regular = np.arange(np.ceil(start / CELL), end / CELL) * CELL
    return np.unique(np.clip(np.concatenate([[start, end], regular, np.asarray(extra)]), start, end))
