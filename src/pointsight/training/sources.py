"""What the tasks' sources of data have in common."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from pointsight.training.recipe import Strict

# The first seeds of simulated streets and rooms, far from those that benchmarks and users pick.
TRAINING_SEEDS, VALIDATION_SEEDS = 1_000_000, 9_000_000


class PathOrSimulated(Strict):
    path: Path | None = None
    split: str | None = None
    simulate: PositiveInt | None = Field(default=None, description="This many places or objects, in place of a path")

    @model_validator(mode="after")
    def _check(self) -> "PathOrSimulated":
        if (self.path is None) == (self.simulate is None):
            raise ValueError("a source needs either `path` or `simulate`")
        return self


def locate(root: Path, path: Path) -> Path:
    """Where a recipe's data lies. No shell has seen either path, so `~` is expanded here."""
    return root.expanduser() / path.expanduser()


def draw_source(shares: Sequence[float], rng: np.random.Generator) -> int:
    """The number of a source, each as often as its share says."""
    return int(rng.choice(len(shares), p=np.divide(shares, np.sum(shares))))
