"""Addresses as sums of terms, so that two of them can be compared."""

from __future__ import annotations

from dataclasses import dataclass

from ..ir import I64, Builder, Op, Ptr, Value
from ..ir.nodes import integer


@dataclass(frozen=True)
class Linear:
    terms: dict[Value, int]
    constant: int = 0

    def plus(self, other: Linear, factor: int = 1) -> Linear:
        terms = {
            value: self.terms.get(value, 0) + factor * other.terms.get(value, 0) for value in self.terms | other.terms
        }
        return Linear({value: n for value, n in terms.items() if n}, self.constant + factor * other.constant)

    def build(self, b: Builder, replacements: dict[Value, Value]) -> Value:
        """The address, with some of its terms replaced."""
        (base,), offset = (value for value in self.terms if isinstance(value.type, Ptr)), b.add(self.constant, 0)
        for value, factor in self.terms.items():
            offset = offset if value is base else b.add(offset, b.mul(replacements.get(value, value), factor))
        return b.offset(base, offset)


def linear(value: Value, depth: int = 12) -> Linear:
    if (number := integer(value)) is not None and value.type == I64:
        return Linear({}, number)
    op = value.made_by("add", "sub", "ptradd", "mul", "shl", "or") if depth else None
    if op and (op.opcode != "or" or "disjoint" in op.attrs.get("flags", "")):
        if op.opcode not in ("mul", "shl"):
            return linear(op.args[0], depth - 1).plus(linear(op.args[1], depth - 1), -1 if op.opcode == "sub" else 1)
        if (number := integer(op.args[1])) is not None and (op.opcode == "mul" or 0 <= number < 64):
            return Linear({}).plus(linear(op.args[0], depth - 1), number if op.opcode == "mul" else 1 << number)
    return Linear({value: 1})


def marching(address: Value, loop: Op, local: set[Value]) -> Linear | None:
    """The address, if it moves by a fixed number of bytes on each trip, or not at all.

    `local` is what the loop defines.
    """
    form = linear(address)
    return form if all(value not in local or value is loop.body.params[0] for value in form.terms) else None
