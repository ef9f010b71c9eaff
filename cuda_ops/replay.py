"""Spares a small network its launches and waits: CUDA graphs, and copies through pinned memory.

All also take the CPU as their device, and then just call and copy, for Triton's interpreter.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import torch
from numpy.typing import NDArray
from torch import Tensor

Output = TypeVar("Output")


def own_stream(device: torch.device) -> torch.cuda.Stream | None:
    """A stream that graphs can be captured on. It starts after the work that has been queued so far."""
    if device.type == "cpu":
        return None
    stream = torch.cuda.Stream(device)
    stream.wait_stream(torch.cuda.current_stream(device))
    return stream


class Replayed(Generic[Output]):
    """Work that reads the same tensors at every call, writes none of them, and never waits for the device.

    Every call gives the same output tensors, with new values. Call it within an `own_stream`.
    """

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._captured: tuple[torch.cuda.CUDAGraph, Output] | None = None

    def __call__(self, work: Callable[[], Output]) -> Output:
        if self._device.type == "cpu":
            return work()
        if self._captured is None:
            work()  # kernels are compiled and weights are folded now, since a capture allows neither
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=torch.cuda.current_stream(), capture_error_mode="thread_local"):
                output = work()
            self._captured = graph, output
        self._captured[0].replay()
        return self._captured[1]


class Staging:
    """Pinned buffers by name. Nothing waits but `wait`, after which every copy asked for before `mark` is done."""

    def __init__(self, device: torch.device) -> None:
        self._copied = torch.cuda.Event() if device.type == "cuda" else None
        self._buffers: dict[str, Tensor] = {}

    def upload(self, name: str, target: Tensor, values: NDArray[Any]) -> None:
        """Fill the first rows of `target`."""
        buffer = self._buffer(name, target)
        buffer.numpy()[: len(values)] = values
        target.copy_(buffer, non_blocking=True)

    def download(self, name: str, source: Tensor) -> NDArray[Any]:
        """An array that will hold `source`, until this name is used again."""
        return self._buffer(name, source).copy_(source, non_blocking=True).numpy()

    def mark(self) -> None:
        if self._copied:
            self._copied.record()

    def wait(self) -> None:
        if self._copied:
            self._copied.synchronize()

    def _buffer(self, name: str, like: Tensor) -> Tensor:
        if name not in self._buffers:
            self._buffers[name] = torch.empty(like.shape, dtype=like.dtype, pin_memory=like.is_cuda)
        return self._buffers[name]
