"""Objects and grasps on the real scenes of the Object Segmentation Database, and a picture of the grasps.

python benchmarks/tabletop.py TABLETOP [--split val] [--picture docs/tabletop.jpg] [--set KEY=VALUE]

TABLETOP holds mosd/ and realsense/. The trials in physics are `pointsight simulate grasps`.
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from matplotlib import colormaps
from PIL import Image, ImageDraw

from pointsight.evaluation.grasps import sound_grasps
from pointsight.evaluation.instances import f_measure, match_instances
from pointsight.geometry.labels import NO_LABEL
from pointsight.io.datasets import open_dataset
from pointsight.io.datasets.dataset import DatasetScan
from pointsight.perception.frame import Frame, Result
from pointsight.perception.pipeline import Pipeline
from pointsight.perception.tabletop.gripper import Gripper
from pointsight.runtime.settings import load_settings

TOP = 5
NOTHING_FITS = {f"learn{number}" for number in (17, 19, 25, 35, 41)}


def score(pipeline: Pipeline, folder: Path, split: str) -> None:
    counts, sound, missing, asked = np.zeros(3, int), 0, 0, 0
    for scan in open_dataset(folder, split):
        result = pipeline(Frame(scan.cloud))
        assert scan.labels is not None and result.grasps is not None
        known = (scan.labels.label != NO_LABEL) & np.isfinite(scan.cloud.xyz[:, 2])
        counts += match_instances(result.labels.instance[known], scan.labels.instance[known])
        good = sound_grasps(result.grasps[:TOP], scan.cloud.xyz, scan.labels.instance, pipeline.settings.hand)
        print(f"  {scan.name:<8} {good.sum()} of {len(good)} sound; scores {result.grasps.score[:TOP].round(2)}")
        if scan.name not in NOTHING_FITS:
            sound, missing, asked = sound + good.sum(), missing + TOP - len(good), asked + TOP
    print(f"Top-five grasps that enclose one object and hit nothing: {sound} of {asked}, {sound / asked:.1%}")
    print(f"  {missing} of the failures are missing grasps")
    print(f"Object F-measure at IoU 0.5: {f_measure(counts):.3f}")


def drawn(scan: DatasetScan, result: Result, hand: Gripper) -> Image.Image:
    """Objects in colour on the shaded depth image, and each one's best grasp, from red (0) to green (1)."""
    assert scan.camera is not None and scan.depth is not None and result.grasps is not None
    depth = scan.depth.astype(float)
    down, across = np.gradient(depth, 1.0)
    light = np.where(depth > 0, 0.75 + 0.25 * np.tanh((across - down) / 8), 0.1)[..., None]
    instance = result.labels.instance.reshape(depth.shape)
    paint = np.where(instance[..., None] > 0, colormaps["Set3"](instance % 12)[..., :3], 0.4)
    image = Image.fromarray((255 * light * paint).astype(np.uint8)).resize((2 * depth.shape[1], 2 * depth.shape[0]))
    pen, grasps = ImageDraw.Draw(image), result.grasps
    for row in np.unique(grasps.instance, return_index=True)[1]:
        y, palm = grasps.size[row, 1] / 2, hand.tip - hand.finger_length
        outline = [(-y, hand.tip), (-y, palm), (0, palm), (0, palm - 0.04), (0, palm), (y, palm), (y, hand.tip)]
        pixels = 2 * scan.camera.project(np.array(outline) @ grasps.rotation[row, :, 1:].T + grasps.centre[row])[0]
        for colour, width in (("black", 12), (colormaps["RdYlGn"](0.85 * grasps.score[row], bytes=True), 7)):
            pen.line(pixels.ravel().tolist(), colour, width, joint="curve")
    return image.reduce(2)


def picture(pipeline: Pipeline, scans: list[DatasetScan], path: Path) -> None:
    tiles = [np.asarray(drawn(scan, pipeline(Frame(scan.cloud)), pipeline.settings.hand)) for scan in scans]
    sheet = np.vstack([np.hstack(tiles[start : start + 3]) for start in range(0, len(tiles), 3)])
    Image.fromarray(sheet).resize((1440, 1440 * len(sheet) // sheet.shape[1])).save(path, quality=70)


def main(
    tabletop: Path,
    split: str = "val",
    image: Annotated[Path | None, typer.Option("--picture")] = None,
    overrides: Annotated[list[str] | None, typer.Option("--set")] = None,
) -> None:
    pipeline = Pipeline(load_settings("tabletop", overrides=overrides or ()))
    score(pipeline, tabletop / "mosd", split)
    if image:
        scenes = list(open_dataset(tabletop / "mosd", split))
        picture(pipeline, [*open_dataset(tabletop / "realsense"), *scenes[1 :: len(scenes) // 4][:4]], image)


if __name__ == "__main__":
    typer.run(main)
