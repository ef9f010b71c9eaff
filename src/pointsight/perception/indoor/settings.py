"""The settings that only the `indoor` stages read."""

from pydantic import BaseModel


class IndoorSettings(BaseModel):
    pass
