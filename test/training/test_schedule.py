import pytest
import torch

from pointsight.training import schedule as module
from pointsight.training.optimiser import newton_schulz
from pointsight.training.recipe import Recipe
from pointsight.training.schedule import Schedule


def run(monkeypatch, recipe, step=0, done=0.0):
    """The rates of a run whose steps take a second, after 10 s of preparation."""
    schedule, rates = Schedule(recipe, step, done, began=0.0), []
    monkeypatch.setattr(module.time, "monotonic", lambda: 10.0 + len(rates))
    while schedule.done < 1:
        rates.append(schedule.rate)
        schedule.advance()
    return rates


def test_a_run_by_the_clock_ends_on_time_with_its_rate_lowered(monkeypatch):
    rates = run(monkeypatch, Recipe(task="any", steps=10**6, minutes=5, learning_rate=1))
    assert len(rates) == 290
    assert rates[0] < 0.01 and max(rates) == 1 and rates[-1] == pytest.approx(0.02)


def test_a_resumed_run_takes_only_the_time_that_is_left(monkeypatch):
    assert len(run(monkeypatch, Recipe(task="any", steps=10**6, minutes=5), 200, 0.8)) == 50


def test_steps_end_a_run_that_is_quick_enough(monkeypatch):
    assert len(run(monkeypatch, Recipe(task="any", steps=100, minutes=5))) == 100


def test_newton_schulz_evens_out_singular_values():
    tall = torch.randn(2, 60, 20, generator=torch.Generator().manual_seed(0)) * torch.logspace(-1, 0, 20)
    values = torch.linalg.svdvals(newton_schulz(tall))
    assert values.min() > 0.6 and values.max() < 1.25
