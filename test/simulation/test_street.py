from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree

from pointsight.errors import PointsightError
from pointsight.geometry.labels import STREET_BOXES, STREET_LABELS
from pointsight.geometry.pose import rotate, transform
from pointsight.simulation.lidars import LIDARS, Lidar
from pointsight.simulation.street import PLACES, SMALL_OBJECT, street_drive, street_scan

EXACT = Lidar(tuple(np.linspace(3, -20, 24)), 900, noise=0, offsets=0)


def named(scan, *names):
    return np.isin(scan.labels.label, [STREET_LABELS.index(name) for name in names])


def outside(boxes, row, xyz):
    """How far each point is outside a box."""
    return (np.abs((xyz - boxes.centre[row]) @ boxes.rotation[row]) - boxes.size[row] / 2).max(1)


def test_a_seed_gives_one_scan():
    first, other, again = (street_scan(seed, "vlp16") for seed in (3, 4, 3))
    assert np.array_equal(first.cloud.xyz, again.cloud.xyz)
    assert np.array_equal(first.boxes.rows, again.boxes.rows)
    assert len(first.cloud) != len(other.cloud)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("seed", [0, 1])
def test_boxes_hold_their_points_and_agree_with_the_labels(place, seed):
    scan = street_scan(seed, EXACT, place=place)
    assert np.isfinite(scan.cloud.xyz).all()
    assert 0 <= scan.cloud.intensity.min() <= scan.cloud.intensity.max() <= 1
    assert set(scan.boxes.instance) == set(scan.labels.instance) - {0}
    assert scan.labels.instance[named(scan, "car", "truck", "pedestrian")].all()
    for row, name in enumerate(scan.boxes.name):
        own = scan.labels.instance == scan.boxes.instance[row]
        assert name in STREET_BOXES and named(scan, name)[own].all()
        assert outside(scan.boxes, row, scan.cloud.xyz[own]).max() < 0.1  # mirrors, and echoes from within a grille


@pytest.mark.parametrize("sensor", LIDARS)
def test_each_sensor_looks_where_its_data_says(sensor):
    x, y, z = street_scan(2, sensor, place="indoor", window=(-0.5, 0.5)).cloud.xyz.T
    elevation = np.degrees(np.arctan2(z, np.hypot(x, y)))
    assert np.abs(np.arctan2(y, x)).max() < 0.501
    assert elevation.min() == pytest.approx(min(LIDARS[sensor].elevations), abs=1)
    assert elevation.max() == pytest.approx(max(LIDARS[sensor].elevations), abs=1)


@pytest.mark.parametrize("window", [(-0.8, 0.8), (2.5, 4.0)])
def test_a_window_hides_nothing_inside_it(window):
    whole, wedge = (street_scan(5, EXACT, place="urban", window=each) for each in (None, window))
    inside = (np.arctan2(*whole.cloud.xyz[:, 1::-1].T) - window[0]) % (2 * np.pi) < window[1] - window[0]
    expected, got = (np.bincount(label, minlength=12) for label in (whole.labels.label[inside], wedge.labels.label))
    assert np.abs(expected - got).sum() < 0.04 * inside.sum()


@pytest.mark.parametrize("height", [0.3, 2.5])
def test_the_world_has_the_ground_at_zero_under_a_tilted_sensor(height):
    scan = street_scan(1, "os0_128", height=height, tilt=0.2, place="indoor")
    floor = transform(scan.world_from_sensor, scan.cloud.xyz[named(scan, "sidewalk")])
    assert scan.world_from_sensor[2, 3] == pytest.approx(height)
    assert np.median(np.abs(floor[:, 2])) < 0.02
    assert not named(scan, "car", "truck", "road").any()


def test_small_objects_lie_close_by():
    scan = street_scan(0, "hdl32", height=0.5, tilt=0, place="residential", small_objects=6)
    small = scan.labels.instance >= SMALL_OBJECT
    assert len(set(scan.labels.instance[small])) >= 4
    assert named(scan, "other")[small].all()
    assert np.hypot(*scan.cloud.xyz[small, :2].T).max() < 5


@pytest.mark.parametrize("place", ["highway", "urban"])
def test_flow_carries_each_vehicle_point_to_its_place_in_the_next_box(place):
    first, second = street_drive(3, 2, EXACT, place=place, height=1.8)
    assert second.stamp - first.stamp == 10**8
    assert not first.flow.velocity[first.labels.instance == 0].any()
    xyz, velocity = (
        transform(first.world_from_sensor, first.cloud.xyz),
        rotate(first.world_from_sensor, first.flow.velocity),
    )
    before, after = (scan.boxes.transformed(scan.world_from_sensor) for scan in (first, second))
    fastest = 0
    for instance in np.intersect1d(before.instance[before.name == "car"], after.instance):
        a, b, own = (
            before[before.instance == instance],
            after[after.instance == instance],
            first.labels.instance == instance,
        )
        carried = (xyz[own] - a.centre) @ a.rotation[0] @ b.rotation[0].T + b.centre
        assert np.abs(xyz[own] + 0.1 * velocity[own] - carried).max() < 0.03
        fastest = max(fastest, np.linalg.norm(velocity[own], axis=1).max())
    assert fastest > (25 if place == "highway" else 5)


def test_limbs_move_faster_and_slower_than_the_walker():
    scan = street_scan(1, EXACT, place="campus", height=1)
    walkers = scan.labels.instance[named(scan, "pedestrian") & scan.flow.dynamic]
    own = scan.labels.instance == np.bincount(walkers).argmax()
    assert np.ptp(np.linalg.norm(scan.flow.velocity[own], axis=1)) > 0.3


def test_undoing_the_skew_gives_the_instant_sweep():
    lidar = replace(EXACT, columns=1800)
    (still, following), (skewed, _) = (
        street_drive(3, 2, lidar, place="highway", height=1.8, skew=skew) for skew in (False, True)
    )
    assert still.cloud.time is None and 0 <= skewed.cloud.time.min() < skewed.cloud.time.max() <= 0.1
    share = skewed.cloud.time[:, None] / 0.1
    start, end = (transform(scan.world_from_sensor, skewed.cloud.xyz) for scan in (still, following))
    undone = start + share * (end - start) - 0.1 * share * rotate(skewed.world_from_sensor, skewed.flow.velocity)
    for names in (("car", "truck"), ("pole", "fence")):
        tree = KDTree(transform(still.world_from_sensor, still.cloud.xyz[named(still, *names)]))
        assert np.median(tree.query(undone[named(skewed, *names)])[0]) < 0.15
    boxes = skewed.boxes.transformed(skewed.world_from_sensor)
    errors = [outside(boxes, row, undone[skewed.labels.instance == each]) for row, each in enumerate(boxes.instance)]
    assert np.percentile(np.concatenate(errors), 95) < 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensor": "vlp61"}, "vlp16"),
        ({"place": "moon"}, "urban"),
        ({"height": np.nan}, "height"),
        ({"frames": 10**6}, "1000"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(PointsightError, match=message):
        street_drive(0, **{"frames": 2, **options})
