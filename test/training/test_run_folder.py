import pytest

from pointsight.errors import PointsightError
from pointsight.models.flownet3d import FlowNet3D, FlowNet3DSettings
from pointsight.training.recipe import Recipe
from pointsight.training.run_folder import RunFolder

RECIPE = Recipe(task="flownet3d")


def test_a_run_resumes_after_its_cache_is_deleted(tmp_path):
    run, network = RunFolder(tmp_path, RECIPE), FlowNet3D(FlowNet3DSettings())
    run.begin(0)
    run.save(500, 0.25, [network], network)
    run.cache.rmdir()
    assert RunFolder(tmp_path, RECIPE).restore([network]) == (500, 0.25)
    assert run.cache.is_dir()


def test_another_programs_checkpoint_is_not_taken_for_a_run(tmp_path):
    (tmp_path / "checkpoint.pt").write_text("theirs")
    with pytest.raises(PointsightError, match="not a training run"):
        RunFolder(tmp_path, RECIPE)
