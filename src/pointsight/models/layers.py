"""Convolution, batch norm, residual and ReLU as one layer, which inference runs as one kernel."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

from pointsight.ops.norm import batch_norm
from pointsight.ops.sparse.engines import Convolution
from pointsight.ops.sparse.rules import Filter, finish, pointwise


class SparseLayer(nn.Module):
    """`offsets` is 27 for submanifold rules, 8 for strided and inverse ones, and 1 for a linear layer.

    A `plain` layer has a bias in place of the norm, and no ReLU.
    """

    def __init__(self, c_in: int, c_out: int, offsets: int = 1, *, plain: bool = False) -> None:
        super().__init__()
        scale = (0.1 if plain else 1.0) / (c_in * min(offsets, 9)) ** 0.5  # about 9 of 27 neighbours are occupied
        self.weight = nn.Parameter(torch.randn(offsets, c_in, c_out) * scale)
        self.bias = nn.Parameter(torch.zeros(c_out)) if plain else None
        self.norm = None if plain else nn.BatchNorm1d(c_out, eps=1e-3, momentum=0.03)
        self._folded: Filter | None = None

    def forward(self, x: Tensor, rules: Convolution | None = None, residual: Tensor | None = None) -> Tensor:
        rules, relu = rules or pointwise(x), self.norm is not None
        if not self.training and not torch.is_grad_enabled():
            return rules.infer(x, self.folded(), residual, relu=relu)
        out = rules.convolve(x, self.weight)
        if self.norm is not None:
            return batch_norm(out, self.norm, residual)
        assert self.bias is not None
        return finish(out + self.bias, residual, relu=False)

    def folded(self) -> Filter:
        """The weights with the norm taken into them."""
        if self._folded is None:
            self._folded = self._fold()
        return self._folded

    def _fold(self) -> Filter:
        if self.norm is None:
            return Filter(self.weight, self.bias)
        assert self.norm.running_mean is not None and self.norm.running_var is not None
        scale = self.norm.weight * torch.rsqrt(self.norm.running_var + self.norm.eps)
        return Filter(self.weight * scale, self.norm.bias - self.norm.running_mean * scale)

    # A change of mode, device or state drops the folded weights.
    def train(self, mode: bool = True) -> SparseLayer:
        self._folded = None
        return super().train(mode)

    def _apply(self, *arguments: Any, **options: Any) -> Any:
        self._folded = None
        return super()._apply(*arguments, **options)

    def _load_from_state_dict(self, *arguments: Any, **options: Any) -> None:
        self._folded = None
        super()._load_from_state_dict(*arguments, **options)
