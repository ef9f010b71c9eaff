"""The indoor model's scores, as its model card gives them.

python benchmarks/indoor.py DATA [--weights indoor] [--only nyu|rooms|sunrgbd|fusion]
"""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from pointsight.evaluation.scorer import Scorer
from pointsight.geometry.depth import unproject
from pointsight.geometry.labels import NO_LABEL
from pointsight.geometry.scan import Scan
from pointsight.io.datasets import DatasetScan, open_dataset
from pointsight.ops.overlap import box_iou
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline
from pointsight.runtime.settings import load_settings
from pointsight.simulation.depth_noise import DepthNoise, add_noise
from pointsight.simulation.rooms.library import Library
from pointsight.simulation.rooms.views import room_views, room_walk

FIRST_SEED = 70_000  # training and calibration use none under a million


def changed(pipeline: Pipeline, **settings: object) -> Pipeline:
    return Pipeline(pipeline.settings.model_copy(update=settings), pipeline.network)


def score(pipeline: Pipeline, scans: Iterable[Scan], *, stamped: bool = False) -> dict[str, float]:
    """The pipeline gets the cloud alone, so it finds gravity and the floor itself."""
    scorer = Scorer()
    for scan in scans:
        result = pipeline(Frame(scan.cloud, scan.stamp if stamped else None))
        scorer.add(scan, result.boxes, result.labels)
    return scorer.scores()


def listed(scores: dict[str, float], pattern: str) -> str:
    return ", ".join(f"{key.split('/')[1]} {scores[key]:.1f}" for key in sorted(scores) if Path(key).match(pattern))


def spoilt(scan: DatasetScan, rng: np.random.Generator) -> DatasetScan:
    """As a random real camera would give it. Pixels that it loses are not scored."""
    depth = add_noise(scan.depth / 1000, scan.camera, DepthNoise.random(rng), rng)
    label = np.where(np.isfinite(depth.ravel()), scan.labels.label, NO_LABEL).astype(np.uint16)
    return replace(scan, cloud=unproject(depth, scan.camera), labels=replace(scan.labels, label=label))


def nyu(pipeline: Pipeline, data: Path) -> None:
    scans, rng = open_dataset(data / "nyu_depth_v2", "val"), np.random.default_rng(0)
    print("NYU IoU:", listed(score(pipeline, scans), "iou/*"))
    print(f"With a camera's faults added: {score(pipeline, (spoilt(scan, rng) for scan in scans))['iou/mean']:.1f}")


def rooms(pipeline: Pipeline, data: Path) -> None:
    library = Library(data / "modelnet10_meshes", "test")
    scans = [scan for seed in range(100) for scan in room_views(FIRST_SEED + seed, library, 2)]
    print("Simulated AP@0.25, min_score 0:", listed(score(changed(pipeline, min_score=0.0), scans), "ap/*/3d/all"))
    print(f"At the default min_score: {score(pipeline, scans)['ap/mean/3d/all']:.1f}")


def sunrgbd(pipeline: Pipeline, data: Path) -> None:
    for scan in open_dataset(data / "sunrgbd"):
        truth, boxes = scan.boxes, pipeline(Frame(scan.cloud)).boxes
        found = np.zeros(len(truth), bool)
        for overlaps in box_iou(boxes.rows, truth.rows) * (boxes.name[:, None] == truth.name):
            found[np.argmax(overlaps * ~found)] |= (overlaps * ~found).max() >= 0.25
        print(f"SUN RGB-D, {scan.name}: {found.sum()} of {len(truth)} found, {len(boxes) - found.sum()} false")


def fusion(pipeline: Pipeline, data: Path) -> None:
    library = Library(data / "modelnet10_meshes", "test")
    scans = [scan for seed in range(16) for scan in room_walk(FIRST_SEED + seed, library, 12)]
    fused, alone = (score(each, scans, stamped=True) for each in (pipeline, changed(pipeline, label_memory=0.0)))
    for key in ("iou/mean", "labels/accuracy"):
        print(f"Simulated walks, {key}: {fused[key]:.1f} fused, {alone[key]:.1f} frame by frame")


def main(data: Path, weights: str = "indoor", threads: int = 2, only: str = "") -> None:
    pipeline = Pipeline(load_settings("indoor", overrides=[f"weights={weights}", f"threads={threads}"]))
    for part in (nyu, rooms, sunrgbd, fusion):
        if only in ("", part.__name__):
            part(changed(pipeline, obstacles=False), data)


if __name__ == "__main__":
    typer.run(main)
