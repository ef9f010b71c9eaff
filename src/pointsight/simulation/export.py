"""Simulated scans on disk."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.labels import STREET_LABELS
from pointsight.geometry.scan import Scan

COMPACT_POINTS = 70_000  # at most, in a compacted scan


def write_folder(folder: Path, scans: Iterable[Scan]) -> None:
    """A plain training folder: points/*.bin, labels/*.txt with boxes, labels/*.label and classes.txt."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise PointsightError(f"{folder} exists, and a training folder never replaces anything; choose another output")
    for scan in scans:
        assert scan.boxes is not None and scan.labels is not None and scan.cloud.intensity is not None
        if not (folder / "classes.txt").exists():
            for part in ("points", "labels"):
                (folder / part).mkdir(parents=True)
            (folder / "classes.txt").write_text("\n".join(STREET_LABELS) + "\n", "utf-8")
        rows = zip(scan.boxes.rows, scan.boxes.name, strict=True)
        lines = [f"{' '.join(f'{value:.3f}' for value in row)} {name}\n" for row, name in rows]
        (folder / "labels" / f"{scan.name}.txt").write_text("".join(lines), "utf-8")
        (scan.labels.instance << 16 | scan.labels.label).astype("<u4").tofile(folder / "labels" / f"{scan.name}.label")
        # Points go last, so that an interrupted run leaves no cloud without its labels.
        points = np.column_stack([scan.cloud.xyz, scan.cloud.intensity])
        points.astype("<f4").tofile(folder / "points" / f"{scan.name}.bin")


def compacted(scan: Scan) -> Scan:
    """Thinned, rounded to binary fractions, which compress well, and without the truth that repeats every point."""
    thin = scan.cloud[:: 1 + len(scan.cloud) // COMPACT_POINTS]
    assert thin.intensity is not None
    cloud = replace(thin, xyz=np.round(thin.xyz * 64) / 64, intensity=np.round(thin.intensity * 16) / 16)
    return replace(scan, cloud=cloud, labels=None, flow=None)
