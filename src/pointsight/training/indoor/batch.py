"""Samples as the network takes them. All that needs no network is done here, where a worker can do it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pointsight.geometry.arrays import Floats, Ints
from pointsight.models.room_features import LIFT, describe_room
from pointsight.ops.sparse.grid import Grid
from pointsight.ops.voxels import voxelise
from pointsight.training.indoor.sample import UNKNOWN, RoomSample

VOTERS = 1000  # voxels of each sample that vote, about
MIN_VOXELS = 8  # an object with fewer teaches no box


class Ballot(NamedTuple):
    """The voxels of one sample that vote, and its objects."""

    voters: Ints  # (N,) among the sample's voxels
    kind: Ints  # (N,)
    owner: Ints  # (N,)
    weight: Floats  # (N,) in the votes' loss; 0 off the boxes
    rows: Floats  # (M, 7)
    kinds: Ints  # (M,)


class Example(NamedTuple):
    keys: Ints  # (V,)
    centroids: Floats  # (V, 3)
    features: Floats  # (V, ROOM_FEATURES)
    targets: Floats  # (4, V): label, its pixels, kind, and its weight
    ballot: Ballot

    @classmethod
    def of(cls, sample: RoomSample, size: float, rng: np.random.Generator) -> Example:
        voxels = voxelise(sample.xyz, size, LIFT)
        features = describe_room(Grid(voxels.keys), voxels.centroids, size, sample.eye, sample.floor_seen)
        one = voxels.one_point_each()
        label, kind, owner = sample.label[one], sample.kind[one], sample.owner[one].astype(np.intp)
        sizes = np.bincount(owner + 1, minlength=len(sample.rows) + 1)
        seen = np.flatnonzero(sizes[1:] >= MIN_VOXELS)
        renumbered = np.full(len(sizes), UNKNOWN)
        renumbered[seen + 1] = np.arange(len(seen))
        # Small objects have few voxels, and would otherwise count for little.
        rarity = np.where(renumbered >= 0, np.maximum(sizes, 1) ** -0.6, 0).astype(np.float32)[owner + 1]
        chance = np.minimum(VOTERS / 2 * (rarity / (rarity.sum() + 5) + 1 / len(one)), 1)
        voters = np.flatnonzero(rng.random(len(one)) < chance)
        ballot = Ballot(
            voters,
            kind[voters],
            renumbered[owner[voters] + 1],
            rarity[voters] / chance[voters],
            sample.rows[seen],
            sample.kinds[seen],
        )
        pixels = voxels.mean(sample.pixels) * voxels.count * (label >= 0)
        targets = np.stack([label.clip(0), pixels, kind.clip(0), (kind >= 0) + 0.5 * (kind > 0) + 15 * rarity])
        return cls(voxels.keys, voxels.centroids, features, targets.astype(np.float32), ballot)


@dataclass(frozen=True)
class Batch:
    """Its large parts are tensors, which pass from a worker through shared memory."""

    keys: Tensor
    centroids: Tensor
    features: Tensor
    targets: Tensor
    starts: Ints  # (B + 1,) each sample's first voxel
    ballots: list[Ballot]
    rng: np.random.Generator

    @classmethod
    def of(cls, examples: Sequence[Example], rng: np.random.Generator) -> Batch:
        keys, centroids, features, targets, ballots = zip(*examples, strict=True)
        return cls(
            torch.from_numpy(Grid.of_batch(keys).keys),
            torch.from_numpy(np.concatenate(centroids)),
            torch.cat([torch.from_numpy(part).half() for part in features]),
            torch.cat([torch.from_numpy(part).half() for part in targets], 1),
            np.cumsum([0, *map(len, keys)]),
            list(ballots),
            rng,
        )
