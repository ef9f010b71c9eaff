"""The one place that picks whose kernels run: Numba's, Triton's or plain PyTorch's."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pointsight.errors import PointsightError

Backend = Literal["cpu", "triton", "torch"]
OLDEST_TRITON, OLDEST_GPU = (3, 3), (8, 0)  # Ampere's compute capability
SHORTAGES = ("out of memory", "ALLOC_FAILED")  # as PyTorch, the driver and Triton put it, and as cuBLAS does


def backend(place: Tensor | torch.device) -> Backend:
    return _backend(place.device if isinstance(place, Tensor) else place)


def device_name(device: torch.device) -> str:
    """What the log and diagnostics show."""
    if device.type != "cuda":
        return str(device)
    hindrance = _hindrance(device)
    operators = f", plain PyTorch operators: {hindrance}" if hindrance else ""
    return f"{device} ({torch.cuda.get_device_name(device)}{operators})"


@contextmanager
def memory_guard(device: torch.device) -> Iterator[None]:
    """Running out of GPU memory within this loses one frame, with an error that says so."""
    try:
        yield
    except RuntimeError as error:
        if device.type == "cpu" or not any(words in str(error) for words in SHORTAGES):
            raise
        error.__traceback__ = None  # it holds the frame's tensors
        torch.cuda.empty_cache()
        raise PointsightError(
            f"{device_name(device)} ran out of memory, so this frame is lost; "
            "free some of it, lower max_range, or set device=cpu"
        ) from None


def upload(array: NDArray[Any], device: torch.device) -> Tensor:
    """A copy to a GPU goes through pinned memory, so that the host does not wait for the work ahead of it."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)


def product_type(x: Tensor) -> torch.dtype:
    """The type that Triton's kernels multiply x in."""
    return torch.get_autocast_dtype("cuda") if x.is_cuda and torch.is_autocast_enabled() else x.dtype


@cache
def _backend(device: torch.device) -> Backend:
    if device.type == "cpu":
        return "cpu"
    return "triton" if device.type == "cuda" and not _hindrance(device) else "torch"


@cache
def _hindrance(device: torch.device) -> str | None:
    """Why our Triton kernels cannot run on a CUDA device."""
    try:
        import triton
    except ImportError:
        return "Triton is not installed"
    if tuple(map(int, triton.__version__.split(".")[:2])) < OLDEST_TRITON:
        return f"Triton {triton.__version__} is too old"
    if torch.version.hip or torch.cuda.get_device_capability(device) < OLDEST_GPU:
        return "the kernels need an NVIDIA GPU of the Ampere generation or later"
    try:
        triton.runtime.driver.active.get_current_target()  # builds Triton's small C launcher
    except Exception as error:
        return f"Triton cannot start, and needs gcc and python3-dev ({type(error).__name__})"
    return None
