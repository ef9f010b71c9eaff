"""How real depth cameras differ from a rendering."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numba import njit

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.camera import Camera


class DepthNoise(NamedTuple):
    """Each fault is absent unless it is given."""

    axial: float = 0.0  # m: the standard deviation along the ray
    axial_growth: float = 0.0  # and how much it gains for each m² of depth
    grain: float = 1.0  # pixels over which that noise is smooth, as in stereo
    step: float = 0.0  # m between the depths that can be told apart at 1 m; it grows as depth²
    even_step: float = 0.0  # m between them at any depth, as in a coarse file
    jitter: float = 0.0  # pixels: the standard deviation across the ray
    edge_dropout: float = 0.0  # chance that a pixel at a jump in depth is lost
    flying: float = 0.0  # chance that it hangs between the two surfaces instead
    grazing: float = 90.0  # degrees from a surface's normal at which half of the returns are lost
    shadow: float = 0.0  # m to the projector or second camera, which cannot see behind near edges
    holes: float = 0.0  # share of the image that is lost in patches, as on dark or shiny things
    min_range: float = 0.0  # m
    max_range: float = np.inf

    @classmethod
    def random(cls, rng: np.random.Generator) -> DepthNoise:
        """A camera that works by structured light (Kinect, Astra), by stereo (RealSense, ZED) or by time of flight."""
        between, kind = rng.uniform, rng.choice(3, p=(0.45, 0.35, 0.2))
        noise = cls(
            axial=between(0.0005, 0.003),
            jitter=between(0.1, 0.8),
            edge_dropout=between(0, 0.7),
            flying=between(0, 0.3),
            grazing=between(80, 90),
            holes=between(0, 0.35) ** 2,
            min_range=between(0.15, 0.6),
            max_range=between(4.5, 10),
        )
        if kind == 0:
            steps = {"step": between(0.002, 0.0035), "shadow": between(0, 0.075)}
            return noise._replace(axial_growth=between(0.0005, 0.0015), grain=between(1, 4), **steps)
        if kind == 1:
            steps = {"step": between(0, 0.001), "shadow": between(0.02, 0.1)}
            return noise._replace(axial_growth=between(0.001, 0.005), grain=between(3, 12), **steps)
        return noise._replace(axial_growth=between(0.0001, 0.0008), flying=between(0.3, 0.9), jitter=between(0, 0.3))


TABLE_NOISE = DepthNoise(axial=0.002, edge_dropout=0.5, grazing=85.0)


def add_noise(
    depth: Floats, camera: Camera, noise: DepthNoise, rng: np.random.Generator, ids: Ints | None = None
) -> Floats:
    """A new depth image. `ids`, an image of what each pixel shows, is changed in place to follow the jitter."""
    depth = np.where(depth > 0, depth, np.nan).astype(np.float32)
    height, width = depth.shape
    if noise.jitter:
        down, across = (np.rint(_field(rng, depth.shape, 2.0) * noise.jitter).astype(np.int32) for _ in range(2))
        source = (np.arange(height)[:, None] + down).clip(0, height - 1) * width
        source += (np.arange(width) + across).clip(0, width - 1)
    (fx, _, cx), (_, fy, cy) = camera.projection[:2, :3].astype(np.float64)
    if noise.shadow:
        _cast_shadows(depth, fx * noise.shadow)
    faults = float(noise.edge_dropout), float(noise.flying), float(np.radians(90 - noise.grazing))
    depth = _spoil_edges(depth, rng.random(depth.shape, np.float32), fx, fy, cx, cy, *faults)
    if noise.jitter:
        depth = depth.take(source)
        if ids is not None:
            ids[:] = ids.take(source)
    if noise.axial or noise.axial_growth:
        depth += (noise.axial + noise.axial_growth * depth * depth) * _field(rng, depth.shape, noise.grain)
    if noise.step:
        depth = 1 / (np.rint(1 / (depth * noise.step)).clip(1) * noise.step)
    if noise.even_step:
        depth = np.rint(depth / noise.even_step) * noise.even_step
    if noise.holes:
        patches = _field(rng, depth.shape, width / rng.uniform(6, 20)) + 0.4 * _field(rng, depth.shape, 4.0)
        depth[patches < np.quantile(patches[::4, ::4], noise.holes)] = np.nan
    depth[(depth <= noise.min_range) | (depth > noise.max_range)] = np.nan
    return depth.astype(np.float32, copy=False)


def _field(rng: np.random.Generator, shape: tuple[int, ...], grain: float) -> Floats:
    """Noise with a standard deviation of 1, which is smooth over `grain` pixels."""
    if grain <= 1:
        return rng.standard_normal(shape, np.float32)
    field = rng.standard_normal([int(side / grain) + 3 for side in shape], np.float32)
    for side in shape:  # interpolates down the rows, and turns the image over
        place = np.arange(side) / grain + rng.random()
        row, share = place.astype(np.intp), (place % 1).astype(np.float32)[:, None]
        field = np.ascontiguousarray(((field[row] * (1 - share) + field[row + 1] * share) * np.float32(1.5**0.5)).T)
    return field


@njit(cache=True, nogil=True, error_model="numpy")
def _cast_shadows(depth: Floats, disparity_at_1m: float) -> None:
    for v in range(depth.shape[0]):
        lit = np.inf  # the leftmost of the projector's columns that something has stopped
        for u in range(depth.shape[1] - 1, -1, -1):
            column = u - disparity_at_1m / depth[v, u]
            if column > lit + 0.5:
                depth[v, u] = np.nan
            elif column < lit:
                lit = column


@njit(cache=True, nogil=True, error_model="numpy")
def _spoil_edges(
    depth: Floats, luck: Floats, fx: float, fy: float, cx: float, cy: float, dropout: float, flying: float, slant: float
) -> Floats:
    """1 / depth is linear over a plane, so its bend tells a jump from a slope, and its gradient gives the normal."""
    height, width = depth.shape
    spoilt, nearness = depth.copy(), np.float32(1) / depth
    for v in range(1, height - 1):
        for u in range(1, width - 1):
            z, w = depth[v, u], nearness[v, u]
            left, right = w - nearness[v, u - 1], nearness[v, u + 1] - w
            up, down = w - nearness[v - 1, u], nearness[v + 1, u] - w
            least = 0.01 + w * (0.015 + 0.005 * w)  # a jump is 2 cm at 0.6 m, and 8 cm at 2 m
            if abs(right - left) < least and abs(down - up) < least:
                x, y, nx, ny = (u - cx) / fx, (v - cy) / fy, (left + right) / 2 * fx, (up + down) / 2 * fy
                nz, limit = w - nx * x - ny * y, slant * (0.5 + luck[v, u])
                if w * w < limit * limit * (nx * nx + ny * ny + nz * nz) * (1 + x * x + y * y):
                    spoilt[v, u] = np.nan
            elif luck[v, u] < dropout:
                spoilt[v, u] = np.nan
            elif luck[v, u] - dropout < flying * (1 - dropout):
                other = z
                for neighbour in (depth[v, u - 1], depth[v, u + 1], depth[v - 1, u], depth[v + 1, u]):
                    if abs(neighbour - z) > abs(other - z):
                        other = neighbour
                spoilt[v, u] = z + (other - z) * 0.5 * (luck[v, u] - dropout) / (flying * (1 - dropout))
    return spoilt
