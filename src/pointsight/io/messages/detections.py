"""vision_msgs' detections."""

import zlib
from dataclasses import replace

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.camera import Camera
from pointsight.io.kitti_labels import DONT_CARE, KittiObjects
from pointsight.io.messages.poses import Vector3, decode_pose, decode_vector, encode_poses
from pointsight.io.messages.types import DETECTIONS, DETECTIONS_2D, TYPES, Msg, build

Hypothesis, Result, Point2D, Pose2D, Box2D, Box3D, Detection2D, Detection3D = (
    TYPES.types[f"vision_msgs/msg/{name}"]
    for name in (
        *("ObjectHypothesis", "ObjectHypothesisWithPose", "Point2D", "Pose2D"),
        *("BoundingBox2D", "BoundingBox3D", "Detection2D", "Detection3D"),
    )
)
UNCERTAIN_POSE = "geometry_msgs/msg/PoseWithCovariance"
KITTI_COLUMNS = ("truncation", "occlusion", "alpha")  # carried as the scores of further hypotheses


def encode_detections(header: Msg, boxes: Boxes) -> Msg:
    poses = encode_poses(boxes.centre, boxes.rotation)
    columns = (values.tolist() for values in (boxes.size, boxes.name, boxes.score, boxes.instance))
    detections = []
    for pose, size, name, score, instance in zip(poses, *columns, strict=True):
        result = Result(Hypothesis(name, score), build(UNCERTAIN_POSE, pose=pose))
        detections.append(Detection3D(header, [result], Box3D(pose, Vector3(*size)), str(instance or "")))
    return build(DETECTIONS, header=header, detections=detections)


def decode_detections(msg: Msg) -> Boxes:
    """Each box takes its best hypothesis. One that has none has the name "" and a score of 0."""
    found = msg.detections
    hypotheses = ([result.hypothesis for result in each.results] for each in found)
    best: list[Msg] = [
        max(options, key=lambda option: option.score, default=Hypothesis("", 0.0)) for options in hypotheses
    ]
    poses = np.array([decode_pose(each.bbox.center) for each in found]).reshape(-1, 4, 4)
    return Boxes(
        poses[:, :3, 3].copy(),
        np.array([decode_vector(each.bbox.size) for each in found], np.float64).reshape(-1, 3),
        poses[:, :3, :3].copy(),
        np.array([hypothesis.class_id for hypothesis in best], np.str_),
        np.array([hypothesis.score for hypothesis in best], np.float64),
        np.array([_instance(each.id) for each in found], np.uint32),
    )


def encode_image_boxes(header: Msg, objects: KittiObjects) -> Msg:
    """The part of KITTI's labels that a Detection3DArray lacks: the objects in order, then the DontCare regions."""
    detections, nowhere = [], build(UNCERTAIN_POSE)
    for row in np.argsort(objects.name == DONT_CARE, kind="stable"):
        left, top, right, bottom = objects.rect[row]
        box = Box2D(Pose2D(Point2D((left + right) / 2, (top + bottom) / 2), 0.0), right - left, bottom - top)
        scores = [
            (objects.name[row], objects.score[row]),
            *((key, getattr(objects, key)[row]) for key in KITTI_COLUMNS),
        ]
        results = [Result(Hypothesis(str(name), float(score)), nowhere) for name, score in scores]
        detections.append(Detection2D(header, results, box, str(objects.instance[row] or "")))
    return build(DETECTIONS_2D, header=header, detections=detections)


def decode_kitti(msg: Msg, boxes: Boxes, camera: Camera) -> KittiObjects:
    """A label file's rows, from `encode_image_boxes`' message and the same frame's 3D boxes."""
    found = msg.detections
    names = [each.results[0].hypothesis.class_id if each.results else "" for each in found]
    regions = len(found) - len(boxes)
    if names != [*boxes.name, *[DONT_CARE] * regions] or any(len(e.results) != 1 + len(KITTI_COLUMNS) for e in found):
        raise PointsightError("the 2D and 3D truth do not list the same KITTI objects; convert the data set again")
    objects = KittiObjects.from_boxes(Boxes.join([boxes, Boxes.upright(np.zeros((regions, 7)), DONT_CARE)]), camera)
    table = np.array([(b.center.position.x, b.center.position.y, b.size_x, b.size_y) for b in (e.bbox for e in found)])
    middle, size = np.hsplit(table.reshape(-1, 4), 2)
    # Rounded, because KITTI's difficulty turns on whether a height is exactly 25 or 40 pixels.
    rect = np.hstack([middle - size / 2, middle + size / 2]).round(9)
    scores = np.array([[result.hypothesis.score for result in each.results[1:]] for each in found]).reshape(-1, 3)
    return replace(objects, rect=rect, **dict(zip(KITTI_COLUMNS, scores.T, strict=True)))


def _instance(text: str) -> int:
    """Our ids are numbers from 1. Another stack's, such as "0" or a UUID, gets a number above 2³¹."""
    if text.isdecimal() and len(text) <= 10 and 0 < int(text) < 2**32:
        return int(text)
    return zlib.crc32(text.encode()) | 2**31 if text else 0
