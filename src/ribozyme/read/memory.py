"""The C library's routines that move memory, in terms of copies, fills and plain allocations."""

import re
from collections.abc import Callable
from functools import partial

from ..ir import I8, I32, I64, PTR, Builder, Value, const
from .allocators import rust

_RUST_HALVES = ("alloc", "dealloc")


def _copy(b: Builder, destination: Value, source: Value, size: Value, disjoint: bool = False) -> list[Value]:
    b.emit("copy", [destination, source, b.resize(size, I64)], disjoint=disjoint)
    return [destination]


def _fill(b: Builder, destination: Value, byte: Value, size: Value) -> list[Value]:
    b.emit("fill", [destination, b.resize(byte, I8), b.resize(size, I64)])
    return [destination]


def _posix_memalign(b: Builder, out: Value, align: Value, size: Value) -> list[Value]:
    (block,) = b.call("memalign", [align, size], [PTR])
    b.store(out, block, typed=True)
    return [b.select(b.compare("eq", block, 0), const(I32, 12), 0)]  # ENOMEM


def _realloc(b: Builder, old: Value, size: Value) -> list[Value]:
    """Grows by half at least, so that growing by one element at a time is not quadratic in a derivative."""
    (room,) = b.call("malloc_usable_size", [old], [I64])

    def move() -> list[Value]:
        (new,) = b.call("malloc", [b.op("umax", size, b.add(room, b.op("lshr", room, 1)))], [PTR])
        with b.when(b.compare("ne", new, 0)):
            _copy(b, new, old, room, disjoint=True)
            b.call("free", [old])
        return [new]

    return b.branch(b.compare("ugt", size, room), move, lambda: [old])


def _rust_realloc(b: Builder, name: str, old: Value, room: Value, align: Value, size: Value) -> list[Value]:
    allocate, free = (re.sub(r"14(?=_+rust)", str(len(to) + 7), name).replace("realloc", to) for to in _RUST_HALVES)
    (new,) = b.call(allocate, [size, align], [PTR])
    with b.when(b.compare("ne", new, 0)):
        _copy(b, new, old, b.op("umin", room, size), disjoint=True)
        b.call(free, [old, room, align])
    return [new]


def _fread(b: Builder, destination: Value, size: Value, count: Value, stream: Value) -> list[Value]:
    """Goes through a buffer, so that what is read replaces the destination's derivatives as any copy does."""
    (buffer,) = b.call("malloc", [b.mul(size, count)], [PTR])
    (items,) = b.call("fread", [buffer, size, count, stream], [I64])
    _copy(b, destination, buffer, b.mul(size, items), disjoint=True)
    b.call("free", [buffer])
    return [items]


MEMORY: dict[str, Callable[..., list[Value]]] = {
    "memcpy": partial(_copy, disjoint=True),
    "__memcpy_chk": lambda b, to, source, size, _: _copy(b, to, source, size, disjoint=True),
    "memmove": _copy,
    "__memmove_chk": lambda b, *args: _copy(b, *args[:3]),
    "memset": _fill,
    "__memset_chk": lambda b, *args: _fill(b, *args[:3]),
    "posix_memalign": _posix_memalign,
    "realloc": _realloc,
    "reallocarray": lambda b, old, count, size: _realloc(b, old, b.mul(count, size)),
    "bzero": lambda b, destination, size: _fill(b, destination, const(I8, 0), size)[:0],
    "mempcpy": lambda b, to, source, size: [b.offset(*_copy(b, to, source, size, disjoint=True), size)],
    "fread": _fread,
}


def expand_allocator(b: Builder, name: str, args: list[Value]) -> list[Value] | None:
    return _rust_realloc(b, name, *args) if re.fullmatch(rust("realloc"), name) else None
