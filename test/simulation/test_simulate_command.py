from pathlib import Path

import numpy as np
import pytest

from pointsight.cli.main import main
from pointsight.io.datasets import open_dataset
from pointsight.io.messages.points import decode_cloud
from pointsight.io.recording import open_recording
from pointsight.simulation.street import street_drive, street_scan


def simulate(output, *options):
    with pytest.raises(SystemExit) as stop:
        main(["simulate", "street", "-o", str(output), "--frames", "2", "--sensor", "vlp16", *options])
    return stop.value.code


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_bag_holds_the_drive_and_its_truth(tmp_path):
    assert simulate(tmp_path / "bag", "--skew") == 0
    with open_recording(tmp_path / "bag") as bag:
        assert {"/truth/labels", "/truth/detections", "/truth/flow", "/truth/odometry"} <= set(bag.topics)
        for message, scan in zip(bag.messages(["/points"]), street_drive(0, 2, "vlp16", skew=True), strict=True):
            cloud = decode_cloud(message.decode())
            assert np.array_equal(cloud.xyz, scan.cloud.xyz)
            assert np.allclose(cloud.time, scan.cloud.time)


def test_a_folder_reads_back_as_a_data_set(tmp_path):
    assert simulate(tmp_path / "set", "--folder", "--seed", "7") == 0
    read, made = open_dataset(tmp_path / "set")[1], street_scan(8, "vlp16", tilt=0)
    assert np.array_equal(read.cloud.xyz, made.cloud.xyz)
    assert np.array_equal(read.labels.label, made.labels.label)
    assert np.allclose(read.boxes.corners.mean(1), made.boxes.centre, atol=1e-3)
    assert list(read.boxes.name) == list(made.boxes.name)


@pytest.mark.parametrize("options", [(), ("--folder",)])
def test_an_existing_output_is_kept(tmp_path, options):
    assert simulate(tmp_path / "out", *options) == 0
    before = contents(tmp_path)
    assert simulate(tmp_path / "out", "--seed", "5", *options) == 1
    assert contents(tmp_path) == before


@pytest.mark.parametrize("options", [(), ("--folder",)])
def test_a_bad_option_leaves_nothing(tmp_path, options, capsys):
    assert simulate(tmp_path / "out", "--place", "moon", *options) == 1
    assert "residential" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_sample_bag_is_small_and_readable():
    folder = Path(__file__).parents[2] / "bags" / "street"
    assert sum(map(len, contents(folder).values())) <= 5_000_000
    with open_recording(folder) as bag:
        sizes = [len(decode_cloud(message.decode())) for message in bag.messages(["/points"])]
    assert len(sizes) >= 15 and min(sizes) > 30_000
