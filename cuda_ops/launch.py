"""What every kernel is declared with."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import triton


def kernel(function: Callable[..., None]) -> Any:
    """`triton.jit`, but one compiled kernel serves every value of the arguments that are annotated `int`."""
    sizes = [name for name, parameter in signature(function).parameters.items() if parameter.annotation is int]
    return triton.jit(function, do_not_specialize=sizes)


def blocks(count: int, block: int) -> int:
    """How many blocks cover `count` items. `triton.cdiv` gives the same, but costs the host microseconds."""
    return -(-count // block)
