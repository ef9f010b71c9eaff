"""One pass of the network: a class for every voxel, and a box for every object."""

import numpy as np
import torch
from torch import Tensor

from pointsight.geometry.arrays import Floats
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.labels import OFTEN_UNBOXED
from pointsight.geometry.pose import Pose, transform
from pointsight.models.features import describe_voxels, relative_intensity
from pointsight.models.voting import VotingNetwork, VotingSettings
from pointsight.ops.ground import heights
from pointsight.ops.overlap import points_in_boxes
from pointsight.ops.softmax import softmax
from pointsight.ops.sparse.engines import Engine, make_grid, network_input
from pointsight.perception.detect import Detector
from pointsight.perception.frame import Scene

ALONE, BOXED = 0.1, 10.0  # what the odds of an object's label are multiplied by, with no box and in a sure one
MARGIN = 0.15  # metres round a box that are the object's, and above the ground that are not


@torch.no_grad()
def recognise(
    network: VotingNetwork, cloud: Cloud, level_from_sensor: Pose, engine: Engine = "native", precision: str = "auto"
) -> Scene:
    """The scene in a cloud of finite points."""
    settings, device = network.settings, network.labels.weight.device
    xyz = transform(level_from_sensor, cloud.xyz)
    height = heights(xyz)
    voxels, x = describe_voxels(xyz, height, relative_intensity(cloud.intensity, len(cloud)), settings.voxel)
    output = network(network_input(x, device, engine, precision), make_grid(voxels.keys, engine))
    boxes, voxel_height = Detector(network, output, voxels, xyz, height).boxes(), voxels.mean(height)
    return Scene(
        level_from_sensor=level_from_sensor,
        xyz=xyz,
        height=height,
        voxel=voxels.of_point,
        centroids=voxels.centroids,
        voxel_height=voxel_height,
        chances=_chances(output.labels.cpu(), boxes, voxels.centroids, voxel_height, settings),
        label_names=settings.labels,
        boxes=boxes,
        time=cloud.time,
    )


def odds_alone(settings: VotingSettings) -> Floats:
    """What each label's odds are multiplied by outside every box."""
    return np.array([ALONE if name in settings.boxes and name not in OFTEN_UNBOXED else 1 for name in settings.labels])


def _chances(logits: Tensor, boxes: Boxes, centroids: Floats, height: Floats, settings: VotingSettings) -> Floats:
    """The box network has seen each object whole, so its verdict weighs on the labels of the object's voxels."""
    names, values, alone = settings.labels, logits.numpy(), odds_alone(settings)
    logits += torch.from_numpy(np.log(alone, dtype=np.float32))
    boxes = boxes[np.isin(boxes.name, names)]
    label = np.array([names.index(name) for name in boxes.name], np.int64)
    owner = points_in_boxes(centroids, boxes.rows, MARGIN)
    inside = np.flatnonzero((owner >= 0) & (height > MARGIN))
    values[inside, label[owner[inside]]] += np.log1p(BOXED * boxes.score**2 / alone[label])[owner[inside]]
    return softmax(logits)
