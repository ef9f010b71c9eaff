"""The settings that only the `tabletop` stages read."""

from pydantic import BaseModel


class TabletopSettings(BaseModel):
    pass
