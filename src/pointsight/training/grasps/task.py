"""The `grasps` task: the scorer learns from trials in physics, which are made as they are first needed."""

import zlib
from pathlib import Path

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor
from torch.nn import functional

from pointsight.geometry.arrays import Floats
from pointsight.models.grasp_scorer import MIRRORED_FACTS, MIRRORED_POINTS, GraspScorer, GraspScorerSettings
from pointsight.training.recipe import Recipe
from pointsight.training.sources import locate
from pointsight.training.task import Task, load_or_build

CALIBRATION_SEEDS, VALIDATION_SEEDS = 10**9, 2 * 10**9  # where their episodes start
CLEAN = 0.3  # the weight of the second output, which only teaches the shared layers


class GraspRecipe(Recipe):
    model: GraspScorerSettings = Field(GraspScorerSettings(), description="Not used with `weights`")
    meshes: Path | None = Field(None, description="A folder of objects; YCB's held-out quarter is never used")
    procedural: PositiveInt = Field(400, description="Made-up objects, beside the meshes")
    episodes: PositiveInt = Field(2000, description="Tables, each with up to 48 trials")
    held_back: PositiveInt = Field(60, description="More episodes to calibrate on, and as many to validate on")
    guide: str = Field("antipodal", description="The scorer whose favourites are tried most")
    replayed: PositiveInt = Field(1, description="Episodes that join the memory at each step")
    memory: PositiveInt = Field(60_000, description="Trials that are kept on the device, at 3.5 kB each")
    batch: PositiveInt = Field(256, description="Trials drawn from the memory at each step")


class GraspTask(Task):
    """Rendering cannot keep up with a GPU, so each step learns from a memory of the recent steps' trials."""

    RECIPE = GraspRecipe
    network: GraspScorer

    def __init__(self, recipe: GraspRecipe, cache: Path) -> None:
        from pointsight.simulation.tabletop.items import read_items
        from pointsight.simulation.tabletop.procedural import procedural_items
        from pointsight.training.grasps.episodes import Episodes

        self.recipe = recipe
        self.network = load_or_build(GraspScorer, recipe.model, recipe.weights)
        meshes = read_items(locate(recipe.data_root, recipe.meshes), "train") if recipe.meshes else []
        items = meshes * 2 + procedural_items(recipe.procedural)  # scans count double
        cast = zlib.crc32(" ".join(item.name for item in items).encode())  # episodes name their items by number
        self.episodes = Episodes(items, recipe.guide, cache / f"episodes-{cast:08x}")
        self._memory: list[Tensor] = []
        self._remembered = 0

    def batch(self, rng: np.random.Generator) -> list[Tensor]:
        found: list[tuple[Floats, ...]] = []
        while len(found) < self.recipe.replayed:
            if examples := self.episodes.examples(int(rng.integers(self.recipe.episodes)), rng):
                found.append(examples)
        return [torch.from_numpy(np.concatenate(each)).half() for each in zip(*found, strict=True)]

    def losses(self, batch: list[Tensor]) -> dict[str, Tensor]:
        *inputs, outcomes = self._recall(batch)
        surprise = functional.binary_cross_entropy_with_logits(
            self.network(*_mirrored(*inputs)), outcomes, reduction="none"
        ).mean(0)
        return {"lifted": surprise[0], "clean": CLEAN * surprise[1]}

    def finish(self, network: GraspScorer) -> None:
        """Platt's scaling, with his softened targets, on episodes that were not learned from."""
        logits, lifted = (torch.cat(each).double() for each in self._judged(network, CALIBRATION_SEEDS))
        yes, no = lifted.sum(), (1 - lifted).sum()
        targets = torch.where(lifted > 0, (yes + 1) / (yes + 2), 1 / (no + 2))
        line = torch.tensor([1.0, 0.0], dtype=torch.float64, requires_grad=True)
        solver = torch.optim.LBFGS([line], max_iter=50, line_search_fn="strong_wolfe")

        def surprise() -> Tensor:
            solver.zero_grad()
            loss = functional.binary_cross_entropy_with_logits(logits[:, 0] * line[0] + line[1], targets)
            loss.backward()
            return loss

        solver.step(surprise)
        network.calibration.copy_(line.detach())

    def validate(self, network: GraspScorer) -> dict[str, float]:
        logits, outcomes = self._judged(network, VALIDATION_SEEDS)
        best = [lifted[each[:, 0].argmax()] for each, lifted in zip(logits, outcomes, strict=True)]
        chance, lifted = network.chance(torch.cat(logits).to(network.calibration.device)).cpu(), torch.cat(outcomes)
        tenth = (chance * 10).long().clamp(max=9)
        return {
            "trials/lifted": 100 * lifted.mean().item(),
            "best/lifted": 100 * torch.stack(best).mean().item(),
            "accuracy": 100 * ((chance > 0.5) == lifted.bool()).float().mean().item(),
            "log_loss": functional.binary_cross_entropy(chance, lifted.double()).item(),
            "calibration_error": 100 * tenth.bincount(chance - lifted).abs().sum().item() / len(lifted),
        }

    def _recall(self, batch: list[Tensor]) -> list[Tensor]:
        """Add to the memory in place of the oldest, and draw from it."""
        size, device = self.recipe.memory, self.network.calibration.device
        self._memory = self._memory or [each.new_empty((size, *each.shape[1:]), device=device) for each in batch]
        rows = (torch.arange(len(batch[0]), device=device) + self._remembered) % size
        for kept, new in zip(self._memory, batch, strict=True):
            kept[rows] = new.to(device, non_blocking=True)
        self._remembered += len(rows)
        drawn = torch.randint(min(self._remembered, size), (self.recipe.batch,), device=device)
        return [kept[drawn].float() for kept in self._memory]

    @torch.no_grad()
    def _judged(self, network: GraspScorer, first_seed: int) -> tuple[list[Tensor], list[Tensor]]:
        """For each held-back episode, the logits and whether each trial lifted."""
        logits: list[Tensor] = []
        lifted, seed = [], first_seed
        while len(logits) < self.recipe.held_back:
            if examples := self.episodes.examples(seed):
                *inputs, outcomes = map(torch.from_numpy, examples)
                logits.append(network(*(each.to(network.calibration.device) for each in inputs)).cpu())
                lifted.append(outcomes[:, 0])
            seed += 1
        return logits, lifted


def _mirrored(near: Tensor, far: Tensor, facts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """In place, each at random in x and in y, which changes no outcome."""
    for of_points, of_facts in zip(MIRRORED_POINTS, MIRRORED_FACTS, strict=True):
        sign = torch.randint(2, (len(facts), 1), device=facts.device) * 2 - 1
        for values, columns in ((near, of_points), (far, of_points), (facts[:, None], of_facts)):
            for column in columns:
                values[..., column] *= sign
    return near, far, facts
