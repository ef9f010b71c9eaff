"""An order of points that depends only on where they are."""

import torch
from torch import Tensor

CELLS = 2**20  # along the cloud's longest side
MASKS = 0x1F00000000FFFF, 0x1F0000FF0000FF, 0x100F00F00F00F00F, 0x10C30C30C30C30C3, 0x1249249249249249


def spatial_order(xyz: Tensor) -> Tensor:
    """Rows (B, N) of the clouds (B, N, 3) along a Morton curve, so that points near in order are near in space."""
    offsets = xyz - xyz.amin(1, keepdim=True)
    bits = (offsets * (CELLS / offsets.amax((1, 2), keepdim=True).clamp_min(1e-20))).long()
    for shift, mask in zip((32, 16, 8, 4, 2), MASKS, strict=True):  # puts two zeros before each bit
        bits = (bits | bits << shift) & mask
    return torch.argsort(bits[..., 0] | bits[..., 1] << 1 | bits[..., 2] << 2, dim=1)
