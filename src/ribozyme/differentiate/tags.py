"""Tags: what stands in the shadow of bytes whose type is in doubt, and beside a register that holds such bytes.

The tag of a shadowed address is its shadow address. The tag of an active float is the number of a *cell* on the tape,
which holds its derivative. Any other tag is zero. So whatever moves bytes, whole or in pieces, moves their tags in just
the same way, in the forward sweep alone and without knowing what they are. Only where a float is made or used does a
derivative go into or out of a cell. A cell knows its float's bits. If the high half has changed since, as when the sign
or the exponent is set, the slope follows. Any other change is refused.
"""

from typing import Any, NamedTuple

from ..analyse import Part
from ..analyse.carriers import BITWISE, moves_bytes
from ..errors import NotDifferentiable
from ..ir import F32, F64, I32, I64, PTR, Builder, Const, Float, Int, Op, Scalar, Value, const
from .bits import NO_RULE, bits_of, bits_slope, looks_whole
from .shadows import Shadows, moved_address

_CELL: dict[str, Any] = {"space": "cells", "align": 8}
_LOW_HALF: dict[Scalar | None, int] = {F32: ~0xFFFF0000, F64: 0xFFFFFFFF}


class Opened(NamedTuple):
    part: Part
    slope: Value  # of the float as it is now, by the float that the cell was made for
    tampered: Value


class Tags:
    def __init__(self, shadows: Shadows, b: Builder, tangents: dict[Part, Value] | None) -> None:
        self.shadows, self.activity, self.b, self.tangents = shadows, shadows.activity, b, tangents
        self.held: dict[Value, Value] = {}
        # The pieces of one float must name one cell, so a value that is taken apart gets it where it is made.
        tagged = self.activity.tagged
        movers = (op for op in shadows.memory.ops if moves_bytes(op) and op.result in tagged)
        self.taken_apart = {arg for op in movers for arg in op.args if arg not in tagged and self._carries(arg)}
        self.sealed: dict[Op, Part] = {}  # each operation that makes a cell
        self.opened: dict[Op, Opened] = {}  # each that looks one up

    def _carries(self, value: Value) -> bool:
        return not isinstance(value.type, Float) and bool(self.activity.parts(value))

    def of(self, value: Value) -> Value:
        """A value's tag. One that is not tagged gets new cells."""
        return self.held[value] if value in self.activity.tagged or value in self.taken_apart else self._new(value)

    def define(self, value: Value) -> None:
        """Call this just after each value is made."""
        if value in self.taken_apart:
            self.held[value] = self._new(value)
        elif value in self.activity.tagged:
            self._open(value)

    def _new(self, value: Value) -> Value:
        b, type = self.b, Int(value.type.bits)
        if self.activity.has_shadow(value):
            return b.as_integer(self.shadows.pointer(b, value))
        tag: Value = const(type, 0)
        for part in self.activity.parts(value):
            tag = b.op("or", tag, b.op("shl", b.resize(self._seal(part), type), 8 * part.offset))
        return tag

    def _seal(self, part: Part) -> Value:
        b = self.b
        assert part.type
        cell = b.op("cell.new", self._fingerprint(part), part.type.stride, type=PTR)
        assert cell.op
        self.sealed[cell.op] = part
        b.store(cell, (self.tangents or {}).get(part) or const(part.type, 0), **_CELL)
        return b.op("cell.tag", cell, type=I32)

    def _open(self, value: Value) -> None:
        """Gives a tagged value the shadow address and the derivatives of each thing that it may be."""
        b, tag = self.b, self.held[value]
        if self.activity.has_shadow(value) and value.type.bits == PTR.bits:
            self.shadows.of[value] = b.cast("inttoptr", tag, PTR)
        for part in (part for part in self.activity.parts(value) if part.type):
            number = b.resize(bits_of(b, part, tag), I32)
            fingerprint, significant = self._fingerprint(part), const(I64, _LOW_HALF.get(part.type, -1))
            cell = b.op("cell.find", fingerprint, number, significant, type=PTR)
            lost = b.op("and", b.compare("eq", cell, 0), b.compare("ne", number, 0))
            tampered = b.op("and", lost, b.invert(looks_whole(b, bits_of(b, part))))
            assert cell.op and part.type
            may_change = part.type in _LOW_HALF
            slope = b.op("cell.slope", cell, number, fingerprint, type=part.type) if may_change else const(part.type, 1)
            self.opened[cell.op] = Opened(part, slope, tampered)
            if self.tangents is not None:
                self.tangents[part] = self._tangent(cell, self.opened[cell.op])

    def _fingerprint(self, part: Part) -> Value:
        assert part.type
        if part.type.bits < I32.bits:
            cause = "a half-precision float is moved here as untyped bytes that may also hold something else"
            raise NotDifferentiable(cause, "Keep it in `float` there", self.b.location)
        return self.b.op("xor", self.b.resize(bits_of(self.b, part), I64), part.type.stride)

    def _tangent(self, cell: Value, opened: Opened) -> Value:
        b, type = self.b, opened.part.type
        assert isinstance(type, Float)
        return b.branch(
            b.compare("ne", cell, 0),
            lambda: [b.op("scale", b.load(type, cell, **_CELL), opened.slope)],
            lambda: [b.select(opened.tampered, b.op("no_rule", type=type, **NO_RULE), 0)],
        )[0]

    def compute(self, op: Op, result: Value) -> Value:
        """The tag of a pure operation's result."""
        b, type = self.b, Int(result.type.bits)
        if op.opcode == "select":
            return b.select(op.args[0], *map(self.of, op.args[1:]))
        if op.opcode == "freeze" or (moves_bytes(op) and len(op.args) == 1):
            return b.resize(self.of(op.args[0]), type)
        if moves_bytes(op) and op.opcode == "or":
            joined = b.op("or", *map(self.of, op.args))
        elif moves_bytes(op):
            joined = b.op("lshr" if op.opcode == "ashr" else op.opcode, self.of(op.args[0]), op.args[1])
        else:
            joined = const(type, 0)
            for arg in (arg for arg in op.args if not isinstance(arg.type, Float)):
                joined = b.op("or", joined, self._after_arithmetic(arg, result))
        if not self.activity.has_shadow(result) or result in self.shadows.memory.fragments:
            return joined
        operands = []
        for arg in (arg for arg in op.args if self.activity.has_shadow(arg) and arg.type.bits == PTR.bits):
            is_address = b.op("and", looks_whole(b, b.as_integer(arg)), b.compare("ugt", tag := self.of(arg), 1 << 32))
            operands.append((arg, b.cast("inttoptr", b.select(is_address, tag, 0), PTR)))
        moved = b.as_integer(moved_address(b, op, operands))
        return b.select(b.compare("ne", moved, 0), moved, joined)

    def _after_arithmetic(self, arg: Value, result: Value) -> Value:
        """An operand's tag survives if its low half does. Otherwise a float's becomes one that no cell has."""
        b, tag = self.b, self.of(arg)
        is_float = b.compare("ne", tag, 0)
        if self.activity.has_shadow(arg):
            is_float = b.op("and", is_float, b.invert(looks_whole(b, b.as_integer(arg))))
        spoilt = b.select(is_float, const(Int(result.type.bits), -1), 0)
        if not (op := result.made_by("add", *BITWISE)) or not isinstance(op.args[1], Const):
            return spoilt
        changed = ~(op.args[1].bits or 0) if op.opcode == "and" else op.args[1].bits or 0
        return spoilt if changed % (1 << arg.type.bits // 2) else tag


def cell_slope(b: Builder, cell: Value, tag: Value, now: Value, type: Scalar) -> Value:
    """What `cell.slope` stands for. It is spelt out at emission, since most are dead by then."""
    found = b.compare("ne", cell, 0)
    (then,) = b.branch(found, lambda: [b.op("cell.fingerprint", cell, tag, type=I64)], lambda: [now])

    def changed() -> list[Value]:
        return [bits_slope(b, Part(then, 0, type), Part(now, 0, type), 1)]

    return b.branch(b.compare("ne", then, now), changed, lambda: [const(type, 1)])[0]


def take_adjoint(b: Builder, seal: Op, part: Part) -> Value:
    assert part.type
    adjoint = b.load(part.type, seal.result, **_CELL)
    b.store(seal.result, const(part.type, 0), **_CELL)  # for a pullback's next call
    return adjoint


def add_adjoint(b: Builder, find: Op, opened: Opened, adjoint: Value) -> None:
    with b.guard(b.op("and", opened.tampered, b.compare("une", adjoint, 0))):
        b.emit("refuse", **NO_RULE)
    with b.when(b.compare("ne", find.result, 0)):
        b.emit("accumulate", [find.result, b.op("scale", adjoint, opened.slope)], **_CELL)
