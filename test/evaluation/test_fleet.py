import os
from functools import partial
from pathlib import Path
from shutil import copytree

import pytest
from pytest import approx

from pointsight.errors import PointsightError
from pointsight.evaluation.fleet import bag_names, fingerprint, run_bags
from pointsight.evaluation.many import members
from pointsight.evaluation.workers import CRASH, run_jobs


@pytest.fixture(scope="module")
def fleet(drive, truth_bag, result_bag, tmp_path_factory):
    """Four bags of 10, 20, 30 and 40 frames. Each lacks its first result, and the third is corrupt."""
    root = tmp_path_factory.mktemp("fleet")
    for number, name in enumerate(("north", "east", "south", "west"), 1):
        scans = drive(10 * number, seed=number)
        truth_bag(root / "truth" / name, scans)
        result_bag(root / "results" / name, scans[1:], latency=lambda at, number=number: number + at / 7)
    next((root / "results" / "south").glob("*.mcap")).write_bytes(b"not a bag")
    return root


@pytest.fixture
def arguments(fleet, tmp_path):
    """For a copy of the results, with no scores kept from another test."""
    return lambda name: (copytree(fleet / "results", tmp_path / name), "--truth", fleet / "truth")


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    """A head and two workers, on loopback."""
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system, this keeps Ray on 127.0.0.1
    # Without this file, a head node asks the cloud's metadata service where it is, even with usage reporting off.
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    node = {"node_ip_address": "127.0.0.1", "num_gpus": 0, "object_store_memory": 80 * 2**20}
    head = node | {"num_cpus": 0, "include_dashboard": False}
    nodes = pytest.importorskip("ray.cluster_utils").Cluster(initialize_head=True, head_node_args=head)
    try:
        for _ in range(2):
            nodes.add_node(num_cpus=1, **node)
        yield nodes.address
    finally:
        nodes.shutdown()


def test_four_bags_on_ray_give_the_serial_scores_and_name_the_bad_one(arguments, cluster, run_eval, capsys):
    serial = run_eval(*arguments("serial"), "--workers", 1, status=1)
    capsys.readouterr()
    assert cluster.startswith("127.0.0.1:")
    assert run_eval(*arguments("shared"), "--ray", cluster, status=1) == serial
    assert "1 of 4 recordings are not in the scores: south" in capsys.readouterr().err
    assert (serial["bags/scored"], serial["bags/failed"], serial["frames/scored"]) == (3, 1, 70)
    assert serial["ap/car/3d/all"] == approx(100 * 67 / 70)  # of all the frames, not a mean over the bags


def test_scores_are_kept_until_the_bag_or_the_options_change(arguments, drive, result_bag, run_eval, tmp_path, capsys):
    results, *truth = arguments("results")
    first = run_eval(results, *truth, "--workers", 1, status=1)
    assert run_eval(results, *truth, "--report", tmp_path / "report.html", status=1) == first
    assert "3 of 4 recordings were already scored" in capsys.readouterr().out

    (results / "south").rename(tmp_path / "corrupt")
    run_eval(results, *truth, status=1)
    assert "south: it has no results" in capsys.readouterr().err
    result_bag(results / "south", drive(30, seed=3))
    assert run_eval(results, *truth)["ap/car/3d/all"] == approx(97)
    assert run_eval(results, *truth, "--max-range", 20, "--workers", 1)["boxes/car/objects/all"] == 100


@pytest.mark.parametrize(
    ("files", "meant"),
    [
        (["east.bag", "west.mcap", "notes.txt"], ["east.bag", "west.mcap"]),
        (["east/east_0.db3.zstd", "west/west_0.db3.zstd"], ["east", "west"]),
        (["east/east_0.mcap", "west.partial/west_0.mcap", "north.bag"], ["east", "north.bag"]),
        (["east.bag/east_0.mcap", "west.bag/west_0.mcap"], ["east.bag", "west.bag"]),
        (["drive_0.bag", "drive_1.bag"], [""]),
        (["east.mcap", "west.mcap", "metadata.yaml"], [""]),
    ],
)
def test_a_folder_of_bags_stands_for_all_of_them(tmp_path, files, meant):
    for name in files:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert members([tmp_path]) == [tmp_path / name for name in meant]


def test_a_change_behind_a_linked_folder_is_noticed(tmp_path):
    root, labels = tmp_path / "set", tmp_path / "labels"
    for folder in (root, labels):
        folder.mkdir()
    (root / "label_2").symlink_to(labels)
    (labels / "back").symlink_to(root)
    before = fingerprint(root)
    assert fingerprint(root) == before
    (labels / "0.txt").write_text("car")
    assert fingerprint(root) != before


def test_runs_skip_only_what_is_whole_and_current(tmp_path):
    sources, folder = [tmp_path / name for name in ("a", "b", "absent")], tmp_path / "out"
    for source in sources[:2]:
        source.mkdir()
        (source / "data").write_text("first")
    (folder / ".a.unfinished" / "a").mkdir(parents=True)  # as a killed run leaves it

    def run(settings, **options):
        outcomes = sorted(run_bags(copytree, sources, folder, settings=settings, **options), key=lambda o: o.source)
        return ["failed" if outcome.error else "skipped" if outcome.skipped else "made" for outcome in outcomes]

    assert run("one") == ["made", "failed", "made"]
    assert run("one") == ["skipped", "failed", "skipped"]
    assert run("two") == ["failed"] * 3
    (sources[1] / "data").write_text("second")
    assert run("one") == ["skipped", "failed", "failed"]
    assert (folder / "b" / "data").read_text() == "first"
    assert run("one", overwrite=True) == ["skipped", "failed", "made"]
    assert (folder / "b" / "data").read_text() == "second"
    assert sorted(path.name for path in folder.iterdir()) == ["a", "a.receipt", "b", "b.receipt"]


def test_neither_an_input_nor_a_strangers_folder_is_ever_replaced(tmp_path):
    for name in ("in/a", "out/a"):
        (tmp_path / name).mkdir(parents=True)
    for folder, message in (("in", "would replace an input"), ("out", "move it")):
        (outcome,) = run_bags(copytree, [tmp_path / "in/a"], tmp_path / folder, settings="", overwrite=True)
        assert message in outcome.error


def test_a_crash_costs_only_its_own_job():
    jobs = [partial(os._exit, 1), partial(int, "7"), partial(int, "x"), partial(int, "8")]
    crash, seven, bad, eight = sorted(run_jobs(jobs, workers=2))
    assert (crash.error, seven.value, eight.value) == (CRASH, 7, 8)
    assert bad.error.startswith("ValueError")


def test_names_tell_bags_apart():
    paths = [Path(text) for text in ("/mon/drive.bag", "/tue/drive", "/tue/v1.2", "/tue/yard.mcap")]
    assert bag_names(paths) == ["mon-drive", "tue-drive", "v1.2", "yard"]
    with pytest.raises(PointsightError, match="give each bag once"):
        bag_names(paths + paths[:1])
