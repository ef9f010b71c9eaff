"""Voxels and the backbone against spconv, and the whole way from a cloud to boxes and labels."""

import copy
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import Any

import numba
import numpy as np
import torch

from pointsight.cli.benchmarks.timing import Row, best_ms
from pointsight.geometry.arrays import Floats
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.pose import transform
from pointsight.models.features import describe_voxels, relative_intensity
from pointsight.ops.ground import heights
from pointsight.ops.sparse.engines import network_input
from pointsight.ops.sparse.grid import Grid
from pointsight.ops.voxels import voxelise
from pointsight.perception.frame import Frame
from pointsight.perception.level import Leveller
from pointsight.perception.pipeline import Pipeline
from pointsight.perception.settings import PipelineSettings


def rows(clouds: Sequence[Cloud]) -> Iterator[Row]:
    cloud, threads, peer = clouds[0], numba.get_num_threads(), "spconv" if find_spec("spconv") else None
    pipeline = Pipeline(PipelineSettings(device="cpu", threads=threads, obstacles=False))
    backbone, size = pipeline.network.backbone, pipeline.network.settings.voxel
    xyz = transform(Leveller()(cloud.xyz), cloud.xyz)
    voxels, features = describe_voxels(xyz, heights(xyz), relative_intensity(cloud.intensity, len(xyz)), size)

    @torch.no_grad()
    def run(grid: Any, precision: str = "float32") -> None:
        backbone(network_input(features, torch.device("cpu"), "native", precision), grid)

    whole_ms = best_ms(lambda: pipeline(Frame(cloud)), 20)
    ours_ms = best_ms(lambda: run(Grid(voxels.keys), "auto"), 20)
    floats_ms = best_ms(lambda: run(Grid(voxels.keys)), 20)
    voxels_ms = best_ms(lambda: voxelise(xyz, size), 20)
    peer_voxels_ms = peer_ms = None
    if peer:
        from pointsight.ops.sparse.spconv_engine import SpconvGrid

        grid = SpconvGrid.of_keys(voxels.keys, threads)  # a copy has the indices, and no rule book yet
        peer_voxels_ms, peer_ms = _spconv_voxels_ms(xyz, size), best_ms(lambda: run(copy.copy(grid)), 20)
    yield Row("voxelise", voxels_ms, peer, peer_voxels_ms)
    yield Row("backbone", ours_ms, peer, peer_ms)
    yield Row("backbone in float32", floats_ms, peer, peer_ms)
    yield Row("boxes and labels", whole_ms)


def _spconv_voxels_ms(xyz: Floats, size: float) -> float:
    """Five points a voxel, as SECOND keeps, and an id for every point, as ours gives."""
    from spconv.pytorch.utils import PointToVoxel

    bounds = np.concatenate([np.floor(xyz.min(0)), np.ceil(xyz.max(0))]).tolist()
    generator, points = PointToVoxel([size] * 3, bounds, 3, len(xyz), 5), torch.from_numpy(xyz)
    return best_ms(lambda: generator.generate_voxel_with_id(points), 20)
