"""An episode is one simulated table, one view of it, and the outcomes of grasps that were planned from that view.

Only the poses and outcomes are stored, about a kilobyte. The view is rendered again, with new noise, at every use.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.depth import pinhole, unproject
from pointsight.geometry.pose import make_pose, transform
from pointsight.perception.tabletop.candidates import measure
from pointsight.perception.tabletop.crops import crops
from pointsight.perception.tabletop.planner import GraspPlanner, Limits, in_turns, varied
from pointsight.perception.tabletop.scene import TableScene
from pointsight.perception.tabletop.settings import TabletopSettings
from pointsight.perception.tabletop.surroundings import Surroundings
from pointsight.simulation.cache import cached_arrays
from pointsight.simulation.depth_noise import TABLE_NOISE, DepthNoise
from pointsight.simulation.tabletop.items import Item
from pointsight.simulation.tabletop.layouts import Kind, Layout, lay_out
from pointsight.simulation.tabletop.views import look, pose_error, viewpoint
from pointsight.simulation.tabletop.world import HAND, World

BEST, OTHERS = 30, 18  # trials of the guide's favourites, and of candidates taken at random
OVERSIZED = 0.3  # the share of episodes with things that are too large, and can at best be taken by an edge
KINDS: tuple[Kind, ...] = ("packed", "packed", "pile", "pile", "pile", "stacked")
PLACED = np.dtype([("pose", "f2", 6), ("item", "u2"), ("scale", "f2")])  # a pose is a position and a rotation vector
TRIED = np.dtype([("pose", "f2", 6), ("opening", "f2"), ("outcome", "?", 2)])  # lifted, and clean

Examples = tuple[Floats, ...]  # the scorer's three inputs, then the outcomes (N, 2)


@dataclass
class Episodes:
    items: Sequence[Item]
    guide: str  # the scorer that picks the grasps to try
    folder: Path

    def played(self, seed: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """An episode's rows of PLACED and of TRIED, which are simulated only once."""
        with cached_arrays(self.folder / f"{seed}.npz", lambda: self._play(seed)) as stored:
            return stored["placed"], stored["tried"]

    def examples(self, seed: int, noise: Generator | None = None) -> Examples | None:
        """An episode's trials, if it has any. Without `noise`, the view is the very one that they were planned on."""
        placed, tried = self.played(seed)
        if not len(tried) or not (scene := _view(self._layout(placed), seed, noise)).instance.any():
            return None
        around, pose = Surroundings(scene), _unpacked(tried["pose"]).astype(np.float32)
        grasps = measure(around, pose, tried["opening"].astype(np.float32), pose[:, :3, 3], HAND)
        return (*crops(around, grasps, HAND), tried["outcome"].astype(np.float32))

    def _play(self, seed: int) -> dict[str, NDArray[Any]]:
        rng = np.random.default_rng([seed, 0])
        large = rng.random() < OVERSIZED  # otherwise every item fits the hand, at its own size or a little less
        placed = np.zeros(rng.choice([1, 2, 3, 3, 4, 4, 5, 5, 5, 7]), PLACED)
        placed["item"] = rng.choice(len(self.items) if large else self._fitting, len(placed))
        placed["scale"] = rng.uniform(*((0.9, 2.0) if large else (0.8, 1.05)), len(placed))
        settled = lay_out(rng, self._layout(placed).items, KINDS[rng.integers(len(KINDS))])
        placed["pose"] = _packed(settled.poses)
        world = World(settled.items, settled.poses)
        world.settle()
        scene = _view(self._layout(placed), seed, None)
        if not scene.instance.any() or np.abs(world.poses - settled.poses)[:, :3, 3].max() > 0.002:
            return {"placed": placed, "tried": np.zeros(0, TRIED)}

        limits = Limits(TabletopSettings(), scene, None)
        grasps, scores = self._planner.search(Surroundings(scene), HAND, limits, rng)
        others = in_turns(grasps.instance, rng.permutation(len(grasps)))[:OTHERS]
        grasps = grasps[np.union1d(varied(grasps, scores, min(BEST, 8 * len(placed))), others)]
        tried = np.zeros(len(grasps), TRIED)
        tried["pose"], tried["opening"] = _packed(grasps.pose), grasps.opening
        for row, (pose, opening) in enumerate(zip(grasps.pose, grasps.opening, strict=True)):
            world.rewind()
            outcome = world.attempt(pose_error(rng) @ pose, opening)
            tried["outcome"][row] = outcome.lifted is not None, outcome.clean
        return {"placed": placed, "tried": tried}

    def _layout(self, placed: NDArray[Any]) -> Layout:
        items = []
        for number, scale in zip(placed["item"], placed["scale"].tolist(), strict=True):
            item = self.items[number].scaled(scale)
            items.append(replace(item, density=item.density / max(scale, 1) ** 3))  # larger, but no heavier
        return Layout(tuple(items), _unpacked(placed["pose"]))

    @cached_property
    def _fitting(self) -> Ints:
        return np.flatnonzero([item.fits(np.eye(3)) for item in self.items])

    @cached_property
    def _planner(self) -> GraspPlanner:
        return GraspPlanner(TabletopSettings(grasp_weights=self.guide), "cpu")


def _view(layout: Layout, seed: int, noise: Generator | None) -> TableScene:
    """By the benchmark's camera or by some real kind, with objects merged and split as a network might leave them."""
    rng = np.random.default_rng([seed, 1])
    pose = viewpoint(rng, rng.triangular(20, 45, 90), rng.triangular(0.45, 0.62, 1.0))
    camera, faults = pinhole(512, 400, rng.uniform(400, 620)), DepthNoise.random(rng)
    faults = faults._replace(min_range=0.1, holes=faults.holes / 4, flying=faults.flying / 4)
    depth, items = look(layout, camera, pose, TABLE_NOISE if rng.random() < 0.65 else faults, noise or rng)
    seen = np.isfinite(depth).ravel()
    xyz = transform(pose, unproject(depth, camera).xyz.compress(seen, 0))
    instance = items.ravel()[seen] * (xyz[:, 2] > rng.uniform(0.003, 0.006))
    first, second = rng.integers(len(layout.items), size=2)
    if rng.random() < 0.25:
        instance[instance == first + 1] = second + 1
    if rng.random() < 0.15:
        rows = np.flatnonzero(instance == second + 1)
        instance[rows[(xyz[rows] - layout.poses[second, :3, 3]) @ rng.normal(size=3) > 0]] = len(layout.items) + 1
    return TableScene(pose, xyz, instance)


def _packed(poses: Floats) -> Floats:
    turns = Rotation.from_matrix(poses[:, :3, :3]).as_rotvec() if len(poses) else np.zeros((0, 3))
    return np.column_stack([poses[:, :3, 3], turns])


def _unpacked(rows: Floats) -> Floats:
    turns = Rotation.from_rotvec(rows[:, 3:].astype(float)).as_matrix()
    return np.array([make_pose(turn, place) for turn, place in zip(turns, rows[:, :3], strict=True)])
