"""One pass of the indoor network: a class for every voxel, and a box for every piece of furniture."""

from dataclasses import replace

import numpy as np
import torch

from pointsight.geometry.cloud import Cloud
from pointsight.geometry.pose import Pose, invert, transform
from pointsight.models.indoor import IndoorNetwork
from pointsight.models.room_features import LIFT, describe_room, square_to_walls
from pointsight.ops.softmax import softmax
from pointsight.ops.sparse.engines import Engine, make_grid, network_input
from pointsight.ops.sparse.grid import Grid
from pointsight.ops.voxels import voxelise
from pointsight.perception.frame import Scene
from pointsight.perception.indoor.detect import RoomDetector

LOWEST_EYE, USUAL_EYE = 0.08, 1.0  # metres: a cloud whose origin is on the floor was moved out of its camera's frame


@torch.no_grad()
def recognise_room(
    network: IndoorNetwork,
    cloud: Cloud,
    level_from_sensor: Pose,
    floor_seen: bool,
    engine: Engine = "native",
    precision: str = "auto",
) -> Scene:
    """The scene in a cloud of finite points."""
    settings, xyz, eye = network.settings, transform(level_from_sensor, cloud.xyz), level_from_sensor[2, 3]
    room_from_level = square_to_walls(cloud.xyz, level_from_sensor)
    voxels = voxelise(transform(room_from_level @ level_from_sensor, cloud.xyz), settings.voxel, LIFT)
    grid, centroids = Grid(voxels.keys), voxels.centroids
    x = describe_room(grid, centroids, settings.voxel, eye if eye > LOWEST_EYE else USUAL_EYE, floor_seen)
    layout = network.layout(grid if engine == "native" else make_grid(voxels.keys, engine), [centroids])
    precision = precision if settings.backbone == "sparse" else "float32"
    output = network(network_input(x, network.labels.weight.device, engine, precision), layout)
    voxel_height, themselves = centroids[:, 2].copy(), replace(voxels, of_point=np.arange(len(voxels)))
    return Scene(
        level_from_sensor=level_from_sensor,
        xyz=xyz,
        height=xyz[:, 2].copy(),
        voxel=voxels.of_point,
        centroids=transform(invert(room_from_level), centroids),
        voxel_height=voxel_height,
        chances=softmax(output.labels),
        label_names=settings.labels,
        boxes=RoomDetector(network, output, themselves, centroids, voxel_height)
        .boxes()
        .transformed(invert(room_from_level)),
    )
