"""Data sets, one file for each layout. To add one, write its `find` and list it in LAYOUTS."""

from pathlib import Path

from pointsight.errors import PointsightError
from pointsight.io.datasets import (
    argoverse,
    depth,
    kitti_object,
    kitti_raw,
    kitti_tracking,
    plain,
    semantic_kitti,
    sun_rgbd,
)
from pointsight.io.datasets.dataset import Dataset, DatasetScan
from pointsight.io.text import absolute

__all__ = ["Dataset", "DatasetScan", "open_dataset"]

# Each takes a path and a split, and gives None for a path that is not in its layout.
LAYOUTS = (
    kitti_object.find,
    kitti_tracking.find,
    kitti_raw.find,
    semantic_kitti.find,
    argoverse.find,
    sun_rgbd.find_packed,
    sun_rgbd.find_extracted,
    depth.find_images,
    depth.find_scenes,
    plain.find_labelled,
    plain.find_scans,
)


def open_dataset(path: Path | str, split: str | None = None) -> Dataset:
    """The scans at `path`: a data set's root, or a part of it such as training/ or one sequence's folder."""
    path = absolute(path)
    if not path.exists():
        raise PointsightError(f"{path} does not exist")
    for find in LAYOUTS:
        if (dataset := find(path, split)) is not None:
            if not dataset:
                raise PointsightError(f"{path} is laid out as {dataset.layout}, but has no scans")
            return dataset
    held = sorted(child.name for child in path.iterdir() if child.name[0] != ".") if path.is_dir() else []
    raise PointsightError(
        f"{path} is not a bag, a data set in a known layout, or .pcd, .ply, .bin or .npy scans"
        + (f". It holds {', '.join(held[:8])}{' and more' * (len(held) > 8)}: name one of those?" if held else "")
    )
