"""Whether a grasp will lift its object, from the points around the hand (after PointNetGPD)."""

import torch
from pydantic import BaseModel, ConfigDict, Field, PositiveInt
from torch import Tensor

from pointsight.models.perceptrons import Head, SharedMlp
from pointsight.models.weights import Network

# A point: x y z, its normal, its height, whether it is on the grasped object, and how far outside the pads it is.
POINT_FEATURES = 9
# A grasp: up, the line of sight, four differences between its two sides, their sums, and five more that have no side.
FACTS = 19
# The columns whose sign changes when a grasp is mirrored in x, and in y.
MIRRORED_POINTS, MIRRORED_FACTS = ([0, 3], [1, 4]), ([0, 3], [1, 4, 6, 7, 8, 9])


class GraspScorerSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    near: tuple[PositiveInt, ...] = Field(default=(32, 64, 128), min_length=1)
    far: tuple[PositiveInt, ...] = Field(default=(32, 64, 64), min_length=1)
    head: tuple[PositiveInt, ...] = Field(default=(256, 128), min_length=1)


class GraspScorer(Network):
    KIND = "grasp scorer"
    SETTINGS = GraspScorerSettings
    calibration: Tensor  # the scale and shift that turn the first logit into the log-odds of success

    def __init__(self, settings: GraspScorerSettings) -> None:
        super().__init__(settings)
        self.near, self.far = SharedMlp([POINT_FEATURES, *settings.near]), SharedMlp([POINT_FEATURES, *settings.far])
        self.facts = SharedMlp([FACTS, 64])
        self.head = Head([settings.near[-1] + settings.far[-1] + 64, *settings.head], 2, dropout=0.1)
        self.register_buffer("calibration", torch.tensor([1.0, 0.0]))

    def forward(self, near: Tensor, far: Tensor, facts: Tensor) -> Tensor:
        """Logits (B, 2), that the object is lifted and that the approach touches nothing, from points (B, K, 9)."""
        return self.head(torch.cat([self.near.pooled(near), self.far.pooled(far), self.facts(facts)], 1))

    def chance(self, logits: Tensor) -> Tensor:
        return torch.sigmoid(logits[:, 0].double() * self.calibration[0] + self.calibration[1])
