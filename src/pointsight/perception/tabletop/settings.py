"""The settings that only the `tabletop` stages read."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, field_validator

from pointsight.perception.tabletop.gripper import GRIPPERS, Gripper

Length = Annotated[float, Field(ge=0.002, le=0.3)]
Vector = tuple[float, float, float]


class TabletopSettings(BaseModel):
    grasp_weights: str = Field(default="grasps", description="The grasp scorer: a shipped name or a file")
    max_grasps: int = Field(default=30, ge=0, le=500, description="How many grasps are published at most")
    min_grasp_score: float = Field(default=0.3, ge=0, le=1, description="Less likely grasps are not published")

    gripper: Literal["panda", "robotiq_2f85"] = Field(default="panda", description="Gives the sizes that are not set")
    gripper_opening: Length | None = Field(default=None, description="The widest gap between the pads, in metres")
    gripper_tip: Length | None = Field(default=None, description="From the grasp's pose to the fingertips, in metres")
    finger_size: tuple[Length, Length, Length] | None = Field(default=None, description="Width, thickness and length")
    palm_size: tuple[Length, Length, Length] | None = Field(default=None, description="Along the grasp's x, y and z")

    workspace: tuple[float, float, float, float, float, float] | None = Field(
        default=None, description="The least x y z, then the greatest, of a grasp's position in the output frame"
    )
    approach_direction: Vector | None = Field(
        default=None, description="In the output frame; without it, straight down onto the support"
    )
    approach_angle: float = Field(default=90.0, ge=0, le=180, description="Degrees that an approach may stray from it")

    @field_validator("workspace")
    @classmethod
    def _check_workspace(cls, box: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if box and any(low >= high for low, high in zip(box[:3], box[3:], strict=True)):
            raise ValueError("give the least x, y and z, then the greatest")
        return box

    @field_validator("approach_direction")
    @classmethod
    def _check_direction(cls, direction: Vector | None) -> Vector | None:
        if direction and not any(direction):
            raise ValueError("a direction cannot be zero")
        return direction

    @property
    def hand(self) -> Gripper:
        """The named gripper, with the sizes that are set in place of its own."""
        sizes = {"opening": self.gripper_opening, "tip": self.gripper_tip}
        sizes.update(zip(("finger_width", "finger_thickness", "finger_length"), self.finger_size or (), strict=False))
        sizes.update(zip(("palm_width", "palm_span", "palm_depth"), self.palm_size or (), strict=False))
        return GRIPPERS[self.gripper]._replace(**{name: size for name, size in sizes.items() if size is not None})
