"""Where the files that are installed beside the code are."""

from pathlib import Path

from pointsight.errors import PointsightError


def config_folder() -> Path:
    """`config/` of the source tree, or of the prefix that pip or colcon installed into."""
    for parent in Path(__file__).resolve().parents:
        for root in (parent / "share" / "pointsight", parent):
            if (root / "package.xml").is_file():
                return root / "config"
    raise PointsightError(f"share/pointsight is missing from the prefix of {Path(__file__).parent}: install it again")
