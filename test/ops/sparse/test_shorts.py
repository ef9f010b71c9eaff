import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pointsight.ops.sparse.grid import Grid
from pointsight.ops.sparse.rules import Filter, pointwise
from pointsight.ops.sparse.shorts import shorten
from pointsight.ops.threads import use_threads
from pointsight.ops.vectors import AVX2
from pointsight.ops.voxels import voxelise

pytestmark = pytest.mark.skipif(not AVX2, reason="16-bit convolution needs an x86 CPU with AVX2")
seeds, channels = st.integers(0, 2**31), st.sampled_from([1, 3, 16, 17, 32, 48, 50, 80])


def grid_of(seed, points=900):
    torch.manual_seed(seed)
    return Grid(voxelise(np.random.default_rng(seed).uniform(-6, 6, (points, 3)), 1.0).keys)


def widened(rows, width):
    """Floats from rows in 16 bits."""
    return rows[:, :1].contiguous().view(torch.float32) * rows[:, 1:].contiguous().view(torch.int16)[:, :width]


@given(seeds, st.sampled_from(["same", "down", "up"]), channels, channels, st.integers(0, 2), st.booleans())
def test_layers_are_right_to_a_few_parts_in_ten_thousand(seed, kind, c_in, c_out, residual_kind, relu):
    rules = getattr(grid_of(seed), kind)
    x, weight = torch.randn(rules.inputs, c_in), torch.randn(rules.table.shape[1], c_in, c_out)
    residual = torch.randn(len(rules.table), c_out)
    x *= 10 ** torch.randn(len(x), 1)  # each row has its own unit, so a large one costs the others nothing
    bias = torch.randn(c_out)
    expected = rules.reference(x, weight) + bias + residual * bool(residual_kind)
    given_residual = (None, residual, shorten(residual, 16))[residual_kind]
    got = rules.infer(shorten(x), Filter(weight, bias), given_residual, relu=relu)
    error = widened(got, c_out) - expected.relu() if relu else got - expected
    scale = rules.reference(x**2, torch.ones_like(weight)).sqrt() + 1
    assert (error / scale).abs().max() < 1e-3


@pytest.mark.parametrize("width", [2, 8, 96, 1024])
def test_sums_do_not_overflow_where_every_product_is_largest(width):
    x = torch.cat([torch.full((1, width), 3.0), torch.full((1, width), -1e6), 5 * torch.eye(width)[:1]])
    x, weight = torch.cat([x, torch.zeros(1, width)]), x.T[None].contiguous()
    torch.testing.assert_close(pointwise(x).infer(shorten(x), Filter(weight)), x @ weight[0], rtol=2e-3, atol=0)


def test_a_row_that_is_not_finite_stays_so_and_spoils_no_other():
    x = torch.tensor([[1.0, 2.0], [np.nan, 1.0], [np.inf, 1.0]])
    out = widened(pointwise(x).infer(shorten(x), Filter(torch.ones(1, 2, 1)), relu=True), 1)
    assert out[0] == pytest.approx(3, 1e-4) and not out[1:].isfinite().any()


def test_no_voxels_give_no_rows():
    assert grid_of(0, 0).same.infer(shorten(torch.zeros(0, 3)), Filter(torch.ones(27, 3, 5))).shape == (0, 5)


def test_operands_of_the_wrong_shape_are_refused():
    rules = grid_of(0).same
    taps, fitting = Filter(torch.zeros(27, 20, 4)), torch.zeros(rules.inputs, 20)
    for x in (fitting[:3], fitting[:, :8]):
        with pytest.raises(ValueError, match="do not fit"):
            rules.infer(shorten(x), taps)
    with pytest.raises(ValueError, match="the residual is"):
        rules.infer(shorten(fitting), taps, torch.zeros(3, 4))


def a_layer(threads):
    use_threads(threads)
    rules = grid_of(0, 3000).same
    return rules.infer(shorten(torch.randn(rules.inputs, 24)), Filter(torch.randn(27, 24, 96)), relu=True)


def test_same_bits_on_any_thread_count_and_with_avx2_alone(tmp_path):
    haswell = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma", "NUMBA_CACHE_DIR": str(tmp_path)}
    code = f"import runpy, torch; torch.save(runpy.run_path({__file__!r})['a_layer'](1), 'out.pt')"
    subprocess.run([sys.executable, "-c", code], env=os.environ | haswell, cwd=tmp_path, check=True)
    assert torch.equal(a_layer(1), a_layer(2)) and torch.equal(a_layer(2), torch.load(tmp_path / "out.pt"))
