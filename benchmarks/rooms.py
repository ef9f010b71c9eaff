"""The geometry under the `indoor` preset, which needs no network: the floor, odometry and flow.

python benchmarks/rooms.py [DATA]

DATA holds nyu_depth_v2 and modelnet10_meshes.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from pointsight.evaluation.scorer import Scorer
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.motion import Flow
from pointsight.geometry.pose import invert, transform
from pointsight.geometry.scan import Scan
from pointsight.io.datasets import open_dataset
from pointsight.ops.voxels import voxelise
from pointsight.perception.floor import RoomLeveller
from pointsight.perception.frame import Frame, Scene
from pointsight.perception.motion.room import RoomMotion
from pointsight.perception.points import solid_points
from pointsight.perception.settings import PipelineSettings
from pointsight.simulation.rooms.library import Library
from pointsight.simulation.rooms.views import room_views, room_walk

FIRST_SEED = 900


def floors(title: str, scans: Iterable[Scan]) -> None:
    """Each frame is levelled alone. It counts if a fiftieth of it is labelled floor."""
    errors = []
    for scan in scans:
        floor = scan.labels.label == scan.labels.names.index("floor")
        if floor.mean() > 0.02:
            level = RoomLeveller()(solid_points(scan.cloud, None, 0.1, 10).cloud.xyz)
            errors.append(np.nanmedian(np.abs(transform(level, scan.cloud.xyz[floor])[:, 2])))
    print(f"{title}: the floor is within 5 cm in {np.mean(np.array(errors) < 0.05):.1%} of {len(errors)} frames")


def follow(scans: list[Scan], scorer: Scorer) -> tuple[float, float]:
    """Scores a walk's flow. Gives the metres that odometry is out at its end, and the share of the room that moved."""
    leveller, motion, wrong = RoomLeveller(), RoomMotion(), []
    for scan in scans:
        usable = solid_points(scan.cloud, None, 0.1, 10)
        level = leveller(usable.cloud.xyz)
        voxels = voxelise(xyz := transform(level, usable.cloud.xyz), 0.05)
        unlabelled = np.ones((len(voxels), 1), np.float32), ("",), Boxes.upright()
        scene = Scene(level, xyz, xyz[:, 2], voxels.of_point, voxels.centroids, voxels.centroids[:, 2], *unlabelled)
        moved = motion.update(Frame(scan.cloud, scan.stamp), scene, PipelineSettings()).transformed(invert(level))
        flow = moved.flow and Flow(usable.spread(moved.flow.velocity, np.nan), usable.spread(moved.flow.dynamic, False))
        scorer.add(scan, flow=flow)
        wrong += [flow.dynamic[(scan.flow.velocity == 0).all(1)].mean()] if flow else []
    truth = invert(scans[0].world_from_sensor) @ scans[-1].world_from_sensor
    return float(np.linalg.norm((truth - moved.odometry.odom_from_sensor)[:3, 3])), float(np.mean(wrong))


def main(data: Annotated[Path, typer.Argument(envvar="POINTSIGHT_DATA")], walks: int = 12) -> None:
    library = Library(data / "modelnet10_meshes", "test")
    floors("NYU validation", open_dataset(data / "nyu_depth_v2", "val"))
    floors("Simulated", (scan for seed in range(25) for scan in room_views(FIRST_SEED + seed, library)))
    scorer = Scorer()
    walked = [follow(list(room_walk(FIRST_SEED + seed, library, 25)), scorer) for seed in range(walks)]
    errors, wrong = np.transpose(walked)
    print(f"Points of the room that are called dynamic: {wrong.mean():.3%}")
    print(f"Odometry after 2.4 s: {100 * np.median(errors):.1f} cm at the median, {100 * max(errors):.1f} at worst")
    print(", ".join(f"{key} {value:.4g}" for key, value in scorer.scores().items() if key.startswith("flow/")))


if __name__ == "__main__":
    typer.run(main)
