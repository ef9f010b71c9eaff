"""KITTI's label and result files. Their boxes stand in the rectified camera's frame: x right, y down, z forward."""

from __future__ import annotations

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pointsight.geometry.arrays import Floats, Ints, Mask
from pointsight.geometry.boxes import EDGES, Boxes
from pointsight.geometry.camera import Camera
from pointsight.geometry.pose import invert, transform, wrap_angle, yaw_rotation
from pointsight.io.text import read_words, to_numbers

DONT_CARE = "dontcare"
NEAR_PLANE = 0.1  # metres
OPTICAL_FROM_UPRIGHT = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])  # upright: x right, y forward, z up


@dataclass(frozen=True)
class KittiObjects:
    name: NDArray[np.str_]  # (N,) lower case
    truncation: Floats  # (N,) the share outside the image; in the tracking set, a level from 0 to 2
    occlusion: Floats  # (N,) 0 visible, 1 partly, 2 largely, 3 unknown
    alpha: Floats  # (N,) heading relative to the line of sight
    rect: Floats  # (N, 4) left, top, right, bottom in pixels
    size: Floats  # (N, 3) height, width, length
    location: Floats  # (N, 3) the middle of the bottom face
    rotation_y: Floats  # (N,) 0 faces right
    score: Floats  # (N,)
    instance: Ints  # (N,) uint32, the track's id plus one, or 0 for none

    @classmethod
    def from_boxes(cls, boxes: Boxes, camera: Camera) -> KittiObjects:
        """The same rows. A box that the camera can't see has a `rect` of no area."""
        optical = boxes.transformed(camera.optical_from_sensor)
        location = optical.centre + np.outer(boxes.size[:, 2] / 2, (0, 1, 0))
        rotation_y = np.arctan2(-optical.rotation[:, 2, 0], optical.rotation[:, 0, 0])
        alpha = wrap_angle(rotation_y - np.arctan2(location[:, 0], location[:, 2]))
        whole = _project(boxes, camera)
        rect = whole.clip(0, [camera.width - 1, camera.height - 1] * 2)
        shown, area = ((edges[:, 2:] - edges[:, :2]).prod(1) for edges in (rect, whole))
        truncation, occlusion, size = 1 - shown / np.maximum(area, 1e-9), np.zeros(len(boxes)), boxes.size[:, ::-1]
        return cls(
            boxes.name, truncation, occlusion, alpha, rect, size, location, rotation_y, boxes.score, boxes.instance
        )

    def __len__(self) -> int:
        return len(self.name)

    def __getitem__(self, which: Mask | Ints | slice) -> KittiObjects:
        return KittiObjects(*(getattr(self, field.name)[which] for field in fields(self)))

    @property
    def unlabelled_regions(self) -> Floats:
        return self.rect[self.name == DONT_CARE]

    def boxes(self, camera: Camera) -> Boxes:
        """In the sensor's frame, without the DontCare rows."""
        real = self[self.name != DONT_CARE]
        centre = real.location - np.outer(real.size[:, 0] / 2, (0, 1, 0))
        rotation = OPTICAL_FROM_UPRIGHT @ yaw_rotation(-real.rotation_y)
        optical = Boxes(centre, real.size[:, ::-1].copy(), rotation, real.name, real.score, real.instance)
        return optical.transformed(invert(camera.optical_from_sensor))


def read_objects(path: Path) -> KittiObjects:
    return _parse(read_words(path, (15, 16), "KITTI's class and 14 numbers, then perhaps a score"), 0, path)


def read_tracks(path: Path) -> tuple[Ints, KittiObjects]:
    """A tracking sequence's objects, and the frame of each."""
    rows = read_words(path, (17, 18), "KITTI's frame, track, class and 14 numbers, then perhaps a score")
    frame, track = to_numbers([row[:2] for row in rows], 2, path).astype(np.int64).T
    return frame, _parse([row[2:] for row in rows], np.maximum(track + 1, 0), path)


def _parse(rows: list[list[str]], instance: Ints | int, path: Path) -> KittiObjects:
    name = np.array([row[0].lower() for row in rows], np.str_)
    table = to_numbers([[*row, "1"][1:16] for row in rows], 15, path)
    rect, size, location = table[:, 3:7], table[:, 7:10], table[:, 10:13]
    truncation, occlusion, alpha, rotation_y, score = table[:, [0, 1, 2, 13, 14]].T
    instances = np.full(len(rows), instance, np.uint32)
    return KittiObjects(name, truncation, occlusion, alpha, rect, size, location, rotation_y, score, instances)


def _project(boxes: Boxes, camera: Camera) -> Floats:
    """(N, 4) the pixels' bounds of the part of each box that is in front of the camera."""
    corners = boxes.corners
    depth = transform(camera.optical_from_sensor, corners)[..., 2]
    start, end = np.concatenate([EDGES, EDGES[:, ::-1]]).T
    # A corner behind the camera slides along each of its edges to the near plane.
    rise = np.maximum(depth[:, end] - depth[:, start], 1e-9)
    share = np.maximum(NEAR_PLANE - depth[:, start], 0) / rise
    pixels, _ = camera.project(corners[:, start] + share.clip(0, 1)[..., None] * (corners[:, end] - corners[:, start]))
    ahead = (share <= 1)[..., None]
    rect = np.hstack([pixels.min(1, where=ahead, initial=np.inf), pixels.max(1, where=ahead, initial=-np.inf)])
    return np.where(ahead.any(1), rect, 0.0)
