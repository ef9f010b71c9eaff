"""Rule books: which voxels each kind of convolution joins.

Offsets run through x, y and z with z fastest, as the kernel of `torch.nn.functional.conv3d` does.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from numba import njit
from torch import Tensor

from pointsight.geometry.arrays import Ints
from pointsight.geometry.morton import AXIS_BITS
from pointsight.ops.device import backend
from pointsight.ops.sparse.rules import Rules

if TYPE_CHECKING:
    from pointsight.ops.sparse.device_grid import DeviceGrid

# A voxel's neighbour is a child of a neighbour of its parent. By (octant, offset): which neighbour, and which child.
_REACHED = np.array(list(product((0, 1), repeat=3)))[:, None] + np.array(list(product((-1, 0, 1), repeat=3)))
_PARENT_OFFSET = (((_REACHED >> 1) + 1) @ (9, 3, 1)).astype(np.uint8)
_OCTANT = ((_REACHED & 1) @ (4, 2, 1)).astype(np.uint8)


class Grid:
    """The occupied voxels of a batch at one size. Each rule book is built when first used, and then kept."""

    def __init__(self, keys: Ints, bits: int = AXIS_BITS) -> None:
        self.keys, self.bits = keys, bits  # above the 3 × `bits` of the position, a key numbers its cloud

    @classmethod
    def of_batch(cls, clouds: Sequence[Ints]) -> Grid:
        """One grid for the voxel keys of several clouds, which never touch each other."""
        return cls(np.concatenate([keys | number << 3 * AXIS_BITS for number, keys in enumerate(clouds)]))

    def beside(self, x: Tensor) -> Grid | DeviceGrid:
        """The same grid, with its rule books built where x is."""
        if backend(x) != "triton":
            return self
        from pointsight.ops.sparse.device_grid import DeviceGrid

        return DeviceGrid.of_keys(self.keys, self.bits, x.device)

    @cached_property
    def coarser(self) -> Grid:
        return Grid(self._family[0], self.bits - 1)

    @cached_property
    def same(self) -> Rules:
        """Submanifold 3×3×3."""
        return Rules(self._neighbours, len(self.keys))

    @cached_property
    def down(self) -> Rules:
        """2×2×2 with a stride of 2, onto `coarser`."""
        return Rules(self._family[2][:-1], len(self.keys), reverse=self._family[3])

    @cached_property
    def up(self) -> Rules:
        """The inverse of `down`: from `coarser` back onto these voxels."""
        return Rules(self._family[3], len(self.coarser.keys), reverse=self._family[2][:-1])

    @cached_property
    def _family(self) -> tuple[Ints, Ints, Ints, Ints]:
        return _find_parents(self.keys)

    @cached_property
    def _neighbours(self) -> Ints:
        if self.bits == 0:  # one voxel holds a whole cloud
            table = np.full((len(self.keys), 27), -1, np.int32)
            table[:, 13] = np.arange(len(self.keys))
            return table
        _, parent, children, _ = self._family
        return _inherit_neighbours(self.keys, parent, children, self.coarser._neighbours, _PARENT_OFFSET, _OCTANT)


@njit(cache=True, nogil=True)
def _find_parents(keys: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """The parents' keys, each voxel's parent, each parent's 8 children then a row of none, and parents by octant."""
    parent, count, last = np.empty(len(keys), np.uint32), 0, -1
    for i in range(len(keys)):
        count += keys[i] >> 3 != last
        parent[i], last = count - 1, keys[i] >> 3
    parent_keys = np.empty(count, np.int64)
    children, by_octant = np.full((count + 1, 8), -1, np.int32), np.full((len(keys), 8), -1, np.int32)
    for i in range(len(keys)):
        parent_keys[parent[i]] = keys[i] >> 3
        children[parent[i], keys[i] & 7] = i
        by_octant[i, keys[i] & 7] = parent[i]
    return parent_keys, parent, children, by_octant


@njit(cache=True, nogil=True)
def _inherit_neighbours(
    keys: Ints, parent: Ints, children: Ints, above: Ints, parent_offset: Ints, octant: Ints
) -> Ints:
    table, none = np.empty((len(keys), 27), np.int32), np.uint32(len(children) - 1)
    for i in range(len(keys)):
        own, row = keys[i] & 7, parent[i]
        for k in range(27):
            table[i, k] = children[min(np.uint32(above[row, parent_offset[own, k]]), none), octant[own, k]]
    return table
