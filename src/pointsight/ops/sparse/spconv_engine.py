"""The same convolutions on spconv, for inference. The first level keeps our row order; the others have spconv's."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import spconv.pytorch as spconv
import torch
from torch import Tensor

from pointsight.geometry.arrays import Ints
from pointsight.ops.sparse.rules import Filter, finish
from pointsight.ops.voxels import key_cells

ALIGNMENT = 256  # voxels; a corner on a multiple of this gives eight levels the same parents as ours
_MODULES: WeakKeyDictionary[Filter, torch.nn.Module] = WeakKeyDictionary()


@dataclass(frozen=True)
class _Convolution:
    grid: SpconvGrid
    build: Callable[[int, int], torch.nn.Module]
    target: SpconvGrid

    def convolve(self, x: Tensor, weight: Tensor) -> Tensor:
        raise NotImplementedError("only the native engine has gradients")

    def infer(self, x: Tensor, taps: Filter, residual: Tensor | None = None, *, relu: bool = False) -> Tensor:
        if taps not in _MODULES:
            module = self.build(*taps.weight.shape[1:]).eval().to(x)
            state = {"weight": taps.weight.permute(2, 0, 1).reshape_as(module.get_parameter("weight"))}
            module.load_state_dict(state)
            _MODULES[taps] = module
        threads = torch.get_num_threads()
        torch.set_num_threads(self.grid.threads)
        try:
            source = self.grid.sites.replace_feature(x)
            source.indices = source.indices.to(x.device)
            self.target.sites = out = _MODULES[taps](source)
        finally:
            torch.set_num_threads(threads)
        return finish(out.features.add_(taps.bias), residual, relu=relu)


class SpconvGrid:
    """`threads` is 1 but for timing: on more, spconv's CPU build gives wrong rows."""

    sites: spconv.SparseConvTensor  # the last tensor on this level, which carries the rule books

    def __init__(self, level: int, threads: int) -> None:
        self.level, self.threads = level, threads

    @classmethod
    def of_keys(cls, keys: Ints, threads: int = 1) -> SpconvGrid:
        cells = key_cells(keys)
        cells -= cells.min(0) // ALIGNMENT * ALIGNMENT
        shape = (cells.max(0) // ALIGNMENT + 1) * ALIGNMENT
        indices = torch.from_numpy(np.pad(cells, ((0, 0), (1, 0))).astype(np.int32))
        grid = cls(0, threads)
        grid.sites = spconv.SparseConvTensor(torch.empty(len(keys), 1), indices, shape.tolist(), batch_size=1)
        return grid

    def beside(self, x: Tensor) -> SpconvGrid:
        return self

    @cached_property
    def coarser(self) -> SpconvGrid:
        return SpconvGrid(self.level + 1, self.threads)

    @property
    def same(self) -> _Convolution:
        key = f"same{self.level}"
        return _Convolution(self, lambda *c: spconv.SubMConv3d(*c, 3, bias=False, indice_key=key), self)

    @property
    def down(self) -> _Convolution:
        key = f"down{self.level}"
        return _Convolution(self, lambda *c: spconv.SparseConv3d(*c, 2, 2, bias=False, indice_key=key), self.coarser)

    @property
    def up(self) -> _Convolution:
        key = f"down{self.level}"
        return _Convolution(self.coarser, lambda *c: spconv.SparseInverseConv3d(*c, 2, key, bias=False), self)
