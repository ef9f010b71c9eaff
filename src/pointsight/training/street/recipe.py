"""The fields of a `street` recipe."""

from pydantic import Field, PositiveFloat, PositiveInt

from pointsight.models.voting import VotingSettings
from pointsight.training.recipe import Recipe
from pointsight.training.sources import PathOrSimulated


class Source(PathOrSimulated):
    """A data set, or simulated sweeps."""

    sensor: str | None = Field(default=None, description="The simulated lidar; without it, a random one for each place")
    height: PositiveFloat | None = Field(default=None, description="Its height; without it, a random one")
    share: PositiveFloat = Field(default=1.0, description="How often it is drawn, relative to the other sources")
    names: dict[str, tuple[str, ...]] = Field(
        default={}, description="A class of this data, and those of ours that it may be"
    )
    unboxed: tuple[str, ...] = Field(default=(), description="Box classes that appear in this data without a box")
    paste: bool = Field(default=False, description="Exchange objects with the other sources that say so")


class StreetRecipe(Recipe):
    model: VotingSettings = Field(default=VotingSettings(), description="Fields that are left out follow `weights`")
    data: tuple[Source, ...] = Field(min_length=1)
    validation: dict[str, Source] = Field(default={}, description="What is scored, by name")
    calibration: tuple[Source, ...] = Field(default=(), description="Sweeps to fit the scores to, at the end")
    batch_voxels: PositiveInt = Field(default=40_000, description="For each process and step")
    insert: float = Field(default=0.0, ge=0, le=1, description="Share of pieces that simulated objects are cast into")
    teacher: str | None = Field(default=None, description="Weights that label the points of data that has only boxes")
