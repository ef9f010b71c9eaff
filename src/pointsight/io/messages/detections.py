"""vision_msgs' detections."""

import zlib
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.arrays import Floats
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.camera import Camera
from pointsight.geometry.sightings import Sightings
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
    best = [_best(each, Hypothesis("", 0.0)) for each in found]
    poses = np.array([decode_pose(each.bbox.center) for each in found]).reshape(-1, 4, 4)
    return Boxes(
        poses[:, :3, 3].copy(),
        np.array([decode_vector(each.bbox.size) for each in found], np.float64).reshape(-1, 3),
        poses[:, :3, :3].copy(),
        np.array([hypothesis.class_id for hypothesis in best], np.str_),
        np.array([hypothesis.score for hypothesis in best], np.float64),
        np.array([_instance(each.id) for each in found], np.uint32),
    )


def encode_sightings(header: Msg, rectangles: Floats, names: Iterable[str], scores: Iterable[float]) -> Msg:
    """`rectangles` are (N, 4): left, top, right, bottom."""
    rows = zip(rectangles, names, scores, strict=True)
    detections = [_detection_2d(header, rectangle, [(name, score)]) for rectangle, name, score in rows]
    return build(DETECTIONS_2D, header=header, detections=detections)


def decode_sightings(msg: Msg, camera: Camera) -> Sightings:
    """Each takes its best hypothesis; one that has none is certain, and has no name. A turned box gives its bounds."""
    best = [_best(each, Hypothesis("", 1.0)) for each in msg.detections]
    rectangles, scores = _rectangles(msg), np.array([hypothesis.score for hypothesis in best], np.float64)
    if not (np.isfinite(rectangles).all() and np.isfinite(scores).all()):
        raise PointsightError("a 2D detection's box or score is NaN or infinite")
    names = np.array([hypothesis.class_id for hypothesis in best], np.str_)
    kept = names != DONT_CARE
    return Sightings(camera, rectangles[kept], names[kept], scores[kept])


def encode_image_boxes(header: Msg, objects: KittiObjects) -> Msg:
    """The part of KITTI's labels that a Detection3DArray lacks: the objects in order, then the DontCare regions."""
    detections = []
    for row in np.argsort(objects.name == DONT_CARE, kind="stable"):
        scores = [
            (objects.name[row], objects.score[row]),
            *((key, getattr(objects, key)[row]) for key in KITTI_COLUMNS),
        ]
        detections.append(_detection_2d(header, objects.rect[row], scores, str(objects.instance[row] or "")))
    return build(DETECTIONS_2D, header=header, detections=detections)


def decode_kitti(msg: Msg, boxes: Boxes, camera: Camera) -> KittiObjects:
    """A label file's rows, from `encode_image_boxes`' message and the same frame's 3D boxes."""
    found = msg.detections
    names = [each.results[0].hypothesis.class_id if each.results else "" for each in found]
    regions = len(found) - len(boxes)
    if names != [*boxes.name, *[DONT_CARE] * regions] or any(len(e.results) != 1 + len(KITTI_COLUMNS) for e in found):
        raise PointsightError("the 2D and 3D truth do not list the same KITTI objects; convert the data set again")
    objects = KittiObjects.from_boxes(Boxes.join([boxes, Boxes.upright(np.zeros((regions, 7)), DONT_CARE)]), camera)
    # Rounded, because KITTI's difficulty turns on whether a height is exactly 25 or 40 pixels.
    rect = _rectangles(msg).round(9)
    scores = np.array([[result.hypothesis.score for result in each.results[1:]] for each in found]).reshape(-1, 3)
    return replace(objects, rect=rect, **dict(zip(KITTI_COLUMNS, scores.T, strict=True)))


def _detection_2d(header: Msg, rectangle: Floats, scores: Iterable[tuple[str, float]], id_: str = "") -> Msg:
    left, top, right, bottom = rectangle.tolist()
    box = Box2D(Pose2D(Point2D((left + right) / 2, (top + bottom) / 2), 0.0), right - left, bottom - top)
    results = [Result(Hypothesis(str(name), float(score)), build(UNCERTAIN_POSE)) for name, score in scores]
    return Detection2D(header, results, box, id_)


def _rectangles(msg: Msg) -> Floats:
    boxes = (each.bbox for each in msg.detections)
    table = np.array([(b.center.position.x, b.center.position.y, b.size_x, b.size_y, b.center.theta) for b in boxes])
    middle, size, turn = np.hsplit(table.reshape(-1, 5), [2, 4])
    with np.errstate(invalid="ignore"):
        half = (np.abs(size * np.cos(turn)) + np.abs(size[:, ::-1] * np.sin(turn))) / 2
        return np.hstack([middle - half, middle + half])


def _best(detection: Msg, otherwise: Msg) -> Msg:
    options = (result.hypothesis for result in detection.results if result.hypothesis.class_id not in KITTI_COLUMNS)
    return max(options, key=lambda option: option.score, default=otherwise)


def _instance(text: str) -> int:
    """Our ids are numbers from 1. Another stack's, such as "0" or a UUID, gets a number above 2³¹."""
    if text.isdecimal() and len(text) <= 10 and 0 < int(text) < 2**32:
        return int(text)
    return zlib.crc32(text.encode()) | 2**31 if text else 0
