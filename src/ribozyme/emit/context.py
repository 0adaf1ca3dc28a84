"""The state of one call, which Python and generated code share. Every function of ours gets its address."""

import ctypes
from enum import IntEnum, auto
from typing import Any, ClassVar

from .. import host
from ..ir import I32, I64, PTR, Builder, Operand, Scalar, Value, const


class Failure(IntEnum):
    ABORT = 1
    ASSERTION = auto()  # `text` is the condition, at `file` and `number`
    EXIT = auto()  # `number` is the status
    EXCEPTION = auto()  # `text` is its mangled type, and `message` what it says
    UNDEFINED = auto()  # `text` is the function that was called
    REFUSED = auto()  # `number` picks one of the module's refusals
    MEMORY = auto()
    TERMINATE = auto()
    PURE_VIRTUAL = auto()
    FOREIGN = auto()  # `text` is an exception that C++ did not throw
    PANIC = auto()  # with a `message`, at line `number` of the `length` bytes of `file`


class Context(ctypes.Structure):
    _fields_: ClassVar[list[Any]] = [
        (name, ctypes.c_int64)
        for name in (
            *("tape", "tape_end", "arena", "arena_end"),  # the next free byte of each, and its limit
            "scratch",  # the lowest byte in use, of a stack that grows down from the end of the arena
            *("tape_start", "arena_start"),
            "budget",  # the bytes that both may take together, which keeps `tape_end` on the move
            "unset_count",  # of the gradients that are yet to be cleared. They come last in `ranges`
            *("watched", "watched_count"),  # see `snapshots`
            "heap",  # the list of blocks to free when the call is over
            *("frame", "shadow", "statics"),
            "root",  # the entry point's frame on the tape
            "seed",  # the output whose adjoint is 1
            *(
                "pages",
                "ranges",
                "range_count",
            ),  # keyed shadows, and the (start, size, shadow) of each that Python owns
            *("failure", "text", "file", "length", "number"),
            *("user_file", "user_line"),  # of the last call that never returns
            "guard_count",  # how many `guards` there are, of static variables that are being initialised
        )
    ] + [
        ("jump", ctypes.c_int64 * (host.JUMP_BUFFER_BYTES // 8)),
        ("guards", ctypes.c_int64 * 32),
        ("message", ctypes.c_char * 4096),
    ]


def field(b: Builder, name: str, context: Value | None = None) -> Value:
    return b.offset(context or b.op("context", type=PTR), getattr(Context, name).offset, "inbounds")


def _space(name: str) -> dict[str, Any]:
    return {"space": f"context.{name}"}


def read(b: Builder, name: str, type: Scalar = PTR, context: Value | None = None) -> Value:
    return b.load(type, field(b, name, context), **_space(name))


def write(b: Builder, name: str, value: Operand, context: Value | None = None) -> None:
    b.store(field(b, name, context), value, **_space(name))


def fail(b: Builder, failure: Failure, context: Value | None = None, **details: Operand) -> None:
    """Leaves the call at once, for `rz.run` to report."""
    for name, value in {"failure": failure, **details}.items():
        write(
            b,
            name,
            b.resize(value, I64, signed=True) if isinstance(value, Value) and value.type != PTR else value,
            context,
        )
    b.call("_longjmp", [field(b, "jump", context), const(I32, 1)])
    b.emit("unreachable")
