"""Objects packed upright, dropped in a pile or stacked, and left to settle."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from pointsight.geometry.arrays import Floats, Ints
from pointsight.geometry.pose import make_pose, transform, yaw_rotation
from pointsight.simulation.meshes import join_triangles
from pointsight.simulation.tabletop.items import Item

Kind = Literal["packed", "pile", "stacked"]


@dataclass(frozen=True)
class Layout:
    """On the plane z = 0, about the origin."""

    items: tuple[Item, ...]
    poses: Floats  # (K, 4, 4)

    def triangles(self) -> tuple[Floats, Ints, Ints]:
        """Vertices, faces and each face's item, without the table."""
        placed = [transform(pose, item.vertices) for item, pose in zip(self.items, self.poses, strict=True)]
        vertices, faces = join_triangles(placed, [item.faces for item in self.items])
        owners = np.arange(len(self.items)).repeat([len(item.faces) for item in self.items])
        return vertices.astype(np.float32), faces.astype(np.int32), owners

    def without(self, index: int) -> Layout:
        return Layout(self.items[:index] + self.items[index + 1 :], np.delete(self.poses, index, 0))


def lay_out(rng: Generator, items: Sequence[Item], kind: Kind) -> Layout:
    """These items, put down in turn. A stacked one stands on what is below it, or else is packed."""
    from pointsight.simulation.tabletop.world import World  # a `Layout` alone needs no MuJoCo

    world = World(items, np.array([make_pose(None, (0, 0, 10 + 2 * index)) for index in range(len(items))]))
    for index, item in enumerate(items):
        rotation = yaw_rotation(rng.uniform(0, 2 * np.pi))
        if kind == "pile":
            rotation = Rotation.from_quat(rng.normal(size=4)).as_matrix()
        pose = make_pose(rotation, (0, 0, 0.001 - (item.vertices @ rotation[2]).min()))
        on_top = kind == "pile" or (kind == "stacked" and index > 0 and rng.random() < 0.5)
        pose[:2, 3] = world.poses[rng.integers(index), :2, 3] if on_top and kind == "stacked" else 0
        pose[:2, 3] += rng.uniform(-1, 1, 2) * (0.01 if kind == "stacked" else 0.04)
        reach = 0.04  # m; it grows until there is room, so the items end up close
        world.place(index, pose)
        while world.collides(index):
            if on_top:
                pose[2, 3] += 0.005
            else:
                pose[:2, 3], reach = rng.uniform(-reach, reach, 2), reach * 1.05
            world.place(index, pose)
    world.settle()
    return Layout(tuple(items), world.poses)
