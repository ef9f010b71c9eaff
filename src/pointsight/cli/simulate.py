"""`pointsight simulate`."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from pointsight.cli.console import console, progress
from pointsight.cli.options import Overwrite
from pointsight.cli.simulate_bag import write_bag
from pointsight.cli.simulate_rooms import rooms
from pointsight.cli.simulate_tabletop import grasps, tabletop
from pointsight.errors import PointsightError

simulate = Typer(help="Make labelled synthetic scenes.", no_args_is_help=True, rich_markup_mode=None)
simulate.command()(rooms)
simulate.command()(grasps)
simulate.command()(tabletop)


@simulate.command()
def street(
    output: Annotated[Path, Option("--output", "-o", help="The bag or folder to write.")],
    frames: Annotated[int, Option(min=1, help="How many sweeps.")] = 50,
    seed: Annotated[int, Option(min=0, help="The same seed and options give the same scans.")] = 0,
    sensor: Annotated[str | None, Option(help="Such as vlp16, hdl64, os1_128 or mid360. Random if omitted.")] = None,
    height: Annotated[float | None, Option(help="Of the sensor, in metres. Random if omitted.")] = None,
    place: Annotated[str | None, Option(help="Such as urban, highway, campus or indoor. Random if omitted.")] = None,
    folder: Annotated[bool, Option("--folder", help="Write a training folder, with a new place per frame.")] = False,
    skew: Annotated[bool, Option("--skew", help="Move during each sweep, and give points their times.")] = False,
    compact: Annotated[bool, Option("--compact", help="Round points, and keep only boxes and poses as truth.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Ray-cast a drive into a bag with /truth topics, or many places into a training folder."""
    from pointsight.simulation.export import compacted, write_folder
    from pointsight.simulation.street import street_drive, street_scan

    if folder and (skew or compact or overwrite):
        raise PointsightError("--skew, --compact and --overwrite are for bags; leave them out with --folder")
    if folder:  # its box format cannot lean, so the sensor is level
        with progress() as bar:
            seeds = bar.track(range(seed, seed + frames), description="places")
            write_folder(output, (street_scan(each, sensor, height=height, tilt=0, place=place) for each in seeds))
        console.print(f"Frames: {frames}\nFolder: {output}")
    else:
        drive = street_drive(seed, frames, sensor, height=height, place=place, skew=skew)
        scans = map(compacted, drive) if compact else drive
        write_bag(output, scans, frames, "lidar", compact=compact, overwrite=overwrite)
