"""Source types in NumPy's terms."""

from functools import cache
from math import prod
from typing import Any

import numpy as np

from ..frontend.signature import Container, FixedArray, Number, Record, SourceType
from .values import Array, address

_MOST_ALIGNMENT = 4096


def flatten(type: SourceType) -> tuple[SourceType, tuple[int, ...]]:
    """The innermost element of nested arrays of fixed size, and their shape."""
    if isinstance(type, FixedArray):
        axes: tuple[Any, ...] = (type.count,)
    elif (
        isinstance(type, Container)
        and type.is_fixed
        and not type.transposed
        and type.size == type.room * type.element.size
    ):
        axes = type.shape
    else:
        return type, ()
    element, shape = flatten(type.element)
    return element, (*axes, *shape)


@cache
def dtype_of(type: SourceType) -> np.dtype[Any] | None:
    """For a type that holds only numbers."""
    element, shape = flatten(type)
    if isinstance(element, Number):
        return np.dtype((element.dtype, shape))
    if not isinstance(element, Record) or element.positional or not prod(shape):
        return None
    formats = [dtype_of(member.type) for member in element.members]
    if not formats or any(format is None for format in formats):
        return None
    names, offsets, _ = zip(*element.members)
    layout: Any = {"names": names, "offsets": offsets, "formats": formats, "itemsize": element.size}
    return np.dtype((np.dtype(layout), shape))


def alignment_for(size: int) -> int:
    """Enough for any type of this size."""
    return min(size & -size, _MOST_ALIGNMENT)


def zeros(size: int, alignment: int = 0) -> Array:
    if (alignment := alignment or alignment_for(size)) <= 16:
        return np.zeros(size, np.uint8)
    memory = np.zeros(size + alignment, np.uint8)
    return memory[-address(memory) % alignment :][:size]
