"""A training run on disk: its recipe, checkpoint, weights, scores and TensorBoard log."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from pointsight.errors import PointsightError, needs_extra
from pointsight.models.weights import Network, save_weights
from pointsight.training.recipe import MAY_CHANGE, Recipe

FORMAT = 1


class RunFolder:
    def __init__(self, path: Path, recipe: Recipe) -> None:
        self.path, self.cache, self._checkpoint = path, path / "cache", path / "checkpoint.pt"
        self._recipe = recipe.model_dump(mode="json", exclude=MAY_CHANGE)
        is_run = self.cache.is_dir() or (self._checkpoint.is_file() and (path / "recipe.json").is_file())
        if path.exists() and not is_run and (path.is_file() or any(path.iterdir())):
            raise PointsightError(f"{path} exists and is not a training run; choose another folder")
        self.cache.mkdir(parents=True, exist_ok=True)

    def restore(self, parts: Sequence[Any]) -> tuple[int, float]:
        """Load the checkpoint into networks and optimisers, and give the steps taken and the share of the run done."""
        if not self._checkpoint.exists():
            return 0, 0.0
        state = torch.load(self._checkpoint, map_location="cpu", weights_only=True)
        if state["format"] != FORMAT:
            raise PointsightError(f"{self._checkpoint} has format {state['format']}, not {FORMAT}; upgrade pointsight")
        changed = [key for key, value in state["recipe"].items() if self._recipe.get(key) != value]
        if changed:
            raise PointsightError(f"{self.path} holds a run with another {', '.join(changed)}; choose another folder")
        for part, saved in zip(parts, state["parts"], strict=True):
            part.load_state_dict(saved)
        return int(state["step"]), state.get("done", state["step"] / self._recipe["steps"])

    def begin(self, step: int) -> None:
        with needs_extra("training's log", "train"):
            from torch.utils.tensorboard import SummaryWriter
        (self.path / "recipe.json").write_text(json.dumps(self._recipe, indent=2))
        self._board = SummaryWriter(str(self.path / "tensorboard"), purge_step=step + 1)

    def save(self, step: int, done: float, parts: Sequence[Any], average: Network) -> None:
        save_weights(average, self.path / "weights.safetensors")
        states = [part.state_dict() for part in parts]
        state = {"format": FORMAT, "step": step, "done": done, "recipe": self._recipe, "parts": states}
        partial = self._checkpoint.with_suffix(".partial")
        with partial.open("wb") as file:
            torch.save(state, file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(self._checkpoint)

    def log(self, step: int, losses: dict[str, float], scores: dict[str, float] | None) -> None:
        for name, value in ({f"loss/{name}": loss for name, loss in losses.items()} | (scores or {})).items():
            self._board.add_scalar(name, value, step)
        if scores is not None:
            (self.path / "scores.json").write_text(json.dumps({"step": step} | scores, indent=2))
            self._board.flush()
