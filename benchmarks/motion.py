"""The accuracy of flow, tracks and odometry beside their peers', with default settings and no poses given.

python benchmarks/motion.py [DATA] [--drive 0003] [--weights FILE]

DATA holds argoverse2_flow and kitti_tracking. The flow peers get our ground and odometry, and their times leave
those out.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from pointsight.evaluation.peers import cluster_icp_flow, kiss_icp, nearest_neighbour_flow, standing_pair
from pointsight.evaluation.scorer import Scorer
from pointsight.geometry.arrays import Floats
from pointsight.geometry.motion import DYNAMIC_SPEED, Flow
from pointsight.geometry.pose import invert
from pointsight.io.datasets import Dataset, open_dataset
from pointsight.ops.threads import use_threads
from pointsight.perception.frame import Frame
from pointsight.perception.level import Leveller
from pointsight.perception.motion import Motion
from pointsight.perception.pipeline import Pipeline
from pointsight.perception.recognise import recognise
from pointsight.perception.settings import PipelineSettings

PEERS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "no motion": lambda _, current: np.zeros_like(current),
    "nearest neighbour": nearest_neighbour_flow,
    "Open3D ICP": cluster_icp_flow,
}
COLUMNS = {  # heading: key, factor, decimals
    "share of motion": ("flow/moving/share", 1, 3),
    "static, cm": ("flow/static/error", 100, 2),
    "dynamic IoU": ("flow/dynamic/iou", 0.01, 3),
    "car MOTA": ("tracks/car/mota", 0.01, 3),
    "id switches": ("tracks/car/id_switches", 1, 0),
    "drift, %": ("drift/translation", 1, 2),
    "ms": ("ms", 1, 1),
}


def measure(dataset: Dataset, pipeline: Pipeline) -> dict[str, dict[str, float]]:
    settings, leveller = pipeline.settings, Leveller()
    ours = {
        "rigid (default)": (Motion(), settings),
        "FlowNet3D": (Motion(), settings.model_copy(update={"flow": "flownet3d", "tracks": False})),
    }
    register = kiss_icp() if find_spec("kiss_icp") else None
    scorers: dict[str, Scorer] = defaultdict(Scorer)
    seconds: dict[str, list[float]] = defaultdict(list)

    def timed(name: str, call: Callable[..., object], *arguments: object):
        began = time.perf_counter()
        result = call(*arguments)
        seconds[name].append(time.perf_counter() - began)
        return result

    last = None
    for scan in dataset:
        frame = Frame(scan.cloud, scan.stamp)
        scene = recognise(pipeline.network, scan.cloud, leveller(scan.cloud.xyz))
        to_sensor = invert(scene.level_from_sensor)
        for name, (motion, chosen) in ours.items():
            moved = timed(name, motion.update, frame, scene, chosen).transformed(to_sensor)
            pose = moved.odometry.odom_from_sensor
            others = {"boxes": moved.boxes, "pose": pose} if chosen.tracks else {}
            scorers[name].add(scan, flow=moved.flow, **others)
        for name, peer in PEERS.items():
            flow = None
            if last:
                previous, current, rows = standing_pair(last[0], scene, last[1], pose)
                velocity = np.zeros_like(scene.centroids)
                velocity[rows] = timed(name, peer, previous, current) / ((scan.stamp - last[2]) / 1e9)
                velocity = velocity[scene.voxel]
                flow = Flow(velocity, np.linalg.norm(velocity, axis=1) > DYNAMIC_SPEED).transformed(to_sensor)
            scorers[name].add(scan, flow=flow)
        if register and len(dataset) > 2:
            scorers["KISS-ICP"].add(scan, pose=timed("KISS-ICP", register, scan.cloud.xyz))
        last = scene, pose, scan.stamp
    return {
        name: scorers[name].scores() | {"ms": 1e3 * np.median(seconds[name][1 - len(dataset) :])} for name in scorers
    }


def main(
    data: Annotated[Path, typer.Argument(envvar="POINTSIGHT_DATA")], drive: str = "0003", weights: str = "street"
) -> None:
    pipeline = Pipeline(PipelineSettings(weights=weights))
    pipeline.warm_up()
    use_threads(pipeline.settings.threads)
    print("| Data | Method |", " | ".join(COLUMNS), "|\n" + "|---" * (2 + len(COLUMNS)) + "|")
    for title, folder, split in (("Argoverse 2", "argoverse2_flow", None), (f"KITTI {drive}", "kitti_tracking", drive)):
        for name, scores in measure(open_dataset(data / folder, split), pipeline).items():
            cells = (f"{scores[key] * by:.{places}f}" if key in scores else "" for key, by, places in COLUMNS.values())
            print(f"| {title} | {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    typer.run(main)
