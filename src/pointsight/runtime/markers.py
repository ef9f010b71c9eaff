"""A result as RViz markers."""

from collections.abc import Iterator

import numpy as np

from pointsight.geometry.arrays import Floats
from pointsight.geometry.boxes import CORNERS, EDGES, Boxes
from pointsight.geometry.motion import DYNAMIC_SPEED, Flow, Tracks
from pointsight.io.drawing import GRIPPER, MOST_GRIPPERS, chance_colours, gripper_lines, hue_colours
from pointsight.io.messages.markers import ARROW, DELETE_ALL, LINE_LIST, POINTS, TEXT, Marker, encode_marker_array
from pointsight.io.messages.types import Msg
from pointsight.io.palette import palette
from pointsight.perception.frame import Result
from pointsight.perception.settings import PipelineSettings

LIFETIME = 1  # seconds, so that nothing stays on screen once the input stops
MOST_FLOW_POINTS = 500  # the `flow` topic has them all
ARROW_SECONDS = 0.5  # an arrow ends where its object will be by then
# A unit box's edges, and a line on its roof from the middle to the front.
OUTLINE = np.vstack([CORNERS[EDGES.ravel()], [(0, 0, 0.5), (0.5, 0, 0.5)]])
UNITS = {"indoor": 0.25, "tabletop": 0.03}  # of lines and captions, against those of a street


def encode_markers(header: Msg, result: Result, settings: PipelineSettings) -> Msg:
    unit = UNITS.get(settings.stages, 1.0)
    boxes = result.boxes
    if result.tracks is not None and settings.stages == "indoor":  # what moves there is followed, but has no class
        tracked = result.tracks.boxes
        boxes = Boxes.join([boxes, tracked[(result.tracks.unseen == 0) & ~np.isin(tracked.instance, boxes.instance)]])
    markers = [Marker(action=DELETE_ALL), *_boxes(boxes, unit)]
    if result.tracks is not None:
        markers += _arrows(result.tracks, unit)
    if result.flow is not None and result.flow.dynamic.any():
        markers.append(_flow(result.cloud.xyz, result.flow, unit))
    if result.grasps:
        markers.append(_grippers(result.grasps[:MOST_GRIPPERS], settings.hand.tip))
    return encode_marker_array(header, markers, LIFETIME)


def _boxes(boxes: Boxes, unit: float) -> Iterator[Marker]:
    outlines = (OUTLINE * boxes.size[:, None]) @ boxes.rotation.transpose(0, 2, 1) + boxes.centre[:, None]
    above = (boxes.centre + boxes.rotation[:, :, 2] * (boxes.size[:, 2:] / 2 + 0.5 * unit)).tolist()
    for i, colour in enumerate((palette(boxes.name.tolist()) / 255).tolist()):
        yield Marker("boxes", i, LINE_LIST, (0.06 * unit, 0, 0), colour, points=outlines[i])
        caption = f"{boxes.name[i]}#{boxes.instance[i]}"  # RViz 2 draws a space several letters wide
        yield Marker("captions", i, TEXT, (0, 0, 0.6 * unit), position=above[i], text=caption)


def _arrows(tracks: Tracks, unit: float) -> Iterator[Marker]:
    moving = (np.linalg.norm(tracks.velocity, axis=1) > DYNAMIC_SPEED) & (tracks.unseen == 0)
    boxes = tracks.boxes[moving]
    roofs = boxes.centre + boxes.rotation[:, :, 2] * boxes.size[:, 2:] / 2
    for i, ends in enumerate(np.stack([roofs, roofs + ARROW_SECONDS * tracks.velocity[moving]], axis=1)):
        yield Marker("velocities", i, ARROW, (0.12 * unit, 0.3 * unit, 0), points=ends)


def _flow(xyz: Floats, flow: Flow, unit: float) -> Marker:
    """Moving points, with their heading as the hue."""
    moving = np.flatnonzero(flow.dynamic)
    shown = moving[:: -(-len(moving) // MOST_FLOW_POINTS)]
    hues = np.arctan2(flow.velocity[shown, 1], flow.velocity[shown, 0]) / (2 * np.pi) % 1
    return Marker("flow", 0, POINTS, (0.15 * unit, 0.15 * unit, 0), points=xyz[shown], colours=hue_colours(hues))


def _grippers(grasps: Boxes, tip: float) -> Marker:
    lines, colours = gripper_lines(grasps, tip), chance_colours(grasps.score.repeat(len(GRIPPER)))
    return Marker("grippers", 0, LINE_LIST, (0.003, 0, 0), points=lines.reshape(-1, 3), colours=colours)
