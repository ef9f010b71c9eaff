import os
import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).parents[2] / "src" / "pointsight"


def test_a_wheel_holds_the_whole_package(installed):
    def files(package):
        walk = os.walk(package, followlinks=True)  # cuda_ops is a link
        found = (Path(folder, name).relative_to(package) for folder, _, names in walk for name in names)
        return {path for path in found if "__pycache__" not in path.parts}

    (package,) = installed.rglob("*-packages/pointsight")
    assert files(package) == files(SOURCE)
    assert (package / "weights" / "street.safetensors").is_file()


def test_ros_finds_what_pip_installed(installed):
    for name in ("ament_index/resource_index/packages/pointsight", "pointsight/launch/perception.launch.py"):
        assert (installed / "share" / name).is_file()
    for name in ("perception_node", "pointsight"):
        assert os.access(installed / "lib" / "pointsight" / name, os.X_OK)


def test_an_installed_package_finds_its_presets(installed):
    (packages,) = installed.rglob("*-packages")
    script = "from pointsight.runtime.settings import *; print(config_folder(), load_settings().weights)"
    printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": str(packages)})
    assert printed.decode().split() == [str(installed.resolve() / "share" / "pointsight" / "config"), "street"]


def test_the_manifest_is_valid(installed):
    package = pytest.importorskip("catkin_pkg.package").parse_package(str(installed / "share" / "pointsight"))
    assert (package.name, package.get_build_type()) == ("pointsight", "ament_python")
