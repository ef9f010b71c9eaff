"""How many small objects `obstacles` finds, and how much real road it marks.

python benchmarks/obstacles.py SEMANTIC_KITTI [--split 08] [--scenes 240]
"""

from pathlib import Path

import numpy as np
import typer

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.labels import STREET_LABELS
from pointsight.geometry.pose import transform
from pointsight.io.datasets import open_dataset
from pointsight.io.datasets.names import street_labels
from pointsight.ops.ground import heights
from pointsight.ops.voxels import voxelise
from pointsight.perception.level import Leveller
from pointsight.perception.obstacles import CELL, obstacles
from pointsight.perception.settings import PipelineSettings
from pointsight.simulation.lidars import LIDARS
from pointsight.simulation.street import SMALL_OBJECT, street_scan

FIRST_SEED = 50_000


def marked(xyz: Floats) -> Ints:
    level = transform(Leveller()(xyz), xyz)
    return obstacles(level, heights(level), PipelineSettings().robot_height)


def small_objects(scenes: int) -> None:
    found: dict[str, list[bool]] = {name: [] for name in LIDARS}
    for seed in range(FIRST_SEED, FIRST_SEED + scenes):
        lidar = list(LIDARS)[seed % len(LIDARS)]
        scan = street_scan(seed, lidar, small_objects=8)
        assert scan.labels is not None
        instance = scan.labels.instance
        ids, hits = np.unique(instance[instance >= SMALL_OBJECT], return_counts=True)
        found[lidar] += np.isin(ids[hits >= 3], instance[marked(scan.cloud.xyz)]).tolist()
    print("15 cm objects within 5 m, hit by 3 points or more, that appear in obstacles")
    for name, flags in (found | {"all": [flag for each in found.values() for flag in each]}).items():
        print(f"  {name:<10} {sum(flags):4} of {len(flags):4}  {sum(flags) / max(len(flags), 1):6.1%}")


def road(path: Path, split: str) -> None:
    total = published = before_thinning = 0
    for scan in open_dataset(path, split):
        assert scan.labels is not None
        is_road = np.isin(
            scan.labels.label, np.flatnonzero(street_labels(scan.labels.names) == STREET_LABELS.index("road"))
        )
        rows = marked(scan.cloud.xyz)
        rows, voxel = rows[is_road[rows]], voxelise(scan.cloud.xyz, CELL).of_point
        total, published = total + is_road.sum(), published + len(rows)
        before_thinning += np.isin(voxel[is_road], voxel[rows]).sum()
    print(f"Of {total:,} real road points, {published / total:.3%} appear in obstacles,")
    print(f"  and {before_thinning / total:.3%} share a {CELL} m voxel with one that does")


def main(semantic_kitti: Path, split: str = "08", scenes: int = 240) -> None:
    road(semantic_kitti, split)
    small_objects(scenes)


if __name__ == "__main__":
    typer.run(main)
