"""The bag that each `pointsight simulate` command writes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pointsight.cli.console import console, progress

if TYPE_CHECKING:
    from pointsight.geometry.scan import Scan

Compact = Annotated[bool, Option("--compact", help="Keep only boxes and poses as truth.")]


def write_bag(
    output: Path, scans: Iterable[Scan], frames: int, frame_id: str, *, compact: bool, overwrite: bool
) -> None:
    """With `compact`, depth images are compressed, and the truth that repeats every point is left out."""
    from pointsight.io.bag_writer import BagWriter
    from pointsight.io.scan_messages import write_scans

    if compact:
        scans = (replace(scan, labels=None, flow=None) for scan in scans)
    with progress() as bar, BagWriter(output, overwrite=overwrite, compress=True) as bag:
        write_scans(bag, bar.track(scans, frames, description="frames"), frame_id, compress_depth=compact)
    console.print(f"Frames: {frames}\nBag:    {output}")
