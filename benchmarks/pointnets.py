"""The accuracy of the shipped classifiers, or of others, on ModelNet40's test shapes: one pass each, with no voting.

python benchmarks/pointnets.py MODELNET40 [--weights NAME_OR_FILE]... [--harder]
"""

from pathlib import Path

import numpy as np
import typer

from pointsight.evaluation.shapes import class_scores
from pointsight.geometry.arrays import Floats
from pointsight.geometry.pose import yaw_rotation
from pointsight.io.point_sets.modelnet import read_modelnet
from pointsight.models.shapes import Classifier
from pointsight.models.weights import load_weights
from pointsight.ops.memory import keep_freed_memory
from pointsight.ops.threads import use_threads


def variants(shapes: list[Floats]) -> dict[str, list[Floats]]:
    rng = np.random.default_rng(0)
    return {
        "random headings": [xyz @ yaw_rotation(rng.uniform(0, 2 * np.pi)) for xyz in shapes],
        "256 random points": [rng.permutation(xyz)[:256] for xyz in shapes],
    }


def main(modelnet: Path, weights: list[str] | None = None, harder: bool = False) -> None:
    use_threads(2)
    keep_freed_memory()
    shapes = list(read_modelnet(modelnet, "test"))
    truth, stored = np.array([shape.category for shape in shapes]), [shape.xyz for shape in shapes]
    for name in weights or ("pointnet", "pointnet2"):
        network = load_weights(name, Classifier)
        for variant, clouds in ({"as stored": stored} | (variants(stored) if harder else {})).items():
            overall, by_class = class_scores(
                truth, np.array([next(iter(network.classify(c))) for c in clouds])
            ).values()
            print(f"{name}, {len(clouds):,} shapes, {variant}: accuracy {overall:.1f}, mean of classes {by_class:.1f}")


if __name__ == "__main__":
    typer.run(main)
