import re
from pathlib import Path

import pytest

from pointsight.errors import PointsightError
from pointsight.runtime.settings import Settings, load_settings

PARAMETERS = """
/**:
  ros__parameters:
    use_sim_time: true
    min_score: 0.6
    max_range: 50

perception:
  pointsight:
    ros__parameters:
      min_score: 0.7
      body:
        mast: {frame: base_link, size: [0.1, 0.1, 2.0]}
planner:
  ros__parameters: {speed: 2.0}
"""


def test_the_street_preset_is_the_defaults():
    assert load_settings() == Settings()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_overrides_beat_the_file_which_beats_the_preset(tmp_path, encoding):
    (tmp_path / "robot.yaml").write_text(PARAMETERS, encoding, newline="\r\n")
    overrides = ["max_range=40", "tracks=false", "target_frame=on", "body.mast.centre=[1, 0, 0]"]
    settings = load_settings("street", tmp_path / "robot.yaml", overrides)
    assert (settings.min_score, settings.max_range, settings.tracks, settings.target_frame) == (0.7, 40, False, "on")
    assert settings.body["mast"].model_dump() == {"frame": "base_link", "centre": (1, 0, 0), "size": (0.1, 0.1, 2)}
    assert Settings().updated(settings.flat()) == settings


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("min_scor=0.5", "'min_scor'; the nearest is 'min_score'"),
        ("body.arm.center=[0, 0, 0]", "the nearest is 'body.arm.centre'"),
        ("body.arm.frame=hand", "body.arm.size is missing"),
        ("min_score=1.5", "min_score='1.5': Input should be less than or equal to 1"),
        ("max_range=nan", "max_range"),
        ("min_range=200", "must be less than max_range"),
        ("flow=ridgid", "'rigid'"),
        ("depth_intrinsics=[0, 0, 320, 240]", "focal length"),
        ("preset=indoor", "--preset indoor"),
        ("min_score", "KEY=VALUE"),
        ("body.arm.size=[1, 1", "not valid YAML"),
    ],
)
def test_a_bad_setting_is_named(override, message):
    with pytest.raises(PointsightError, match=re.escape(message)):
        load_settings(overrides=[override])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- 1", "key: value"),
        ("", "key: value"),
        ("planner: {ros__parameters: {min_score: 1}}", "is for planner"),
        ("a: [", "YAML"),
        ("flow: none\n\tthreads: 1", "line 2 has a tab"),
        ("min_score:\xa00.5\nthreads: 1", "line 1 has a tab or a no-break space"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "robot.yaml").write_text(text, "utf-8")
    with pytest.raises(PointsightError, match=f"robot.yaml.*{message}"):
        load_settings(config=tmp_path / "robot.yaml")


@pytest.mark.parametrize("key", ["points", "body"])
def test_a_key_with_no_value_is_named(tmp_path, key):
    (tmp_path / "robot.yaml").write_text(f"{key}:\n")
    with pytest.raises(PointsightError, match=f"{key} has no value"):
        load_settings(config=tmp_path / "robot.yaml")


def test_a_file_for_another_preset_is_refused(tmp_path):
    (tmp_path / "robot.yaml").write_text("preset: indoor\nmin_score: 0.7\n")
    assert load_settings("indoor", tmp_path / "robot.yaml").min_score == 0.7
    with pytest.raises(PointsightError, match="'indoor', but 'street' is in use"):
        load_settings("street", tmp_path / "robot.yaml")


def test_a_file_in_the_home_folder_as_a_launch_argument_names_it(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "robot.yaml").write_text("min_score: 0.7\n")
    assert load_settings(config="~/robot.yaml").min_score == 0.7


def test_an_unknown_preset_lists_the_known():
    with pytest.raises(PointsightError, match="street"):
        load_settings("stret")


def test_every_setting_is_documented_with_its_default():
    page = (Path(__file__).parents[2] / "docs" / "topics.md").read_text()
    for key, value in Settings().flat().items():
        assert f"| `{key}` | {f'`{value}`' if value != '' else 'empty'} |".lower() in page.lower()


def test_files_that_are_pasted_together_keep_every_block(tmp_path):
    blocks = ("min_score: 0.6\n    threads: 3", "threads: 1\n    body: {mast: {size: [1, 1, 2]}}", "max_range: 50.0")
    (tmp_path / "joined.yaml").write_text("".join(f"/**:\n  ros__parameters:\n    {each}\n" for each in blocks))
    settings = load_settings(config=tmp_path / "joined.yaml")
    assert (settings.min_score, settings.threads, settings.max_range, list(settings.body)) == (0.6, 1, 50, ["mast"])
