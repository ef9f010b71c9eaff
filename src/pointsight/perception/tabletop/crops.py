"""What the scorer is shown of a grasp, all in the grasp's frame with the origin between the fingertips."""

import numpy as np
from numba import njit, prange

from pointsight.geometry.arrays import Floats, Ints
from pointsight.models.grasp_scorer import FACTS, POINT_FEATURES
from pointsight.ops.grasping import Chunks, chunked, within
from pointsight.perception.tabletop.candidates import Candidates
from pointsight.perception.tabletop.gripper import GRIPPERS, Gripper
from pointsight.perception.tabletop.surroundings import Surroundings

NEAR, FAR = 128, 64  # points in and around the closing region, and of the wider scene
NEAR_BOX, FAR_BOX = (0.022, 0.058, -0.055, 0.016), (0.12, 0.11, -0.08, 0.15)  # m: ±x, ±y, and z from and to
STRIDE = 4  # the wider scene is drawn from one point in so many
UNIT = 0.03  # m, which the network reads as 1


def crops(around: Surroundings, grasps: Candidates, hand: Gripper) -> tuple[Floats, Floats, Floats]:
    """Near points, far points and facts, as `GraspScorer` takes them. Another hand is scaled to the Panda's opening."""
    size = hand.opening / GRIPPERS["panda"].opening
    unit, pose = UNIT * size, grasps.pose.copy()
    pose[:, :3, 3] += pose[:, :3, 2] * hand.tip
    near, far = (np.zeros((len(pose), count, POINT_FEATURES), np.float32) for count in (NEAR, FAR))
    coarse = chunked(around.xyz[::STRIDE]), around.normals[::STRIDE].copy(), around.instance[::STRIDE].copy()
    fine = around.cloud, around.normals, around.instance
    for points, box, scene in ((near, NEAR_BOX, fine), (far, FAR_BOX, coarse)):
        _crop(*scene, pose, grasps.opening, grasps.instance, tuple(side * size for side in box), unit, points)

    sight = pose[:, :3, 3] - around.eye
    sight = np.einsum("nij,ni->nj", pose[:, :3, :3], sight / np.linalg.norm(sight, axis=1, keepdims=True))
    count, _, left_gap, right_gap, left_facing, right_facing, bite = grasps.closing.T
    left = np.column_stack([left_gap / unit * 2, left_facing, grasps.hidden[:, [0, 2]]])
    right = np.column_stack([right_gap / unit * 2, right_facing, grasps.hidden[:, [1, 3]]])
    lengths = np.column_stack([grasps.opening, bite, np.minimum(pose[:, 2, 3], 2 * unit)]) / unit
    facts = np.column_stack(
        [pose[:, 2, :3], sight, left - right, left + right, lengths, grasps.hidden[:, 4], np.log1p(count) / 2]
    )
    return near, far, facts.astype(np.float32).reshape(-1, FACTS)


@njit(cache=True, nogil=True, parallel=True)
def _crop(
    cloud: Chunks,
    normals: Floats,
    instance: Ints,
    poses: Floats,
    opening: Floats,
    target: Ints,
    box: tuple[float, ...],
    unit: float,
    out: Floats,
) -> None:
    for g in prange(len(poses)):
        pose = poses[g]
        rows, places = within(cloud, pose, box[0], box[1], box[2], box[3])
        for k in range(out.shape[1] if len(rows) else 0):
            i = k * len(rows) // out.shape[1]  # even steps through points in spatial order cover the box evenly
            point, normal, height = out[g, k], normals[rows[i]], pose[2, 3]
            for axis in range(3):
                point[axis] = places[i, axis] / unit
                point[3 + axis] = normal[0] * pose[0, axis] + normal[1] * pose[1, axis] + normal[2] * pose[2, axis]
                height += places[i, axis] * pose[2, axis]
            point[6], point[7] = min(height / unit, 4.0), instance[rows[i]] == target[g]
            point[8] = (abs(places[i, 1]) - opening[g] / 2) / unit
