"""The one place that picks an engine, and what a network may ask of it."""

from __future__ import annotations

from typing import Literal, Protocol

import torch
from torch import Tensor

from pointsight.errors import PointsightError, needs_extra
from pointsight.geometry.arrays import Floats, Ints
from pointsight.ops.sparse.grid import Grid
from pointsight.ops.sparse.rules import Filter
from pointsight.ops.sparse.shorts import shorten
from pointsight.ops.vectors import AVX2

Engine = Literal["native", "spconv"]


class Convolution(Protocol):
    def convolve(self, x: Tensor, weight: Tensor) -> Tensor: ...
    def infer(self, x: Tensor, taps: Filter, residual: Tensor | None = None, *, relu: bool = False) -> Tensor: ...


class Pyramid(Protocol):
    """Voxels at one size, and the convolutions among them and the next size up. See `Grid`."""

    @property
    def same(self) -> Convolution: ...
    @property
    def down(self) -> Convolution: ...
    @property
    def up(self) -> Convolution: ...
    @property
    def coarser(self) -> Pyramid: ...
    def beside(self, x: Tensor) -> Pyramid: ...


def make_grid(keys: Ints, engine: Engine) -> Pyramid:
    """The pyramid over one cloud's voxels."""
    if engine == "native":
        return Grid(keys)
    with needs_extra("engine=spconv", "spconv"):
        from pointsight.ops.sparse.spconv_engine import SpconvGrid
    return SpconvGrid.of_keys(keys)


def network_input(x: Floats, device: torch.device, engine: Engine, precision: str) -> Tensor:
    """A sparse network's layers compute in the type of their input. Only x86 gains from 16-bit integers."""
    features = torch.from_numpy(x).to(device)
    return shorten(features) if (device.type, engine, precision) == ("cpu", "native", "auto") and AVX2 else features


def pick_device(name: str) -> torch.device:
    """`auto` is the GPU where there is one."""
    if name == "cuda" and not torch.cuda.is_available():
        raise PointsightError("device=cuda, but PyTorch finds no CUDA device; use device=cpu or device=auto")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")
