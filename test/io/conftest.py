import numpy as np
import pytest

from pointsight.geometry.cloud import Cloud


@pytest.fixture(scope="session")
def sweep():
    """600 points that are far wider than tall, as a lidar's."""
    rng = np.random.default_rng(0)
    xyz = (rng.normal(size=(600, 3)) * (20, 20, 1)).astype(np.float32)
    return Cloud(xyz, rng.integers(0, 256, 600).astype(np.float32))


@pytest.fixture(scope="session")
def mutations():
    """`mutations(data, n)` gives n seeded copies that are cut short, overwritten or missing a piece."""

    def mutate(data, count):
        rng = np.random.default_rng(len(data))
        for _ in range(count):
            at = int(rng.integers(len(data)) if rng.random() < 0.5 else rng.integers(min(len(data), 300)))
            size = int(rng.integers(1, 9))
            filler = [rng.bytes(size), b"\xff" * size, b"\0" * size, b"9" * size, b"", None][rng.integers(6)]
            yield data[:at] if filler is None else data[:at] + filler + data[at + size :]

    return mutate
