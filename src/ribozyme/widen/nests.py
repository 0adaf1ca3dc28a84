"""What tiles and wavefronts have in common. Both run copies of a few trips of an outer loop together."""

from functools import partial, reduce

from ..differentiate.links import total
from ..ir import OPCODES, Builder, Effect, Float, Op, Region, Value
from ..ir.nodes import TRUE
from .shapes import ACCESSES

Row = dict[Value, Value]  # one trip's copy of each value


class Unsuitable(Exception):
    pass


def hot_loops(region: Region) -> list[Op]:
    return [op for op in region.walk(guards=False) if op.opcode == "loop" and not op.attrs.get("cold")]


def is_plain(op: Op) -> bool:
    if op.opcode in ACCESSES:
        return bool(op.attrs.get("space")) and not op.observed
    return op.opcode in ("if", "guard", "tape.reserve") or OPCODES[op.opcode].effect is Effect.PURE


def added_up(b: Builder, shares: list[Value]) -> Value:
    return reduce(partial(total, b) if isinstance(shares[0].type, Float) else b.add, shares)


def stand_for(b: Builder, results: list[Value], values: list[Value]) -> None:
    """Gives the results of an operation that has been replaced these values."""
    b.branch(TRUE, lambda: values, lambda: values)
    b.region.ops[-1].adopt(results)
