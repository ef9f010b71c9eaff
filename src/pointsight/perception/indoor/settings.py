"""The settings that only the `indoor` stages read."""

from pydantic import BaseModel, Field


class IndoorSettings(BaseModel):
    label_memory: float = Field(
        default=1.0, ge=0, le=60, description="Seconds over which `indoor` fuses labels by odometry; 0 for none"
    )
