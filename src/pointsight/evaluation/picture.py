"""One frame of a result bag as a picture, seen from above and behind the sensor."""

from itertools import islice
from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pointsight.errors import PointsightError
from pointsight.evaluation.answer import Answer
from pointsight.evaluation.bag_results import BagResults
from pointsight.evaluation.upright import for_drawing
from pointsight.evaluation.view import close_up, drawn_grippers, drawn_points, is_indoors, view_origin, view_zoom
from pointsight.geometry.arrays import Floats
from pointsight.geometry.boxes import EDGES, Boxes
from pointsight.io.drawing import chance_colours
from pointsight.io.palette import UNLABELLED, palette
from pointsight.io.recording import open_recording

WIDTH, HEIGHT = 1600, 800  # pixels
FOCAL = 1500.0  # pixels
PITCH, TURN = np.radians([27, -18])
BACKGROUND, TEXT = "#0d1017", "#d7dce6"
FRONT_FACE = [4, 5, 7, 6]  # rows of CORNERS


def save_picture(results: Path, path: Path, frame: int | None = None) -> None:
    """Without a `frame` number, the one with the most boxes."""
    with open_recording(results) as recording:
        run = BagResults(recording, (), 0)
        shots = run.scans() if frame is None else islice(run.scans(), frame, frame + 1)
        if not (shot := max(shots, key=lambda shot: len(shot[1].boxes or ()), default=None)):
            raise PointsightError(f"{results} has {len(run.stamps)} frames, so there is no frame {frame} to draw")
    scan, answer = for_drawing(*shot)
    usable = drawn_points(scan.cloud.xyz, answer.labels)
    xyz, boxes = scan.cloud.xyz[usable], answer.boxes or Boxes.upright()
    names = answer.labels.names if answer.labels else ()
    label = np.minimum(answer.labels.label[usable], len(names)) if answer.labels else np.zeros(len(xyz), int)
    eye = _Eye(xyz if len(xyz) else boxes.centre, answer)

    figure = Figure((WIDTH / 100, HEIGHT / 100), dpi=100, facecolor=BACKGROUND)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-WIDTH / 2, WIDTH / 2), ylim=(-HEIGHT / 2, HEIGHT / 2))
    axes.set_axis_off()
    pixels, depth = eye.project(xyz)
    order = np.argsort(-depth)[: (depth > eye.near).sum()]
    colours = np.vstack([palette(names), UNLABELLED if names else (150, 160, 180)])[label] / 255
    sparseness = np.clip(np.sqrt(100_000 / max(len(xyz), 1)), 1, 4)
    sizes = sparseness * (2.6 * eye.distance / depth[order]).clip(1.2, 4.5)
    if eye.close:  # surfaces are solid here, and only light and shade tell their shape
        sizes, colours = 4 * sparseness * sizes, colours * (1.1 - 0.45 * _ranks(depth))[:, None].clip(0, 1)
    axes.scatter(pixels[order, 0], pixels[order, 1], sizes, c=colours[order], linewidths=0)

    corners, depth = eye.project(boxes.corners)
    ahead = (depth > eye.near).all(1)
    corners, colours = corners[ahead], palette(boxes.name[ahead]) / 255
    edges = corners[:, EDGES].reshape(-1, 2, 2)
    axes.add_collection(PolyCollection(list(corners[:, FRONT_FACE]), facecolors=colours, alpha=0.25))
    axes.add_collection(LineCollection(list(edges), colors=colours.repeat(len(EDGES), 0), linewidths=1.2))

    hands, colours = drawn_grippers(answer.grasps)
    hands, depth = eye.project(hands)
    ahead = (depth > eye.near).all(1)
    for hand, colour in zip(hands[ahead], colours[ahead], strict=True):
        for ink, width in ((BACKGROUND, 6), (colour, 3.2)):  # a dark edge sets it off from its object
            axes.add_collection(
                LineCollection(list(hand.reshape(-1, 2, 2)), colors=[ink], linewidths=width, capstyle="round")
            )

    shown = list(dict.fromkeys([*(names[at] for at in np.unique(label) if at < len(names)), *boxes.name]))[:16]
    if shown:
        keys = [Line2D([], [], marker="o", linestyle="", color=colour / 255) for colour in palette(shown)]
        if len(hands):
            keys += [
                Line2D([], [], marker="_", linestyle="", mew=3, ms=12, color=tuple(colour))
                for colour in chance_colours(np.array([1, 0]))
            ]
            shown += ["likely grasp", "unlikely grasp"]
        style = {"facecolor": BACKGROUND, "edgecolor": "none", "labelcolor": TEXT, "handletextpad": 0, "fontsize": 12}
        legend = axes.legend(
            keys, [name[:20] for name in shown], loc="lower center", ncols=16, columnspacing=0.7, **style
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    figure.savefig(path, format="png")


def _ranks(values: Floats) -> Floats:
    return values.argsort().argsort() / len(values)


class _Eye:
    """A pinhole camera that stands far enough back to show most of the points."""

    def __init__(self, xyz: Floats, answer: Answer) -> None:
        origin = view_origin(xyz)
        reach = float(np.percentile(np.hypot(*(xyz - origin)[:, :2].T), 85)) if len(xyz) else 20.0
        reach = min(max(reach, 2.0), 25.0)
        ahead = np.array([np.cos(TURN) * np.cos(PITCH), np.sin(TURN) * np.cos(PITCH), -np.sin(PITCH)])
        right = np.array([np.sin(TURN), -np.cos(TURN), 0])
        target = (
            np.percentile(xyz, [5, 50, 95], axis=0).mean(0).clip(origin - reach, origin + reach) if len(xyz) else origin
        )
        self.distance, self.near = 2.3 * reach, 1 / view_zoom(xyz - origin)
        self.close = len(xyz) > 0 and (self.near < 1 or is_indoors(answer.labels))
        if self.close:  # a camera's view lies all on one side of it
            target, radius = close_up(xyz, answer)
            self.distance, self.near = 3.4 * radius, 0.05 * radius
        self._position, self._axes = target - self.distance * ahead, np.array([right, np.cross(right, ahead), ahead])

    def project(self, points: Floats) -> tuple[Floats, Floats]:
        seen = (points - self._position) @ self._axes.T
        return FOCAL * seen[..., :2] / np.maximum(seen[..., 2:], 1e-3), seen[..., 2]
