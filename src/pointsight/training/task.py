"""What the training loop needs to know about a model and its data."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from pointsight.models.weights import AnyNetwork, Network, load_weights
from pointsight.training.recipe import Recipe


class Task(ABC):
    """Built from a recipe, with `cache` as a folder for data that is slow to prepare. It must pickle."""

    RECIPE: ClassVar[type[Recipe]]
    network: Network
    notes: tuple[str, ...] = ()  # what the user should know about how the data is read

    @abstractmethod
    def __init__(self, recipe: Any, cache: Path) -> None: ...

    @abstractmethod
    def batch(self, rng: np.random.Generator) -> Any:
        """One step's data, which depends on nothing but `rng`. It may be drawn in another process."""

    @abstractmethod
    def losses(self, batch: Any) -> dict[str, Tensor]:
        """Named terms, whose sum is minimised. `self.network` is already on its device."""

    @abstractmethod
    def validate(self, network: Any) -> dict[str, float]:
        """Scores of the averaged network."""

    def finish(self, network: Any) -> None:  # noqa: B027
        """A last change to the averaged network, before it is saved."""


def load_or_build(kind: type[AnyNetwork], settings: Any, weights: str | None) -> AnyNetwork:
    """The network that a run starts with. Weights bring their own settings."""
    return load_weights(weights, kind) if weights else kind(settings)


def headlines(scores: dict[str, float], patterns: tuple[str, ...]) -> dict[str, float]:
    """The scores whose names end in one of the patterns, such as `iou/*`."""
    return {name: score for name, score in scores.items() if any(map(Path(name).match, patterns))}
