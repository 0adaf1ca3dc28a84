"""Memory for large gradients, which is used again once nothing refers to it.

Fresh pages cost a fault each, which can take longer than the derivative itself. An array from here is a view of a
buffer that the pool keeps. Every view of it refers to that buffer, so its count of references says when it is free.
"""

import sys
from collections import deque
from collections.abc import Iterable, Iterator

import numpy as np

from ..emit.replay import LARGE
from .values import Array, address

MOST_BYTES, _MOST_BUFFERS = 256 << 20, 16
_CACHE_LINE = 64
_buffers: deque[Array] = deque(maxlen=_MOST_BUFFERS)  # one that is pushed out is left to whoever still uses it


def _references(buffers: Iterable[Array]) -> Iterator[tuple[Array, int]]:
    """Each is held before it is counted, so no two threads can both find it free."""
    return ((buffer, sys.getrefcount(buffer)) for buffer in tuple(buffers))


_UNUSED = next(_references(_sample := [np.empty(0)]))[1]


def empty_like(like: Array) -> Array:
    return _like(like, cleared=False)


def zeros_like(like: Array) -> Array:
    return _like(like, cleared=True)


def _like(like: Array, cleared: bool) -> Array:
    if not LARGE <= like.nbytes <= MOST_BYTES - _CACHE_LINE:
        return np.zeros(like.shape, like.dtype)
    size = like.nbytes + _CACHE_LINE
    for buffer, references in _references(_buffers):
        if references == _UNUSED and size <= buffer.size < 2 * size:
            if cleared:
                buffer[:size].fill(0)
            break
    else:
        _buffers.append(buffer := np.zeros(size, np.uint8))
        while sum(kept.size for kept in tuple(_buffers)) > MOST_BYTES:
            _buffers.popleft()
    return np.ndarray(like.shape, like.dtype, buffer, -address(buffer) % _CACHE_LINE)
