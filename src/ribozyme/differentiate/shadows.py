"""Shadow memory: where the derivative of each address is, and how adjoints are put there and taken out.

A shadow has the layout of its primal. It holds a derivative where the primal holds a float, and a shadow address where
the primal holds an address. A store replaces a tangent. Backwards, it takes the adjoint out and leaves zero.

A slot may serve for an address at one time and a float at another, since each store clears it in the sweep that does
not otherwise write it. The shadow of a tagged class holds tags instead, and the backward sweep leaves it alone.
"""

from typing import Any

from ..analyse import Activity
from ..ir import PTR, Builder, Op, Operand, Scalar, Symbol, Value, const
from ..ir.types import round_up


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

    def is_keyed(self, primal: Value) -> bool:
        return self.memory.target(primal) in self.activity.keyed

    def exists(self, primal: Value) -> bool:
        return self.activity.has_shadow(primal) or self.is_keyed(primal)

    def clear(self, b: Builder, primal: Value, size: Value) -> None:
        if self.is_keyed(primal):
            b.call("rz.keyed.clear", [primal, size])
        else:
            b.zero(self.pointer(b, primal), size, space=self.space(primal))

    def space(self, primal: Value) -> str:
        return f"d{self.memory.target(primal)}"


class Place:
    """The shadow of what an operation accesses through one of its arguments."""

    def __init__(self, shadows: Shadows, b: Builder, op: Op, argument: int = 0) -> None:
        self.shadows, self.b, self.primal = shadows, b, op.args[argument]
        memory = shadows.memory.target(self.primal)
        self.tagged = memory in shadows.activity.tagged
        self.attrs: dict[str, Any] = {"space": shadows.space(self.primal)}
        if op.opcode == "copy" or op.attrs.get("align", 8) < min(8, (op.results or op.args)[-1].type.align):
            self.attrs["align"] = 1

    def address(self, offset: Operand) -> Value:
        if self.shadows.is_keyed(self.primal):
            return self.b.op("keyed", self.b.offset(self.primal, offset))
        return self.b.offset(self.shadows.pointer(self.b, self.primal), offset)

    def load(self, type: Scalar, offset: Operand) -> Value:
        return self.b.load(type, self.address(offset), **self.attrs)

    def store(self, value: Value, offset: Operand = 0) -> None:
        self.b.store(self.address(offset), value, **self.attrs)

    def add(self, adjoint: Value, offset: Operand) -> None:
        self.b.emit("accumulate", [self.address(offset), adjoint], **self.attrs)


def moved_address(b: Builder, op: Op, operands: list[tuple[Value, Value]]) -> Value:
    """The shadow of integer arithmetic on operands that may be addresses.

    An integer's is null, as is a difference's.
    """
    found: Value = const(PTR, 0)
    for primal, shadow in reversed(operands):
        moved = b.offset(shadow, b.sub(b.as_integer(op.result), b.as_integer(primal)))
        found = b.select(b.compare("eq", shadow, 0), found, moved)
    if op.opcode == "sub" and operands and operands[-1][0] is op.args[1]:
        return b.select(b.compare("eq", operands[-1][1], 0), found, 0)
    return found
