"""Grasps that an open hand can reach, proposed from surface normals."""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from pointsight.geometry.arrays import Floats, Ints, Mask
from pointsight.ops.grasping import DEPTHS, fit_hands
from pointsight.perception.tabletop.closing import Closing, closing_regions
from pointsight.perception.tabletop.gripper import APPROACH, Gripper
from pointsight.perception.tabletop.surroundings import Surroundings

PURITY = 0.95  # the least share of the points between the fingers that one object must have
LEAST_POINTS = 5
HIDDEN_PALM = 0.35  # the greatest share of the palm's path that may be out of sight


@dataclass(frozen=True)
class Candidates:
    """In the table's frame."""

    pose: Floats  # (N, 4, 4) float32
    opening: Floats  # (N,) float32, m
    anchor: Floats  # (N, 3), the surface point that each was fitted around
    instance: Ints  # (N,) the object between the fingers
    closing: Floats  # (N, len(Closing)) float32
    hidden: Floats  # (N, 5) float32, the unseen share of each finger, of each finger's path, and of the palm's path
    buried: Mask  # (N,) a finger would be in unseen space below a surface

    def __len__(self) -> int:
        return len(self.pose)

    def __getitem__(self, which: Mask | Ints | slice) -> Candidates:
        return Candidates(*(getattr(self, field.name)[which] for field in fields(self)))

    def __add__(self, other: Candidates) -> Candidates:
        return Candidates(*(np.concatenate([getattr(each, f.name) for each in (self, other)]) for f in fields(self)))

    @property
    def antipodal(self) -> Floats:
        """0–1, how squarely both contacts face the pads, and less for a shallow or a slight hold.

        Of eight such rules, this one's favourites lifted most often. A contact that is out of sight counts for half.
        """
        facing = (1 + self.closing[:, [Closing.LEFT_FACING, Closing.RIGHT_FACING]].clip(0)) / 2
        hold = (self.closing[:, [Closing.BITE, Closing.POINTS]] / (0.03, 60)).clip(0, 1)
        return facing.prod(1) * hold.prod(1)


def sample_frames(around: Surroundings, count: int, down: Floats, rng: Generator) -> Floats:
    """Frames (count, 4, 4) on the objects, with approaches that lean toward `down`. Small objects get their share."""
    rows = np.flatnonzero(around.instance)
    weights = np.bincount(around.instance)[around.instance[rows]] ** -0.7
    rows = np.sort(rng.choice(rows, count, p=weights / weights.sum()))
    normal, chance, blend = around.normals[rows], _unit(rng.normal(size=(count, 3))), rng.random((count, 1))
    level, downs = _unit(np.cross(normal, down) + 0.01 * chance), np.broadcast_to(down, normal.shape)
    # Each way is an axis that is kept, and a hint for the other.
    pinch = [(normal, downs), (normal, downs + 2 * blend * chance)]  # the point is a contact: closing, then approach
    straddle = [(downs, chance), (downs, level), (downs + 0.6 * blend * chance, chance)]  # approach, then closing
    straddle += [(downs * blend - normal * (1 - blend), level), (-normal, chance)]
    way = rng.integers(len(pinch) + len(straddle), size=count)
    kept, hint = np.array(pinch + straddle)[way, :, np.arange(count)].transpose(1, 0, 2)
    kept = _unit(kept)
    other = _unit(np.cross(np.cross(kept, hint + 1e-4 * chance), kept))
    closing, approach = np.where((way < len(pinch))[:, None], [kept, other], [other, kept])
    return _frames(np.stack([np.cross(closing, approach), closing, approach], 2), around.xyz[rows])


def nudged_frames(grasps: Candidates, copies: int, rng: Generator) -> Floats:
    """Frames near each grasp's: turned by some degrees, and slid along the object."""
    rotation, count = grasps.pose[:, :3, :3].repeat(copies, 0), len(grasps) * copies
    turns = rng.normal(size=(count, 3)) * np.radians([7, 12, 9]) * (rng.random((count, 3)) < 0.6)
    anchor = grasps.anchor.repeat(copies, 0) + rotation[:, :, 0] * rng.normal(0, 0.007, (count, 1))
    return _frames(rotation @ Rotation.from_rotvec(turns).as_matrix(), anchor)


def fit(around: Surroundings, frames: Floats, hand: Gripper) -> Candidates:
    """The hands, in these frames, that hit nothing seen, keep out of unseen space, and close on one object."""
    frames = frames[frames[:, 2, 2] < 0.02]  # none comes up through the table
    fits = np.zeros((len(frames), DEPTHS, 3), np.float32)
    fit_hands(around.cloud, frames, tuple(map(float, hand[:6])), fits)
    rows, depths = np.nonzero(fits[..., 2])
    pose, (y, tips, opening) = frames[rows], fits[rows, depths].T
    pose[:, :3, 3] += pose[:, :3, 1] * y[:, None] + pose[:, :3, 2] * (tips - hand.tip)[:, None]
    grasps = measure(around, pose, opening.copy(), frames[rows, :3, 3], hand)
    enough, pure = grasps.closing[:, Closing.POINTS] >= LEAST_POINTS, grasps.closing[:, Closing.PURITY] >= PURITY
    return grasps[enough & pure & (grasps.instance > 0) & ~grasps.buried & (grasps.hidden[:, 4] <= HIDDEN_PALM)]


def measure(around: Surroundings, pose: Floats, opening: Floats, anchor: Floats, hand: Gripper) -> Candidates:
    """What lies between the fingers of any hands, and how much of their way is unseen."""
    instance, closing = closing_regions(around, pose, opening, hand)
    length = hand.finger_length
    behind_tips = [0.002, length / 4, length / 2, length * 3 / 4, length, length + APPROACH / 4, length + APPROACH / 2]
    fingers: Floats = np.zeros((len(pose), 2, len(behind_tips), 3), np.float32)
    fingers[..., 1] = np.outer(opening + hand.finger_thickness, (-0.5, 0.5))[..., None]
    fingers[..., 2] = hand.tip - np.array(behind_tips)
    palm = [(0, y * hand.palm_span, hand.tip - length - z) for y in (-0.45, -0.2, 0, 0.2, 0.45) for z in (0, APPROACH)]
    axes, origin = pose[:, :3, :3].transpose(0, 2, 1), pose[:, None, :3, 3]
    fingers = (fingers.reshape(len(pose), 2 * len(behind_tips), 3) @ axes + origin).reshape(fingers.shape)
    unseen, palm_unseen = around.hidden(fingers), around.hidden(np.array(palm, np.float32) @ axes + origin)
    hidden = np.column_stack([unseen[..., :4].mean(2), unseen[..., 4:].mean(2), palm_unseen.mean(1)])
    buried = np.asarray((unseen & around.covered(fingers)).any((1, 2)))
    return Candidates(pose, opening, anchor, instance, closing, hidden.astype(np.float32), buried)


def _frames(rotation: Floats, origin: Floats) -> Floats:
    frames = np.zeros((len(origin), 4, 4), np.float32)
    frames[:, :3, :3], frames[:, :3, 3], frames[:, 3, 3] = rotation, origin, 1
    return frames


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
