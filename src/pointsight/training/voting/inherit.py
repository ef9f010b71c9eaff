"""Starting from trained weights, with classes that may differ from theirs."""

from typing import TypeVar

import torch

from pointsight.errors import PointsightError
from pointsight.models.voting import VotingNetwork, VotingSettings
from pointsight.models.weights import load_weights

BACKGROUND = ("",)  # the first column of the heads that tell objects apart
Voting = TypeVar("Voting", bound=VotingNetwork)


def start_network(kind: type[Voting], wanted: VotingSettings, weights: str | None) -> Voting:
    """A class that `weights` also has keeps what it learnt, and a new one starts afresh, as does another backbone."""
    if weights is None:
        return kind(wanted)
    old = load_weights(weights, kind)
    given = wanted.model_dump(exclude_unset=True)
    for key in given.keys() - {"labels", "boxes", "box_points", "voxel", "backbone"}:
        if given[key] != getattr(old.settings, key):
            raise PointsightError(f"model.{key} differs from that of the weights {weights}; leave one of them out")
    new = kind(old.settings.model_copy(update=given | {"calibration": {}}))
    state, fresh = old.state_dict(), new.state_dict()
    if type(new.backbone) is not type(old.backbone):
        state = {key: value if key.startswith("backbone.") else state[key] for key, value in fresh.items()}
    labels, boxes = (old.settings.labels, new.settings.labels), (old.settings.boxes, new.settings.boxes)
    objects = (BACKGROUND + boxes[0], BACKGROUND + boxes[1])
    for head, (before, after) in {"labels": labels, "objects": objects, "boxnet.classes": objects}.items():
        for key in (f"{head}.weight", f"{head}.bias"):
            columns = [
                state[key][..., before.index(name)] if name in before else fresh[key][..., column]
                for column, name in enumerate(after)
            ]
            state[key] = torch.stack(columns, -1)
    new.load_state_dict(state)
    return new
