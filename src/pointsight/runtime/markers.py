"""A result as RViz markers."""

from collections.abc import Iterator, Sequence
from colorsys import hsv_to_rgb
from typing import Any

import numpy as np

from pointsight.geometry.arrays import Floats
from pointsight.geometry.boxes import CORNERS, EDGES, Boxes
from pointsight.geometry.motion import DYNAMIC_SPEED, Flow, Tracks
from pointsight.io.messages.poses import encode_poses
from pointsight.io.messages.types import TYPES, build
from pointsight.io.palette import palette
from pointsight.perception.frame import Result
from pointsight.perception.settings import PipelineSettings

MARKERS = "visualization_msgs/msg/MarkerArray"
Marker: Any = TYPES.types["visualization_msgs/msg/Marker"]
Point: Any = TYPES.types["geometry_msgs/msg/Point"]
Vector: Any = TYPES.types["geometry_msgs/msg/Vector3"]
Colour: Any = TYPES.types["std_msgs/msg/ColorRGBA"]
Duration: Any = TYPES.types["builtin_interfaces/msg/Duration"]

LIFETIME = 1  # seconds, so that nothing stays on screen once the input stops
MOST_FLOW_POINTS = 500  # each is a Python object; the `flow` topic has them all
ARROW_SECONDS = 0.5  # an arrow ends where its object will be by then
# A unit box's edges, and a line on its roof from the middle to the front.
OUTLINE = np.vstack([CORNERS[EDGES.ravel()], [(0, 0, 0.5), (0.5, 0, 0.5)]])
# A hand of unit opening and finger length, with its tips at z = 0, as pairs of points: fingers, palm and wrist.
GRIPPER = np.column_stack([np.zeros(8), [-0.5, -0.5, 0.5, 0.5, -0.5, 0.5, 0, 0], [0, -1, 0, -1, -1, -1, -1, -2]])
MOST_GRIPPERS = 30  # more would hide the objects; the `grasps` topic has them all
UNITS = {"indoor": 0.25, "tabletop": 0.03}  # of lines and captions, against those of a street


def encode_markers(header: Any, result: Result, settings: PipelineSettings) -> Any:
    unit = UNITS.get(settings.stages, 1.0)
    boxes = result.boxes
    if result.tracks is not None and settings.stages == "indoor":  # what moves there is followed, but has no class
        tracked = result.tracks.boxes
        boxes = Boxes.join([boxes, tracked[(result.tracks.unseen == 0) & ~np.isin(tracked.instance, boxes.instance)]])
    markers = [build(Marker.__msgtype__, header=header, action=Marker.DELETEALL), *_boxes(header, boxes, unit)]
    if result.tracks is not None:
        markers += _arrows(header, result.tracks, unit)
    if result.flow is not None and result.flow.dynamic.any():
        markers.append(_flow(header, result.cloud.xyz, result.flow, unit))
    if result.grasps:
        markers.append(_grippers(header, result.grasps[:MOST_GRIPPERS], settings.hand.tip))
    return build(MARKERS, markers=markers)


def _boxes(header: Any, boxes: Boxes, unit: float) -> Iterator[Any]:
    outlines = (OUTLINE * boxes.size[:, None]) @ boxes.rotation.transpose(0, 2, 1) + boxes.centre[:, None]
    above = encode_poses(boxes.centre + boxes.rotation[:, :, 2] * (boxes.size[:, 2:] / 2 + 0.5 * unit), boxes.rotation)
    for i, colour in enumerate(palette(boxes.name.tolist()) / 255):
        yield _marker(header, "boxes", i, Marker.LINE_LIST, (0.06 * unit, 0, 0), colour, points=_points(outlines[i]))
        caption = f"{boxes.name[i]}#{boxes.instance[i]}"  # RViz 2 draws a space several letters wide
        yield _marker(header, "captions", i, Marker.TEXT_VIEW_FACING, (0, 0, 0.6 * unit), pose=above[i], text=caption)


def _arrows(header: Any, tracks: Tracks, unit: float) -> Iterator[Any]:
    moving = (np.linalg.norm(tracks.velocity, axis=1) > DYNAMIC_SPEED) & (tracks.unseen == 0)
    boxes = tracks.boxes[moving]
    roofs = boxes.centre + boxes.rotation[:, :, 2] * boxes.size[:, 2:] / 2
    for i, ends in enumerate(np.stack([roofs, roofs + ARROW_SECONDS * tracks.velocity[moving]], axis=1)):
        yield _marker(header, "velocities", i, Marker.ARROW, (0.12 * unit, 0.3 * unit, 0), points=_points(ends))


def _flow(header: Any, xyz: Floats, flow: Flow, unit: float) -> Any:
    """Moving points, with their heading as the hue."""
    moving = np.flatnonzero(flow.dynamic)
    shown = moving[:: -(-len(moving) // MOST_FLOW_POINTS)]
    hues = np.arctan2(flow.velocity[shown, 1], flow.velocity[shown, 0]) / (2 * np.pi) % 1
    colours = [Colour(*hsv_to_rgb(hue, 1.0, 1.0), 1.0) for hue in hues.tolist()]
    return _marker(
        header, "flow", 0, Marker.POINTS, (0.15 * unit, 0.15 * unit, 0), points=_points(xyz[shown]), colors=colours
    )


def _grippers(header: Any, grasps: Boxes, tip: float) -> Any:
    """From red to green as the chance of success rises."""
    lines = (GRIPPER * grasps.size[:, None] + (0, 0, tip)) @ grasps.rotation.transpose(0, 2, 1) + grasps.centre[:, None]
    colours = [Colour(*hsv_to_rgb(score / 3, 1.0, 1.0), 1.0) for score in grasps.score.repeat(len(GRIPPER)).tolist()]
    points = _points(lines.reshape(-1, 3))
    return _marker(header, "grippers", 0, Marker.LINE_LIST, (0.003, 0, 0), points=points, colors=colours)


def _marker(
    header: Any,
    group: str,
    number: int,
    shape: int,
    scale: Sequence[float],
    colour: Sequence[float] = (1, 1, 1),
    **fields: Any,
) -> Any:
    looks = {"scale": Vector(*scale), "color": Colour(*colour, 1.0), "lifetime": Duration(LIFETIME, 0)}
    return build(Marker.__msgtype__, header=header, ns=group, id=number, type=shape, **looks, **fields)


def _points(xyz: Floats) -> list[Any]:
    return [Point(*point) for point in xyz.tolist()]
