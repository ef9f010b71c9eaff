"""What benchmarks/gpu.py times. Each section checks its answers, and gives the work as functions by title."""

import copy
import sys
from collections.abc import Callable
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from pointsight.cuda_ops import overlap, voxels
from pointsight.models.features import FEATURES, LIFT
from pointsight.models.layers import SparseLayer
from pointsight.models.unet import SparseUNet
from pointsight.models.voting import VotingNetwork
from pointsight.models.weights import load_weights
from pointsight.ops.points import ball_query, farthest_points, nearest
from pointsight.ops.sparse.device_grid import DeviceGrid, DeviceRules
from pointsight.ops.sparse.grid import Grid
from pointsight.ops.sparse.rules import Filter, finish
from pointsight.ops.voxels import voxelise

Work = dict[str, Callable[[], object]]
DEVICE = torch.device("cuda")


def sweep(data: Path) -> Tensor:
    """The first KITTI sweep, with the ground near z = 0."""
    xyz = np.fromfile(min((data / "kitti_raw").rglob("*.bin")), np.float32).reshape(-1, 4)[:, :3]
    return torch.from_numpy(xyz + np.float32((0, 0, 1.73))).to(DEVICE)


class Street:
    """The shipped backbone on one sweep's voxels. The features are random, which does not change the work."""

    def __init__(self, data: Path) -> None:
        torch.manual_seed(0)
        torch.set_grad_enabled(False)
        network = load_weights("street", VotingNetwork).eval().to(DEVICE)
        self.network, self.keys = network.backbone, voxelise(sweep(data), network.settings.voxel, LIFT)[0].cpu().numpy()
        self.x, self.grid = torch.randn(len(self.keys), FEATURES, device=DEVICE), Grid(self.keys)
        self.bare = self.grid.beside(self.x)  # a copy has the keys, and no rule book yet

    def check(self, run: Callable[[Tensor], Tensor], dtype: torch.dtype) -> Callable[[], Tensor]:
        """Against gather, multiply and scatter in float32."""
        x, wanted = self.x.to(dtype), self.network(self.x, Scattered(copy.copy(self.bare)))
        error = float((run(x) - wanted).norm() / wanted.norm())
        assert error < (1e-2 if dtype == torch.float16 else 1e-4), f"{dtype} errs by {error}"
        return partial(run, x)


class Pairs:
    def __init__(self, rules: DeviceRules) -> None:
        present, self.rows = rules.table >= 0, rules.table.shape[1]
        counts = present.sum(1).tolist()
        self.sources, self.targets = rules.table[present].split(counts), present.nonzero()[:, 1].split(counts)

    def infer(self, x: Tensor, taps: Filter, residual: Tensor | None = None, *, relu: bool = False) -> Tensor:
        weight, bias = taps.cast(x.dtype)
        out = bias.repeat(self.rows, 1)
        for source, target, matrix in zip(self.sources, self.targets, weight, strict=True):
            out.index_add_(0, target, x.index_select(0, source) @ matrix)
        return finish(out, residual, relu=relu)


class Scattered:
    """Gather, multiply and scatter in PyTorch, which is given our tables to list its pairs from."""

    def __init__(self, grid: DeviceGrid) -> None:
        self.grid = grid

    def beside(self, x: Tensor) -> "Scattered":
        return self

    coarser = cached_property(lambda self: Scattered(self.grid.coarser))
    same = cached_property(lambda self: Pairs(self.grid.same))
    down = cached_property(lambda self: Pairs(self.grid.down))
    up = cached_property(lambda self: Pairs(self.grid.up))


def as_graph(run: Callable[[], object]) -> Callable[[], object]:
    run()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()
    return lambda keep=run: graph.replay()  # the graph reads tensors that only `run` holds


def backbone(data: Path) -> Work:
    street = Street(data)
    half, full = (
        street.check(lambda x: street.network(x, copy.copy(street.bare)), dtype)
        for dtype in (torch.float16, torch.float32)
    )
    return {
        f"float16, {len(street.keys):,} voxels, rules included": half,
        "the same, as a graph": as_graph(half),
        "float32, as a graph": as_graph(full),
    }


def gather_scatter(data: Path) -> Work:
    street = Street(data)
    return {"float16": street.check(lambda x: street.network(x, Scattered(copy.copy(street.bare))), torch.float16)}


def spconv(package: str, data: Path) -> Work:
    """It is checked whole, and then timed without residuals and ReLUs, as if it fused them at no cost."""
    sys.modules["spconv"], sys.modules["spconv.pytorch"] = import_module(package), import_module(f"{package}.pytorch")
    if package == "spconv_triton":
        shorten_tuning()
    elif import_module("spconv.cppconstants").CPU_ONLY_BUILD:
        raise ImportError("this spconv is the CPU build")
    engine, street = import_module("pointsight.ops.sparse.spconv_engine"), Street(data)
    grid = engine.SpconvGrid.of_keys(street.keys, torch.get_num_threads())
    grid.sites.indices = grid.sites.indices.to(DEVICE)
    run = street.check(lambda x: street.network(x, copy.copy(grid)), torch.float16)
    engine.finish = lambda x, residual, relu: x
    return {"float16": run}


def shorten_tuning() -> None:
    """spconv-triton compiles and tries every tile for each layer. Leave out the largest, and be brief."""
    from triton.testing import do_bench

    for kernel in vars(import_module("spconv_triton.pytorch._impl.gemm")).values():
        if "BLOCK_M" in getattr(kernel, "arg_names", ()) and hasattr(kernel, "configs"):
            kernel.configs = [c for c in kernel.configs if c.kwargs["BLOCK_M"] * c.kwargs["BLOCK_N"] <= 128 * 64]
            kernel.do_bench = partial(do_bench, warmup=1, rep=5)


def operators(data: Path) -> Work:
    xyz, clouds = sweep(data), torch.rand(64, 1024, 3, device=DEVICE)
    centres, scores = clouds[:, :512].contiguous(), torch.rand(500, device=DEVICE)
    boxes = torch.rand(500, 7, device=DEVICE) * xyz.new_tensor((40, 40, 1, 4, 2, 2, 6))
    work: Work = {
        f"voxels of {len(xyz):,} points": lambda: voxels.voxelise(xyz, 0.2, LIFT, len(xyz)),
        "512 farthest of 1,024 points, in 64 clouds": lambda: farthest_points(clouds, 512),
        "32 neighbours in a ball around each of those": lambda: ball_query(clouds, centres, 0.2, 32),
        "16 nearest neighbours of every point of the sweep": lambda: nearest(xyz[None], xyz[None], 16),
        "IoU of 500 × 500 boxes": lambda: overlap.overlaps(boxes, boxes),
        "suppression among 500 boxes": lambda: overlap.suppress(boxes, scores, 0.2),
    }
    return {title: as_graph(run) for title, run in work.items()}


def training(data: Path) -> Work:
    """The street backbone learns from scratch the sign of each voxel's first feature. No step may wait for the GPU."""
    keys = voxelise(sweep(data), 0.2, LIFT)[0].cpu().numpy()
    grid, settings = Grid.of_batch([keys] * 8), load_weights("street", VotingNetwork).settings
    body = SparseUNet(FEATURES, settings.features, settings.widths, settings.depths).to(DEVICE)
    head, x = SparseLayer(settings.features, 2, plain=True).to(DEVICE), torch.randn(len(grid.keys), FEATURES).to(DEVICE)
    optimiser = torch.optim.AdamW([*body.parameters(), *head.parameters()], 1e-2, fused=True)

    def step() -> Tensor:
        with torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(head(body(x, grid)), (x[:, 0] > 0).long(), reduction="none").mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        return loss.detach()

    first = step()
    torch.cuda.set_sync_debug_mode("error")
    last = [step() for _ in range(30)][-1]
    torch.cuda.set_sync_debug_mode("default")
    assert last < first / 2, f"the loss went from {first} to {last}"
    return {f"a bfloat16 step on {len(x):,} voxels, rules and optimiser included": step}


SECTIONS: dict[str, Callable[[Path], Work]] = {
    "backbone": backbone,
    "gather-scatter": gather_scatter,
    "spconv": partial(spconv, "spconv"),
    "spconv-triton": partial(spconv, "spconv_triton"),
    "operators": operators,
    "training": training,
}
