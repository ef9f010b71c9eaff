"""From the points that rise from a table to objects."""

from typing import NamedTuple

import numpy as np
import torch

from pointsight.geometry.arrays import Floats, Ints
from pointsight.models.instances import BACKGROUND, OBJECT, InstanceNetwork, InstanceOutput, agreement, describe
from pointsight.ops.sparse.engines import Engine, make_grid, network_input

MAX_SEEDS = 200
MIN_VOXELS = 12  # about 4 cm² of surface
MIN_NEW = 0.5  # the share of a seed's voxels that no better seed may have taken
STRAY = -8.0  # a voxel that agrees less than this with every object belongs to none


class Objects(NamedTuple):
    label: Ints  # (N,) uint16
    confidence: Floats  # (N,)
    instance: Ints  # (N,) uint32, from 1, or 0 for none
    score: Floats  # for each object


@torch.no_grad()
def separate(
    network: InstanceNetwork,
    xyz: Floats,
    eye: Floats,
    min_score: float = 0.5,
    engine: Engine = "native",
    precision: str = "auto",
) -> Objects:
    """`xyz` (N, 3) and the camera's position `eye` are in the table's frame."""
    if not len(xyz):
        return Objects(np.zeros(0, np.uint16), np.zeros(0, np.float32), np.zeros(0, np.uint32), np.zeros(0))
    voxels, x = describe(xyz, eye, network.settings.voxel)
    device = next(network.parameters()).device
    inputs = network_input(x, device, engine, precision), torch.from_numpy(voxels.centroids).to(device)
    output = InstanceOutput(*(part.cpu() for part in network(*inputs, make_grid(voxels.keys, engine))))
    confidence, label = (part.numpy() for part in output.labels.T.softmax(0).max(0))

    chosen = torch.from_numpy(np.flatnonzero(label == OBJECT))
    instance = np.zeros(len(voxels), np.uint32)
    sureness = output.quality[chosen].sigmoid().numpy() * confidence[chosen.numpy()]
    instance[chosen.numpy()], score = cluster(output.place[chosen], output.reach[chosen], sureness, min_score)
    label[(label == OBJECT) & (instance == 0)] = BACKGROUND
    own = voxels.of_point
    return Objects(label.astype(np.uint16).take(own), confidence.take(own), instance.take(own), score)


def cluster(place: torch.Tensor, reach: torch.Tensor, sureness: Floats, min_score: float) -> tuple[Ints, Floats]:
    """Each voxel's object from 1, and each object's score, best first. The surest free voxel seeds the next object."""
    free, weights, agreements, scores = np.ones(len(place), bool), torch.from_numpy(sureness), [], []
    for _ in range(MAX_SEEDS):
        if np.count_nonzero(free) < MIN_VOXELS:
            break
        seed = int(np.argmax(np.where(free, sureness, -1)))
        logits = agreement(place[seed, None], reach[seed, None], place)[0]
        share = weights * logits.sigmoid() ** 4 * torch.from_numpy(free) + 1e-12
        share /= share.sum()
        recentred = agreement((share @ place)[None], (share @ reach)[None], place)[0].numpy()
        members = recentred > 0
        new = members & free
        if np.count_nonzero(new) >= max(MIN_VOXELS, MIN_NEW * np.count_nonzero(members)):
            score = float(sureness[new].mean())
            if score >= min_score:
                agreements.append(recentred)
                scores.append(score)
        free &= ~members & (logits.numpy() <= 0)
    if not scores:
        return np.zeros(len(place), np.uint32), np.zeros(0)
    order = np.argsort(scores)[::-1]
    table = np.stack(agreements)[order]
    nearest = np.where(table.max(0) > STRAY, table.argmax(0) + 1, 0)
    kept, instance = np.unique(np.append(nearest, 0), return_inverse=True)
    return instance[:-1].astype(np.uint32), np.array(scores)[order][kept[1:] - 1]
