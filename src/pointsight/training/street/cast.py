"""Simulated objects, cast into real samples with the real sweep's own rays."""

from dataclasses import replace

import numpy as np

from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.labels import NO_LABEL
from pointsight.geometry.pose import make_pose
from pointsight.geometry.scan import Scan
from pointsight.training.street.sample import Sample
from pointsight.training.street.targets import Targets

SHARES = {"car": 0.17, "truck": 0.08, "pedestrian": 0.17, "cyclist": 0.1, "bicycle": 0.1}
SHARES |= {"other": 0.28, "vegetation": 0.05, "pole": 0.05}
OBJECTS = 4


def cast_objects(sample: Sample, targets: Targets, rng: np.random.Generator) -> Sample:
    from pointsight.simulation.insert import insert_objects

    xyz, distance = sample.xyz - np.array([0, 0, sample.eye], np.float32), sample.view()[2]
    # Near ground has the most points, so far ones are favoured to spread the objects out.
    ground = (np.abs(sample.xyz[:, 2]) < 0.15 + 0.005 * distance) & (rng.random(len(xyz)) < (distance / 20) ** 2)
    taken = Boxes.upright(sample.rows[np.isfinite(sample.rows[:, 0])])
    # Intensity goes in as a multiple of the median, and each point's time is its number, to find it again.
    intensity, number = sample.strength / (1.001 - sample.strength), np.arange(len(xyz), dtype=np.float32)
    names = rng.choice(list(SHARES), OBJECTS, p=list(SHARES.values())).tolist()
    scan = insert_objects(Scan("", 0, Cloud(xyz, intensity, number), taken), xyz[ground], rng, names)
    labels, cloud = scan.labels, scan.cloud
    assert labels is not None and scan.boxes is not None and cloud.time is not None and cloud.intensity is not None
    new = labels.label != NO_LABEL
    labels = replace(labels, label=labels.label[new], instance=labels.instance[new])
    part = replace(scan, cloud=cloud[new], boxes=scan.boxes[len(taken) :], labels=labels)
    added = targets.sample(part, make_pose(translation=(0, 0, sample.eye)))
    added = replace(added, strength=cloud.intensity[new] / (1 + cloud.intensity[new]))
    return Sample.join([sample[cloud.time[~new].astype(np.int64)], added])
