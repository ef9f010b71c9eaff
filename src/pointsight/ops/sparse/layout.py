"""Tensors as the CPU's kernels take them."""

from typing import Any

from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import pad

from pointsight.geometry.arrays import Floats
from pointsight.ops.sparse.tiles import LANES, WIDEST


def as_floats(tensor: Tensor) -> Floats:
    return tensor.detach().float().contiguous().numpy()


def padded_to(tensor: Tensor, multiple: int) -> Tensor:
    missing = -tensor.shape[-1] % multiple
    return pad(tensor, (0, missing)) if missing else tensor


def block_width(channels: int) -> int:
    return next(LANES * count for count in range(WIDEST, 0, -1) if channels % (LANES * count) == 0)


def in_blocks(weight: Tensor) -> NDArray[Any]:
    """(blocks, offsets, inputs, width) from (offsets, inputs, outputs), where the outputs fill whole vectors."""
    return weight.unflatten(2, (-1, block_width(weight.shape[2]))).permute(2, 0, 1, 3).contiguous().numpy()
