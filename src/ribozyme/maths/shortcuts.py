"""Operations that have a quick way, which is right unless the arguments are extreme."""

from collections.abc import Callable
from math import inf

from ..ir import Builder, Op, Value
from ..ir.terms import Term
from .floats import by_precision


def _pow_below(x: Term, p: Term, power: Term) -> tuple[Term, Term]:
    ordinary = (abs(power) > by_precision(x, 1e-30, 1e-290)) & (abs(power) < inf) & (abs(x) > 0) & (abs(x) < inf)
    return power / x, ~ordinary


def _mend(own: Term, real: Term, imaginary: Term, *factors: Term) -> tuple[Term, Term]:
    return own, real.test("uno", real) & imaginary.test("uno", imaginary)


# Each gives its result, and the condition under which that will not do.
QUICK: dict[str, Callable[..., tuple[Term, Term]]] = {"pow_below": _pow_below, "mend": _mend}


def slowly(b: Builder, op: Op) -> Value:
    if op.opcode == "pow_below":
        return b.op("pow", op.args[0], b.op("fsub", op.args[1], 1))
    parts = b.emit("intrinsic", op.args[3:], [op.result.type] * 2, callee=op.attrs["callee"], abi=op.attrs["abi"])
    return parts[int(op.attrs.get("part", 0))]
