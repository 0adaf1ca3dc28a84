"""Memory for large gradients, which is used again once nothing refers to it.

The C library gives large blocks back to the system, and then each of their pages costs a fault. An array from here is a
view of a buffer that the pool keeps. Every view of it refers to that buffer, whose count of references says when it is
free.
"""

import sys
from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from ..emit.replay import LARGE
from .values import Array, address

MOST_BYTES, _MOST_BUFFERS = 256 << 20, 16
_CACHE_LINE = 64
_buffers: tuple[Array, ...] = ()  # replaced whole, so threads need no lock. One that drops out is left to its users


def _references(buffers: tuple[Array, ...]) -> Iterator[tuple[Array, int]]:
    """Each is held before it is counted, so no two threads can both find it free."""
    return ((buffer, sys.getrefcount(buffer)) for buffer in buffers)


_UNUSED = next(_references((np.empty(0),)))[1]


def empty_like(like: Array) -> Array:
    return _like(like, cleared=False)


def zeros_like(like: Array) -> Array:
    return _like(like, cleared=True)


def _like(like: Array, cleared: bool) -> Array:
    global _buffers
    if not LARGE <= like.nbytes <= MOST_BYTES - _CACHE_LINE:
        return np.zeros(like.shape, like.dtype)
    size = like.nbytes + _CACHE_LINE
    for buffer, references in _references(_buffers):
        if references == _UNUSED and size <= buffer.size < 2 * size:
            if cleared:
                buffer[:size].fill(0)
            break
    else:
        newest = (buffer := np.zeros(size, np.uint8), *_buffers[: _MOST_BUFFERS - 1])
        totals = accumulate(kept.size for kept in newest)
        _buffers = tuple(kept for kept, total in zip(newest, totals) if total <= MOST_BYTES)
    return np.ndarray(like.shape, like.dtype, buffer, -address(buffer) % _CACHE_LINE)
