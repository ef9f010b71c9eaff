"""Checks and times everything that runs on a GPU: `python benchmarks/gpu.py DATA [SECTION…]`.

DATA holds `kitti_raw`. Each section has a process of its own, so that one's failure spares the rest. They compile side
by side while the tests run, and are then timed one at a time.
"""

import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import torch
from gpu_work import SECTIONS, Work

from pointsight.ops.device import device_name

HERE = Path(__file__).parent
FLOOR = 2  # times the speed of the fastest peer


def main(data: Path, names: list[str]) -> bool:
    """Whether all went well. A peer that is not installed is no failure."""
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no CUDA device")
    print(f"{device_name(torch.device('cuda'))}, torch {torch.__version__}", flush=True)
    pools = {name: ProcessPoolExecutor(1, get_context("spawn")) for name in names if name in SECTIONS}
    ready = {name: pool.submit(warm_up, name, data) for name, pool in pools.items()}
    passed, times = "checks" not in names or run_tests(), {}
    errors = {name: future.exception() for name, future in ready.items()}
    for name, pool in pools.items():
        print(f"\n{name}", flush=True)
        with pool:
            timing = ready[name] if errors[name] else pool.submit(measure, name, data)
            if error := timing.exception():
                print(f"  did not run: {error!r}{error.__cause__ if not isinstance(error, ImportError) else ''}")
                passed &= isinstance(error, ImportError) and name.startswith("spconv")
            else:
                times[name] = timing.result()
    peers = [min(times[name]) for name in ("gather-scatter", "spconv", "spconv-triton") if name in times]
    if peers and "backbone" in times:
        launched, replayed = (min(peers) / ms for ms in times["backbone"][:2])
        print(f"\nAgainst the fastest peer: {launched:.1f}x, and {replayed:.1f}x as a graph (floor {FLOOR})")
        passed &= replayed >= FLOOR
    if "frame" in names:
        print("\nframe", flush=True)
        passed &= subprocess.run([sys.executable, HERE / "gpu_frame.py", data]).returncode == 0
    return passed


def run_tests() -> bool:
    files = sorted((HERE.parent / "test/cuda_ops").glob("test_*.py"))
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
    runs = [subprocess.Popen([*command, file], stdout=subprocess.PIPE, text=True) for file in files]
    for file, run in zip(files, runs, strict=True):
        output = run.communicate()[0]
        print(f"{file.name}: {output if run.returncode else output.splitlines()[-1]}", flush=True)
    return not any(run.returncode for run in runs)


@cache
def work_of(name: str, data: Path) -> Work:
    return SECTIONS[name](data)


def warm_up(name: str, data: Path) -> None:
    for run in work_of(name, data).values():
        run()


def measure(name: str, data: Path) -> list[float]:
    medians = []
    for title, run in work_of(name, data).items():
        times = [wall_ms(run) for _ in range(40)][10:]
        medians.append(float(np.median(times)))
        print(f"  {title:<72}{medians[-1]:8.3f} ms (best {min(times):.3f})", flush=True)
    return medians


def wall_ms(run: Callable[[], object]) -> float:
    """On the host's clock, since launches are much of the cost."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    run()
    torch.cuda.synchronize()
    return 1000 * (time.perf_counter() - start)


if __name__ == "__main__":
    known = ["checks", *SECTIONS, "frame"]
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(known):
        sys.exit(f"usage: gpu.py DATA [{' | '.join(known)}]…")
    sys.exit(not main(Path(sys.argv[1]), sys.argv[2:] or known))
