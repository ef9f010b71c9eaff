"""The `pointsight` command. Each subcommand imports what is heavy only when it runs."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.util import find_spec

import typer

from pointsight.cli.console import errors
from pointsight.cli.simulate import simulate
from pointsight.errors import PointsightError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def pointsight() -> None:
    """Lidar in; 3D boxes, point labels, scene flow and tracks out."""


for name in ("run", "play", "info", "convert", "eval", "train", "bench"):
    if find_spec(f"pointsight.cli.{name}"):
        app.command(name)(getattr(import_module(f"pointsight.cli.{name}"), name.replace("eval", "evaluate")))
app.add_typer(simulate, name="simulate")


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments, prog_name="pointsight")
    except (PointsightError, OSError) as error:  # a full disk or a folder that is read-only needs no traceback either
        errors.print(f"error: {error}", style="red")
        sys.exit(1)
