import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
import yaml
from safetensors.torch import load_file

from pointsight.cli.main import main
from pointsight.errors import PointsightError
from pointsight.geometry.cloud import Cloud
from pointsight.geometry.pose import yaw_rotation
from pointsight.ops.overlap import box_iou
from pointsight.perception.frame import Frame
from pointsight.perception.pipeline import Pipeline
from pointsight.perception.settings import PipelineSettings
from pointsight.share import config_folder
from pointsight.training import loop
from pointsight.training.tasks import load_recipe

TINY = {"widths": [8, 8], "depths": [0, 1], "features": 8, "box_width": 8, "boxes": ["crate"]}


def yard(seed):
    """Flat ground 1.5 m below the sensor, with three crates: points, and the crates' rows."""
    rng = np.random.default_rng(seed)
    bearing, distance = np.array([-0.6, 0, 0.6]) + rng.normal(0, 0.05, 3), rng.uniform(6, 9, 3)
    centres = np.column_stack([distance * np.cos(bearing), distance * np.sin(bearing), np.full(3, -1.0)])
    rows = np.column_stack([centres, np.tile((2.0, 1.2, 1.0), (3, 1)), rng.uniform(-3, 3, 3)])
    parts = [np.column_stack([rng.uniform(1, 11, 4000), rng.uniform(-7, 7, 4000), rng.normal(-1.5, 0.01, 4000)])]
    for row in rows:
        unit = rng.uniform(-1, 1, (500, 3))
        unit /= np.abs(unit).max(1, keepdims=True)
        parts.append((unit * row[3:6] / 2) @ yaw_rotation(row[6]).T + row[:3])
    return np.vstack(parts).astype(np.float32), rows


@pytest.fixture
def recipe(tmp_path):
    """Writes a recipe for a plain folder of yards."""
    for folder in ("points", "labels"):
        (tmp_path / "yards" / folder).mkdir(parents=True)
    for seed in range(8):
        xyz, rows = yard(seed)
        np.pad(xyz, ((0, 0), (0, 1))).tofile(tmp_path / f"yards/points/{seed}.bin")
        (tmp_path / f"yards/labels/{seed}.txt").write_text("".join(" ".join(map(str, r)) + " crate\n" for r in rows))

    def write(**fields):
        data = [{"path": str(tmp_path / "yards")}]
        values = {"task": "street", "steps": 6, "batch_voxels": 4000, "threads": 1, "model": TINY, "data": data}
        (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(values | fields))
        return str(tmp_path / "recipe.yaml")

    return write


def train(recipe, folder, watch=lambda _: None):
    loop.train(*load_recipe(recipe), folder, watch)
    return load_file(folder / "weights.safetensors")


def test_fine_tuning_learns_a_new_class(recipe, tmp_path, capsys):
    validation = {"yards": {"path": str(tmp_path / "yards")}}
    path = recipe(weights="street", model={"boxes": ["car", "crate"]}, steps=120, validation=validation)
    with pytest.raises(SystemExit) as done:
        main(["train", path, "-o", str(tmp_path / "run")])
    assert done.value.code == 0 and "yards/ap/crate/bev/all" in capsys.readouterr().out
    assert json.loads((tmp_path / "run/scores.json").read_text())["yards/ap/crate/bev/all"] > 90
    assert any((tmp_path / "run/tensorboard").iterdir())

    xyz, rows = yard(100)
    boxes = Pipeline(PipelineSettings(weights=str(tmp_path / "run/weights.safetensors")))(Frame(Cloud(xyz))).boxes
    assert boxes.name.tolist() == ["crate"] * 3 and box_iou(rows, boxes.rows).max(1).min() > 0.5


def test_a_resumed_run_ends_as_an_unbroken_one(recipe, tmp_path):
    path, steps = recipe(validate_every=2), []

    def stop_at_three(progress):
        if progress.step == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(path, tmp_path / "broken", stop_at_three)
    resumed = train(path, tmp_path / "broken", lambda progress: steps.append(progress.step))
    assert steps == [2, 3, 4, 5, 6]
    torch.testing.assert_close(resumed, train(path, tmp_path / "whole"), atol=0, rtol=0)


def test_a_killed_run_resumes(recipe, tmp_path):
    path, checkpoint = recipe(steps=60, validate_every=1), tmp_path / "run/checkpoint.pt"
    with subprocess.Popen([sys.executable, "-m", "pointsight", "train", path, "-o", tmp_path / "run"]) as process:
        while not checkpoint.exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    steps = []
    train(path, tmp_path / "run", lambda progress: steps.append(progress.step))
    assert 0 < steps[0] < steps[-1] == 60


def test_two_torchrun_processes_share_their_gradients(recipe, tmp_path):
    path = recipe(steps=3)
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--local-addr=127.0.0.1"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    command = [sys.executable, *launcher, "-m", "pointsight", "train", path, "-o", tmp_path / "two"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("The weights are in") == 1
    # The first process draws the same batches as a lone one, so only the second's gradients can make this differ.
    together, alone = load_file(tmp_path / "two/weights.safetensors"), train(path, tmp_path / "one")
    assert (together["backbone.stem.weight"] - alone["backbone.stem.weight"]).abs().max() > 1e-3


def test_workers_draw_the_same_batches(recipe, tmp_path):
    alone = train(recipe(steps=2), tmp_path / "alone")
    torch.testing.assert_close(train(recipe(steps=2, workers=1), tmp_path / "helped"), alone, atol=0, rtol=0)


def test_other_runs_and_folders_are_not_overwritten(recipe, tmp_path):
    before = train(recipe(steps=1), tmp_path / "run")
    with pytest.raises(PointsightError, match="a run with another seed"):
        train(recipe(steps=1, seed=5), tmp_path / "run")
    torch.testing.assert_close(load_file(tmp_path / "run/weights.safetensors"), before)
    with pytest.raises(PointsightError, match="not a training run"):
        train(recipe(), tmp_path / "yards")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"stpes": 3}, "no setting 'stpes'; the nearest is 'steps'"),
        ({"task": "road"}, "needs a line `task:`"),
        ({"data": [{"pth": "x"}]}, "the nearest is 'data.0.path'"),
        ({"data": [{"path": "x", "split": 0o12}]}, "put it in quotes"),
        ({"data": [{"path": "nowhere"}]}, "nowhere"),
        ({"model": TINY | {"boxes": ["car"]}}, r"list its own \(crate\)"),
        ({"weights": "street"}, "differs from that of the weights"),
    ],
)
def test_bad_recipes_name_the_cause(recipe, tmp_path, fields, cause):
    with pytest.raises(PointsightError, match=cause):
        train(recipe(**fields), tmp_path / "run")


@pytest.mark.parametrize("path", sorted((config_folder() / "recipes").glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_recipes_load(path):
    assert load_recipe(path.stem, ["steps=7"])[1].steps == 7
