"""PointNet++'s operators, each beside the fastest library that is installed. Building a tree counts on both sides."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec

import numpy as np
import torch
from scipy.spatial import KDTree

from pointsight.cli.benchmarks.timing import Row, best_ms
from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.cloud import Cloud
from pointsight.ops.points import ball_query, farthest_points, group, interpolate, nearest

SIZES = (1_000, 16_000, 120_000)
NEIGHBOURS, RADIUS, CHANNELS = 16, 0.5, 32

Call = Callable[[], object]
Search = Callable[[Floats, Floats, int, float], tuple[Floats, Ints]]  # points, queries, k, radius -> distances, rows


def rows(clouds: Sequence[Cloud]) -> Iterator[Row]:
    xyz = np.concatenate([cloud.xyz for cloud in clouds[:2]])[: max(len(clouds[0]), SIZES[-1])]
    for size in SIZES:
        if size <= len(xyz):
            yield from _rows_at(xyz[np.linspace(0, len(xyz) - 1, size).astype(int)])


def _rows_at(xyz: Floats) -> Iterator[Row]:
    def row(name: str, ours: Call, peers: dict[str, Call]) -> Row:
        times = {peer: best_ms(call, seconds=0.3) for peer, call in peers.items() if find_spec(peer.split()[0].lower())}
        fastest = min(times, key=times.__getitem__, default=None)
        return Row(f"{name} {len(xyz):,}", best_ms(ours, seconds=0.3), fastest, times[fastest] if fastest else None)

    def searches(use: Callable[[Search], object]) -> dict[str, Call]:
        return {name: partial(use, search) for name, search in SEARCHES.items()}

    cloud, count = torch.from_numpy(xyz)[None], min(len(xyz) // 4, 4096)
    yield row("farthest points", lambda: farthest_points(cloud, count), _samplers(xyz, count))
    yield row(
        "nearest neighbours",
        lambda: nearest(cloud, cloud, NEIGHBOURS),
        searches(lambda search: search(xyz, xyz, NEIGHBOURS, np.inf)),
    )

    centres = cloud[:, farthest_points(cloud, count)[0]]
    samples = centres[0].numpy()
    yield row(
        "ball query",
        lambda: ball_query(cloud, centres, RADIUS, NEIGHBOURS),
        searches(lambda search: search(xyz, samples, NEIGHBOURS, RADIUS)),
    )

    features, balls = torch.rand(1, len(xyz), CHANNELS), ball_query(cloud, centres, RADIUS, NEIGHBOURS)
    table, members = features[0].numpy(), balls.flatten().numpy()
    yield row("grouping", lambda: group(features, balls), {"Open3D": lambda: _open3d_group(table, members)})
    yield row(
        "interpolation",
        lambda: interpolate(centres, features[:, :count], cloud),
        searches(lambda search: _mix(table, *search(samples, xyz, 3, np.inf))),
    )


def _samplers(xyz: Floats, count: int) -> dict[str, Call]:
    doubles = xyz.astype(np.float64)

    def with_open3d() -> object:
        import open3d

        return open3d.geometry.PointCloud(open3d.utility.Vector3dVector(doubles)).farthest_point_down_sample(count)

    def with_fpsample(height: int) -> object:
        import fpsample

        return fpsample.bucket_fps_kdline_sampling(xyz, count, height, start_idx=0)

    buckets = {f"fpsample (h={height})": partial(with_fpsample, height) for height in (3, 5, 7, 9)}
    return {"Open3D": with_open3d, **buckets}


def _scipy(xyz: Floats, queries: Floats, k: int, radius: float) -> tuple[Floats, Ints]:
    tree = KDTree(xyz, balanced_tree=False)
    return tree.query(queries, k, distance_upper_bound=radius, workers=torch.get_num_threads())


def _pykdtree(xyz: Floats, queries: Floats, k: int, radius: float) -> tuple[Floats, Ints]:
    from pykdtree.kdtree import KDTree

    return KDTree(xyz).query(queries, k, distance_upper_bound=radius if radius < np.inf else None)


def _open3d(xyz: Floats, queries: Floats, k: int, radius: float) -> tuple[Floats, Ints]:
    from open3d import core

    index, places = core.nns.NearestNeighborSearch(core.Tensor.from_numpy(xyz)), core.Tensor.from_numpy(queries)
    if radius < np.inf:
        index.hybrid_index(radius)
        found, squared, _ = index.hybrid_search(places, radius, k)
    else:
        index.knn_index()
        found, squared = index.knn_search(places, k)
    return np.sqrt(squared.numpy()), found.numpy()


SEARCHES: dict[str, Search] = {"SciPy": _scipy, "pykdtree": _pykdtree, "Open3D": _open3d}


def _open3d_group(features: Floats, members: Ints) -> object:
    from open3d import core

    return core.Tensor.from_numpy(features)[core.Tensor.from_numpy(members)]


def _mix(features: Floats, distances: Floats, found: Ints) -> Floats:
    weights = 1 / (distances.astype(np.float32) ** 2 + 1e-10)
    return (weights / weights.sum(1, keepdims=True))[:, None] @ features.take(found, axis=0)
