"""`pointsight bench`."""

from __future__ import annotations

import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from pointsight.cli.console import console, errors
from pointsight.errors import PointsightError

if TYPE_CHECKING:
    from pointsight.geometry.cloud import Cloud

# Modules of cli.benchmarks.
GROUPS = ("network", "ground", "motion", "messages", "runs", "frustum", "indoor", "tabletop", "points", "pointnets")
SWEEPS = 30


def bench(
    source: Annotated[Path | None, typer.Argument(metavar="[INPUT]", help="[default: a simulated drive]")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the rows as JSON")] = False,
    only: Annotated[list[str] | None, typer.Option(help=f"Just this group: {', '.join(GROUPS)}")] = None,
    threads: Annotated[int, typer.Option(min=1, help="CPU threads, for us and for each peer")] = 2,
    points: Annotated[str, typer.Option(help="The input topic, where there are several")] = "",
) -> None:
    """Time each stage on the CPU, beside its peer where that is installed."""
    from pointsight.ops.memory import keep_freed_memory
    from pointsight.ops.threads import use_threads

    if unknown := set(only or ()) - set(GROUPS):
        raise PointsightError(f"there is no group {', '.join(sorted(unknown))}; choose from {', '.join(GROUPS)}")
    use_threads(threads)
    keep_freed_memory()
    with redirect_stdout(sys.stderr):  # some peers chatter
        clouds = _sweeps(source, points)
        errors.print(f"Timing sweeps of {len(clouds[0]):,} points on {threads} threads")
        groups = (import_module(f"pointsight.cli.benchmarks.{group}") for group in only or GROUPS)
        rows = [row for group in groups for row in group.rows(clouds)]
    if as_json:
        print(json.dumps([asdict(row) for row in rows], indent=2))
        return
    table = Table("", "ms", "peer", "peer ms", "speed-up", box=None)
    for row in rows:
        beside = () if row.peer_ms is None else (row.peer, f"{row.peer_ms:.2f}", f"{row.peer_ms / row.ms:.1f}×")
        table.add_row(row.name, f"{row.ms:.2f}", *beside)
    console.print(table)


def _sweeps(source: Path | None, topic: str) -> list[Cloud]:
    """The usable points of the first few sweeps."""
    from pointsight.io.messages.points import decode_cloud
    from pointsight.io.recording import open_recording
    from pointsight.io.topics import choose_points
    from pointsight.perception.points import UsablePoints
    from pointsight.perception.settings import PipelineSettings

    if source is None:
        from pointsight.simulation.street import street_drive

        clouds = [scan.cloud for scan in street_drive(0, SWEEPS, "hdl64", place="urban")]
    else:
        with open_recording(source) as recording:
            topic = choose_points({name: each.type for name, each in recording.topics.items()}, topic)
            clouds = [decode_cloud(message.decode()) for message in islice(recording.messages([topic]), SWEEPS)]
    if not clouds:
        raise PointsightError(f"{source} has no message on {topic}")
    settings = PipelineSettings()
    return [UsablePoints(cloud, None, settings.min_range, settings.max_range).cloud for cloud in clouds]
