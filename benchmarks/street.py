"""The street model's scores, as its model card gives them.

python benchmarks/street.py DATA [--weights street]
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer
from scipy.spatial.transform import Rotation

from pointsight.evaluation.rules import Rules
from pointsight.evaluation.scorer import Scorer
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.pose import Pose, invert, make_pose, transform
from pointsight.geometry.scan import Scan
from pointsight.io.clouds.files import read_cloud
from pointsight.io.datasets import open_dataset
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline
from pointsight.perception.settings import PipelineSettings
from pointsight.simulation.street import street_scan

CAR = "kitti/car/bev/moderate/r40"
RAISED = make_pose(translation=(0, 0, 1.7))
TILTED = make_pose(Rotation.from_rotvec(np.radians(10) * np.array([0.6, 0.8, 0])).as_matrix())
INDOORS = ("velodyne_vlp16.pcd", "hesai_40p.pcd", "hesai_xt32.pcd")
Change = Callable[[Cloud], Cloud]


def score(
    pipeline: Pipeline,
    scans: Iterable[Scan],
    rules: Rules | None = None,
    change: Change | None = None,
    pose: Pose | None = None,
) -> dict[str, float]:
    """Scores of the scans' clouds after a change, and in another frame."""
    scorer, pose = Scorer(rules), np.eye(4) if pose is None else pose
    for scan in scans:
        cloud = change(scan.cloud) if change else scan.cloud
        result = pipeline(Frame(replace(cloud, xyz=transform(pose, cloud.xyz))))
        scorer.add(scan, result.boxes.transformed(invert(pose)), None if change else result.labels)
    return scorer.scores()


def quarter_of_beams(cloud: Cloud) -> Cloud:
    """KITTI stores beam after beam, each starting straight ahead."""
    azimuth = np.arctan2(cloud.xyz[:, 1], cloud.xyz[:, 0])
    return cloud[np.cumsum((azimuth >= 0) & (np.roll(azimuth, 1) < 0)) % 4 == 0]


def pedestrians(scores: dict[str, float]) -> str:
    objects, missed, false = (scores[f"boxes/pedestrian/{key}/all"] for key in ("objects", "missed", "false"))
    return f"{objects - missed:.0f} of {objects:.0f} found, {false / scores['frames/scored']:.3f} false a frame"


def main(data: Path, weights: str = "street", threads: int = 2, scenes: int = 100) -> None:
    default = Pipeline(PipelineSettings(weights=weights, threads=threads, obstacles=False))
    every = Pipeline(default.settings.model_copy(update={"min_score": 0.0}), default.network)
    kitti = list(open_dataset(data / "kitti_object", "val"))
    others = [
        scan for name in ("sustech_val", "argoverse2_val") for scan in open_dataset(data / "boxes_other_lidars" / name)
    ]

    for name, pipeline in (("default min_score", default), ("min_score 0", every)):
        plain = score(pipeline, kitti)
        moderate = (plain[f"kitti/{kind}/3d/moderate/r40"] for kind in ("car", "pedestrian", "cyclist"))
        print(
            f"KITTI, {name}: car, pedestrian, cyclist 3D",
            *(f"{ap:.1f}" for ap in moderate),
            f"car BEV {plain[CAR]:.1f}",
        )
        other = score(pipeline, others, Rules(max_range=40, min_points=20))
        print(
            f"Other lidars, {name}: BEV AP {other['ap/car/bev/all']:.1f} on {other['boxes/car/objects/all']:.0f} cars"
        )

    labels = score(default, open_dataset(data / "semantickitti", "08"))
    print("SemanticKITTI 08:", *(f"{key[4:]} {value:.1f}" for key, value in labels.items() if key.startswith("iou/")))

    plain = score(default, kitti)
    changed = {
        "no intensity": score(default, kitti, change=lambda cloud: replace(cloud, intensity=None)),
        "intensity × 3,000": score(
            default, kitti, change=lambda cloud: replace(cloud, intensity=cloud.intensity * 3000)
        ),
        "raised 1.7 m": score(default, kitti, pose=RAISED),
        "tilted 10°": score(default, kitti, pose=TILTED),
    }
    for name, scores in changed.items():
        print(f"Car BEV AP kept, {name}: {scores[CAR] / plain[CAR]:.1%}")
    near = [replace(scan, kitti=scan.kitti[np.hypot(*scan.kitti.location[:, ::2].T) <= 25]) for scan in kitti]
    full, sparse = (near_score(default, near, change) for change in (lambda cloud: cloud, quarter_of_beams))
    print(f"Car BEV AP kept within 25 m, a quarter of the beams: {sparse / full:.1%}")

    print("Pedestrians within 15 m, real:", pedestrians(score(default, kitti + others, Rules(max_range=15))))
    low = (street_scan(70_000 + n, ("hdl32", "vlp32")[n % 2], height=0.5) for n in range(scenes))
    print(
        "The same, simulated, 32 beams at 0.5 m:", pedestrians(score(default, low, Rules(max_range=15, min_points=5)))
    )
    for name in INDOORS:
        boxes = default(Frame(read_cloud(data / "recordings" / "clouds" / name))).boxes
        print(f"Vehicles in {name}: {np.isin(boxes.name, ('car', 'truck')).sum()}")


def near_score(pipeline: Pipeline, scans: Iterable[Scan], change: Change) -> float:
    """KITTI's car BEV AP, of the boxes within 25 m of the camera."""
    scorer = Scorer()
    for scan in scans:
        boxes = pipeline(Frame(change(scan.cloud))).boxes
        scorer.add(scan, boxes[np.hypot(*transform(scan.camera.optical_from_sensor, boxes.centre)[:, ::2].T) <= 25])
    return scorer.scores()[CAR]


if __name__ == "__main__":
    typer.run(main)
