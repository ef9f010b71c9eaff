"""The frustum model's scores, as its model card gives them.

python benchmarks/frustum.py DATA [--weights frustum]
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import typer
from street import quarter_of_beams

from pointsight.evaluation.rules import Rules
from pointsight.evaluation.scorer import Scorer
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.depth import optical_pose, pinhole
from pointsight.geometry.scan import Scan
from pointsight.geometry.sightings import Found, Sightings
from pointsight.io.datasets import open_dataset
from pointsight.io.kitti_labels import KittiObjects
from pointsight.io.sighting_files import NOTHING, read_sightings
from pointsight.ops.overlap import box_iou, points_in_boxes
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline
from pointsight.runtime.settings import load_settings
from pointsight.simulation.rooms.library import Library
from pointsight.simulation.rooms.views import room_views, room_walk

CHANGES: dict[str, Callable[[Cloud], Cloud]] = {
    "as recorded": lambda cloud: cloud,
    "no intensity": lambda cloud: replace(cloud, intensity=None),
    "a quarter of the beams": quarter_of_beams,
}


def kitti(pipeline: Pipeline, scans: Iterable[Scan], found: dict[str, Found], change: Callable[[Cloud], Cloud]) -> str:
    scorer = Scorer()
    for scan in scans:
        sightings = Sightings(scan.camera, *found.get(scan.name, NOTHING))
        scorer.add(scan, pipeline(Frame(change(scan.cloud), sightings=sightings)).boxes)
    keys, scores = ("car/3d", "pedestrian/3d", "cyclist/3d", "car/bev"), scorer.scores()
    return ", ".join(f"{key} {scores[f'kitti/{key}/moderate/r40']:.1f}" for key in keys)


def other_lidars(pipeline: Pipeline, scans: Iterable[Scan]) -> str:
    """True boxes, projected into six made-up cameras that look all round."""
    overlaps = []
    for scan in scans:
        names = np.array([Rules().rename(name) for name in scan.boxes.name.tolist()])
        cars = scan.boxes[(names == "car") & (np.linalg.norm(scan.boxes.centre, axis=1) < 40)]
        cars = cars[np.bincount(points_in_boxes(scan.cloud.xyz, cars.rows) + 1, minlength=len(cars) + 1)[1:] >= 20]
        eye = (0, 0, np.median(cars.centre[:, 2]) + 0.9)
        for yaw in np.radians(range(0, 360, 60)):
            camera = pinhole(1600, 900, 700).moved(optical_pose(eye, yaw))
            ahead = cars[np.cos(np.arctan2(cars.centre[:, 1], cars.centre[:, 0]) - yaw) > np.cos(np.radians(30))]
            found = KittiObjects.from_boxes(ahead, camera).rect, np.full(len(ahead), "car"), ahead.score
            boxes = pipeline(Frame(scan.cloud, sightings=Sightings(camera, *found))).boxes
            overlaps += box_iou(ahead.rows, boxes.rows, bev=True).max(1, initial=0).tolist()
    return ", ".join(
        f"{np.sum(np.array(overlaps) > least)} of {len(overlaps)} at BEV IoU {least}" for least in (0.5, 0.7)
    )


def walker(scan: Scan) -> list[int]:
    """Who has no box, and is the only thing that moves."""
    return [] if scan.flow is None else np.unique(scan.labels.instance[scan.flow.dynamic]).tolist()


def from_depth(pipeline: Pipeline, scans: Iterable[Scan], name: str, things: Callable[[Scan], Iterable[int]]) -> str:
    """Each thing that fills 0.5% of the image gets a tight 2D box, and the labels of its points are scored."""
    overlaps = []
    for scan in scans:
        for own in (own for each in things(scan) if (own := scan.labels.instance == each).mean() > 0.005):
            down, across = np.nonzero(own.reshape(scan.cloud.rows, -1))
            found = np.array([[across.min(), down.min(), across.max(), down.max()]]), np.array([name]), np.ones(1)
            given = pipeline(Frame(scan.cloud, sightings=Sightings(scan.camera, *found))).labels.instance > 0
            overlaps.append((given & own).sum() / (given | own).sum())
    return f"{np.sum(np.array(overlaps) > 0.5)} of {len(overlaps)} at point IoU 0.5; mean {np.mean(overlaps):.2f}"


def main(data: Path, weights: str = "frustum", threads: int = 2, rooms: int = 20) -> None:
    pipeline = Pipeline(load_settings("frustum", None, [f"weights={weights}", f"threads={threads}"]))
    scans = list(open_dataset(data / "kitti_object", "val"))
    found = read_sightings(data / "kitti_object" / "detections_2d_val.txt")
    for name, change in CHANGES.items():
        print(f"KITTI moderate AP, {name}: {kitti(pipeline, scans, found, change)}")
    others = (open_dataset(data / "boxes_other_lidars" / name) for name in ("sustech_val", "argoverse2_val"))
    print("Cars of other lidars:", other_lidars(pipeline, (scan for dataset in others for scan in dataset)))

    library, seeds = Library(data / "modelnet10_meshes", "test"), range(70_000, 70_000 + rooms)
    walks = (scan for seed in seeds for scan in islice(room_walk(seed, library, 26), 1, None, 8))
    print("People in simulated depth:", from_depth(pipeline, walks, "person", walker))
    views = (scan for seed in seeds for scan in room_views(seed, library, 2))
    print(
        "Furniture, a class unknown to it:", from_depth(pipeline, views, "furniture", lambda scan: scan.boxes.instance)
    )
    tables = open_dataset(data / "tabletop" / "mosd", "val")
    things = from_depth(pipeline, tables, "thing", lambda scan: np.setdiff1d(scan.labels.instance, 0))
    print("Things on real tables, the same:", things)


if __name__ == "__main__":
    typer.run(main)
