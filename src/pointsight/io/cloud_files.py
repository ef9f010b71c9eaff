"""One cloud in one file."""

from pathlib import Path

import numpy as np

from pointsight.geometry.cloud import Cloud
from pointsight.io.text import reading

CLOUD_SUFFIXES = (".bin", ".npy", ".pcd", ".ply")


def read_cloud(path: Path) -> Cloud:
    with reading(path):
        table = np.load(path) if path.suffix == ".npy" else np.fromfile(path, "<f4").reshape(-1, 4)
    return Cloud(np.ascontiguousarray(table[:, :3]), table[:, 3].copy())
