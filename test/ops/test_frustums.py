import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pointsight.geometry.windows import Windows
from pointsight.ops.frustums import points_in_frustums


@given(st.integers(0, 5000), st.integers(1, 300))
def test_chosen_points_are_inside_and_all_of_them_if_they_fit(count, limit):
    rng = np.random.default_rng(count)
    xyz, origin = rng.normal(0, 5, (count, 3)).astype(np.float32), np.float32([0.5, 0, 1])
    axes = Windows(rng.uniform(-3, 3, 4), rng.uniform(-1, 1, 4), rng.uniform(0.02, 1, (4, 2))).scaled_axes(1)
    index, counts = points_in_frustums(xyz, origin, axes.astype(np.float32), limit)
    for rows, taken, (depth, left, up) in zip(index, counts, axes @ (xyz - origin).T, strict=True):
        inside = set(np.flatnonzero(np.maximum(abs(left), abs(up)) < depth))
        assert taken == min(len(inside), limit)
        assert not taken or (set(rows) == set(rows[:taken]) <= inside and len(set(rows)) == taken)


def test_a_depth_image_is_not_sampled_down_one_column():
    y, z = np.mgrid[-0.5:0.5:64j, -0.5:0.5:64j].reshape(2, -1)
    xyz = np.column_stack([np.ones(len(y)), y, z]).astype(np.float32)
    index, _ = points_in_frustums(xyz, np.zeros(3, np.float32), np.eye(3, dtype=np.float32)[None], 64)
    assert len(set(index[0] % 64)) > 32
