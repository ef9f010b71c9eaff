"""The settings that only the `frustum` stages read."""

from pydantic import BaseModel


class FrustumSettings(BaseModel):
    pass
