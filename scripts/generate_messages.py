"""Builds vision_msgs and tf2_msgs into a virtual environment that has the `ros` extra: no wheel provides them.

Needs CMake and a C++ compiler. A real ROS 2 installation has both packages, and does not need this.
"""

import os
import re
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from pointsight.io.messages.types import DEFINITIONS

PACKAGES = ("tf2_msgs", "vision_msgs")
MANIFEST = """<package format="3">
  <name>{package}</name><version>0.0.0</version><description>Generated from field lists</description>
  <maintainer email="maintainers@example.com">The pointsight project</maintainer><license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
"""
CMAKE = """cmake_minimum_required(VERSION 3.20)
project({package})
foreach(needed ament_cmake rosidl_default_generators geometry_msgs std_msgs)
  find_package(${{needed}} REQUIRED)
endforeach()
rosidl_generate_interfaces({package} {files} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
"""


def forget_wheel_builder(prefix: Path) -> None:
    """The wheels name include folders of the machine that built them, and CMake refuses folders that are missing."""
    for path in prefix.glob("share/*/cmake/*_pyExport.cmake"):
        path.write_text(re.sub(r'"/opt/python/[^"]*"', '""', path.read_text()))


def generate(package: str, folder: Path, prefix: Path) -> None:
    (folder / "msg").mkdir()
    files = {
        f"{name.partition('/')[2]}.msg": text for name, text in DEFINITIONS.items() if name.startswith(f"{package}/")
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    (folder / "package.xml").write_text(MANIFEST.format(package=package))
    (folder / "CMakeLists.txt").write_text(CMAKE.format(package=package, files=" ".join(files)))
    environment = os.environ | {"AMENT_PREFIX_PATH": str(prefix), "CMAKE_PREFIX_PATH": str(prefix)}
    options = [f"-DCMAKE_INSTALL_PREFIX={prefix}", f"-DPython3_EXECUTABLE={sys.executable}", "-DBUILD_TESTING=OFF"]
    for step in (["-B", "build", *options], ["--build", "build", "-j", str(os.cpu_count())], ["--install", "build"]):
        done = subprocess.run(
            ["cmake", *step], cwd=folder, env=environment, capture_output=True, text=True, check=False
        )
        if done.returncode:
            sys.exit(f"{done.stdout}{done.stderr}\ncould not build {package}")


if __name__ == "__main__":
    if sys.prefix == sys.base_prefix:
        sys.exit("run this with the Python of a virtual environment")
    for package in PACKAGES:
        if find_spec(package) is None:
            print(f"generating {package}", flush=True)
            forget_wheel_builder(Path(sys.prefix))
            with tempfile.TemporaryDirectory() as folder:
                generate(package, Path(folder), Path(sys.prefix))
