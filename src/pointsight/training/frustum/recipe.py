"""The fields of a `frustum` recipe."""

from pathlib import Path

from pydantic import Field, PositiveInt

from pointsight.models.frustum.network import FrustumNetworkSettings
from pointsight.training.recipe import Recipe, Strict
from pointsight.training.street.recipe import Source


class FrustumSource(Source):
    """A data set with boxes, or simulated places."""

    rooms: bool = Field(default=False, description="Simulate a depth camera in rooms, whose things have no class")
    objects: PositiveInt = Field(default=100, description="The most that are cut from one sweep")


class Validation(Strict):
    path: Path
    split: str | None = None
    detections: Path = Field(description="2D boxes, as `pointsight run --detections` takes them")


class FrustumRecipe(Recipe):
    model: FrustumNetworkSettings = Field(default=FrustumNetworkSettings(), description="Unless `weights` has its own")
    box_weights: str | None = Field(default=None, description="A street model, whose box network starts the refiner")
    data: tuple[FrustumSource, ...] = Field(min_length=1)
    validation: Validation | None = None
    batch: PositiveInt = Field(default=64, ge=2, description="Frustums, for each process and step")
    cache: Path | None = Field(default=None, description="A folder for frustums and simulated sweeps that runs share")
