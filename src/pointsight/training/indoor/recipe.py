"""The fields of an `indoor` recipe."""

from pathlib import Path

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from pointsight.models.indoor import IndoorNetworkSettings
from pointsight.training.recipe import Recipe, Strict


class RoomSource(Strict):
    """A data set of depth images, or simulated rooms."""

    path: Path | None = Field(default=None, description="The data set; with `simulate`, the meshes of the furniture")
    split: str | None = None
    simulate: PositiveInt | None = Field(default=None, description="This many rooms, each seen from several places")
    share: PositiveFloat = Field(default=1.0, description="How often it is drawn, relative to the other sources")
    trust: PositiveFloat = Field(default=1.0, description="The weight of its point labels")
    cameras: NonNegativeInt = Field(default=0, description="Copies of each frame with a random camera's faults added")
    unsure: tuple[str, ...] = Field(default=(), description="Labels whose points may or may not be on a boxed object")

    @model_validator(mode="after")
    def _check(self) -> "RoomSource":
        if self.path is None and self.simulate is None:
            raise ValueError("a source needs `path`, `simulate` or both")
        return self


class IndoorRecipe(Recipe):
    model: IndoorNetworkSettings = Field(default=IndoorNetworkSettings(), description="Left out, as in `weights`")
    data: tuple[RoomSource, ...] = Field(min_length=1)
    validation: dict[str, RoomSource] = Field(default={}, description="What is scored, by name")
    calibration: tuple[RoomSource, ...] = Field(default=(), description="Frames to fit the scores to, at the end")
    batch_voxels: PositiveInt = Field(default=40_000, description="For each process and step")
