"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

Preset = Annotated[str, Option(help="The settings to start from.")]
Config = Annotated[Path | None, Option(help="A ROS parameter file, applied over the preset.")]
Detections = Annotated[
    Path | None, Option(help="2D detections for a data set: lines of image, class, score, left, top, right, bottom.")
]
Overrides = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting. Repeatable.")]
Bag = Annotated[Path, Option("--output", "-o", help="The bag to write.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the bag if it exists.")]
