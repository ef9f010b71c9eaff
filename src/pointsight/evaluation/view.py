"""Keeps what the report's 3D view shows, within a fixed size however long the recording is."""

import base64
import heapq
from dataclasses import dataclass
from typing import Any

import numpy as np

from pointsight.evaluation.answer import Answer
from pointsight.evaluation.detection import CONFIDENT
from pointsight.evaluation.rules import IGNORE, Rules
from pointsight.evaluation.scorer import Verdict
from pointsight.evaluation.upright import for_drawing
from pointsight.geometry.arrays import Floats, Ints, Mask
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import is_return
from pointsight.geometry.labels import Labels
from pointsight.geometry.scan import Scan
from pointsight.io.drawing import MOST_GRIPPERS, chance_colours, gripper_lines
from pointsight.perception.tabletop.gripper import GRIPPERS

MOST_FRAMES = 100  # evenly spaced
WORST_FRAMES = 12
ALL_POINTS, FRAME_POINTS = 1_500_000, 50_000  # at 12 bytes each, 24 MB as base64
ALL_BOXES = 12_000  # true ones, and as many results: 2 MB
MOST_NAMES, NAME_LENGTH = 254, 60
NONE = 255  # a class, or an error, that is not known
REACH = 300.0  # metres from the view's origin, which fits int16 centimetres
POINT = np.dtype(
    [("xyz", "<i2", 3), ("label", "u1"), ("true", "u1"), ("velocity", "i1", 2), ("error", "u1"), ("moves", "u1")]
)
SPEED_STEP, ERROR_STEP = 0.4, 0.02  # m/s
CLOSEST = 0.15  # metres: the least radius of a close-up


@dataclass
class Shot:
    details: dict[str, Any]
    points: np.ndarray  # of POINT, shuffled so that any first few make a good picture

    def shrink(self, frames: int) -> None:
        """To its share among that many."""
        if len(self.points) > ALL_POINTS // frames:
            self.points = self.points[: ALL_POINTS // frames].copy()
        del self.details["boxes"][ALL_BOXES // frames :], self.details["truth"][ALL_BOXES // frames :]


class View:
    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._names: dict[str, int] = {}
        self._shots: dict[int, Shot] = {}
        self._worst: list[tuple[float, int]] = []  # a heap of badness, and the frame's number negated
        self._frames, self._stride, self._start = 0, 1, 0
        self._zoom = 0  # set by the first frame with points

    def add(self, scan: Scan, answer: Answer, verdict: Verdict, count: int) -> None:
        number, self._frames = self._frames, self._frames + 1
        if number == 0:
            self._start, self._stride = scan.stamp, -(-max(count, 1) // MOST_FRAMES)
        faults = _faults(verdict)
        badness = faults["missed"] + faults["false"] + 10 * (faults["labels"] or 0) + 5 * (faults["flow"] or 0)
        if badness:
            (heapq.heappush if len(self._worst) < WORST_FRAMES else heapq.heappushpop)(self._worst, (badness, -number))
        if number // self._stride >= MOST_FRAMES:
            self._stride *= 2
        worst = {-frame for _, frame in self._worst}
        if number % self._stride == 0 or number in worst:
            self._shots[number] = self._shoot(number, scan, answer, verdict)
            self._shots = {at: shot for at, shot in self._shots.items() if at % self._stride == 0 or at in worst}
            for shot in self._shots.values():
                shot.shrink(len(self._shots))

    def contents(self) -> dict[str, Any]:
        order = list(self._shots)
        frames = [
            shot.details | {"points": base64.b64encode(shot.points.tobytes()).decode()} for shot in self._shots.values()
        ]
        worst = [order.index(-frame) for _, frame in sorted(self._worst, reverse=True)]
        steps = {"speedStep": SPEED_STEP, "errorStep": ERROR_STEP, "confident": CONFIDENT, "zoom": self._zoom or 1}
        return {"names": list(self._names), "frames": frames, "worst": worst, "count": self._frames, **steps}

    def _shoot(self, number: int, scan: Scan, answer: Answer, verdict: Verdict) -> Shot:
        given, (scan, answer) = scan, for_drawing(scan, answer)
        indoors = scan is not given or is_indoors(answer.labels)
        usable = drawn_points(scan.cloud.xyz, answer.labels or scan.labels)
        origin = view_origin(scan.cloud.xyz[usable])
        if len(usable) and not self._zoom:  # a lidar that starts in a garage may well drive out
            self._zoom = view_zoom(scan.cloud.xyz[usable] - origin) if indoors else 1
        zoom = self._zoom or 1
        near = (
            close_up(scan.cloud.xyz[usable], answer)
            if len(usable) and (zoom > 1 or is_indoors(answer.labels))
            else None
        )
        xyz, origin = scan.cloud.xyz * zoom, origin * zoom
        usable = usable[(np.abs(xyz[usable] - origin) < REACH).all(1)]
        # Near points are dense, and objects are small, so far points and those of objects are favoured.
        weight = np.hypot(*(xyz[usable, :2] - origin[:2]).T).clip(3, 25)
        for labels in filter(None, (answer.labels, scan.labels)):
            weight *= np.where(labels.instance[usable] > 0, 2, 1)
        shown = usable[np.argsort(np.random.default_rng(0).random(len(usable)) / weight)[:FRAME_POINTS]]

        points = np.zeros(len(shown), POINT)
        points["xyz"] = np.round((xyz[shown] - origin) * 100)
        points["label"], points["true"] = (self._classes(labels, shown) for labels in (answer.labels, scan.labels))
        velocity = np.nan_to_num(answer.flow.velocity[shown]) if answer.flow else np.zeros((len(shown), 3))
        points["velocity"] = np.round(velocity[:, :2] * zoom / SPEED_STEP).clip(-127, 127)
        points["moves"] = answer.flow.dynamic[shown] if answer.flow else 0
        error = np.linalg.norm(scan.flow.velocity[shown] - velocity, axis=1) if scan.flow and answer.flow else np.nan
        points["error"] = np.nan_to_num(np.minimum(error / ERROR_STEP, NONE - 1), nan=NONE)

        wrong, (hands, colours) = verdict.boxes, drawn_grippers(answer.grasps)
        hands = (hands * zoom - origin).clip(-REACH, REACH).round(2)
        details = _faults(verdict) | {
            "number": number,
            "name": f"frame {number + 1}" if scan.name == str(scan.stamp) else scan.name[:NAME_LENGTH],
            "time": round((scan.stamp - self._start) / 1e9, 2),
            "answered": any(part is not None for part in vars(answer).values()),
            "hasFlow": answer.flow is not None,
            "boxes": self._boxes(answer.boxes, origin, wrong.false if wrong else None),
            "truth": self._boxes(scan.boxes, origin, wrong.missed if wrong else None),
            "grippers": list(zip(hands.tolist(), (255 * colours).round().tolist(), strict=True)),
            "closeUp": near and {"target": (near[0] * zoom - origin).tolist(), "radius": near[1] * zoom},
        }
        return Shot(details, points)

    def _boxes(self, boxes: Boxes | None, origin: Floats, wrong: Mask | None) -> list[list[float]]:
        """Rows of centre, size, yaw, class, score, id, and whether it is a mistake."""
        if boxes is None:
            return []
        flags = np.zeros(len(boxes), bool) if wrong is None else wrong
        rows = (
            np.nan_to_num(boxes.rows * [*[self._zoom or 1] * 6, 1] - [*origin, 0, 0, 0, 0])
            .clip(-REACH, REACH)
            .round(2)
            .tolist()
        )
        scores = np.nan_to_num(boxes.score).clip(-999, 999).round(2).tolist()
        best = np.lexsort((-boxes.score, ~flags))[: ALL_BOXES // WORST_FRAMES]
        return [[*rows[i], self._class(boxes.name[i]), scores[i], int(boxes.instance[i]), int(flags[i])] for i in best]

    def _classes(self, labels: Labels | None, shown: Ints) -> Ints | int:
        if labels is None:
            return NONE
        used, label = np.unique(labels.label[shown], return_inverse=True)
        names = [labels.names[at] if at < len(labels.names) else IGNORE for at in used]
        return np.array([self._class(name) for name in names], np.uint8)[label]

    def _class(self, name: str) -> int:
        name = self._rules.rename(name)[:NAME_LENGTH]
        if name != IGNORE and len(self._names) < MOST_NAMES:
            self._names.setdefault(name, len(self._names))
        return self._names.get(name, NONE)


def view_origin(xyz: Floats) -> Floats:
    """The sensor, unless the points are in a world frame whose origin lies elsewhere."""
    middle = np.median(xyz[:: len(xyz) // 1000 + 1], axis=0) if len(xyz) else np.zeros(3)
    return middle if np.linalg.norm(middle) > 25 else np.zeros(3)


def view_zoom(xyz: Floats) -> int:
    """What makes a room or a table as large as a street, for points (N, 3) around the view's origin."""
    reach = np.percentile(np.hypot(*xyz[:: len(xyz) // 1000 + 1, :2].T), 80) if len(xyz) else np.inf
    return 40 if reach < 1.5 else 10 if reach < 6 else 1


def drawn_points(xyz: Floats, labels: Labels | None) -> Ints:
    """The rows of the valid points, but for a ceiling, which would hide the room from above."""
    rows = np.flatnonzero(is_return(xyz))
    if labels is None or "ceiling" not in labels.names:
        return rows
    return rows[labels.label[rows] != labels.names.index("ceiling")]


def drawn_grippers(grasps: Boxes | None) -> tuple[Floats, Floats]:
    """Each object's best grasp, the likeliest last: pairs of points (N, 8, 3), and colours (N, 3) from 0 to 1."""
    grasps = grasps or Boxes.upright()
    grasps = grasps[np.argsort(-grasps.score, kind="stable")]
    grasps = grasps[np.isfinite(grasps.corners).all((1, 2)) & np.isfinite(grasps.score)]
    best = np.union1d(np.unique(grasps.instance, return_index=True)[1], np.flatnonzero(grasps.instance == 0))
    grasps = grasps[best[:MOST_GRIPPERS][::-1]]
    # Results do not say which hand they are for.
    return gripper_lines(grasps, GRIPPERS["panda"].tip), chance_colours(grasps.score.clip(0, 1))[:, :3]


def is_indoors(labels: Labels | None) -> bool:
    return labels is not None and not {"floor", "support"}.isdisjoint(labels.names)


def close_up(xyz: Floats, answer: Answer) -> tuple[Floats, float]:
    """The middle and radius of what to look at: the objects on a table and their grippers, or most of a room."""
    boxes = answer.boxes or Boxes.upright()
    things = boxes[(boxes.name != "support") & ("support" in boxes.name)].corners
    things = np.vstack([things, drawn_grippers(answer.grasps)[0]]).reshape(-1, 3)
    things = things[np.isfinite(things).all(1)]
    subject = things if len(things) else xyz
    middle = np.percentile(subject, [5, 50, 95], axis=0).mean(0)
    radius = np.percentile(np.linalg.norm(subject - middle, axis=1), 90) * (1.4 if len(things) else 1)
    return middle, max(float(radius), CLOSEST)


def _faults(verdict: Verdict) -> dict[str, Any]:
    missed, false = (int(verdict.boxes.missed.sum()), int(verdict.boxes.false.sum())) if verdict.boxes else (0, 0)
    return {"missed": missed, "false": false, "labels": verdict.labels, "flow": verdict.flow}
