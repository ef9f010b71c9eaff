"""Runs independent jobs in local processes or on a Ray cluster. One job's failure, even a crash, stops no other."""

import logging
import multiprocessing
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import Any, NamedTuple

from pointsight.errors import PointsightError, needs_extra

Job = Callable[[], Any]  # picklable
CRASH = "its worker process died, perhaps for lack of memory"


class Finished(NamedTuple):
    job: int
    value: Any
    error: str | None


def run_jobs(jobs: Sequence[Job], workers: int = 1, ray: str | None = None, cpus: int = 1) -> Iterator[Finished]:
    """In order of finishing. On the cluster at the address `ray`, as many run at once as fit with `cpus` each."""
    if jobs:
        yield from _locally(jobs, workers) if ray is None else _on_cluster(jobs, ray, cpus)


def _attempt(number: int, job: Job) -> Finished:
    try:
        return Finished(number, job(), None)
    except (PointsightError, OSError) as error:
        return Finished(number, None, str(error))
    except Exception as error:
        return Finished(number, None, f"{type(error).__name__}: {error}")


def _locally(jobs: Sequence[Job], workers: int) -> Iterator[Finished]:
    """Each worker is a pool of its own, since a crash fails every job of its pool."""
    waiting = deque(enumerate(jobs))
    idle = [_start_worker() for _ in range(min(workers, len(jobs)))]
    busy: dict[Future[Finished], tuple[int, ProcessPoolExecutor]] = {}
    try:
        while waiting or busy:
            while waiting and idle:
                (number, job), worker = waiting.popleft(), idle.pop()
                busy[worker.submit(_attempt, number, job)] = number, worker
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                number, worker = busy.pop(future)
                crashed = isinstance(future.exception(), BrokenProcessPool)
                idle.append(_start_worker() if crashed else worker)
                yield Finished(number, None, CRASH) if crashed else future.result()
    finally:
        for worker in [*idle, *(worker for _, worker in busy.values())]:
            worker.shutdown()


def _start_worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))  # a fork would inherit torch's thread pools


def _on_cluster(jobs: Sequence[Job], address: str, cpus: int) -> Iterator[Finished]:
    with needs_extra("A cluster", "fleet"):
        import ray
    if not address or address == "local":  # Ray would start a cluster of its own, open to the network
        raise PointsightError("give the address of a running Ray cluster as HOST:PORT, or leave it out to run here")
    try:
        ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise PointsightError(f"cannot join the Ray cluster at {address}: {error}") from error
    try:
        largest = max((node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]), default=0)
        remote = ray.remote(num_cpus=min(cpus, largest or cpus), max_retries=1)(_attempt)
        running = {remote.remote(number, job): number for number, job in enumerate(jobs)}
        while running:
            (done,), _ = ray.wait(list(running))
            number = running.pop(done)
            try:
                yield ray.get(done)
            except ray.exceptions.RayError as error:
                yield Finished(number, None, f"Ray could not run it: {str(error).strip().splitlines()[-1]}")
    finally:
        ray.shutdown()
