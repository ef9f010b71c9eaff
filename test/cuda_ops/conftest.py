"""With no GPU, the kernels run on CPU tensors under Triton's interpreter. With one, the same tests run for real."""

import os
import pickle
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch

from pointsight.ops import device as devices

INTERPRETED = not torch.cuda.is_available()
if find_spec("triton") is None:
    collect_ignore_glob = ["test_*.py"]
elif INTERPRETED:
    os.environ["TRITON_INTERPRET"] = "1"  # read as each kernel is declared


@pytest.fixture(scope="session")
def device():
    return torch.device("cpu" if INTERPRETED else "cuda")


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session", autouse=True)
def _scalar_loop_bounds():
    """The interpreter takes `int` of a one-element array for a loop's bound, which numpy 2.4 refuses."""
    from triton.runtime import interpreter

    original = interpreter._patch_lang_tensor

    def patch_tensor(tensor, *scope):
        original(tensor, *scope)
        tensor.__index__ = lambda self: int(self.handle.data.item())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(interpreter, "_patch_lang_tensor", patch_tensor)
        yield


@pytest.fixture(scope="session")
def on_triton():
    """Within `with on_triton():`, `ops` hands the tensors of `device` to Triton."""

    @contextmanager
    def context():
        with pytest.MonkeyPatch.context() as patch:
            if INTERPRETED:
                patch.setattr(devices, "_backend", lambda _: "triton")
            yield

    return context


@pytest.fixture(scope="session")
def compile_ahead():
    """`compile_ahead(run)` compiles every kernel that `run()` launches for Orin and Hopper, and gives their names."""
    from triton.runtime.interpreter import InterpretedFunction
    from triton.runtime.jit import JITFunction

    kind = InterpretedFunction if INTERPRETED else JITFunction
    launch = kind.run

    def bare(value):
        return torch.empty(0, dtype=value.dtype) if isinstance(value, torch.Tensor) else value

    def compile_launches(run):
        launches = []

        def record(self, *arguments, grid, warmup, **options):
            keywords = {name: bare(value) for name, value in options.items()}
            launches.append((self.fn.__module__, self.fn.__name__, [*map(bare, arguments)], keywords))
            return launch(self, *arguments, grid=grid, warmup=warmup, **options)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(kind, "run", record)
            run()
        command = [sys.executable, Path(__file__).with_name("compile_ahead.py")]
        subprocess.run(command, input=pickle.dumps(launches), env=os.environ | {"TRITON_INTERPRET": "0"}, check=True)
        return {name for _, name, _, _ in launches}

    return compile_launches
