"""Rule books and convolution on a GPU, by Triton's kernels. Nothing here waits for the device.

Tensors may have spare rows: `cuda_ops` describes `live`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from pointsight.cuda_ops.convolution import convolve, weight_gradient
from pointsight.cuda_ops.keys import Distinct, distinct, family, neighbours
from pointsight.geometry.arrays import Ints
from pointsight.geometry.morton import AXIS_BITS
from pointsight.ops.device import product_type, upload
from pointsight.ops.sparse.rules import Convolve, Filter


@dataclass(frozen=True)
class DeviceRules:
    """As `Rules`, with tables of (offsets, rows). With no table, they are a linear layer's, for inference."""

    table: Tensor | None
    live: Tensor
    reverse: tuple[Tensor, Tensor] | None = None  # the table from outputs back to inputs, and its `live`

    @classmethod
    def of_tables(cls, table: Ints, reverse: Ints | None, device: torch.device) -> DeviceRules:
        back = None if reverse is None else (upload(reverse.T, device), _count(len(reverse), device))
        return cls(upload(table.T, device), _count(len(table), device), back)

    def convolve(self, x: Tensor, weight: Tensor) -> Tensor:
        return Convolve.apply(x.to(product_type(x)), weight, self)

    def infer(self, x: Tensor, taps: Filter, residual: Tensor | None = None, *, relu: bool = False) -> Tensor:
        x = x.to(product_type(x))
        return convolve(x, taps.cast(x.dtype)[0], self.table, self.live, taps.bias, residual, relu=relu)

    def product(self, x: Tensor, weight: Tensor) -> Tensor:
        return convolve(x, weight.to(x.dtype), self.table, self.live)

    def input_gradient(self, grad: Tensor, weight: Tensor) -> Tensor:
        turned = grad.new_empty(weight.mT.shape).copy_(weight.mT)
        table, live = self.reverse or (self.table, self.live)
        return convolve(grad, turned, table, live, mirrored=self.reverse is None)

    def weight_gradient(self, grad: Tensor, x: Tensor) -> Tensor:
        assert self.table is not None
        return weight_gradient(x, grad, self.table)


class DeviceGrid:
    """As `Grid`. `capacities` gives the rows of each coarser level."""

    def __init__(self, keys: Tensor, live: Tensor, capacities: Sequence[int], bits: int = AXIS_BITS) -> None:
        self.keys, self.live, self.capacities, self.bits = keys, live, capacities, bits

    @classmethod
    def of_keys(cls, keys: Ints, bits: int, device: torch.device) -> DeviceGrid:
        """With no spare rows. Two keys in a row have different ancestors up to their highest differing bit."""
        differing = np.bincount(np.frexp(keys[1:] ^ keys[:-1])[1], minlength=65)
        capacities = [min(len(keys), 1 + int(differing[3 * level + 1 :].sum())) for level in range(1, bits + 1)]
        return cls(upload(keys, device), _count(len(keys), device), capacities, bits)

    def beside(self, x: Tensor) -> DeviceGrid:
        return self

    def lives(self) -> list[Tensor]:
        """Of this level and each coarser one."""
        return [self.live, *(self.coarser.lives() if self.capacities else ())]

    @cached_property
    def coarser(self) -> DeviceGrid:
        return DeviceGrid(self._parents.keys, self._parents.live, self.capacities[1:], self.bits - 1)

    @cached_property
    def same(self) -> DeviceRules:
        return DeviceRules(neighbours(self.keys, self.live, self.bits), self.live)

    @cached_property
    def down(self) -> DeviceRules:
        return DeviceRules(self._family[0], self._parents.live, (self._family[1], self.live))

    @cached_property
    def up(self) -> DeviceRules:
        return DeviceRules(self._family[1], self.live, (self._family[0], self._parents.live))

    @cached_property
    def _parents(self) -> Distinct:
        return distinct(self.keys, self.live, 3, self.capacities[0])

    @cached_property
    def _family(self) -> tuple[Tensor, Tensor]:
        return family(self.keys, self._parents)


def _count(rows: int, device: torch.device) -> Tensor:
    return torch.full((1,), rows, dtype=torch.int32, device=device)
