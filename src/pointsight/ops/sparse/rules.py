"""Convolution by a rule book: with Numba's kernels, with Triton's, or in plain PyTorch."""

from __future__ import annotations

from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numba
import numpy as np
import torch
from torch import Tensor

from pointsight.geometry.arrays import Floats, Ints
from pointsight.ops.crew import with_help
from pointsight.ops.device import backend, upload
from pointsight.ops.sparse import kernels, shorts
from pointsight.ops.sparse.layout import as_floats, block_width, in_blocks, padded_to
from pointsight.ops.sparse.tiles import CHANNELS, LANES

if TYPE_CHECKING:
    from pointsight.ops.sparse.device_grid import DeviceRules

_NO_RESIDUAL = np.empty((0, 0), np.float32)


class Filter:
    """Fixed weights (offsets, c_in, c_out) and bias (c_out,), with the layouts that the engines make of them."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self.weight = weight.detach()
        self.bias = weight.new_zeros(weight.shape[2]) if bias is None else bias.detach()
        self._casts: dict[torch.dtype, tuple[Tensor, Tensor]] = {}

    def cast(self, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """The weights and the bias in another type. In float32 the input channels are adjacent, as a GPU reads them."""
        if dtype not in self._casts:
            weight = self.weight.mT.contiguous().mT if dtype == torch.float32 else self.weight
            self._casts[dtype] = weight.to(dtype), self.bias.to(dtype)
        return self._casts[dtype]

    @cached_property
    def packed(self) -> tuple[Floats, Floats]:
        """Weights as (blocks, offsets, c_in, width), and the bias, both padded to whole vectors."""
        return in_blocks(padded_to(self.weight.float(), LANES)), as_floats(padded_to(self.bias, LANES))

    @cached_property
    def short(self) -> shorts.ShortFilter:
        return shorts.ShortFilter.of(self.weight, self.bias)


class Rules:
    """`table[i, k]` is the input row that offset k brings to output row i, or -1.

    `reverse` is the table from outputs back to inputs. Without it, the table is its own reverse when mirrored.
    """

    def __init__(self, table: Ints, inputs: int, reverse: Ints | None = None) -> None:
        self.table, self.inputs, self._reverse = table, inputs, reverse
        self._lists: dict[torch.device, list[tuple[Tensor, ...]]] = {}

    def convolve(self, x: Tensor, weight: Tensor) -> Tensor:
        """(outputs, c_out) from x (inputs, c_in) and weight (offsets, c_in, c_out), with gradients for both."""
        if backend(x) == "triton":
            return self._uploaded(x).convolve(x, weight)
        return Convolve.apply(x, weight, self) if backend(x) == "cpu" else self.reference(x, weight)

    def infer(self, x: Tensor, taps: Filter, residual: Tensor | None = None, *, relu: bool = False) -> Tensor:
        """relu(convolve(x) + bias + residual) in one pass, with no gradients."""
        if backend(x) == "triton":
            return self._uploaded(x).infer(x, taps, residual, relu=relu)
        if backend(x) == "torch":
            weight, bias = taps.cast(x.dtype)
            return finish(self.reference(x, weight).add_(bias), residual, relu=relu)
        offsets, c_in, c_out = taps.weight.shape
        short = x.dtype == shorts.SHORTS
        fits = 0 <= 2 * (x.shape[1] - 1) - c_in < LANES if short else x.shape[1] == c_in
        if not fits or len(x) != self.inputs or offsets != self.table.shape[1]:
            raise ValueError(f"features {tuple(x.shape)} and weights {tuple(taps.weight.shape)} do not fit the rules")
        if short:
            out = shorts.convolve(x, self.pairs, len(self.table), taps.short, residual, relu)
            return out if relu else out[:, :c_out]
        if residual is not None and residual.shape != (len(self.table), c_out):
            raise ValueError(f"the residual is {tuple(residual.shape)}, not {(len(self.table), c_out)}")
        packed, shift = taps.packed
        out = torch.empty(len(self.table), len(shift), dtype=torch.float32)
        extra = _NO_RESIDUAL if residual is None else as_floats(padded_to(residual, LANES))
        operands = out.numpy(), as_floats(x), self.pairs, packed, shift, extra, 0.0 if relu else -np.inf
        with_help(kernels.convolve, len(self.pairs.first) * len(packed), self.pairs.work(packed), *operands)
        return out if len(shift) == c_out else out[:, :c_out].contiguous()

    def reference(self, x: Tensor, weight: Tensor) -> Tensor:
        """Gather, multiply and scatter in plain PyTorch: what every kernel is checked against."""
        if x.device not in self._lists:
            self._lists[x.device] = self._by_offset(x.device)
        out = x.new_zeros(len(self.table), weight.shape[2])
        for source, target, taps in zip(*self._lists[x.device], weight, strict=True):
            out.index_add_(0, target, (x.index_select(0, source) @ taps).to(out.dtype))  # autocast narrows products
        return out

    @cached_property
    def pairs(self) -> kernels.Pairs:
        return kernels.Pairs(*kernels.list_pairs(self.table))

    def _by_offset(self, device: torch.device) -> list[tuple[Tensor, ...]]:
        """The input rows of each offset's pairs, and their output rows."""
        offset, dst = np.nonzero(self.table.T >= 0)
        counts = np.bincount(offset, minlength=self.table.shape[1]).tolist()
        return [upload(rows, device).split(counts) for rows in (self.table[dst, offset], dst)]

    def _uploaded(self, x: Tensor) -> DeviceRules:
        from pointsight.ops.sparse.device_grid import DeviceRules

        return DeviceRules.of_tables(self.table, self._reverse, x.device)

    def product(self, x: Tensor, weight: Tensor) -> Tensor:
        return self.infer(x, Filter(weight))

    def input_gradient(self, grad: Tensor, weight: Tensor) -> Tensor:
        if self._reverse is None:
            return self.infer(grad, Filter(weight.flip(0).mT))
        return Rules(self._reverse, len(self.table)).infer(grad, Filter(weight.mT))

    def weight_gradient(self, grad: Tensor, x: Tensor) -> Tensor:
        inputs, grads = as_floats(padded_to(x, CHANNELS)), as_floats(padded_to(grad, LANES))
        out = torch.zeros(self.table.shape[1], inputs.shape[1], grads.shape[1], dtype=torch.float32)
        width = block_width(grads.shape[1])
        kernels.weight_gradient(out.numpy(), inputs, grads, self.pairs, width, numba.get_num_threads())
        return out[:, : x.shape[1], : grad.shape[1]]


class Dense:
    """A linear layer by PyTorch's own product."""

    def convolve(self, x: Tensor, weight: Tensor) -> Tensor:
        return x @ weight.squeeze(0)

    def infer(self, x: Tensor, taps: Filter, residual: Tensor | None = None, *, relu: bool = False) -> Tensor:
        weight, bias = taps.cast(x.dtype)
        return finish(torch.addmm(bias, x, weight[0]), residual, relu=relu)


def pointwise(x: Tensor) -> Rules | Dense:
    """The rules of a linear layer. On the CPU it gains the fused bias and ReLU, and vectors as wide as the CPU has."""
    return _identity(len(x)) if backend(x) == "cpu" else Dense()


@lru_cache(maxsize=4)
def _identity(rows: int) -> Rules:
    return Rules(np.arange(rows, dtype=np.int32)[:, None].copy(), rows)


def finish(x: Tensor, residual: Tensor | None, *, relu: bool) -> Tensor:
    """The end of a layer, unfused. It may overwrite `x`."""
    x = x if residual is None else x.add_(residual)
    return x.relu_() if relu else x


class Convolve(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, rules: Rules | DeviceRules) -> Tensor:
        context.save_for_backward(x, weight)
        context.rules = rules
        return rules.product(x, weight)

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        (x, weight), (needs_x, needs_weight, _) = context.saved_tensors, context.needs_input_grad
        grad = grads[0].contiguous()
        return (
            context.rules.input_gradient(grad, weight) if needs_x else None,
            context.rules.weight_gradient(grad, x) if needs_weight else None,
            None,
        )
