import re

import pytest

from pointsight.errors import PointsightError
from pointsight.training.tasks import load_recipe


@pytest.mark.parametrize(
    ("recipe", "overrides"),
    [
        ("street_sim", ["data=[{path: ~/absent}]"]),
        ("indoor", ["data=[{path: ~/absent}]"]),
        ("flownet3d", ["data=[{path: ~/absent}]"]),
        ("flownet3d", ["data=[{path: absent}]", "data_root=~/"]),
        ("grasps", ["meshes=~/absent"]),
        ("tabletop", ["meshes=~/absent"]),
        ("pointnet", ["data={path: ~/absent}"]),
        ("scenes_s3dis", ["data={path: ~/absent}"]),
    ],
)
def test_data_is_looked_for_in_the_home_folder(recipe, overrides, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    kind, settings = load_recipe(recipe, overrides)
    with pytest.raises(PointsightError, match=re.escape(str(tmp_path / "absent"))):
        kind(settings, tmp_path)
