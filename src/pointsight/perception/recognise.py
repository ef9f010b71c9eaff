"""One pass of the network: a class for every voxel, and a box for every object."""

import numpy as np
import torch
from scipy.special import expit, logit
from torch import Tensor

from pointsight.geometry.arrays import Floats
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.pose import Pose, transform, wrap_angle
from pointsight.models.boxnet import Crops, correct
from pointsight.models.features import describe_voxels, relative_intensity
from pointsight.models.voting import VotingNetwork, VoxelOutput, propose
from pointsight.ops.ground import heights
from pointsight.ops.overlap import box_cover, suppress
from pointsight.ops.softmax import softmax
from pointsight.ops.sparse.engines import Engine, make_grid
from pointsight.ops.voxels import Voxels
from pointsight.perception.frame import Scene

VOTER_CHANCE = 0.15  # voxels less likely to be on an object do not vote
MAX_OBJECTS = 500
LOWEST_SCORE = 0.02
MAX_OVERLAP = 0.1  # footprint IoU between two boxes
SENSOR = (0, 0, 0, 0.01, 0.01, 1, 0)  # its footprint, as a box


@torch.no_grad()
def recognise(network: VotingNetwork, cloud: Cloud, level_from_sensor: Pose, engine: Engine = "native") -> Scene:
    """The scene in a cloud of finite points."""
    settings, device = network.settings, network.labels.weight.device
    xyz = transform(level_from_sensor, cloud.xyz)
    height = heights(xyz)
    voxels, x = describe_voxels(xyz, height, relative_intensity(cloud.intensity, len(cloud)), settings.voxel)
    output = network(torch.from_numpy(x).to(device), make_grid(voxels.keys, engine))
    return Scene(
        level_from_sensor=level_from_sensor,
        xyz=xyz,
        height=height,
        voxel=voxels.of_point,
        centroids=voxels.centroids,
        voxel_height=voxels.mean(height),
        chances=softmax(output.labels),
        label_names=settings.labels,
        boxes=_detect(network, output, voxels, xyz, height),
        time=cloud.time,
    )


def _detect(network: VotingNetwork, output: VoxelOutput, voxels: Voxels, xyz: Floats, height: Floats) -> Boxes:
    chance = torch.from_numpy(1 - softmax(output.objects)[:, 0]).to(output.features.device)
    voters = torch.nonzero(chance > VOTER_CHANCE)[:, 0]
    centroids = torch.from_numpy(voxels.centroids).to(chance.device)
    rows, _ = propose(*network.vote(output.features[voters], centroids[voters]), chance[voters], MAX_OBJECTS)
    if not len(rows) or not network.settings.boxes:
        return Boxes.upright()
    crops = Crops.around(rows, xyz, height, network.settings.box_points)
    context = output.features.index_select(0, torch.from_numpy(voxels.of_point[crops.index]).to(chance.device))
    estimate = network.boxnet(crops, context)
    rows = correct(rows, _array(estimate.correction))
    rows[:, 6] = wrap_angle(rows[:, 6] + np.pi * (_array(estimate.backwards) > 0))
    chances = softmax(estimate.classes)[:, 1:]
    kind = chances.argmax(1)
    score = chances.sum(1) * np.sqrt(_array(estimate.overlap.sigmoid())) * (np.diff(crops.starts) > 0)
    # A box around the sensor is the robot itself.
    score[box_cover(SENSOR, rows, bev=True)[0] > 0] = 0
    kept = np.flatnonzero(score >= LOWEST_SCORE)
    kept = kept[suppress(rows[kept], score[kept], MAX_OVERLAP)]
    names = np.array(network.settings.boxes)[kind[kept]]
    slope, offset = np.reshape([network.settings.calibration.get(name, (1, 0)) for name in names], (-1, 2)).T
    boxes = Boxes.upright(rows[kept], names, expit(slope * logit(np.minimum(score[kept], 1)) + offset))
    return boxes[np.argsort(-boxes.score, kind="stable")]


def _array(tensor: Tensor) -> Floats:
    return tensor.cpu().numpy()
