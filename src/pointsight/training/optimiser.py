"""AdamW, with orthogonalised momentum (Muon) for the hidden sparse layers, which then need far fewer steps."""

from typing import Any

import torch
from torch import Tensor, nn

from pointsight.models.layers import SparseLayer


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
            if not (weights := [weight for weight in group["params"] if weight.grad is not None]):
                continue
            for weight in (weight for weight in weights if not self.state[weight]):
                self.state[weight]["momentum"] = torch.zeros_like(weight)
            grads, momenta = [weight.grad for weight in weights], [self.state[weight]["momentum"] for weight in weights]
            torch._foreach_lerp_(momenta, grads, 1 - self.MOMENTUM)
            torch._foreach_lerp_(grads, momenta, self.MOMENTUM)
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            for shape in dict.fromkeys(weight.shape for weight in weights):
                alike = [weight for weight in weights if weight.shape == shape]
                ahead = torch.stack([weight.grad for weight in alike]).flatten(1, -2)
                update = _orthogonal(ahead) if ahead.shape[1] >= ahead.shape[2] else _orthogonal(ahead.mT).mT
                size = 0.2 * group["lr"] * max(ahead.shape[1:]) ** 0.5
                torch._foreach_add_(alike, update.reshape(-1, *shape).unbind(), alpha=-size)


def _orthogonal(tall: Tensor) -> Tensor:
    """Matrices (B, M, N) with singular values of 1: exactly on a CPU, and nearly on a GPU, where eigh is slow."""
    if tall.is_cpu:
        gram = tall.mT @ tall
        diagonal = gram.diagonal(dim1=1, dim2=2)
        diagonal += 1e-7 * diagonal.amax(1, keepdim=True)  # eigh can give NaN where dead units leave rows of zeros
        values, vectors = torch.linalg.eigh(gram)
        scales = (values.clamp_min(0) + 1e-5 * values[:, -1:] + 1e-24).rsqrt()
        return tall @ (vectors * scales[:, None] @ vectors.mT)
    return newton_schulz(tall)


def newton_schulz(tall: Tensor) -> Tensor:
    """Five rounds of Jordan's quintic, which leave the larger singular values between 0.7 and 1.2."""
    tall = tall / torch.linalg.matrix_norm(tall, keepdim=True).clamp_min(1e-12)
    for _ in range(5):
        gram = tall.mT @ tall
        tall = torch.baddbmm(tall, tall, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), beta=3.4445)
    return tall
