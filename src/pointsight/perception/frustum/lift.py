"""From 2D boxes to 3D boxes, with all of a frame's frustums in one batch."""

import numpy as np
import torch

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.enclose import enclose
from pointsight.geometry.pose import wrap_angle, yaw_rotation
from pointsight.geometry.sightings import Sightings
from pointsight.geometry.windows import Windows
from pointsight.models.features import relative_intensity
from pointsight.models.frustum.frustums import GROWTH, UNKNOWN, Frustums
from pointsight.models.frustum.network import FrustumNetwork
from pointsight.ops.frustums import points_in_frustums
from pointsight.ops.overlap import suppress

MAX_OVERLAP = 0.3  # IoU: a detector may call one van both a car and a truck
GAP = 0.4  # in widths of the 2D box: segmented points farther apart in depth are on different things
THINNEST = 0.1  # of a fitted box's longest side; a flat face hides its object's depth


@torch.inference_mode()
def lift(network: FrustumNetwork, sightings: Sightings, cloud: Cloud, height: Floats) -> Boxes:
    """Best first. The camera and the cloud, whose points are finite, are in the level frame."""
    camera, classes, xyz = sightings.camera, network.settings.classes, cloud.xyz
    windows, origin = Windows.through(camera, sightings.rectangles), camera.origin.astype(np.float32)
    axes = windows.scaled_axes(GROWTH).astype(np.float32)
    index, counts = points_in_frustums(xyz, origin, axes, network.settings.points)
    points = xyz.take(index, 0) - origin
    depth, left, up = np.moveaxis(axes @ points.transpose(0, 2, 1), 1, 0)
    within = (GROWTH * np.maximum(np.abs(left), np.abs(up)) < depth) & (counts > 0)[:, None]  # the 2D box itself
    if not len(some := np.flatnonzero(within.any(1))):
        if len(sightings) and not camera.sees(xyz).any():
            raise PointsightError("no point of the cloud is in the camera's view; check the TF to its optical frame")
        return Boxes.upright()

    names, windows, index = sightings.name[some], windows[some], index[some]
    kind = np.array([classes.index(name) if name in classes else UNKNOWN for name in names])
    turn = yaw_rotation(windows.azimuth).astype(np.float32)
    points, lens = points[some] @ turn, (windows.pitch.astype(np.float32), windows.half.astype(np.float32))
    strength = relative_intensity(cloud.intensity, len(cloud))
    arrays = points, height[index], strength[index], counts[some], *lens, kind
    frustums = Frustums(*(torch.from_numpy(array).to(network.sizes.device) for array in arrays))
    rows, fit, mask = (values.cpu().double().numpy() for values in network(frustums))

    mask *= within[some] | (kind != UNKNOWN)[:, None]
    for row in np.flatnonzero(kind == UNKNOWN):
        rows[row], fit[row] = _fitted(points[row], depth[some[row]], mask[row], windows.half[row])
    rows[:, :3], rows[:, 6] = (turn @ rows[:, :3, None])[..., 0] + origin, wrap_angle(rows[:, 6] + windows.azimuth)
    found = (mask * within[some]).max(1) > np.where(kind == UNKNOWN, 0, 0.1)
    boxes = Boxes.upright(rows, names, sightings.score[some] * fit)[found]
    return boxes[suppress(boxes.rows, boxes.score, MAX_OVERLAP, bev=False)]


def _fitted(points: Floats, depth: Floats, mask: Floats, half: Floats) -> tuple[Floats, float]:
    """The box round the largest run, in depth, of the segmented points, and how sure they are."""
    own = np.flatnonzero(mask >= min(0.5, 0.8 * mask.max()))
    own = own[np.argsort(depth[own])]
    run = np.append(0, np.diff(depth[own]) > GAP * 2 * np.sqrt(half.prod()) * depth[own[1:]]).cumsum()
    own = own[run == np.bincount(run, mask[own]).argmax()]
    row = enclose(points[own])
    row[3:6] = np.maximum(row[3:6], THINNEST * max(row[3:6].max(), 2 * half.max() * depth[own[0]]))
    return row, float(np.sqrt(mask[own].mean()))
