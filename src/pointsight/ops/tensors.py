"""Voxels and box overlap for tensors, whose answers stay on their device. Without Triton, the CPU works them out."""

from __future__ import annotations

from dataclasses import astuple

import torch
from torch import Tensor

from pointsight.ops import overlap, voxels
from pointsight.ops.device import backend


def voxelise(xyz: Tensor, size: float, lift: float) -> tuple[Tensor, ...]:
    if backend(xyz) == "triton":
        from pointsight.cuda_ops.voxels import voxelise

        found = voxelise(xyz.float(), size, lift, len(xyz))
        if (found.of_point >= 0).all():  # otherwise the CPU says what is wrong
            rows = int(found.live)
            return found.keys[:rows], found.of_point, found.count[:rows], found.centroids[:rows]
    fields = astuple(voxels.voxelise(xyz.numpy(force=True), size, lift))
    return tuple(torch.as_tensor(field, device=xyz.device) for field in fields)


def overlaps(a: Tensor, b: Tensor, bev: bool, cover: bool) -> Tensor:
    if backend(a) == "triton":
        from pointsight.cuda_ops.overlap import overlaps

        return overlaps(a, b, bev, cover)
    measure = overlap.box_cover if cover else overlap.box_iou
    return a.new_tensor(measure(a.numpy(force=True), b.numpy(force=True), bev))


def suppress(rows: Tensor, scores: Tensor, threshold: float, bev: bool) -> Tensor:
    if backend(rows) == "triton":
        from pointsight.cuda_ops.overlap import suppress

        kept, live = suppress(rows, scores, threshold, bev)
        return kept[: int(live)]
    survivors = overlap.suppress(rows.numpy(force=True), scores.numpy(force=True), threshold, bev)
    return torch.as_tensor(survivors, device=rows.device)
