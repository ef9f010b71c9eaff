"""A result as messages, by topic."""

from collections.abc import Container
from dataclasses import replace
from typing import Any

import numpy as np

from pointsight.geometry.cloud import Cloud
from pointsight.geometry.labels import NO_LABEL
from pointsight.geometry.pose import Pose, invert, make_pose, transform
from pointsight.io.messages.detections import encode_detections
from pointsight.io.messages.fields import encode_flow, encode_labels, encode_tracks
from pointsight.io.messages.markers import MARKERS
from pointsight.io.messages.points import encode_cloud
from pointsight.io.messages.poses import Transform, encode_odometry, encode_poses, encode_tf
from pointsight.io.messages.types import DETECTIONS, ODOMETRY, POINT_CLOUD, POSES, build, header
from pointsight.perception.frame import Result
from pointsight.perception.settings import PipelineSettings
from pointsight.runtime.markers import encode_markers

NAMESPACE = "/perception"
ODOM_FRAME, SENSOR_FRAME = "perception_odom", "perception_sensor"
OUTPUTS = {
    "grasps": DETECTIONS,
    "grasp_poses": POSES,
    "detections": DETECTIONS,
    "obstacles": POINT_CLOUD,
    "tracks": POINT_CLOUD,
    "odometry": ODOMETRY,
    "labels": POINT_CLOUD,
    "flow": POINT_CLOUD,
    "markers": MARKERS,
}
_STREET = ("detections", "obstacles", "tracks", "odometry", "labels", "flow", "markers")
_BY_STAGES = {
    "frustum": ("detections", "tracks", "labels", "markers"),
    "tabletop": ("grasps", "grasp_poses", "detections", "labels", "markers"),
}


def outputs_of(stages: str) -> dict[str, str]:
    """The types of the topics that these stages can fill."""
    return {topic: OUTPUTS[topic] for topic in _BY_STAGES.get(stages, _STREET)}


def encode_result(
    result: Result, stamp: int, frame_id: str, sensor: str, wanted: Container[str], settings: PipelineSettings
) -> dict[str, Any]:
    """Those of OUTPUTS that are wanted and were computed. `result` is in `frame_id`; its odometry is the sensor's."""
    head = header(stamp, frame_id)
    encoders = {
        "grasps": (result.grasps, lambda grasps: encode_detections(head, grasps)),
        "grasp_poses": (result.grasps, lambda g: build(POSES, header=head, poses=encode_poses(g.centre, g.rotation))),
        "detections": (result.boxes, lambda boxes: encode_detections(head, boxes)),
        "obstacles": (result.obstacles, lambda xyz: encode_cloud(head, Cloud(xyz))),
        "tracks": (result.tracks, lambda tracks: encode_tracks(head, tracks, result.labels.names)),
        "odometry": (result.odometry, lambda odometry: encode_odometry(header(stamp, ODOM_FRAME), sensor, odometry)),
        "labels": (result.labels, lambda labels: encode_labels(head, result.cloud, labels)),
        "flow": (result.flow, lambda flow: encode_flow(head, result.cloud, flow)),
        "markers": (result, lambda whole: encode_markers(head, whole, settings)),
    }
    return {topic: encode(part) for topic, (part, encode) in encoders.items() if topic in wanted and part is not None}


def encode_frames(result: Result, stamp: int, sensor: str) -> Any:
    """Our frames, as children of the sensor's: it may have a parent already, and TF allows only one."""
    transforms = [Transform(stamp, sensor, SENSOR_FRAME, make_pose())]
    if result.odometry is not None:
        transforms.append(Transform(stamp, sensor, ODOM_FRAME, invert(result.odometry.odom_from_sensor)))
    return encode_tf(transforms)


def in_frame(result: Result, target_from_sensor: Pose) -> Result:
    with np.errstate(invalid="ignore"):
        xyz = transform(target_from_sensor, result.cloud.xyz)
    unused = np.flatnonzero(result.labels.label == NO_LABEL)
    xyz[unused[~result.cloud.xyz[unused].any(axis=1)]] = np.nan  # (0, 0, 0) is a missing return only where it was
    return replace(
        result,
        cloud=replace(result.cloud, xyz=xyz),
        boxes=result.boxes.transformed(target_from_sensor),
        obstacles=None if result.obstacles is None else transform(target_from_sensor, result.obstacles),
        flow=None if result.flow is None else result.flow.transformed(target_from_sensor),
        tracks=None if result.tracks is None else result.tracks.transformed(target_from_sensor),
        grasps=None if result.grasps is None else result.grasps.transformed(target_from_sensor),
    )
