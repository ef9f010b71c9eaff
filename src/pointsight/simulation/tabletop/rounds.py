"""The grasp benchmark: clear a table of five objects, with a planner that is shown nothing but depth images."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.stats import binomtest

from pointsight.errors import PointsightError
from pointsight.geometry.boxes import Boxes
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.depth import unproject
from pointsight.geometry.pose import make_pose
from pointsight.simulation.depth_noise import TABLE_NOISE
from pointsight.simulation.tabletop.items import FITS, Item
from pointsight.simulation.tabletop.layouts import Kind, Layout, lay_out
from pointsight.simulation.tabletop.views import CAMERA, look, pose_error, viewpoint
from pointsight.simulation.tabletop.world import World

OBJECTS = 5
FAILURES = 2  # in a row, which end a round
REDRAWS = 200

Plan = Callable[[Cloud], Boxes]  # from an organised cloud to grasps in its frame, best first


class Try(NamedTuple):
    score: float
    lifted: str | None  # the object's name


class Share(NamedTuple):
    value: float
    low: float  # of a 95% interval
    high: float

    def __str__(self) -> str:
        return f"{self.value:.1%} ({100 * self.low:.1f}–{100 * self.high:.1f})"


def play_round(items: Sequence[Item], kind: Kind, seed: int, plan: Plan) -> list[Try]:
    """The best grasp is tried, until the table is clear, nothing is offered, or two tries in a row fail."""
    rng = np.random.default_rng([seed, kind == "pile"])
    layout, camera_pose, error = fitting_layout(rng, items, kind), viewpoint(rng), pose_error(rng)
    tries: list[Try] = []
    failures = 0
    while layout.items and failures < FAILURES:
        world = World(layout.items, layout.poses)
        world.settle()
        depth, _ = look(Layout(layout.items, world.poses), CAMERA, camera_pose, TABLE_NOISE, rng)
        grasps = plan(unproject(depth, CAMERA))
        if not len(grasps):
            break
        pose = error @ camera_pose @ make_pose(grasps.rotation[0], grasps.centre[0])
        lifted = world.attempt(pose, grasps.size[0, 1]).lifted
        tries.append(Try(float(grasps.score[0]), None if lifted is None else layout.items[lifted].name))
        layout = Layout(layout.items, world.poses)
        layout, failures = (layout, failures + 1) if lifted is None else (layout.without(lifted), 0)
    return tries


def fitting_layout(rng: Generator, items: Sequence[Item], kind: Kind) -> Layout:
    """Five objects that fit the hand as they lie. One that comes to rest too wide is drawn again."""
    items = [item for item in items if item.fits(np.eye(3))]
    drawn = rng.choice(len(items), OBJECTS, replace=len(items) < OBJECTS) if items else np.zeros(0, int)
    for _ in range(REDRAWS if items else 0):
        layout = lay_out(rng, [items[index] for index in drawn], kind)
        wide = [not item.fits(pose[:3, :3]) for item, pose in zip(layout.items, layout.poses, strict=True)]
        if not any(wide):
            return layout
        drawn[wide] = rng.choice(len(items), sum(wide))
    raise PointsightError(f"the objects do not fit the hand; add some that lie under {FITS} m wide in some direction")


def success_and_cleared(rounds: Sequence[Sequence[Try]]) -> tuple[Share, Share]:
    """The shares of tries, and of objects, that were lifted."""
    lifted = [sum(each.lifted is not None for each in tries) for tries in rounds]
    return share(lifted, [len(tries) for tries in rounds]), share(lifted, [OBJECTS] * len(rounds))


def share(hits: Sequence[int], totals: Sequence[int]) -> Share:
    """A round's tries are not independent, so Wilson's interval is widened to that of a bootstrap over rounds."""
    if not sum(totals):
        return Share(0.0, 0.0, 1.0)
    drawn = np.random.default_rng(0).integers(len(hits), size=(2000, len(hits)))
    low, high = np.quantile(np.take(hits, drawn).sum(1) / np.take(totals, drawn).sum(1).clip(1), (0.025, 0.975))
    wilson = binomtest(sum(hits), sum(totals)).proportion_ci(method="wilson")
    return Share(sum(hits) / sum(totals), min(low, wilson.low), max(high, wilson.high))
