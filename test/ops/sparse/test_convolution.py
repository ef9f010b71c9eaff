import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import conv3d, conv_transpose3d

from pointsight.ops.sparse.grid import Grid
from pointsight.ops.sparse.rules import Filter
from pointsight.ops.threads import use_threads
from pointsight.ops.voxels import HALF_EXTENT, key_cells, voxelise

SIDE = 12
seeds, channels = st.integers(0, 2**31), st.sampled_from([1, 3, 16, 17, 32, 48, 50, 80])


def random_keys(rng, points):
    """Voxels on both sides of the origin."""
    return voxelise(rng.uniform(-SIDE / 2, SIDE / 2, (points, 3)), 1.0).keys


def dense(x, cells, side):
    volume = x.new_zeros(side, side, side, x.shape[1])
    volume[tuple(cells.T)] = x
    return volume.permute(3, 0, 1, 2)[None]


def densely(kind, keys, x, weight):
    fine = key_cells(keys) - HALF_EXTENT + SIDE // 2
    coarse = key_cells(np.unique(keys >> 3)) - HALF_EXTENT // 2 + SIDE // 4
    size = 3 if kind == "same" else 2
    kernel = weight.reshape(size, size, size, *weight.shape[1:]).permute(4, 3, 0, 1, 2)
    if kind == "up":
        volume = conv_transpose3d(dense(x, coarse, SIDE // 2), kernel.transpose(0, 1), stride=2)
    else:
        volume = conv3d(dense(x, fine, SIDE), kernel, stride=1 if kind == "same" else 2, padding=size // 3)
    return volume[0].permute(1, 2, 3, 0)[tuple((coarse if kind == "down" else fine).T)]


def operands(rules, c_in, c_out, seed):
    torch.manual_seed(seed)
    x = torch.randn(rules.inputs, c_in, requires_grad=True)
    weight = torch.randn(rules.table.shape[1], c_in, c_out, requires_grad=True)
    return x, weight, torch.randn(len(rules.table), c_out)


def with_gradients(out, x, weight, grad):
    return out.detach(), *torch.autograd.grad(out, (x, weight), grad)


@pytest.mark.parametrize("kind", ["same", "down", "up"])
@given(seeds, st.sampled_from([1, 7, 100, 1500]), channels, channels)
def test_output_and_both_gradients_equal_dense_convolution(kind, seed, points, c_in, c_out):
    keys = random_keys(np.random.default_rng(seed), points)
    rules = getattr(Grid(keys), kind)
    x, weight, grad = operands(rules, c_in, c_out, seed)
    expected = with_gradients(densely(kind, keys, x, weight), x, weight, grad)
    for convolve in (rules.convolve, rules.reference):
        torch.testing.assert_close(with_gradients(convolve(x, weight), x, weight, grad), expected, atol=1e-3, rtol=1e-4)


@given(seeds, channels, st.booleans(), st.booleans())
def test_fused_bias_residual_and_relu(seed, c_out, add, relu):
    rules = Grid(random_keys(np.random.default_rng(seed), 600)).same
    x, weight, residual = operands(rules, 5, c_out, seed)
    bias = torch.randn(c_out)
    expected = rules.reference(x, weight) + bias + residual * add
    got = rules.infer(x, Filter(weight, bias), residual if add else None, relu=relu)
    torch.testing.assert_close(got, expected.relu() if relu else expected, atol=1e-4, rtol=1e-4)


def test_clouds_of_a_batch_do_not_touch():
    rng = np.random.default_rng(0)
    clouds = [random_keys(rng, points) for points in (300, 1, 500)]
    batch = Grid.of_batch(clouds)
    for grid, parts in ((batch, map(Grid, clouds)), (batch.coarser, (Grid(keys).coarser for keys in clouds))):
        x, weight, _ = operands(grid.same, 4, 4, 0)
        parts = list(parts)
        pieces = x.split([len(part.keys) for part in parts])
        alone = [part.same.convolve(piece, weight) for part, piece in zip(parts, pieces, strict=True)]
        assert torch.equal(grid.same.convolve(x, weight), torch.cat(alone))


def test_voxels_at_opposite_edges_of_the_grid_are_not_neighbours():
    edge = HALF_EXTENT - 1.5
    keys = voxelise(np.array([[edge, edge, edge], [-edge, -edge, -edge], [edge, -edge, edge]]), 1.0).keys
    assert (Grid(keys).same.table >= 0).sum() == 3


def test_no_voxels_give_no_rows():
    grid = Grid(np.empty(0, np.int64))
    for rules in (grid.same, grid.down, grid.up):
        x, weight, grad = operands(rules, 3, 5, 0)
        out, _, weight_grad = with_gradients(rules.convolve(x, weight), x, weight, grad)
        assert out.shape == (0, 5) and not weight_grad.any()


def test_same_bits_on_any_thread_count():
    keys, results = random_keys(np.random.default_rng(0), 3000), []
    for threads in (1, 2, 2):
        use_threads(threads)
        rules = Grid(keys).same
        x, weight, grad = operands(rules, 24, 96, 0)
        results.append(with_gradients(rules.convolve(x, weight), x, weight, grad))
    torch.testing.assert_close(results[1:], [results[0]] * 2, atol=0, rtol=0)


def test_features_of_the_wrong_shape_are_refused():
    rules = Grid(random_keys(np.random.default_rng(0), 50)).same
    with pytest.raises(ValueError, match="do not fit"):
        rules.infer(torch.zeros(3, 4), Filter(torch.zeros(27, 4, 4)))


NARROW_TILES = """
import llvmlite.binding as llvm, numba, numpy as np, torch
from pointsight.ops.sparse import grid, kernels, tiles
from pointsight.ops.voxels import voxelise

assert tiles.WIDEST == 1
rules = grid.Grid(voxelise(np.random.default_rng(0).uniform(-5, 5, (900, 3)), 1.0).keys).same
x, weight = torch.randn(rules.inputs, 7, requires_grad=True), torch.randn(27, 7, 40, requires_grad=True)
outs = [convolve(x, weight) for convolve in (rules.convolve, rules.reference)]
torch.testing.assert_close(*((out, *torch.autograd.grad(out.sum(), (x, weight))) for out in outs), atol=1e-3, rtol=1e-4)

llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()
arm = llvm.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine(cpu="cortex-a78")
for kernel in (kernels.convolve, kernels.weight_gradient):
    serial = numba.njit(kernel.py_func)
    serial.compile(kernel.signatures[0])
    code = serial.inspect_llvm(kernel.signatures[0])
    module = llvm.parse_assembly(code.replace("llvm.x86.atomic", "host.atomic"))  # Numba's own reference counting
    module.triple, module.data_layout = arm.triple, str(arm.target_data)
    assert "fmla" in arm.emit_assembly(module)
"""


def test_tiles_for_other_cpus_are_right_and_compile_for_aarch64(tmp_path):
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", NARROW_TILES], env=os.environ | generic, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
