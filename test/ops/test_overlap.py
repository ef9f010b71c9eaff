import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pointsight.geometry.boxes import Boxes
from pointsight.ops.overlap import box_cover, box_iou, paired_iou, points_in_boxes, suppress

CAR = [0, 0, 0, 4, 2, 2, 0]
seeds = st.integers(0, 2**32 - 1)


def random_rows(rng, count, spread=2.0):
    centres, sizes = rng.uniform(-spread, spread, (count, 3)), rng.uniform(0.5, 5, (count, 3))
    return np.column_stack([centres, sizes, rng.uniform(-7, 7, count)])


def holds(rows, xyz, margin=0.0):
    boxes = Boxes.upright(rows, "car")
    local = (xyz[None] - boxes.centre[:, None]) @ boxes.rotation
    return (np.abs(local) <= boxes.size[:, None] / 2 + margin).all(-1)


@pytest.mark.parametrize(
    ("other", "volume", "footprint"),
    [
        (CAR, 1, 1),
        ([0, 0, 0, 4, 2, 2, np.pi], 1, 1),
        ([0, 0, 0, 2, 4, 2, np.pi / 2], 1, 1),
        ([0, 0, 0, 4, 2, 2, np.pi / 2], 1 / 3, 1 / 3),
        ([2, 0, 0, 4, 2, 2, 0], 1 / 3, 1 / 3),
        ([0, 0, 1, 4, 2, 2, 0], 1 / 3, 1),
        ([0, 0, 0, 1, 1, 1, 0.7], 1 / 16, 1 / 8),
        ([4, 0, 0, 4, 2, 2, 0], 0, 0),
        ([4, 2, 0, 4, 2, 2, 0], 0, 0),
        ([0, 0, 2, 4, 2, 2, 0], 0, 1),
        ([0, 0, 0, 0, 0, 0, 0], 0, 0),
        ([0, 0, 0, -4, -2, 2, 0], 0, 0),
        ([np.nan, 0, 0, 4, 2, 2, 0], 0, 0),
        ([0, 0, 0, np.inf, 2, 2, np.inf], 0, 0),
    ],
)
def test_overlaps_worked_out_by_hand(other, volume, footprint):
    for a, b in ((CAR, other), (other, CAR)):
        assert box_iou(a, b).item() == pytest.approx(volume, abs=1e-12)
        assert box_iou(a, b, bev=True).item() == pytest.approx(footprint, abs=1e-12)


@given(seeds)
def test_iou_is_symmetric_and_one_with_itself_even_in_utm(seed):
    rng = np.random.default_rng(seed)
    a, b = random_rows(rng, 20), random_rows(rng, 20)
    far = np.array([5e5, 5e6, 0, 0, 0, 0, 0])
    np.testing.assert_allclose(box_iou(a, b), box_iou(b + far, a + far).T, atol=1e-7)
    np.testing.assert_array_equal(paired_iou(a, b), box_iou(a, b).diagonal())
    np.testing.assert_allclose(paired_iou(a, a + rng.normal(0, 1e-13, a.shape)), 1, atol=1e-9)


@given(seeds)
def test_cover_is_the_share_of_sampled_points(seed):
    rng = np.random.default_rng(seed)
    a, b = Boxes.upright(random_rows(rng, 1), "car"), random_rows(rng, 5)
    samples = (rng.uniform(-0.5, 0.5, (10_000, 3)) * a.size) @ a.rotation[0].T + a.centre
    np.testing.assert_allclose(box_cover(a.rows, b)[0], holds(b, samples).mean(1), atol=0.02)


@given(seeds, st.sampled_from([0.0, 0.1, 0.5]))
def test_a_box_is_suppressed_only_by_a_better_one_that_was_kept(seed, threshold):
    rng = np.random.default_rng(seed)
    rows, scores = random_rows(rng, 40, spread=8), rng.random(40)
    kept = suppress(rows, scores, threshold)
    beaten = ((box_iou(rows, rows[kept], bev=True) > threshold) & (scores[:, None] < scores[kept])).any(1)
    assert sorted(kept) == list(np.flatnonzero(~beaten))
    assert (np.diff(scores[kept]) <= 0).all()


@given(seeds, st.sampled_from([-0.4, 0.0, 0.3]))
def test_each_point_gets_the_first_box_that_holds_it(seed, margin):
    rng = np.random.default_rng(seed)
    rows, xyz = random_rows(rng, 30, spread=6), rng.uniform(-10, 10, (3000, 3)).astype(np.float32)
    rows[0, 0] = xyz[0, 0] = xyz[1, 2] = np.nan
    inside = holds(rows, xyz, margin)
    np.testing.assert_array_equal(points_in_boxes(xyz, rows, margin), np.where(inside.any(0), inside.argmax(0), -1))


def test_no_boxes():
    assert box_iou([], CAR).shape == (0, 1)
    assert len(suppress([], [], 0.5)) == 0
    assert list(points_in_boxes(np.zeros((2, 3)), [])) == [-1, -1]
