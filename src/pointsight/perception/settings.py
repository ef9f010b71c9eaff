"""The pipeline's settings. The runtime adds those that concern topics and TF."""

from typing import Any, Literal

from pydantic import ConfigDict, Field, model_validator

from pointsight.perception.frustum.settings import FrustumSettings
from pointsight.perception.indoor.settings import IndoorSettings
from pointsight.perception.tabletop.settings import TabletopSettings


class PipelineSettings(TabletopSettings, IndoorSettings, FrustumSettings):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    stages: Literal["street", "frustum", "indoor", "tabletop"] = Field(default="street", description="What is run")
    weights: str = Field(default="street", description="Shipped weights by name, or the path of a .safetensors file")
    device: Literal["auto", "cpu", "cuda"] = Field(default="auto", description="Where the network runs")
    engine: Literal["native", "spconv"] = Field(default="native", description="What runs the sparse convolutions")
    precision: Literal["auto", "float32", "float16"] = Field(default="auto", description="Of the sparse networks")
    threads: int = Field(default=2, ge=1, le=256, description="CPU threads, at most one for each core")
    min_score: float = Field(default=0.4, ge=0, le=1, description="Boxes that score less are not published")
    min_range: float = Field(default=0.3, ge=0, description="Nearer points are ignored, in metres")
    max_range: float = Field(default=100.0, gt=0, le=500, description="Farther points are ignored, in metres")

    obstacles: bool = Field(default=True, description="Compute `obstacles`")
    robot_height: float = Field(default=2.0, gt=0, le=10, description="What is higher above the ground is no obstacle")

    odometry: bool = Field(default=True, description="Compute `odometry`")
    flow: Literal["rigid", "flownet3d", "none"] = Field(default="rigid", description="How `flow` is computed")
    tracks: bool = Field(default=True, description="Compute `tracks`, and keep each detection's id from frame to frame")

    @model_validator(mode="before")
    @classmethod
    def _follow_stages(cls, values: Any) -> Any:
        """Each kind of stages has shipped weights of its own name."""
        return {"weights": values["stages"]} | values if isinstance(values, dict) and "stages" in values else values

    @model_validator(mode="after")
    def _check_ranges(self) -> "PipelineSettings":
        if self.min_range >= self.max_range:
            raise ValueError(f"min_range ({self.min_range}) must be less than max_range ({self.max_range})")
        return self
