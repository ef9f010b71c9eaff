"""FlowNet3D (Liu, Qi and Guibas, 2019): set convolutions, a flow embedding and set up-convolutions.

It is fitted to lidar in two ways. In place of colour, a point's input feature is its offset from the other sweep's
nearest point. And beside the displacement it says whether a point moves at all, so that what is static is exactly so.
"""

import torch
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat
from torch import Tensor, nn

from pointsight.geometry.arrays import Floats, Ints
from pointsight.models.set_abstraction import Ball, FeaturePropagation, LocalPointNet, Points, SetConv, SetUpConv
from pointsight.models.weights import Network
from pointsight.ops.points import group, nearest
from pointsight.ops.voxels import voxelise

SCALES = (0.12, 1.2)  # m: the offset is given twice, each time squashed so that one of this length reads as half
FEATURES = 4 * len(SCALES)


class FlowNet3DSettings(BaseModel):
    """Lengths are in metres."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    voxel: float = Field(default=0.25, gt=0, description="One point of each voxel goes in")
    spacings: tuple[PositiveFloat, PositiveFloat, PositiveFloat, PositiveFloat] = (0.35, 0.6, 1.2, 2.4)
    down: tuple[Ball, Ball, Ball, Ball] = (
        Ball(radius=0.5, neighbours=8, widths=(16, 32)),
        Ball(radius=1.0, neighbours=8, widths=(32, 48)),
        Ball(radius=2.0, neighbours=12, widths=(64, 96)),
        Ball(radius=4.0, neighbours=8, widths=(96, 128)),
    )
    embedding: Ball = Ball(radius=4.0, neighbours=24, widths=(48, 48))
    up: tuple[Ball, Ball, Ball] = (
        Ball(radius=4.0, neighbours=4, widths=(96, 96)),
        Ball(radius=2.0, neighbours=4, widths=(64, 64)),
        Ball(radius=1.0, neighbours=4, widths=(48, 48)),
    )
    head: int = Field(default=48, ge=1, description="The width of the last hidden layer")


class FlowNet3D(Network):
    KIND = "flownet3d"
    SETTINGS = FlowNet3DSettings

    def __init__(self, settings: FlowNet3DSettings) -> None:
        super().__init__(settings)
        first, second, third, fourth = (ball.widths[-1] for ball in settings.down)
        embedded = settings.embedding.widths[-1]
        up_third, up_second, up_first = (ball.widths[-1] for ball in settings.up)
        self.down = nn.ModuleList(map(SetConv, (FEATURES, first, embedded, third), settings.spacings, settings.down))
        self.embedding = LocalPointNet(second, settings.embedding, centre_width=second)
        self.up = nn.ModuleList(
            map(SetUpConv, (fourth, up_third, up_second), (third, second + embedded, first), settings.up)
        )
        self.propagate = FeaturePropagation([up_first + FEATURES, settings.head])
        self.head = nn.Linear(settings.head, 4)

    def forward(self, previous: Points, current: Points) -> tuple[Tensor, Tensor]:
        """How far each current point has come (B, N, 3), if it moves, and the logit (B, N) that it does."""
        first = self.down[0](current)
        second = self.down[1](first)
        before = self.down[1](self.down[0](previous))
        embedded = self.embedding(before, second.xyz, second.features)
        third = self.down[2](Points(second.xyz, embedded))
        points = self.down[3](third)
        skips = third, Points(second.xyz, torch.cat([second.features, embedded], 2)), first
        for up, skip in zip(self.up, skips, strict=True):
            points = up(points, skip)
        output = self.head(self.propagate(points, current).features)
        return output[..., :3], output[..., 3]

    def thin(self, xyz: Floats, other: Floats) -> tuple[Points, Ints, Ints]:
        """The input for a sweep (N, 3), given the other of its pair; the rows taken; and each row's stand-in."""
        voxels = voxelise(xyz, self.settings.voxel)
        taken = voxels.one_point_each()
        points, others = (torch.as_tensor(cloud, dtype=torch.float32)[None] for cloud in (xyz[taken], other))
        offset = points - group(others, nearest(others, points, 1)[..., 0])
        length = offset.norm(dim=2, keepdim=True)
        features = torch.cat([3 * part / (length + scale) for scale in SCALES for part in (offset, length)], 2)
        device = self.head.weight.device
        return Points(points.to(device), features.to(device)), taken, voxels.of_point
