"""What every recipe says. Each task adds its own fields."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Recipe(Strict):
    task: str
    weights: str | None = Field(default=None, description="Start from these: a shipped name or a file")
    steps: PositiveInt = 2000
    learning_rate: PositiveFloat = 0.004
    weight_decay: NonNegativeFloat = 0.05
    freeze_norms: float = Field(default=0.0, ge=0, le=1, description="The last share of steps, with fixed batch norms")
    seed: NonNegativeInt = 0

    # These may change when a run resumes.
    minutes: PositiveFloat | None = Field(default=None, description="End by then, if `steps` would take longer")
    validate_every: PositiveInt = 1000
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: PositiveInt = Field(default=2, description="For each process")
    workers: NonNegativeInt = Field(default=0, description="Processes that prepare batches; with 0, the trainer does")
    data_root: Path = Field(default=Path(), description="Where relative data paths start")


MAY_CHANGE = {"minutes", "validate_every", "device", "threads", "workers", "data_root"}
