"""AdamW, with orthogonalised momentum (Muon) for the hidden sparse layers, which then need far fewer steps."""

from typing import Any

import torch
from torch import Tensor, nn

from pointsight.models.layers import SparseLayer

WARM_UP = 0.03  # share of the steps
DECAY = 0.7  # the last share of the steps, over which the rate falls linearly


def rate_at(step: int, steps: int) -> float:
    """The share of the full learning rate to use."""
    done = (step + 1) / steps
    return min(done / WARM_UP, 1.0, max((1 - done) / DECAY, 0.02))


def make_optimisers(network: nn.Module, weight_decay: float) -> list[torch.optim.Optimizer]:
    hidden = {id(m.weight): m.weight for m in network.modules() if isinstance(m, SparseLayer) and m.norm is not None}
    others = [parameter for parameter in network.parameters() if id(parameter) not in hidden]
    groups: list[dict[str, Any]] = [
        {"params": [parameter for parameter in others if parameter.ndim > 1], "weight_decay": weight_decay},
        {"params": [parameter for parameter in others if parameter.ndim <= 1], "weight_decay": 0.0},
    ]
    adam = torch.optim.AdamW(groups, betas=(0.9, 0.99), foreach=True)
    return [adam, Muon([{"params": list(hidden.values())}], {"lr": 0.0, "weight_decay": weight_decay})]


class Muon(torch.optim.Optimizer):
    """Steps along the momentum with its singular values made equal, scaled to the size of an Adam step."""

    MOMENTUM = 0.9

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 1 - self.MOMENTUM)
                ahead = weight.grad.lerp_(momentum, self.MOMENTUM).flatten(0, -2)
                update = _orthogonal(ahead) if len(ahead) >= ahead.shape[1] else _orthogonal(ahead.T).T
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(update.reshape_as(weight), alpha=-0.2 * group["lr"] * max(ahead.shape) ** 0.5)


def _orthogonal(tall: Tensor) -> Tensor:
    values, vectors = torch.linalg.eigh(tall.T @ tall)
    scales = (values.clamp_min(0) + 1e-5 * values[-1] + 1e-24).rsqrt()
    return tall @ (vectors * scales @ vectors.T)
