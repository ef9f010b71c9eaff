import os
import tempfile
from pathlib import Path

import pytest

from pointsight import environment


@pytest.fixture
def variables(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {"XDG_CACHE_HOME": str(tmp_path / "new" / "cache")})
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return os.environ


def test_idle_threads_sleep_unless_the_user_has_chosen(variables):
    environment.set_defaults()
    assert variables.pop("GOMP_SPINCOUNT") == environment.SPINS and "NUMBA_CACHE_DIR" not in variables
    variables["OMP_WAIT_POLICY"] = "ACTIVE"
    environment.set_defaults()
    assert "GOMP_SPINCOUNT" not in variables


def test_with_nowhere_else_to_write_kernels_go_in_a_private_folder(variables, monkeypatch, tmp_path):
    def chosen():
        environment.set_defaults()
        return Path(variables.pop("NUMBA_CACHE_DIR"))

    monkeypatch.setattr(environment, "_can_write", lambda folder: False)  # root can write anywhere
    folder = chosen()
    assert folder == chosen() and folder.parent == tmp_path
    folder.chmod(0o777)
    assert chosen() != folder
