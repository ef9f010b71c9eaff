"""Defaults for what OpenMP and Numba read only once, as they are imported. What the user has set stays."""

import os
import stat
import tempfile
from pathlib import Path

SPINS = "2000"


def set_defaults() -> None:
    # Between kernels, OpenMP's idle threads spin for milliseconds, on cores that our other threads and the robot's
    # other nodes need. This much only bridges one layer and the next.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", SPINS)
    # Numba keeps kernels beside the source or in the user's cache, and fails if it can write to neither.
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111  There may be no home.
    if not os.environ.get("NUMBA_CACHE_DIR") and not any(map(_can_write, (Path(__file__).parent, Path(cache)))):
        os.environ["NUMBA_CACHE_DIR"] = _private_folder()


def _can_write(folder: Path) -> bool:
    existing = next((path for path in (folder, *folder.parents) if os.access(path, os.F_OK)), folder)
    return os.access(existing, os.W_OK)


def _private_folder() -> str:
    """The same one each time, unless another user could have put something in it: kernels are code."""
    folder = Path(tempfile.gettempdir(), f"pointsight-kernels-{os.getuid()}")
    if not os.path.lexists(folder):
        folder.mkdir(0o700, exist_ok=True)
    found = folder.lstat()
    private = stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077
    return str(folder) if private else tempfile.mkdtemp(prefix="pointsight-kernels-")
