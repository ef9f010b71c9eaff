"""`pointsight simulate rooms`."""

from itertools import chain, count, islice
from pathlib import Path
from typing import Annotated

from typer import Option

from pointsight.cli.options import Bag, Overwrite
from pointsight.cli.simulate_bag import Compact, write_bag


def rooms(
    output: Bag,
    frames: Annotated[int, Option(min=1, help="How many depth frames.")] = 50,
    seed: Annotated[int, Option(min=0, help="The same seed and options give the same frames.")] = 0,
    meshes: Annotated[Path | None, Option(help="ModelNet10's folder. Without it, furniture is made up.")] = None,
    split: Annotated[str, Option(help="Which of the meshes: train or test.")] = "train",
    room: Annotated[str | None, Option(help="Such as bedroom, office or bathroom. Random if omitted.")] = None,
    walk: Annotated[bool, Option("--walk", help="One room at 10 Hz, with a moving camera and a person.")] = False,
    width: Annotated[int, Option(min=32, max=1920, help="In pixels. The height is three quarters of it.")] = 320,
    noise: Annotated[bool, Option(help="Add the faults of a real depth camera.")] = True,
    compact: Compact = False,
    overwrite: Overwrite = False,
) -> None:
    """Render furnished rooms into a bag of depth images with /truth topics."""
    from pointsight.io.datasets.depth import FRAME
    from pointsight.simulation.rooms.library import Library
    from pointsight.simulation.rooms.views import room_views, room_walk

    library, height = Library(meshes, split), width * 3 // 4
    if walk:
        scans = room_walk(seed, library, frames, width=width, height=height, noisy=noise, kind=room)
    else:
        views = (room_views(each, library, width=width, height=height, noisy=noise, kind=room) for each in count(seed))
        scans = islice(chain.from_iterable(views), frames)
    write_bag(output, scans, frames, FRAME, compact=compact, overwrite=overwrite)
