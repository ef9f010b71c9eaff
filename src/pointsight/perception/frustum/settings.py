"""The settings that only the `frustum` stages read."""

from pydantic import BaseModel, Field, field_validator


class FrustumSettings(BaseModel):
    detector: str = Field(
        default="PekingU/rtdetr_v2_r18vd", description="The 2D detector for images: a Hugging Face hub id or a folder"
    )
    classes: str = Field(default="", description="Names for the 2D detector's classes, as in `0=person, 2=car`")

    @field_validator("classes")
    @classmethod
    def _check_classes(cls, text: str) -> str:
        renamings(text)
        return text


def renamings(classes: str) -> dict[str, str]:
    pairs = [[word.strip() for word in pair.split("=")] for pair in classes.split(",") if pair.strip()]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise ValueError("it should read `THEIRS=OURS, THEIRS=OURS`")
    return dict(pairs)
