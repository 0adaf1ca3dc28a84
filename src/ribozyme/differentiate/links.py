"""An operation's derivative, as linear maps between parts.

Forward mode follows them, and reverse mode goes against them.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ..analyse import Activity, Part
from ..analyse.activity import is_arithmetic
from ..analyse.carriers import moves, whole
from ..ir import I1, Builder, Float, Op, Value, const
from .partials import PARTIALS, Term

# Derivatives may be summed in any order, and their products fused with their sums.
SUM, PRODUCT = "reassoc contract nsz", "contract nsz"


class Link(NamedTuple):
    source: Part
    target: Part
    factor: Value | None = None  # a slope, or the condition under which the slope is 1

    def carry(self, b: Builder, derivative: Value, to: Part) -> Value:
        assert to.type
        if self.factor and self.factor.type == I1:
            return b.select(self.factor, derivative, 0)
        derivative = b.resize(derivative, to.type)
        if not self.factor:
            return derivative
        overflowing = [self.source.value] if to is self.target and self.source.value.type == to.type else []
        return b.op("scale", derivative, b.resize(self.factor, to.type), *overflowing, flags=PRODUCT)


def total(b: Builder, first: Value | None, second: Value) -> Value:
    return b.op("fadd", first, second, flags=SUM) if first else second


def links(b: Builder, op: Op, activity: Activity) -> list[Link]:
    """The active links of a pure operation. Their factors are built here, just after it."""
    if not (targets := activity.parts(op.result)):
        return []
    found = _all_links(b, op, activity)
    return [link for link in found if link.target in targets and link.source in activity.parts(link.source.value)]


def _all_links(b: Builder, op: Op, activity: Activity) -> Iterator[Link]:
    if is_arithmetic(op):
        for arg, partial in zip(op.args, PARTIALS[op.opcode](*(Term(b, value) for value in (op.result, *op.args)))):
            if isinstance(partial, Term):
                yield Link(whole(arg), whole(op.result), partial.value)
            elif partial is not None:
                yield Link(whole(arg), whole(op.result), None if partial == 1 else const(arg.type, partial))
    elif op.opcode in ("select", "freeze"):
        conditions = [op.args[0], b.invert(op.args[0])] if op.opcode == "select" else [None]
        for arg, condition in zip(op.args[op.opcode == "select" :], conditions):
            yield from (Link(part, part._replace(value=op.result), condition) for part in activity.parts(arg))
    else:
        for source, target, signed in moves(op, activity.parts):
            yield Link(source, target, _sign_change(b, source, target) if signed else None)


def _sign_change(b: Builder, source: Part, target: Part) -> Value:
    assert isinstance(source.type, Float)
    flipped = b.op("and", b.op("xor", source.value, target.value), 1 << (8 * source.offset + source.type.bits - 1))
    return b.select(b.compare("ne", flipped, 0), const(source.type, -1), 1)
