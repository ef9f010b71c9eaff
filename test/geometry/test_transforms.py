import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pointsight.geometry.pose import invert, make_pose, yaw_rotation
from pointsight.geometry.transforms import TransformBuffer, TransformError

SECOND = 1_000_000_000


def drive(tf, seconds):
    """Along x at 2 m/s, turning at 0.1 rad/s."""
    for second in seconds:
        tf.add("odom", "base_link", round(second * SECOND), make_pose(yaw_rotation(0.1 * second), (2 * second, 0, 0)))
    return tf


def test_interpolates_through_a_static_link():
    tf = drive(TransformBuffer(), [1, 2])
    tf.add("/base_link", "/lidar", 0, make_pose(translation=(0, 0, 1.5)), static=True)
    expected = make_pose(yaw_rotation(0.125), (2.5, 0, 1.5))
    np.testing.assert_allclose(tf.lookup("/odom", "lidar", 1_250_000_000), expected, atol=1e-12)
    assert tf.lookup("odom", "lidar", None)[0, 3] == 4
    assert (tf.newest("odom", "lidar"), tf.newest("base_link", "lidar")) == (2 * SECOND, None)


@given(st.integers(0, 10_000))
def test_any_two_frames_of_a_tree(seed):
    rng = np.random.default_rng(seed)
    tf, root_from = TransformBuffer(), [np.eye(4)]
    for child in range(1, 7):
        parent, pose = (
            rng.integers(child),
            make_pose(Rotation.from_rotvec(rng.normal(size=3)).as_matrix(), rng.random(3)),
        )
        tf.add(f"f{parent}", f"f{child}", 0, pose, static=True)
        root_from.append(root_from[parent] @ pose)
    a, b = rng.integers(7, size=2)
    np.testing.assert_allclose(tf.lookup(f"f{a}", f"f{b}", 5), invert(root_from[a]) @ root_from[b], atol=1e-9)


@pytest.mark.parametrize(("source", "second"), [("base_link", 0.5), ("base_link", 2.5), ("camera", 1.5)])
def test_a_failure_names_both_frames(source, second):
    with pytest.raises(TransformError, match=f"from '{source}' to 'odom'"):
        drive(TransformBuffer(), [1, 2]).lookup("odom", source, round(second * SECOND))


def test_samples_may_come_out_of_order_or_twice():
    tf = drive(TransformBuffer(), [1, 1.4, 1.2, 1.2])
    assert tf.lookup("odom", "base_link", 1_300_000_000)[0, 3] == pytest.approx(2.6)


def test_history_is_bounded_unless_asked_for():
    assert drive(TransformBuffer(keep=None), range(100)).lookup("odom", "base_link", SECOND)[0, 3] == 2
    with pytest.raises(TransformError, match=r"covers 88\.000 to 99\.000"):
        drive(TransformBuffer(), range(100)).lookup("odom", "base_link", SECOND)


def test_a_jump_back_starts_again_and_keeps_what_is_static():
    tf = drive(TransformBuffer(), [50, 51, 3])
    assert tf.newest("odom", "base_link") == 3 * SECOND
    tf.add("base_link", "lidar", 99 * SECOND, np.eye(4), static=True)
    tf.rewind(0)
    assert tf.connects("base_link", "lidar")
    assert not tf.connects("odom", "lidar")


def test_faulty_transforms():
    tf = TransformBuffer()
    with pytest.raises(TransformError, match="finite"):
        tf.add("a", "b", 0, np.full((4, 4), np.nan))
    tf.add("a", "b", 0, np.eye(4))
    tf.add("b", "a", 0, np.eye(4))
    assert not tf.connects("a", "c")
