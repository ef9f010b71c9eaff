"""A 2D detector's classes and boxes, as ours."""

from dataclasses import replace

import numpy as np

from pointsight.errors import PointsightError
from pointsight.geometry.sightings import Sightings

OURS = {"person": "pedestrian", "van": "car", "bus": "truck"} | dict.fromkeys(
    ("bicycle", "motorcycle", "motorbike"), "cyclist"
)
OTHER = "other"  # the label of points whose class is in no list
# COCO's other classes. They have no template, but each has a label.
COCO = (
    "airplane", "train", "boat", "traffic light", "fire hydrant", "stop sign", "parking meter", "bench", "bird", "cat",
    "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe", "backpack", "umbrella", "handbag", "tie",
    "suitcase", "frisbee", "skis", "snowboard", "sports ball", "kite", "baseball bat", "baseball glove", "skateboard",
    "surfboard", "tennis racket", "bottle", "wine glass", "cup", "fork", "knife", "spoon", "bowl", "banana", "apple",
    "sandwich", "orange", "broccoli", "carrot", "hot dog", "pizza", "donut", "cake", "chair", "couch", "potted plant",
    "bed", "dining table", "toilet", "tv", "laptop", "mouse", "remote", "keyboard", "cell phone", "microwave", "oven",
    "toaster", "sink", "refrigerator", "book", "clock", "vase", "scissors", "teddy bear", "hair drier", "toothbrush",
)  # fmt: skip
DARKNET = {  # how some detectors spell those
    "aeroplane": "airplane",
    "sofa": "couch",
    "pottedplant": "potted plant",
    "diningtable": "dining table",
    "tvmonitor": "tv",
}
MOST = 128  # frustums in a frame; the best scores are kept


class Names:
    """`classes` are the network's, and `renamed` the user's names for the detector's."""

    def __init__(self, classes: tuple[str, ...], renamed: dict[str, str]) -> None:
        self.classes, self._renamed = classes, renamed
        self._known = {name: name for name in COCO} | {theirs: ours for theirs, ours in OURS.items() if ours in classes}
        self._known |= DARKNET | {name.lower(): name for name in classes}
        self.labels = tuple(dict.fromkeys([*classes, *COCO, OTHER, *map(self.ours, renamed)]))

    def ours(self, name: str) -> str:
        name = self._renamed.get(name, name)
        return self._known.get(name.lower().replace("_", " "), self._known.get(name.lower(), name))

    def worth_lifting(self, sightings: Sightings, least_score: float) -> Sightings:
        """Best first, within the image, and under our names."""
        camera, given, count = sightings.camera, np.asarray(sightings.rectangles, np.float64), len(sightings.name)
        if given.size != 4 * count or len(sightings.score) != count:
            raise PointsightError(
                f"2D detections need rectangles of shape (N, 4), N names and N scores, "
                f"not {given.shape}, {count} and {len(sightings.score)}"
            )
        given = given.reshape(-1, 4)
        rectangles, score = given.clip(-0.5, [camera.width, camera.height] * 2), np.clip(sightings.score, 0, 1)
        sound = (rectangles[:, 2:] - rectangles[:, :2] > 1).all(1) & np.isfinite(given).all(1) & np.isfinite(score)
        if not sound.any() and (score >= max(least_score, 0.5)).any():
            raise PointsightError(
                f"no 2D box covers a pixel of the {camera.width}×{camera.height} image that CameraInfo describes (the "
                f"first is {given[0].round(2).tolist()}); boxes must be in that image's pixels"
            )
        order = np.argsort(-score, kind="stable")
        kept = order[(sound & (score >= least_score))[order]][:MOST]
        names = np.array([self.ours(str(sightings.name[row])) for row in kept], np.str_)
        return _mounted(replace(sightings, rectangles=rectangles[kept], name=names, score=score[kept]))


def _mounted(sightings: Sightings) -> Sightings:
    """COCO boxes a rider and a bicycle apart, where our cyclist is both."""
    rectangles, kept, score = sightings.rectangles.copy(), np.ones(len(sightings), bool), sightings.score.copy()
    left, top, right, bottom = sightings.rectangles.T
    middle, height = (left + right) / 2, bottom - top
    for cycle in np.flatnonzero(sightings.name == "cyclist"):
        rises, feet = (top[cycle] - top) / height[cycle], (bottom[cycle] - bottom) / height[cycle]
        astride = (
            (left[cycle] < middle) & (middle < right[cycle]) & (rises > 0.2) & (rises < 1.6) & (feet > 0) & (feet < 0.7)
        )
        riders = np.flatnonzero(astride & kept & (sightings.name == "pedestrian") & (score[cycle] > 0.5 * score))
        if len(riders):
            rider = riders[np.abs(middle[riders] - middle[cycle]).argmin()]
            both = sightings.rectangles[[cycle, rider]]
            rectangles[cycle], kept[rider] = (*both[:, :2].min(0), *both[:, 2:].max(0)), False
            score[cycle] = max(score[cycle], score[rider])
    return replace(sightings, rectangles=rectangles[kept], name=sightings.name[kept], score=score[kept])
