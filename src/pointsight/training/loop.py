"""The training loop, for any task: resumable, on one process or on those that `torchrun` starts."""

import copy
import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import distributed, nn
from torch.utils.data import DataLoader, Dataset

from pointsight.errors import PointsightError
from pointsight.ops.memory import keep_freed_memory
from pointsight.ops.sparse.engines import pick_device
from pointsight.ops.threads import use_threads
from pointsight.training.optimiser import make_optimisers
from pointsight.training.recipe import Recipe
from pointsight.training.run_folder import RunFolder
from pointsight.training.schedule import Schedule
from pointsight.training.task import Task

SAVE_EVERY = 60.0  # seconds
AVERAGE_SPAN = 0.05  # the averaged weights remember about this share of the steps so far
MAX_GRADIENT = 5.0


@dataclass(frozen=True)
class Progress:
    step: int
    done: float  # the share of the run
    losses: dict[str, float]
    scores: dict[str, float] | None = None  # after a validation
    notes: tuple[str, ...] = ()


def train(kind: type[Task], recipe: Recipe, folder: Path, watch: Callable[[Progress], None] = lambda _: None) -> None:
    """Train in `folder`, from its checkpoint if it has one. Only the first process writes there and calls `watch`."""
    began = time.monotonic()
    use_threads(recipe.threads)
    keep_freed_memory()
    with _processes(pick_device(recipe.device)) as (rank, device):
        run = RunFolder(folder, recipe)
        torch.manual_seed(recipe.seed)
        task = kind(recipe, run.cache)
        network = task.network.to(device).train()
        average = copy.deepcopy(network).eval()
        optimisers = make_optimisers(network, recipe.weight_decay)
        parts = [network, average, *optimisers]
        schedule, saved = Schedule(recipe, *run.restore(parts), began), time.monotonic()
        if rank == 0:
            run.begin(schedule.step)
            watch(Progress(schedule.step, schedule.done, {}, notes=task.notes))
        for batch in _batches(task, recipe, range(schedule.step, recipe.steps if schedule.done < 1 else 0), rank):
            if recipe.freeze_norms and schedule.done >= 1 - recipe.freeze_norms:
                _freeze_norms(network)
            losses = _learn(task, batch, optimisers, schedule.rate, device)
            schedule.advance()
            step, done = schedule.step, _agree_on(schedule, device)
            if rank == 0:
                _blend(average, network, 1 / max(1.0, AVERAGE_SPAN * step))
                if done >= 1:
                    task.finish(average.eval())
                due = step % recipe.validate_every == 0 or done >= 1
                if due or time.monotonic() - saved > SAVE_EVERY:
                    run.save(step, done, parts, average)
                    saved = time.monotonic()
                scores = task.validate(average.eval()) if due else None
                run.log(step, losses, scores)
                watch(Progress(step, done, losses, scores))
            if done >= 1:
                break


def _learn(
    task: Task, batch: Any, optimisers: list[torch.optim.Optimizer], rate: float, device: torch.device
) -> dict[str, float]:
    with torch.autocast("cuda", torch.bfloat16) if device.type == "cuda" else nullcontext():
        losses = task.losses(batch)
    parameters, terms = list(task.network.parameters()), torch.stack([loss.float() for loss in losses.values()])
    task.network.zero_grad()
    terms.sum().backward()
    if distributed.is_initialized():
        _share_gradients(parameters)
    norm = nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT, foreach=True)
    *values, steepness = torch.cat([terms.detach(), norm[None]]).tolist()  # the step's one wait for a GPU
    if not math.isfinite(steepness):
        raise PointsightError("training diverged; the last checkpoint is kept. Start again with a lower learning_rate")
    for optimiser in optimisers:
        for group in optimiser.param_groups:
            group["lr"] = rate
        optimiser.step()
    return dict(zip(losses, values, strict=True))


def _agree_on(schedule: Schedule, device: torch.device) -> float:
    """The share done. Clocks differ, so every process takes the first one's."""
    if distributed.is_initialized() and schedule.recipe.minutes is not None:
        distributed.broadcast(done := torch.tensor(schedule.done, dtype=torch.float64, device=device), 0)
        schedule.done = done.item()
    return schedule.done


def _freeze_norms(network: nn.Module) -> None:
    """A batch of a few unlike clouds has noisy statistics, so let the weights settle on those that inference uses."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm1d) and module.training:
            module.eval()
            for buffer in module.buffers() if distributed.is_initialized() else ():
                distributed.broadcast(buffer, 0)


def _share_gradients(parameters: list[nn.Parameter]) -> None:
    """Average them over the processes, whose batches may leave different heads unused."""
    flat = torch.cat([(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in parameters])
    distributed.all_reduce(flat.div_(distributed.get_world_size()))
    for parameter, grad in zip(parameters, flat.split([p.numel() for p in parameters]), strict=True):
        parameter.grad = grad.view_as(parameter)


@torch.no_grad()
def _blend(average: nn.Module, network: nn.Module, share: float) -> None:
    means, values = (
        [value for value in (*module.parameters(), *module.buffers()) if value.is_floating_point()]
        for module in (average, network)
    )
    torch._foreach_lerp_(means, values, share)


@contextmanager
def _processes(device: torch.device) -> Iterator[tuple[int, torch.device]]:
    """This process's rank and its device."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield 0, device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield distributed.get_rank(), device
    finally:
        distributed.destroy_process_group()


@dataclass(frozen=True)
class _Steps(Dataset[Any]):
    """Each step's batch has its own seed, so a resumed run sees the same data as an unbroken one."""

    task: Task
    seed: int
    rank: int

    def __getitem__(self, step: int) -> Any:
        return self.task.batch(np.random.default_rng([self.seed, self.rank, step]))


def _batches(task: Task, recipe: Recipe, steps: range, rank: int) -> DataLoader[Any]:
    source = copy.copy(task)
    del source.network  # workers get a copy of the task, and must not touch the GPU
    return DataLoader(
        _Steps(source, recipe.seed, rank),
        batch_size=None,
        sampler=steps,
        collate_fn=_unchanged,
        num_workers=recipe.workers,
        worker_init_fn=_use_one_thread,
        multiprocessing_context="spawn" if recipe.workers else None,  # Numba's threads do not survive a fork
    )


def _use_one_thread(worker: int) -> None:
    use_threads(1)
    keep_freed_memory()


def _unchanged(batch: Any) -> Any:
    return batch
