"""`pointsight simulate grasps` and `pointsight simulate tabletop`."""

from __future__ import annotations

from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zlib import crc32

from rich.table import Table
from typer import Argument, Option

from pointsight.cli.console import console, progress
from pointsight.cli.options import Bag, Overwrite
from pointsight.cli.simulate_bag import Compact, write_bag
from pointsight.errors import PointsightError

if TYPE_CHECKING:
    from pointsight.geometry.boxes import Boxes
    from pointsight.geometry.cloud import Cloud
    from pointsight.perception.pipeline import Pipeline
    from pointsight.simulation.tabletop.items import Item
    from pointsight.simulation.tabletop.layouts import Kind
    from pointsight.simulation.tabletop.rounds import Try

KINDS: tuple[Kind, Kind] = ("packed", "pile")
UNSEEN_SEED = 77  # of procedural objects that no recipe trains on

Meshes = Annotated[Path | None, Argument(help="A folder of meshes; of YCB, the held-out quarter [default: made-up]")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same tables.")]


def grasps(
    meshes: Meshes = None,
    rounds: Annotated[int, Option(min=1, help="Of each kind, packed and pile.")] = 100,
    seed: Seed = 0,
    baseline: Annotated[bool, Option("--baseline", help="Also rank the candidates by geometry alone.")] = False,
    output: Annotated[Path | None, Option("--output", "-o", help="A JSON file of every try, to resume from.")] = None,
    config: Annotated[Path | None, Option(help="A parameter file, over the `tabletop` preset.")] = None,
    overrides: Annotated[list[str] | None, Option("--set", help="KEY=VALUE, over both.")] = None,
    training: Annotated[
        Path | None, Option(help="Instead, store ROUNDS episodes of trials for `pointsight train grasps -o TRAINING`.")
    ] = None,
) -> None:
    """Clear simulated tables with a floating hand in MuJoCo, and score the planner."""
    if training:
        if baseline or output or config:
            raise PointsightError(
                "--baseline, --output and --config are for the benchmark; leave them out with --training"
            )
        _make_trials(training, meshes, overrides or [], range(seed, seed + rounds))
        return

    from pointsight.models.weights import find_weights
    from pointsight.perception.pipeline import Pipeline
    from pointsight.perception.settings import PipelineSettings
    from pointsight.runtime.settings import load_settings
    from pointsight.simulation.tabletop.journal import Journal
    from pointsight.simulation.tabletop.rounds import play_round
    from pointsight.simulation.tabletop.world import HAND

    items, settings = _items(meshes), load_settings("tabletop", config, overrides or ())
    if settings.hand != HAND:
        raise PointsightError("the simulated hand is the Panda's; leave the gripper's settings as they are")
    pipelines = {"scorer": Pipeline(settings)}
    if baseline:
        pipelines["geometry"] = Pipeline(
            settings.model_copy(update={"grasp_weights": "antipodal", "min_grasp_score": 0})
        )
    terms = settings.model_dump(include=set(PipelineSettings.model_fields) - {"threads", "device"})
    files = [find_weights(name) for name in (settings.weights, settings.grasp_weights) if name != "antipodal"]
    terms |= {"objects": [item.name for item in items], "networks": [crc32(file.read_bytes()) for file in files]}
    journal = Journal(output, terms)
    played: dict[tuple[str, str], list[list[Try]]] = {pair: [] for pair in product(KINDS, pipelines)}
    with progress() as bar:
        for number, kind, ranker in bar.track(list(product(range(seed, seed + rounds), KINDS, pipelines))):
            if (name := f"{kind}/{ranker}/{number}") not in journal.rounds:
                journal.add(name, play_round(items, kind, number, partial(_plan, pipelines[ranker])))
            played[kind, ranker].append(journal.rounds[name])
    console.print(f"{rounds} rounds of each kind on {len(items)} objects, with 95% intervals")
    console.print(_summary(played))


def tabletop(
    output: Bag,
    meshes: Meshes = None,
    frames: Annotated[int, Option(min=1, help="How many tables, packed and piled in turn.")] = 10,
    seed: Seed = 0,
    compact: Compact = False,
    overwrite: Overwrite = False,
) -> None:
    """Render tables as the grasp benchmark sees them into a bag with /truth topics."""
    import numpy as np

    from pointsight.io.scan_messages import CAMERA_FRAME
    from pointsight.simulation.tabletop.rounds import fitting_layout
    from pointsight.simulation.tabletop.views import table_scan

    items, rng = _items(meshes), np.random.default_rng(seed)
    scans = (table_scan(fitting_layout(rng, items, KINDS[n % 2]), n, rng) for n in range(frames))
    write_bag(output, scans, frames, CAMERA_FRAME, compact=compact, overwrite=overwrite)


def _items(meshes: Path | None) -> list[Item]:
    from pointsight.simulation.tabletop.items import read_items
    from pointsight.simulation.tabletop.procedural import procedural_items

    return read_items(meshes, "unseen") if meshes else procedural_items(130, UNSEEN_SEED)


def _plan(pipeline: Pipeline, cloud: Cloud) -> Boxes:
    from pointsight.perception.frame import Frame

    found = pipeline(Frame(cloud)).grasps
    if found is None:
        raise PointsightError("only `stages: tabletop` plans grasps")
    return found


def _summary(played: dict[tuple[str, str], list[list[Try]]]) -> Table:
    from pointsight.simulation.tabletop.rounds import success_and_cleared

    table = Table("", "ranked by", "tries", "failed", "success", "cleared", box=None)
    for names, rounds in played.items():
        failed = [each.lifted is None for tries in rounds for each in tries]
        table.add_row(*names, *map(str, (len(failed), sum(failed), *success_and_cleared(rounds))))
    return table


def _make_trials(run: Path, meshes: Path | None, overrides: list[str], seeds: range) -> None:
    from pointsight.training.grasps.task import GraspRecipe, GraspTask
    from pointsight.training.run_folder import RunFolder
    from pointsight.training.tasks import load_recipe

    recipe = load_recipe("grasps", overrides)[1].model_copy(update={"meshes": meshes})
    assert isinstance(recipe, GraspRecipe)
    episodes = GraspTask(recipe, RunFolder(run, recipe).cache).episodes
    with progress() as bar:
        trials = sum(len(episodes.played(seed)[1]) for seed in bar.track(seeds, description="episodes"))
    console.print(f"Trials: {trials}\nFolder: {episodes.folder}")
