"""The `pointsight` command. Each subcommand imports what is heavy only when it runs."""

import sys
from collections.abc import Sequence

import typer

from pointsight.cli.bench import bench
from pointsight.cli.console import errors
from pointsight.cli.convert import convert
from pointsight.cli.eval import evaluate
from pointsight.cli.info import info
from pointsight.cli.play import play
from pointsight.cli.run import run
from pointsight.cli.simulate import simulate
from pointsight.cli.train import train
from pointsight.errors import PointsightError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def pointsight() -> None:
    """Lidar or depth in; 3D boxes, point labels, scene flow, tracks and grasps out."""


for command in (run, play, info, convert):
    app.command()(command)
app.command("eval")(evaluate)
app.command()(train)
app.command()(bench)
app.add_typer(simulate, name="simulate")


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments, prog_name="pointsight")
    except (PointsightError, OSError) as error:  # a full disk or a folder that is read-only needs no traceback either
        errors.print(f"error: {error}", style="red")
        sys.exit(1)
