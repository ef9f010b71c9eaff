"""How far a run has come, by its steps or by the clock, and the learning rate that goes with that."""

import time

from pointsight.training.recipe import Recipe

WARM_UP = 0.03  # share of the run
DECAY = 0.7  # the last share of the run, over which the rate falls linearly
SLOW_STEPS = 3  # the first ones, in which kernels compile


class Schedule:
    """`began` is when this sitting did, by `time.monotonic`. `step` and `done` are from its checkpoint."""

    def __init__(self, recipe: Recipe, step: int, done: float, began: float) -> None:
        self.recipe, self.step, self.done = recipe, step, done
        self._first_step, self._done_before, self._steady = step, done, began
        self._deadline = None if recipe.minutes is None else began + (1 - done) * 60 * recipe.minutes

    @property
    def rate(self) -> float:
        ahead = max(self.done, (self.step + 1) / self.recipe.steps)
        return self.recipe.learning_rate * min(ahead / WARM_UP, 1.0, max((1 - ahead) / DECAY, 0.02))

    def advance(self) -> None:
        self.step, now = self.step + 1, time.monotonic()
        self.done = max(self.done, self.step / self.recipe.steps)
        if self.step <= self._first_step + SLOW_STEPS:
            self._steady = now
        elif self._deadline is not None:
            spent = (now - self._steady) / (self._deadline - self._steady) if now < self._deadline else 1.0
            self.done = max(self.done, 1 - (1 - self._done_before) * (1 - spent))
