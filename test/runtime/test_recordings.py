"""Other people's bags and clouds, from the file to the bag of answers."""

import pytest

from pointsight.errors import PointsightError
from pointsight.runtime.replay import replay
from pointsight.runtime.settings import load_settings

PRESETS = {"jsk": "tabletop", "moveit": "tabletop", "milk": "tabletop"}
PRESETS |= dict.fromkeys(["realsense", "spot", "capture"], "indoor")
CAUSES = {"vlp16": "raw lidar packets", "webviz": "no input cloud", "FSite8": "UTM", "pointcloud2": "is not a bag"}
CAUSES |= {"milk": "no support is in view"}


def test_every_real_recording_runs_or_names_the_cause(data, tmp_path):
    paths = sorted(data("recordings").glob("*/*"))
    for path in paths:
        preset, cause = ([table[key] for key in table if path.name.startswith(key)] for table in (PRESETS, CAUSES))
        calibration = ["depth_intrinsics=[213, 213, 212, 120]"] * path.name.startswith("spot")
        settings = load_settings(*preset, overrides=calibration)
        if cause:
            with pytest.raises(PointsightError, match=cause[0]):
                replay(path, tmp_path / path.stem, settings)
        else:
            summary = replay(path, tmp_path / path.stem, settings)
            assert summary.frames == summary.expected, (path.name, summary.problems)
    assert len(paths) == 20
