import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pointsight.errors import PointsightError
from pointsight.ops.voxels import HALF_EXTENT, key_cells, voxelise


@given(st.integers(0, 2**31), st.sampled_from([0, 1, 5, 3000]), st.sampled_from([0.5, 4, 1000]))
def test_voxels_equal_a_plain_grouping(seed, points, extent):
    rng = np.random.default_rng(seed)
    xyz, values = rng.uniform(-extent, extent, (points, 3)).astype(np.float32), rng.random(points)
    voxels, cells = voxelise(xyz, 0.25), np.floor(xyz * 4).astype(int)
    assert len(voxels) == len(np.unique(cells, axis=0)) and (np.diff(voxels.keys) > 0).all()
    np.testing.assert_array_equal(key_cells(voxels.keys)[voxels.of_point] - HALF_EXTENT, cells)
    np.testing.assert_array_equal(voxels.count, np.bincount(voxels.of_point))
    for got, column in ((voxels.mean(values), values), *zip(voxels.centroids.T, xyz.T, strict=True)):
        np.testing.assert_allclose(got, np.bincount(voxels.of_point, column) / voxels.count, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e5, -1e30])
def test_points_off_the_grid_are_refused(bad):
    with pytest.raises(PointsightError, match="finite and within"):
        voxelise(np.array([[0, 0, 0], [1, bad, 1]]), 0.2)
