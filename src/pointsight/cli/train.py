"""`pointsight train`."""

from pathlib import Path
from typing import Annotated

import typer

from pointsight.cli.console import console, progress


def train(
    recipe: Annotated[str, typer.Argument(help="A YAML file, or a shipped recipe's name")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The run's folder [default: runs/RECIPE]")
    ] = None,
    data: Annotated[Path | None, typer.Option(envvar="POINTSIGHT_DATA", help="Where relative data paths start")] = None,
    overrides: Annotated[list[str] | None, typer.Option("--set", help="KEY=VALUE, in place of the recipe's")] = None,
) -> None:
    """Train a network, or resume the run in the output folder."""
    from pointsight.training import loop
    from pointsight.training.tasks import load_recipe

    kind, settings = load_recipe(recipe, overrides or (), data)
    folder = output or Path("runs") / Path(recipe).stem
    smoothed: dict[str, float] = {}
    with progress() as bar:
        line = bar.add_task("preparing the data", total=100)

        def watch(now: loop.Progress) -> None:
            for note in now.notes:
                console.print(note)
            smoothed.update({name: 0.98 * smoothed.get(name, loss) + 0.02 * loss for name, loss in now.losses.items()})
            losses = "  ".join(f"{name} {loss:.3f}" for name, loss in smoothed.items())
            bar.update(line, completed=100 * now.done, description=losses)
            if now.scores is not None:
                console.print(f"step {now.step}: {losses}")
                for name, score in now.scores.items():
                    console.print(f"  {name:<44} {score:8.2f}")
            if now.done >= 1:
                console.print(f"The weights are in {folder / 'weights.safetensors'}")

        loop.train(kind, settings, folder, watch)
