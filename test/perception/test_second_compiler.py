import subprocess
import sys

import numba
import pytest

from pointsight.perception import second_compiler as module
from pointsight.perception.second_compiler import COMMAND, second_compiler

SIGNATURES = """
import sys
from numba.core.dispatcher import Dispatcher
from pointsight.perception.pipeline import Pipeline
from pointsight.perception.second_compiler import rehearse

rehearse() if sys.argv[1] == "rehearse" else Pipeline().warm_up()
for name, module in list(sys.modules.items()):
    for kernel in vars(module).values() if name.startswith("pointsight.ops") else ():
        if isinstance(kernel, Dispatcher):
            print(*(f"{name}.{kernel.__name__}{signature}" for signature in kernel.signatures), sep="\\n")
"""


def test_it_compiles_the_very_kernels_that_the_pipeline_then_needs():
    rehearsed, needed = (
        set(subprocess.check_output([sys.executable, "-c", SIGNATURES, who], text=True).splitlines())
        for who in ("rehearse", "pipeline")
    )
    for name in ("registration._fit(", "columns._components(", "displacements._vote(", "bumps._standing_out("):
        assert any(name in kernel for kernel in rehearsed & needed), name


def test_its_command_ignores_the_working_folder(tmp_path):
    (tmp_path / "pointsight.py").write_text("raise SystemExit(3)")
    assert subprocess.run(COMMAND, cwd=tmp_path).returncode == 0


def test_it_starts_once_something_is_compiled_and_never_outlives_the_warm_up(monkeypatch):
    started, start = [], subprocess.Popen
    monkeypatch.setattr(module, "COMMAND", ["sleep", "600"])
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1])
    with pytest.raises(KeyboardInterrupt), second_compiler():
        assert not started
        assert numba.njit(lambda: 1)() + numba.njit(lambda: 2)() == 3
        raise KeyboardInterrupt
    assert [process.returncode for process in started] == [-9]
