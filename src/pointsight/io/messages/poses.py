"""Poses, odometry, TF and cameras."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats
from pointsight.geometry.camera import Camera
from pointsight.geometry.motion import Odometry
from pointsight.geometry.pose import Pose, make_pose
from pointsight.io.messages.types import CAMERA_INFO, ODOMETRY, TF, TYPES, Msg, build, frame_of, header, stamp_of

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
    return make_pose(decode_rotations([msg.orientation])[0], decode_vectors([msg.position])[0])


def decode_vectors(msgs: Sequence[Msg]) -> Floats:
    vectors = np.array([(msg.x, msg.y, msg.z) for msg in msgs], np.float64).reshape(-1, 3)
    if not np.isfinite(vectors).all():
        raise PointsightError("a position, size or velocity is NaN or infinite")
    return vectors


def decode_rotations(msgs: Sequence[Msg]) -> Floats:
    quaternions = np.array([(msg.x, msg.y, msg.z, msg.w) for msg in msgs], np.float64).reshape(-1, 4)
    largest = np.abs(quaternions).max(1)
    if not ((largest > 0.1) & (largest < 10)).all():
        raise PointsightError("an orientation is not a unit quaternion; no rotation is x = y = z = 0, w = 1")
    return Rotation.from_quat(quaternions).as_matrix() if msgs else np.empty((0, 3, 3))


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
    twist = decode_vectors([msg.twist.twist.linear, msg.twist.twist.angular]).ravel()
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
    rotations = decode_rotations([each.transform.rotation for each in msg.transforms])
    translations = decode_vectors([each.transform.translation for each in msg.transforms])
    return [
        Transform(stamp_of(each), frame_of(each), each.child_frame_id.lstrip("/"), make_pose(rotation, translation))
        for each, rotation, translation in zip(msg.transforms, rotations, translations, strict=True)
    ]


def encode_camera_info(header: Msg, camera: Camera) -> Msg:
    projection = camera.projection.astype(np.float64)
    matrices = {"d": np.zeros(5), "k": projection[:, :3].ravel(), "r": np.eye(3).ravel(), "p": projection.ravel()}
    size = {"width": camera.width, "height": camera.height}
    return build(CAMERA_INFO, header=header, distortion_model="plumb_bob", **size, **matrices)


def decode_camera_info(msg: Msg, optical_from_sensor: Pose) -> Camera:
    projection = np.array(msg.p, np.float64).reshape(3, 4)
    if not (np.isfinite(projection).all() and projection[0, 0] > 0 and projection[1, 1] > 0):
        raise PointsightError(f"the CameraInfo of {frame_of(msg)!r} has no focal length in P; calibrate the camera")
    return Camera(projection, int(msg.width), int(msg.height), optical_from_sensor)
