"""Arrays that are slow to make, kept on disk for every process that needs them."""

import hashlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np


def cached_arrays(path: Path, make: Callable[[], Mapping[str, Any]]) -> np.lib.npyio.NpzFile:
    """The open .npz file at `path`, written first if it is absent. It appears whole or not at all."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}.npz")
        np.savez(partial, **make())
        partial.replace(path)
    return np.load(path)


def fingerprint(*made_of: object) -> str:
    """A file name that changes with the `repr` of what the arrays are made of."""
    return hashlib.sha256(repr(made_of).encode()).hexdigest()[:12]
