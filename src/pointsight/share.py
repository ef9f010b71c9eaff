"""Where the files that are installed beside the code are."""

from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from pointsight.errors import PointsightError


@cache
def share_folder() -> Path:
    """What holds package.xml and config/: the source tree, or a folder of the prefix that pip or colcon filled."""
    for parent in Path(__file__).resolve().parents:
        for root in (parent / "share" / "pointsight", parent):
            if (root / "package.xml").is_file():
                return root
    raise PointsightError(f"share/pointsight is missing from the prefix of {Path(__file__).parent}: install it again")


def config_folder() -> Path:
    return share_folder() / "config"


@cache
def version() -> str:
    return ElementTree.parse(share_folder() / "package.xml").findtext("version", "")
