"""What `copy` and `fill` do to shadows. A fill, or a copy from inactive memory, writes derivatives that are zero."""

from collections.abc import Callable, Iterator
from math import inf

from ..analyse.layouts import Run
from ..ir import I8, I64, PTR, Builder, Op, Scalar, Value, const
from ..ir.nodes import integer
from ..ir.spans import every
from .shadows import Place, Shadows


def copy_forward(shadows: Shadows, b: Builder, op: Op) -> None:
    """Moves tangents, tags and shadow addresses as the operation moves the primals."""
    destination, source, size = op.args
    if op.opcode == "fill" or not shadows.exists(source):
        shadows.clear(b, destination, size)
    elif shadows.is_keyed(destination) or shadows.is_keyed(source):
        runs = [Run(I8, every(1))] if Place(shadows, b, op).tagged else shadows.activity.layout(op).floats
        held = _hold(b, runs, size, Place(shadows, b, op, 1).load)
        shadows.clear(b, destination, size)
        _deliver(b, held, size, Place(shadows, b, op).store)
    else:
        shadow = [shadows.pointer(b, destination), shadows.pointer(b, source), size]
        into, out_of = map(shadows.space, (destination, source))
        b.emit("copy", shadow, disjoint=op.attrs.get("disjoint"), space=into, source=out_of)


def copy_backward(shadows: Shadows, b: Builder, op: Op) -> None:
    """Moves the adjoints of what the operation wrote to where that came from."""
    (destination, _, size), activity = op.args, shadows.activity
    written, read = activity.memory.access(op), activity.memory.access(op, 1) if op.opcode == "copy" else None
    if not written or not read or not activity.float_slots(read):
        return shadows.clear(b, destination, size)
    runs, here, there = activity.layout(op).floats, Place(shadows, b, op), Place(shadows, b, op, 1)
    if written.overlaps(read) and not op.attrs.get("disjoint"):
        held = _hold(b, runs, size, here.load)
        shadows.clear(b, destination, size)
        return _deliver(b, held, size, there.add)
    for run in runs:
        for offset in _offsets(b, run, size):
            adjoint = here.load(run.type, offset)
            here.store(const(run.type, 0), offset)
            there.add(adjoint, offset)
    return None


def _hold(b: Builder, runs: list[Run], size: Value, read: Callable[[Scalar, Value], Value]) -> dict[Run, Value]:
    """Reads each run into a spare block of its own."""
    held = {run: b.op("arena.allocate", size, 16, type=PTR) for run in runs}
    for run, spare in held.items():
        for offset in _offsets(b, run, size):
            b.store(b.offset(spare, offset), read(run.type, offset), align=1)
    return held


def _deliver(b: Builder, held: dict[Run, Value], size: Value, write: Callable[[Value, Value], None]) -> None:
    for run, spare in held.items():
        for offset in _offsets(b, run, size):
            write(b.load(run.type, b.offset(spare, offset), align=1), offset)
    for first in list(held.values())[:1]:
        b.emit("arena.release", [first])


def _offsets(b: Builder, run: Run, size: Value) -> Iterator[Value]:
    """Builds a loop over the members of a run that lie within `size` bytes. The caller builds its body."""
    first, step = int(run.offsets.low), run.offsets.stride or run.type.stride
    room = b.sub(size, first + run.type.size)
    count = b.select(b.compare("slt", room, 0), 0, b.add(b.op("udiv", room, step), 1))
    if run.offsets.high < inf:
        count = b.op("smin", count, (int(run.offsets.high) - first) // step + 1)
    if integer(count) == 1:
        yield const(I64, first)
        return
    with b.loop(count) as loop:
        yield b.add(b.mul(loop.body.params[0], step), first)
