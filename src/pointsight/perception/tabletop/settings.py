"""The settings that only the `tabletop` stages read."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, field_validator

from pointsight.perception.tabletop.gripper import GRIPPERS, Gripper

Length = Annotated[float, Field(ge=0, le=0.3)]
ZERO = (0.0, 0.0, 0.0)


class TabletopSettings(BaseModel):
    grasp_weights: str = Field(default="grasps", description="The grasp scorer: a shipped name or a file")
    max_grasps: int = Field(default=30, ge=0, le=500, description="How many grasps are published at most")
    min_grasp_score: float = Field(default=0.3, ge=0, le=1, description="Less likely grasps are not published")

    gripper: Literal["panda", "robotiq_2f85"] = Field(default="panda", description="Gives the sizes that are left at 0")
    gripper_opening: Length = Field(default=0.0, description="The widest gap between the pads, in metres")
    gripper_tip: Length = Field(default=0.0, description="From the grasp's pose to the fingertips, in metres")
    finger_size: tuple[Length, Length, Length] = Field(default=ZERO, description="Along the grasp's x, y and z")
    palm_size: tuple[Length, Length, Length] = Field(default=ZERO, description="Along the grasp's x, y and z")

    workspace: tuple[float, float, float, float, float, float] = Field(
        default=(-1e3, -1e3, -1e3, 1e3, 1e3, 1e3),
        description="A grasp's least x y z, then greatest, in the output frame",
    )
    approach_direction: tuple[float, float, float] = Field(
        default=ZERO, description="In the output frame; zero means straight down onto the support"
    )
    approach_angle: float = Field(default=90.0, ge=0, le=180, description="Degrees that an approach may stray from it")

    @field_validator("workspace")
    @classmethod
    def _check_workspace(cls, box: tuple[float, ...]) -> tuple[float, ...]:
        if any(low >= high for low, high in zip(box[:3], box[3:], strict=True)):
            raise ValueError("give the least x, y and z, then the greatest")
        return box

    @property
    def hand(self) -> Gripper:
        """The named gripper, with the sizes that are set in place of its own."""
        sizes = {"opening": self.gripper_opening, "tip": self.gripper_tip}
        sizes.update(zip(("finger_width", "finger_thickness", "finger_length"), self.finger_size, strict=True))
        sizes.update(zip(("palm_width", "palm_span", "palm_depth"), self.palm_size, strict=True))
        return GRIPPERS[self.gripper]._replace(**{name: size for name, size in sizes.items() if size})
