"""An operation's derivative, as linear maps between parts.

Forward mode follows them, and reverse mode goes against them.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ..analyse import Activity, Part
from ..analyse.activity import is_arithmetic
from ..analyse.carriers import whole
from ..ir import I1, Builder, Op, Value, const
from . import bits
from .partials import PARTIALS, Term

# Derivatives may be summed in any order, and their products fused with their sums.
SUM, PRODUCT = "reassoc contract nsz", "contract nsz"


class Link(NamedTuple):
    source: Part
    target: Part
    factor: Value | None = None  # a slope, or the condition under which the slope is 1
    condition: Value | None = None  # where this is false, the target does not depend on the source at all
    second: Value | None = None  # another factor

    def carry(self, b: Builder, derivative: Value, to: Part) -> Value:
        assert to.type
        if self.factor and self.factor.type == I1:
            return b.select(self.factor, derivative, 0)
        derivative = b.resize(derivative, to.type)
        if not self.factor:
            return derivative
        overflowing = [self.source.value] if to is self.target and self.source.value.type == to.type else []
        product = b.op("scale", derivative, b.resize(self.factor, to.type), *overflowing, flags=PRODUCT)
        product = b.op("scale", product, self.second, flags=PRODUCT) if self.second else product
        return b.select(self.condition, product, 0) if self.condition else product


def total(b: Builder, first: Value | None, second: Value) -> Value:
    return b.op("fadd", first, second, flags=SUM) if first else second


def links(b: Builder, op: Op, activity: Activity) -> list[Link]:
    """The active links of a pure operation. Their factors are built here, just after it."""
    if not (targets := activity.parts(op.result)) or op.result in activity.tagged:
        return []
    found = _all_links(b, op, activity)
    return [link for link in found if link.target in targets and link.source in activity.parts(link.source.value)]


def _all_links(b: Builder, op: Op, activity: Activity) -> Iterator[Link]:
    if is_arithmetic(op):
        for arg, partial in zip(op.args, PARTIALS[op.opcode](*(Term(b, value) for value in (op.result, *op.args)))):
            if isinstance(partial, Term):
                yield Link(whole(arg), whole(op.result), partial.value)
            elif isinstance(partial, tuple):
                yield Link(whole(arg), whole(op.result), partial[0].value, second=partial[1].value)
            elif partial is not None:
                yield Link(whole(arg), whole(op.result), None if partial == 1 else const(arg.type, partial))
    elif op.opcode in ("select", "freeze"):
        conditions = [op.args[0], b.invert(op.args[0])] if op.opcode == "select" else [None]
        for arg, condition in zip(op.args[op.opcode == "select" :], conditions):
            yield from (Link(part, part._replace(value=op.result), condition) for part in activity.parts(arg))
    else:
        for move in activity.memory.moves[op]:
            if not move.source.type or not move.target.type:
                continue
            if move.weight is None:
                yield Link(move.source, move.target)
            else:
                yield Link(move.source, move.target, bits.slope(b, op, move), bits.passes(b, op, move))
