"""What the three tasks share."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from torch import Tensor

from pointsight.models.weights import AnyNetwork, Network, load_weights
from pointsight.ops.device import upload
from pointsight.training.pointnets.augment import Augmentation
from pointsight.training.recipe import Recipe, Strict


class PointSource(Strict):
    path: Path
    split: str | None = None


class PointRecipe(Recipe):
    batch: int = Field(default=32, ge=2, description="Shapes or blocks, for each process and step")
    augment: Augmentation = Augmentation()


def start_from(weights: str | None, kind: type[AnyNetwork], settings: Any, **labels: Any) -> AnyNetwork:
    """A network for the data's `labels`. Weights bring their settings, and their head if it has those labels."""
    if weights is None:
        return kind(settings.model_copy(update=labels))
    old = load_weights(weights, kind)
    if all(getattr(old.settings, key) == value for key, value in labels.items()):
        return old
    network = kind(old.settings.model_copy(update=labels))
    network.backbone = old.backbone
    return network


def beside(network: Network, *arrays: NDArray[Any]) -> list[Tensor]:
    """The arrays on the network's device."""
    device = next(network.parameters()).device
    return [upload(array, device) for array in arrays]


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**62))
