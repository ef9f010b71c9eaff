"""Boxes are compared, and scenes drawn, with z up. A depth camera's own frame has y down, and leans."""

from dataclasses import replace

import numpy as np

from pointsight.evaluation.answer import Answer
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import is_return
from pointsight.geometry.pose import Pose, make_pose, transform
from pointsight.geometry.scan import Scan
from pointsight.ops.plane import axes_about
from pointsight.perception.floor import RoomLeveller, is_optical

LEAN = np.cos(np.radians(10))  # boxes that lean less in their sensor's frame are taken as upright


def standing(truth: Scan, boxes: Boxes) -> tuple[Scan, Boxes]:
    """Both sets of boxes, turned so that the true ones stand upright."""
    assert truth.boxes is not None
    if truth.camera is not None and np.allclose(truth.camera.optical_from_sensor, np.eye(4)):
        # It is the sensor, so all that it shows is labelled, even a box cut in half.
        truth = replace(truth, camera=None)
    up = next((each.rotation[0, :, 2] for each in (truth.boxes, boxes) if each), np.eye(3)[2])
    if not up[2] < LEAN:
        return truth, boxes
    pose = make_pose(axes_about(up))
    return _turned(truth, pose), boxes.transformed(pose)


def for_drawing(scan: Scan, answer: Answer) -> tuple[Scan, Answer]:
    """What is in an optical frame, turned so that z is up and the camera looks along x."""
    some = scan.cloud.xyz[:: len(scan.cloud) // 20_000 | 1]
    some = some[is_return(some)]
    boxes = scan.boxes or answer.boxes
    if not len(some) and boxes:
        some = boxes.centre.astype(np.float32)
    if not is_optical(some):
        return scan, answer
    pose = make_pose(RoomLeveller()(some, boxes.rotation[0, :, 2] if boxes else None)[:3, :3])
    boxes, flow = answer.boxes and answer.boxes.transformed(pose), answer.flow and answer.flow.transformed(pose)
    grasps = answer.grasps and answer.grasps.transformed(pose)
    return _turned(scan, pose), replace(answer, boxes=boxes, flow=flow, grasps=grasps)


def _turned(scan: Scan, pose: Pose) -> Scan:
    with np.errstate(all="ignore"):  # missing returns stay missing
        cloud = replace(scan.cloud, xyz=transform(pose, scan.cloud.xyz))
    camera = scan.camera and replace(scan.camera, optical_from_sensor=scan.camera.optical_from_sensor @ pose.T)
    boxes, flow = scan.boxes and scan.boxes.transformed(pose), scan.flow and scan.flow.transformed(pose)
    return replace(scan, cloud=cloud, boxes=boxes, flow=flow, camera=camera)
