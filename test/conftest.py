import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """`data("kitti_raw")` is that data set's folder. Without it, the test is skipped."""

    def find(name):
        root = os.environ.get("POINTSIGHT_DATA")
        if not root or not (Path(root) / name).exists():
            pytest.skip(f"needs {name} in POINTSIGHT_DATA")
        return Path(root) / name

    return find
