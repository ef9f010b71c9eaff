"""The usual recipes for flow and odometry, for benchmarks to measure against.

The flows take clouds that are off the ground and in one frame, and return how far (N, 3) each current point has come.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.pose import Pose, invert, transform
from pointsight.perception.frame import Scene

REACH, LOWEST = 38.0, 0.25  # metres: a little more than is scored
CLUSTER_GAP, CLUSTER_POINTS = 0.7, 5
MATCH_RADIUS = 1.5  # metres


def standing_pair(
    before: Scene, now: Scene, odom_from_before: Pose, odom_from_now: Pose
) -> tuple[Floats, Floats, Ints]:
    """Both scenes' voxels off the ground, in the newer level frame, and the newer's rows. Poses are the sensor's."""
    old, new = (
        np.flatnonzero((scene.voxel_height > LOWEST) & (np.abs(scene.centroids[:, :2]).max(1) < REACH))
        for scene in (before, now)
    )
    pose = now.level_from_sensor @ invert(odom_from_now) @ odom_from_before @ invert(before.level_from_sensor)
    return transform(pose, before.centroids[old]), now.centroids[new], new


def nearest_neighbour_flow(previous: Floats, current: Floats) -> Floats:
    return current - previous[KDTree(previous).query(current)[1]]


def cluster_icp_flow(previous: Floats, current: Floats) -> Floats:
    """Open3D's DBSCAN on both clouds together, then its ICP on each cluster, starting from the shift of its mean."""
    import open3d

    registration = open3d.pipelines.registration

    def cloud(xyz: Floats) -> open3d.geometry.PointCloud:
        return open3d.geometry.PointCloud(open3d.utility.Vector3dVector(xyz.astype(np.float64)))

    both = open3d.geometry.PointCloud(cloud(np.concatenate([previous, current])))
    old, new = np.split(np.asarray(both.cluster_dbscan(CLUSTER_GAP, CLUSTER_POINTS)), [len(previous)])
    moved = np.zeros_like(current)
    for cluster in np.intersect1d(old[old >= 0], new):
        source, target, start = current[new == cluster], previous[old == cluster], np.eye(4)
        if min(len(source), len(target)) >= CLUSTER_POINTS:
            start[:2, 3] = (target.mean(0) - source.mean(0))[:2]
            found = registration.registration_icp(cloud(source), cloud(target), MATCH_RADIUS, start).transformation
            moved[new == cluster] = source - transform(found, source)
    return moved


def kiss_icp() -> Callable[[Floats], Pose]:
    """KISS-ICP with its defaults: a function from each sweep's points to `odom_from_sensor`."""
    from kiss_icp.config import load_config
    from kiss_icp.kiss_icp import KissICP

    odometry = KissICP(load_config(None))

    def register(xyz: Floats) -> Pose:
        odometry.register_frame(xyz.astype(np.float64), np.zeros(0))
        return odometry.last_pose.copy()

    return register
