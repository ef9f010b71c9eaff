import copy
from dataclasses import astuple

import numpy as np
import pytest
import torch

from pointsight.cuda_ops import voxels as device_voxels
from pointsight.errors import PointsightError
from pointsight.geometry.morton import HALF_EXTENT
from pointsight.models.layers import SparseLayer
from pointsight.models.unet import SparseUNet
from pointsight.ops.sparse.device_grid import DeviceGrid, DeviceRules
from pointsight.ops.sparse.grid import Grid
from pointsight.ops.sparse.rules import Filter
from pointsight.ops.voxels import voxelise

TOLERANCE = {torch.float32: 1e-5, torch.float16: 2e-3, torch.bfloat16: 2e-2}


def cloud(points, reach=2.0, seed=0):
    return np.random.default_rng(seed).uniform(-reach, reach, (points, 3)).astype(np.float32)


def keys_of(points, reach=2.0, seed=0):
    return voxelise(cloud(points, reach, seed), 1.0).keys


def assert_near(found, wanted, tolerance):
    assert found.shape == wanted.shape
    assert (found.cpu().double() - wanted).norm() <= tolerance * wanted.norm()


@pytest.mark.parametrize("points", [0, 1, 7, 2501])
def test_voxels_are_the_cpus(device, on_triton, points):
    xyz = cloud(points)
    xyz[::3] = xyz[::3].round(1)  # on the faces of voxels
    with on_triton():
        found = voxelise(torch.from_numpy(xyz).to(device), 0.2, 2.5)
    for ours, wanted in zip(found, astuple(voxelise(xyz, 0.2, 2.5)), strict=True):
        assert np.array_equal(ours.cpu(), wanted)


def test_bad_points_are_in_no_voxel_and_an_overflow_is_counted(device, on_triton):
    xyz = cloud(40)
    xyz[:3] = (np.nan, 0, 0), (0, np.inf, 0), (0, 0, -1e6)
    wanted = voxelise(xyz[3:], 1.0)
    found = device_voxels.voxelise(torch.from_numpy(xyz).to(device), 1.0, 0.0, 5)
    assert found.live.item() == len(wanted) > 5
    assert found.of_point.tolist() == [-1] * 3 + np.where(wanted.of_point < 5, wanted.of_point, -1).tolist()
    with on_triton(), pytest.raises(PointsightError, match="finite"):
        voxelise(torch.from_numpy(xyz).to(device), 1.0)


@pytest.mark.parametrize("points", [0, 1, 333])
def test_rule_books_are_the_cpus(device, points):
    corners = np.array([(1 - HALF_EXTENT, 0, 0), (HALF_EXTENT - 1, 0, 0), (HALF_EXTENT - 1,) * 3])
    wanted = Grid.of_batch([keys_of(points, 4), voxelise(corners[:points], 1.0).keys, keys_of(points // 9)])
    found = DeviceGrid.of_keys(wanted.keys, wanted.bits, device)
    for level in range(wanted.bits):
        assert found.live.item() == len(found.keys) == len(wanted.keys)
        for kind in ("same", "down", "up") if level in (0, 1, 12) else ():
            assert np.array_equal(getattr(found, kind).table.T.cpu(), getattr(wanted, kind).table)
        found, wanted = found.coarser, wanted.coarser


@pytest.mark.parametrize(
    ("kind", "points", "c_in", "c_out", "dtype"),
    [
        ("same", 0, 8, 8, torch.float32),
        ("same", 1, 8, 8, torch.float32),
        ("same", 90, 5, 3, torch.float32),
        ("same", 40, 24, 32, torch.float16),
        ("down", 900, 72, 96, torch.float16),
        ("up", 90, 8, 16, torch.float32),
        ("same", 9000, 48, 112, torch.bfloat16),
        ("up", 9000, 7, 33, torch.bfloat16),
    ],
)
def test_convolution_and_its_gradients_match_the_reference(device, kind, points, c_in, c_out, dtype):
    if dtype == torch.bfloat16 and device.type == "cpu":
        pytest.skip("Triton's interpreter has no bfloat16")
    grid = Grid(keys_of(points, max(1, points ** (1 / 3) / 1.5)))
    rules, on_device = getattr(grid, kind), getattr(DeviceGrid.of_keys(grid.keys, grid.bits, device), kind)
    x, weight = torch.randn(rules.inputs, c_in).to(dtype), torch.randn(rules.table.shape[1], c_in, c_out)
    grad, bias = torch.randn(len(rules.table), c_out).to(dtype), torch.randn(c_out)
    exact, ours = ([t.to(place).clone().requires_grad_() for t in (x, weight)] for place in (torch.float64, device))
    wanted, found = rules.reference(*exact), on_device.convolve(*ours)
    assert_near(found, wanted, TOLERANCE[dtype])
    gradients = torch.autograd.grad(found, ours, grad.to(device)), torch.autograd.grad(wanted, exact, grad.double())
    for pair in zip(*gradients, strict=True):
        assert_near(*pair, TOLERANCE[dtype])
    fused = on_device.infer(x.to(device), Filter(weight.to(device), bias.to(device)), grad.to(device), relu=True)
    assert_near(fused, (wanted + bias + grad).relu(), TOLERANCE[dtype])


def test_a_linear_layer_leaves_zeros_past_the_live_rows(device):
    layer, x = SparseLayer(40, 9, plain=True).eval().requires_grad_(False), torch.randn(131, 40)
    x[66:] = torch.nan
    live = torch.tensor([66], dtype=torch.int32, device=device)
    wanted = (x @ layer.weight[0] + layer.bias.normal_()).nan_to_num()
    with torch.no_grad():
        assert_near(layer.to(device)(x.to(device), DeviceRules(None, live)), wanted, 1e-5)


@pytest.mark.parametrize("backend", ["triton", "torch"])
def test_a_unet_trains_as_with_plain_operators_on_the_cpu(device, monkeypatch, backend):
    grid = Grid.of_batch([keys_of(20), keys_of(9, seed=1)])
    network, x = SparseUNet(8, 16, (8, 16), (0, 0)), torch.randn(len(grid.keys), 8)
    monkeypatch.setattr("pointsight.ops.device._backend", lambda _: "torch")
    twin, wanted = copy.deepcopy(network).to(device), network(x, grid)
    wanted.square().sum().backward()
    monkeypatch.setattr("pointsight.ops.device._backend", lambda _: backend)
    found = twin(x.to(device), grid)
    found.square().sum().backward()
    assert_near(found, wanted, 1e-4)
    for ours, theirs in zip(twin.parameters(), network.parameters(), strict=True):
        assert_near(ours.grad, theirs.grad, 1e-3)


def test_rules_that_were_built_on_the_host_are_uploaded(device, on_triton):
    rules = Grid(keys_of(30)).down
    x, weight = torch.randn(rules.inputs, 8, requires_grad=True), torch.randn(8, 8, 8)
    (wanted,) = torch.autograd.grad(rules.reference(x, weight).square().sum(), x)
    with on_triton():
        (found,) = torch.autograd.grad(rules.convolve(x.to(device), weight.to(device)).square().sum(), x)
    assert_near(found, wanted, 1e-5)


@torch.no_grad()
def test_spare_rows_change_nothing_and_too_few_are_noticed(device):
    xyz, network = cloud(25), SparseUNet(8, 8, (8, 8), (0, 0)).eval()
    grid = Grid(voxelise(xyz, 1.0).keys)
    rows, x = len(grid.keys), torch.randn(70, 8)
    x[rows:] = torch.nan
    wanted, voxels = network(x[:rows], grid), device_voxels.voxelise(torch.from_numpy(xyz).to(device), 1.0, 0.0, 70)
    roomy, tight = (DeviceGrid(voxels.keys, voxels.live, [capacity]) for capacity in (33, 2))
    assert_near(network.to(device)(x.to(device), roomy)[:rows], wanted, 1e-5)
    assert network(x.to(device), tight).isfinite().all()
    assert torch.cat(tight.lives()).tolist() == [rows, len(grid.coarser.keys)]
