import copy

import torch
from hypothesis import given
from hypothesis import strategies as st

from pointsight.ops.norm import batch_norm


@given(st.integers(0, 2**31), st.sampled_from([5, 8, 1024, 2051]), st.sampled_from([1, 7, 32]), st.booleans())
def test_fused_norm_equals_pytorch(seed, rows, channels, add):
    torch.manual_seed(seed)
    ours = torch.nn.BatchNorm1d(channels, eps=1e-3)
    torch.nn.init.normal_(ours.weight), torch.nn.init.normal_(ours.bias)
    theirs, grad = copy.deepcopy(ours), torch.randn(rows, channels)
    x, residual = ((torch.randn(rows, channels) + 1).requires_grad_() for _ in range(2))
    unclipped = theirs(x) + residual * add
    grad *= unclipped.abs() > 1e-4  # at the kink, rounding decides the slope

    def outcome(out, norm):
        inputs = [x, norm.weight, norm.bias] + [residual] * add
        return out, torch.autograd.grad(out, inputs, grad), norm.running_mean, norm.running_var

    got = outcome(batch_norm(x, ours, residual if add else None), ours)
    torch.testing.assert_close(got, outcome(unclipped.relu(), theirs), atol=1e-3, rtol=1e-3)
