"""`pointsight convert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pointsight.cli.console import console, progress
from pointsight.cli.options import Bag, Detections, Overwrite
from pointsight.errors import PointsightError


def convert(
    source: Annotated[Path, Argument(metavar="DATASET", help="A data set or a part of one, or a folder of scans.")],
    output: Bag,
    split: Annotated[str | None, Option(help="Part of the data set, such as val, 0003 or 00,01.")] = None,
    detections: Detections = None,
    compress: Annotated[bool, Option("--compress", help="Compress the bag with zstd.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Write a data set as a bag, with TF, calibration, images and /truth topics."""
    from pointsight.io.bag_writer import BagWriter
    from pointsight.io.recording import open_recording
    from pointsight.io.scan_messages import write_scans
    from pointsight.io.sighting_files import read_sightings

    sightings = read_sightings(detections) if detections else None
    with open_recording(source, split, sightings) as recording:
        dataset = recording.dataset
    if dataset is None:
        raise PointsightError(f"{source} is a bag already, which every command reads as it is")
    with BagWriter(output, overwrite=overwrite, compress=compress, inputs=[source]) as bag, progress() as bar:
        write_scans(bag, bar.track(dataset, description=dataset.layout), dataset.frame_id, sightings=sightings)
    console.print(f"Frames: {len(dataset)} ({dataset.layout})")
    console.print(f"Topics: {', '.join(sorted(bag.counts))}")
    console.print(f"Bag:    {output}")
