"""Compiles the launches that are pickled on stdin, with no GPU. The interpreter cannot share a process with this."""

import pickle
import sys
from importlib import import_module
from types import SimpleNamespace

from triton.backends.compiler import GPUTarget
from triton.runtime import driver

SHARED_MEMORY = {87: 99 * 1024, 90: 227 * 1024}  # bytes for one program; the first is that of the smallest Amperes

launches = pickle.load(sys.stdin.buffer)
for capability, limit in SHARED_MEMORY.items():
    driver.set_active(
        SimpleNamespace(
            get_current_device=lambda number=capability: number,
            get_current_stream=lambda _: 0,
            get_current_target=lambda number=capability: GPUTarget("cuda", number, 32),
        )
    )
    for module, name, arguments, options in launches:
        compiled = getattr(import_module(module), name).run(*arguments, grid=None, warmup=True, **options)
        assert compiled.asm["cubin"], name
        assert compiled.metadata.shared <= limit, f"{name} needs {compiled.metadata.shared} bytes of shared memory"
