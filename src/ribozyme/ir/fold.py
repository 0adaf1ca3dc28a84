"""Local identities, applied to each operation as it is built. None changes a floating-point result."""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING

from .nodes import FALSE, TRUE, Const, Op, Value, const, from_bits, integer, is_undef
from .types import F32, F64, I1, I32, I64

if TYPE_CHECKING:
    from .builder import Builder

_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "smin": min,
    "smax": max,
}
_RIGHT_IDENTITY = {"add": 0, "sub": 0, "or": 0, "xor": 0, "shl": 0, "lshr": 0, "ashr": 0, "ptradd": 0, "and": -1}
_RIGHT_IDENTITY |= {"mul": 1, "udiv": 1, "sdiv": 1}
_COMMUTATIVE = {"add", "mul", "and", "or", "xor", "fmul", "fadd"}
NEGATED = {"eq": "ne", "slt": "sge", "sgt": "sle", "ult": "uge", "ugt": "ule"}
NEGATED |= {b: a for a, b in NEGATED.items()}


def fold(op: Op, b: Builder) -> Value | None:
    """A simpler value that equals the operation's one result, if there is one."""
    if op.opcode in _COMMUTATIVE and isinstance(op.args[0], Const):
        op.args.reverse()
    if op.opcode in _RIGHT_IDENTITY or op.opcode in _ARITHMETIC:
        return _integer(op, b)
    rule = _RULES.get(op.opcode)
    return rule(op, b) if rule else None


def connective(condition: Value, way: bool) -> tuple[bool, list[tuple[Value, bool]]]:
    """The parts of a condition, each with the way that it must go, and whether all must or only one."""
    op = condition.made_by("and", "or", "xor", "select")
    if op and op.opcode == "xor" and op.args[1] is TRUE:
        return True, [(op.args[0], not way)]
    if op and op.opcode in ("and", "or"):
        return (op.opcode == "and") == way, [(arg, way) for arg in op.args]
    if op and op.opcode == "select" and (op.args[2] is FALSE or op.args[1] is TRUE):
        conjunction = op.args[2] is FALSE
        return conjunction == way, [(op.args[0], way), (op.args[2 - conjunction], way)]
    return True, []


def _integer(op: Op, b: Builder) -> Value | None:
    x, y = op.args
    if (right := integer(y)) is None:
        return const(x.type, 0) if op.opcode == "sub" and x is y else None
    left = integer(x)
    if left is not None and op.opcode in _ARITHMETIC:
        return const(x.type, _ARITHMETIC[op.opcode](left, right))
    if left is not None and right > 0 and op.opcode in ("shl", "lshr", "udiv"):
        bits, shift = left % (1 << x.type.bits), min(right, x.type.bits)
        return const(x.type, {"shl": bits << shift, "lshr": bits >> shift, "udiv": bits // right}[op.opcode])
    if right == _RIGHT_IDENTITY.get(op.opcode):
        return x
    if right == 0 and op.opcode in ("mul", "and"):
        return y
    if op.opcode == "and" and right == 2**32 - 1 and (low := _low_half(x)):
        return b.cast("zext", low, x.type)
    if op.opcode == "sub":
        return b.op("add", x, -right, flags="nsw" if "nsw" in op.attrs.get("flags", "") else "")
    if op.opcode == "add" and (inner := x.made_by("add")) and (first := integer(inner.args[1])) is not None:
        return b.add(inner.args[0], first + right)
    if op.opcode == "xor" and y is TRUE:
        if test := x.made_by("icmp"):
            return b.compare(NEGATED[test.attrs["predicate"]], *test.args)
        if (inner := x.made_by("xor")) and inner.args[1] is TRUE:
            return inner.args[0]
    return None


def _low_half(value: Value) -> Value | None:
    """Of two 32-bit members of a struct that travel in one register."""
    pair = value.made_by("or")
    for high, low in (pair.args, pair.args[::-1]) if pair else ():
        shift, widened = high.made_by("shl"), low.made_by("zext")
        if shift and integer(shift.args[1]) == 32 and widened and widened.args[0].type == I32:
            return widened.args[0]
    return None


def _compare(op: Op, b: Builder) -> Value | None:
    (x, y), predicate = op.args, op.attrs["predicate"]
    if (right := integer(y)) is None:
        return None
    if (left := integer(x)) is not None:
        if predicate[0] == "u":
            left, right = left % (1 << x.type.bits), right % (1 << x.type.bits)
        return const(op.result.type, getattr(operator, predicate[-2:])(left, right))
    if right == 0 and predicate in ("eq", "ne") and x.made_by("scratch"):
        return const(I1, predicate == "ne")
    if (
        right == 0
        and predicate in ("eq", "ne")
        and (step := x.made_by("ptradd"))
        and "inbounds" in step.attrs.get("flags", "")
    ):
        return b.compare(predicate, step.args[0], y)
    if (choice := x.made_by("select")) and all(integer(arm) is not None for arm in choice.args[1:]):
        return b.select(choice.args[0], *(b.compare(predicate, arm, y) for arm in choice.args[1:]))
    return None


def _select(op: Op, b: Builder) -> Value | None:
    condition, yes, no = op.args
    if integer(condition) == -1 or yes is no or is_undef(no):
        return yes
    if isinstance(condition, Const) or is_undef(yes):
        return no
    if (yes, no) == (TRUE, FALSE):
        return condition
    return b.invert(condition) if (yes, no) == (FALSE, TRUE) else None


def _cast(op: Op, b: Builder) -> Value | None:
    (x,), type = op.args, op.result.type
    if x.type == type:
        return x
    if isinstance(x, Const):
        return from_bits(type, x.signed if op.opcode == "sext" and x.bits is not None else x.bits)
    if op.opcode == "bitcast" and (inner := x.made_by("bitcast")):
        return b.cast("bitcast", inner.args[0], type)
    if op.opcode == "trunc" and type == I32 and (low := _low_half(x)):
        return low
    narrowed = x.made_by("trunc")
    if op.opcode == "sext" and narrowed and "nsw" in narrowed.attrs.get("flags", "") and narrowed.args[0].type == type:
        return narrowed.args[0]
    if op.opcode == "inttoptr" and (inner := x.made_by("ptrtoint")) and x.type == I64 and inner.args[0].type == type:
        return inner.args[0]
    return None


def _negate(op: Op, b: Builder) -> Value | None:
    (x,) = op.args
    if isinstance(x, Const) and x.bits is not None:
        return from_bits(x.type, x.bits ^ 1 << (x.type.bits - 1))
    return inner.args[0] if (inner := x.made_by("fneg")) else None


def _product(op: Op, b: Builder) -> Value | None:
    x, y = op.args[:2]
    if op.opcode == "scale" and is_zero(x):
        return x
    if "nsz" in op.attrs.get("flags", "") and isinstance(x, Const) and isinstance(y, Const) and x.real * y.real == 0:
        return const(x.type, 0)
    if y is const(x.type, 1):
        return x
    if y is const(x.type, -1):
        return b.op("fneg", x)
    if op.opcode == "scale" and isinstance(y, Const) and abs(y.real) < float("inf"):
        return b.op("fmul", x, y, **op.attrs)
    return None


def _quotient(op: Op, b: Builder) -> Value | None:
    x, y = op.args
    if isinstance(x, Const) and isinstance(y, Const) and x.type in (F32, F64) and x.real == 1 and abs(y.real) > 1e-30:
        return const(x.type, 1 / y.real)
    return None


def _splat(op: Op, b: Builder) -> Value | None:
    return from_bits(op.result.type, x.bits) if isinstance(x := op.args[0], Const) else None


def _shuffle(op: Op, b: Builder) -> Value | None:
    picks = op.attrs["picks"]
    return op.args[0] if op.result.type == op.args[0].type and picks == tuple(range(len(picks))) else None


def is_zero(value: Value) -> bool:
    return value in (const(value.type, 0), const(value.type, -0.0))


def _sum(op: Op, b: Builder) -> Value | None:
    x, y = op.args
    if op.opcode == "fadd" and "nsz" in op.attrs.get("flags", "") and is_zero(y):
        return x
    if isinstance(x, Const) and isinstance(y, Const) and x.type == F64:
        exact = x.real + y.real if op.opcode == "fadd" else x.real - y.real
        return const(F64, exact) if exact == exact else None
    return None


_RULES: dict[str, Callable[[Op, Builder], Value | None]] = {
    "icmp": _compare,
    "select": _select,
    "splat": _splat,
    "shuffle": _shuffle,
    "fadd": _sum,
    "fsub": _sum,
    "fneg": _negate,
    "fmul": _product,
    "scale": _product,
    "fdiv": _quotient,
    **dict.fromkeys(("trunc", "zext", "sext", "bitcast", "ptrtoint", "inttoptr"), _cast),
}
