"""Poses, odometry and TF."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats
from pointsight.geometry.motion import Odometry
from pointsight.geometry.pose import Pose, make_pose
from pointsight.io.messages.types import ODOMETRY, TF, TYPES, Msg, build, frame_of, header, stamp_of

Point, Vector3, Quaternion, PoseMsg = (
    TYPES.types[f"geometry_msgs/msg/{name}"] for name in ("Point", "Vector3", "Quaternion", "Pose")
)


class Transform(NamedTuple):
    stamp: int
    parent: str
    child: str
    parent_from_child: Pose


def encode_poses(centres: Floats, rotations: Floats) -> list[Msg]:
    quaternions = Rotation.from_matrix(rotations).as_quat().tolist() if len(rotations) else []
    return [PoseMsg(Point(*p), Quaternion(*q)) for p, q in zip(centres.tolist(), quaternions, strict=True)]


def encode_pose(pose: Pose) -> Msg:
    return encode_poses(pose[None, :3, 3], pose[None, :3, :3])[0]


def decode_pose(msg: Msg) -> Pose:
    return _decode_pose(msg.orientation, msg.position)


def decode_vector(msg: Msg) -> tuple[float, float, float]:
    if not math.isfinite(msg.x + msg.y + msg.z):
        raise PointsightError("a position, size or velocity is NaN or infinite")
    return msg.x, msg.y, msg.z


def _decode_pose(rotation: Msg, translation: Msg) -> Pose:
    """In plain arithmetic, since a robot sends thousands of transforms a second and SciPy is slow on just one."""
    norm = math.hypot(rotation.x, rotation.y, rotation.z, rotation.w)
    if not 0.1 < norm < 10:
        raise PointsightError("an orientation is not a unit quaternion; no rotation is x = y = z = 0, w = 1")
    x, y, z, w = (part * math.sqrt(2) / norm for part in (rotation.x, rotation.y, rotation.z, rotation.w))
    matrix = [
        [1 - y * y - z * z, x * y - z * w, x * z + y * w],
        [x * y + z * w, 1 - x * x - z * z, y * z - x * w],
        [x * z - y * w, y * z + x * w, 1 - x * x - y * y],
    ]
    return make_pose(matrix, decode_vector(translation))


def encode_odometry(header: Msg, child_frame: str, odometry: Odometry) -> Msg:
    linear, angular = (Vector3(*part) for part in odometry.twist.reshape(2, 3).tolist())
    pose = build(
        "geometry_msgs/msg/PoseWithCovariance",
        pose=encode_pose(odometry.odom_from_sensor),
        covariance=odometry.pose_covariance.astype(np.float64).ravel(),
    )
    twist = build(
        "geometry_msgs/msg/TwistWithCovariance",
        twist=build("geometry_msgs/msg/Twist", linear=linear, angular=angular),
        covariance=odometry.twist_covariance.astype(np.float64).ravel(),
    )
    return build(ODOMETRY, header=header, child_frame_id=child_frame, pose=pose, twist=twist)


def decode_odometry(msg: Msg) -> Odometry:
    twist = np.array([*decode_vector(msg.twist.twist.linear), *decode_vector(msg.twist.twist.angular)])
    pose_covariance, twist_covariance = (np.array(part.covariance).reshape(6, 6) for part in (msg.pose, msg.twist))
    return Odometry(decode_pose(msg.pose.pose), pose_covariance, twist, twist_covariance)


def encode_tf(transforms: Iterable[Transform]) -> Msg:
    stamped = []
    for stamp, parent, child, parent_from_child in transforms:
        translation, rotation = Vector3(*parent_from_child[:3, 3].tolist()), encode_pose(parent_from_child).orientation
        transform = build("geometry_msgs/msg/Transform", translation=translation, rotation=rotation)
        fields = {"header": header(stamp, parent), "child_frame_id": child, "transform": transform}
        stamped.append(build("geometry_msgs/msg/TransformStamped", **fields))
    return build(TF, transforms=stamped)


def decode_tf(msg: Msg) -> list[Transform]:
    """An unsound transform has a pose of NaN, so that it does not take the message's others with it."""
    transforms = []
    for each in msg.transforms:
        try:
            pose = _decode_pose(each.transform.rotation, each.transform.translation)
        except PointsightError:
            pose = np.full((4, 4), np.nan)
        transforms.append(Transform(stamp_of(each), frame_of(each), each.child_frame_id.lstrip("/"), pose))
    return transforms
