import inspect
import re

import torch

from pointsight.cuda_ops import convolution, keys, overlap, points, pooling, voxels


def test_every_operator_compiles_for_orin_and_hopper(device, compile_ahead):
    def run():
        xyz = torch.rand(5, 3, device=device)
        found = voxels.voxelise(xyz, 1.0, 0.0, 1)
        table, _ = keys.family(found.keys, keys.distinct(found.keys, found.live, 3, 1))
        keys.neighbours(found.keys, found.live, 13)
        for dtype in (torch.float32, torch.float16, torch.bfloat16):
            x, weight = xyz.new_ones(1, 64, dtype=dtype), xyz.new_ones(8, 64, 64, dtype=dtype)
            convolution.weight_gradient(x, convolution.convolve(x, weight, table, found.live), table)
        convolution.convolve(xyz.half(), xyz.new_ones(1, 3, 5).half(), None, found.live)
        pooling.segment_max(x, torch.arange(2, device=device))
        points.ball_query(xyz[None], xyz[None, :1], 1.0, 2)
        points.farthest_points(xyz[None], 2, 0.0)
        overlap.suppress(torch.rand(5, 7, device=device), xyz[:, 0], 0.5)

    source = "".join(map(inspect.getsource, (convolution, keys, overlap, points, pooling, voxels)))
    assert compile_ahead(run) == set(re.findall(r"@kernel\ndef (\w+)", source))
