"""Shadow memory: where the derivative of each address is, and what stores, copies and fills do to it.

A shadow has the layout of its primal. It holds a derivative where the primal holds a float, and a shadow address where
the primal holds an address. A store replaces a tangent. Backwards, it takes the adjoint out and leaves zero.

In reverse mode a slot may serve for an address at one time and a float at another. That is safe because each store
clears the slot in the sweep that does not otherwise write it. Only untyped copies need to know which it is.
"""

from collections.abc import Callable, Iterator
from itertools import combinations
from math import inf
from typing import Any

from ..analyse import Access, Activity, Span
from ..analyse.spans import span
from ..errors import NotDifferentiable
from ..ir import I64, PTR, Builder, Op, Operand, Scalar, Symbol, Value, const
from ..ir.nodes import integer
from ..ir.types import round_up

Run = tuple[Scalar, Span]  # floats at these offsets from the start of a block


class Shadows:
    def __init__(self, activity: Activity) -> None:
        self.activity, self.memory = activity, activity.memory
        self.of: dict[Value, Value] = {}
        self.statics: dict[Symbol, int] = {}
        self.statics_size = 0
        module = self.memory.program.module
        for origin in self.memory.heap.objects:
            if (
                isinstance(origin, Symbol)
                and activity.has_shadow(origin)
                and not module.entities[origin.name].is_function
            ):
                self.statics[origin] = self.statics_size
                self.statics_size += round_up(module.variable_type(origin.name).stride, 64)

    def pointer(self, b: Builder, value: Value) -> Value:
        """The shadow address beside a value, or null."""
        if isinstance(value, Symbol) and value in self.statics:
            return b.offset(b.op("statics", type=PTR), self.statics[value])
        return self.of.get(value) or const(PTR, 0)

    def address(self, b: Builder, primal: Value, offset: Operand = 0) -> Value:
        if self.is_keyed(primal):
            return b.op("keyed", b.offset(primal, offset))
        return b.offset(self.pointer(b, primal), offset)

    def is_keyed(self, primal: Value) -> bool:
        return self.memory.target(primal) in self.activity.keyed

    def exists(self, primal: Value) -> bool:
        return self.activity.has_shadow(primal) or self.is_keyed(primal)

    def attrs(self, op: Op, argument: int = 0) -> dict[str, Any]:
        """The attributes for an access to the shadow of what an operation accesses."""
        return {"space": f"d{self.memory.target(op.args[argument])}", "align": op.attrs.get("align") == 1 and 1}

    def copy(self, b: Builder, op: Op) -> None:
        """Does to the shadows what a copy or a fill does to the primals. A constant source has derivative zero."""
        destination, source, size = op.args
        if op.opcode == "fill" or not self.exists(source):
            self.clear(b, op)
        elif self.is_keyed(destination) or self.is_keyed(source):
            self._move(b, op, lambda type, at: b.load(type, self.address(b, source, at)), self._store(b, destination))
        else:
            b.emit(
                "copy", [self.pointer(b, destination), self.pointer(b, source), size], disjoint=op.attrs.get("disjoint")
            )

    def copy_back(self, b: Builder, op: Op) -> None:
        """Moves the adjoints of what a copy or a fill wrote to where it came from."""
        destination, source, _ = op.args

        def take(type: Scalar, offset: Value) -> Value:
            adjoint = b.load(type, address := self.address(b, destination, offset), align=1, **self._space(op, 0))
            b.store(address, const(type, 0), align=1, **self._space(op, 0))
            return adjoint

        def give(offset: Value, adjoint: Value) -> None:
            b.emit("accumulate", [self.address(b, source, offset), adjoint], align=1, **self._space(op, 1))

        if op.opcode == "fill" or not self.activity.float_slots(self.memory.access(op, 1)):
            self.clear(b, op)
        else:
            self._move(b, op, take, give)

    def clear(self, b: Builder, op: Op) -> None:
        self.clear_block(b, op.args[0], op.args[2])

    def clear_block(self, b: Builder, primal: Value, size: Value) -> None:
        if self.is_keyed(primal):
            b.call("rz.keyed.clear", [primal, size])
        else:
            b.zero(self.pointer(b, primal), size)

    def check_alignment(self, b: Builder, op: Op) -> None:
        """Where the analysis had to assume that a copy moves whole floats, tests that it does."""
        for argument in (0, 1):
            slots = self.activity.float_slots(self.memory.access(op, argument))
            if align := max((s.type.align for s, offsets in slots if 0 < offsets.stride < s.type.align), default=0):
                misplaced = b.compare("ne", b.op("and", b.as_integer(op.args[argument]), align - 1), 0)
                with b.guard(b.op("and", misplaced, b.compare("ne", op.args[2], 0))):
                    b.emit("refuse", cause="this copy starts inside an active float", remedy="Copy whole values")

    def _space(self, op: Op, argument: int) -> dict[str, Any]:
        return {"space": self.attrs(op, argument)["space"]}

    def _store(self, b: Builder, primal: Value) -> Callable[[Value, Value], None]:
        return lambda offset, value: b.store(self.address(b, primal, offset), value, align=1)

    def _move(
        self, b: Builder, op: Op, read: Callable[[Scalar, Value], Value], write: Callable[[Value, Value], None]
    ) -> None:
        destination, source, size = self.memory.access(op), self.memory.access(op, 1), op.args[2]
        assert destination and source
        runs = self._runs(op, destination)
        if op.attrs.get("disjoint") or not destination.overlaps(source):
            for type, offset in _elements(b, runs, size):
                write(offset, read(type, offset))
            return
        spare = b.op("arena.allocate", size, 16, type=PTR)
        for type, offset in _elements(b, runs, size):
            b.store(b.offset(spare, offset), read(type, offset), align=1)
        for type, offset in _elements(b, runs, size):
            write(offset, b.load(type, b.offset(spare, offset), align=1))
        b.emit("arena.release", [spare])

    def _runs(self, op: Op, block: Access) -> list[Run]:
        def inside(slots: list[Any]) -> list[Run]:
            clipped = ((s.type, at.aligned(s.type.align).clip(0, block.size - s.type.size)) for s, at in slots)
            return list(dict.fromkeys((type, offsets) for type, offsets in clipped if offsets))

        floats, pointers = inside(self.activity.float_slots(block)), inside(self.activity.pointer_slots(block))
        if floats and not pointers and len({type for type, _ in floats}) == 1:
            # The shadow of anything else is zero, so it may as well be taken for more floats.
            type, hull = floats[0]
            for _, offsets in floats:
                hull = hull.join(offsets)
            if hull.stride % type.stride == 0:
                return [(type, span(hull.low, hull.high, type.stride, hull.phase))]
        while clash := next((pair for pair in combinations(floats + pointers, 2) if _clash(*pair)), None):
            (type, first), (other, second) = clash
            if type != other or first.join(second).stride % type.stride:
                raise ambiguous(op, type, other)
            floats = [run for run in floats if run not in clash] + [(type, first.join(second))]
        return floats


def ambiguous(op: Op, first: Scalar, second: Scalar) -> NotDifferentiable:
    names = ["pointer" if type == PTR else str(type) for type in (first, second)]
    return NotDifferentiable(
        f"the bytes that are copied here may hold either a {names[0]} or a {names[1]}, and both carry derivatives",
        "Copy the members one by one, each with its own type",
        op.location,
    )


def _clash(first: Run, second: Run) -> bool:
    return first[0] != PTR and second[1].minus(first[1]).clip(1 - second[0].size, first[0].size - 1) is not None


def _elements(b: Builder, runs: list[Run], size: Value) -> Iterator[tuple[Scalar, Value]]:
    """Builds a loop for each run, over the floats that lie within `size` bytes. The caller builds its body."""
    for type, offsets in runs:
        first, step = int(offsets.low), offsets.stride or type.stride
        room = b.sub(size, first + type.size)
        count = b.select(b.compare("slt", room, 0), 0, b.add(b.op("udiv", room, step), 1))
        if offsets.high < inf:
            count = b.op("smin", count, (int(offsets.high) - first) // step + 1)
        if integer(count) == 1:
            yield type, const(I64, first)
            continue
        with b.loop(count) as loop:
            yield type, b.add(b.mul(loop.body.params[0], step), first)
