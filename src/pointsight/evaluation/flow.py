"""Scene flow error, as in the Argoverse 2 benchmark: near the sensor, off the ground, over the ground."""

import numpy as np

from pointsight.evaluation.tally import Sample, Scores, Tally
from pointsight.geometry.arrays import Mask
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.labels import Labels
from pointsight.geometry.motion import Flow
from pointsight.geometry.pose import transform
from pointsight.ops.ground import heights
from pointsight.perception.level import Leveller

INTERVAL = 0.1  # seconds: errors are distances over this time, whatever the sensor's rate
REACH = 35.0  # metres, along x and along y
GROUND_HEIGHT = 0.3  # metres
GROUND_CLASSES = ("road", "sidewalk", "terrain", "ground", "floor")


def scored_points(cloud: Cloud, truth: Flow, labels: Labels | None) -> Mask:
    """Only the truth decides, so a result cannot choose the points that it is judged on."""
    xyz = cloud.xyz
    scored = (np.abs(xyz[:, 0]) <= REACH) & (np.abs(xyz[:, 1]) <= REACH) & np.isfinite(xyz[:, 2]) & xyz.any(1)
    known = np.isfinite(truth.velocity.sum(1))
    ground = [index for index, name in enumerate(labels.names) if name in GROUND_CLASSES] if labels else []
    if labels and ground:
        scored &= ~np.isin(labels.label, ground)
    elif scored.any():
        near = xyz[scored]
        low = heights(transform(Leveller()(near), near)) <= GROUND_HEIGHT
        if 10 * (low & known[scored]).sum() > known[scored].sum():  # or else the truth leaves out its own ground
            scored[scored] = ~low
    return scored & known


def tally_flow(tally: Tally, truth: Flow, result: Flow | None, scored: Mask) -> float:
    """Returns the mean error on moving points, in metres. A point with no answer is taken to stand still."""
    velocity, moving = truth.velocity[scored].astype(np.float64), truth.dynamic[scored]
    given = result.velocity[scored] if result else np.full_like(velocity, np.nan)
    answered = np.isfinite(given.sum(1))
    called = answered & result.dynamic[scored] if result else answered
    error = INTERVAL * np.linalg.norm(np.where(answered[:, None], given, 0) - velocity, axis=1)
    motion = INTERVAL * np.linalg.norm(velocity[moving], axis=1).sum()
    tally.add(("flow", "moving"), [moving.sum(), error[moving].sum(), motion])
    tally.add(("flow", "static"), [(~moving).sum(), error[~moving].sum()])
    tally.add(("flow", "dynamic"), [(moving & called).sum(), (moving | called).sum(), answered.sum()])
    return float(error[moving].sum() / max(moving.sum(), 1))


def flow_scores(sample: Sample) -> Scores:
    moving, moving_error, motion = sample.total(("flow", "moving"), 3)
    static, static_error = sample.total(("flow", "static"), 2)
    both, either, answered = sample.total(("flow", "dynamic"), 3)
    ratios = {
        "flow/moving/error": (moving_error, moving),
        "flow/moving/share": (moving_error, motion),
        "flow/static/error": (static_error, static),
        "flow/dynamic/iou": (100 * both, either),
        "flow/coverage": (100 * answered, moving + static),
    }
    return {key: float(part / whole) for key, (part, whole) in ratios.items() if whole}
