"""Scene flow from FlowNet3D, for motion that is not rigid."""

import numpy as np
import torch

from pointsight.geometry.arrays import Floats
from pointsight.models.flownet3d import FlowNet3D
from pointsight.models.weights import load_weights


class LearnedFlow:
    def __init__(self, weights: str = "flownet3d", device: str | torch.device = "cpu") -> None:
        self._network = load_weights(weights, FlowNet3D).to(device)

    def __call__(self, previous: Floats, current: Floats) -> Floats:
        """How far (N, 3) each current point has come. Both clouds are off the ground, in the current level frame."""
        return displacements(self._network, previous, current)


@torch.no_grad()
def displacements(network: FlowNet3D, previous: Floats, current: Floats) -> Floats:
    if not len(previous) or not len(current):
        return np.zeros((len(current), 3), np.float32)
    before, _, _ = network.thin(previous, current)
    now, _, stand_in = network.thin(current, previous)
    moved, logit = network(before, now)
    return (moved * (logit > 0)[..., None])[0].numpy(force=True).take(stand_in, axis=0)
