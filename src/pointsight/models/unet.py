"""A submanifold sparse U-Net."""

from collections.abc import Sequence

from torch import Tensor, nn

from pointsight.models.layers import SparseLayer
from pointsight.ops.sparse.engines import Pyramid


class SparseUNet(nn.Module):
    """Each level has voxels twice the size of the last, `widths[i]` channels, and `depths[i]` encoder layers."""

    def __init__(self, c_in: int, c_out: int, widths: Sequence[int], depths: Sequence[int]) -> None:
        super().__init__()
        self.stem = SparseLayer(c_in, widths[0], 27)
        self.levels = _Level(c_out, widths, depths)

    def forward(self, x: Tensor, grid: Pyramid) -> Tensor:
        """(V, c_in) to (V, c_out)."""
        grid = grid.beside(x)
        return self.levels(self.stem(x, grid.same), grid)


class _Level(nn.Module):
    def __init__(self, c_out: int, widths: Sequence[int], depths: Sequence[int]) -> None:
        super().__init__()
        width = widths[0]
        self.encoder = nn.ModuleList(SparseLayer(width, width, 27) for _ in range(depths[0]))
        self.below = _Level(widths[1], widths[1:], depths[1:]) if len(widths) > 1 else None
        if self.below is not None:
            self.down, self.up = SparseLayer(width, widths[1], 8), SparseLayer(widths[1], width, 8)
        self.decoder, self.keeps_width = SparseLayer(width, c_out, 27), c_out == width

    def forward(self, x: Tensor, grid: Pyramid) -> Tensor:
        for layer in self.encoder:
            x = layer(x, grid.same, x)
        if self.below is not None:
            x = self.up(self.below(self.down(x, grid.down), grid.coarser), grid.up, x)
        return self.decoder(x, grid.same, x if self.keeps_width else None)
