"""What users are told about the device: its name, and that its memory ran out."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from pointsight.errors import PointsightError

# PyTorch's allocator, the driver and Triton say the first; cuBLAS says the second.
SHORTAGES = ("out of memory", "ALLOC_FAILED")


def device_name(device: str) -> str:
    return device if device == "cpu" else f"{device} ({torch.cuda.get_device_name(device)})"


@contextmanager
def memory_guard(device: str) -> Iterator[None]:
    """Running out of GPU memory within this loses one frame, with an error that says so."""
    try:
        yield
    except RuntimeError as error:
        if device == "cpu" or not any(words in str(error) for words in SHORTAGES):
            raise
        error.__traceback__ = None  # it holds the frame's tensors
        torch.cuda.empty_cache()
        raise PointsightError(
            f"{device_name(device)} ran out of memory, so this frame is lost; "
            "free some of it, lower max_range, or set device=cpu"
        ) from None
