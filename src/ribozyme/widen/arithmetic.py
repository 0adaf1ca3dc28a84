"""Does a pure operation in lanes: as it is, by a formula, or one lane at a time."""

import re
from collections.abc import Callable

from ..ir import I32, Builder, Const, Op, Region, Value, const
from ..ir.opcodes import CASTS, EXTREMA, INTEGER, INTEGER_EXTREMA, ROUNDING
from ..ir.terms import Term
from ..ir.types import overload
from ..maths.floats import Approximation
from ..maths.shortcuts import QUICK
from .machine import Machine

_NATIVE = {*INTEGER, *INTEGER_EXTREMA, *CASTS, *EXTREMA, *ROUNDING}
_NATIVE |= set("fadd fsub fmul fdiv fneg fabs copysign sqrt fma fmuladd icmp fcmp select freeze ptradd".split())
_NATIVE |= {"scale", "detach", "tie", "ldexp"}
_NATIVE_INTRINSICS = re.compile(r"(llvm\.(?:[su](?:add|sub)\.sat|fsh[lr]|ctpop|bswap))\.i\d+")
DIVISIONS = ("sdiv", "udiv", "srem", "urem")
_WITH_FLOAT_FLAGS, _HIGHEST_POWER = ("fadd", "fsub", "fmul", "fmuladd", "scale"), 16


def is_native(op: Op) -> bool:
    return op.opcode in _NATIVE or (op.opcode == "intrinsic" and bool(_NATIVE_INTRINSICS.fullmatch(op.attrs["callee"])))


def formula(op: Op, machine: Machine) -> Callable[..., Approximation] | None:
    if op.opcode in ("pow", "powi") and machine.formulas and isinstance(power := op.args[1], Const):
        exponent = power.real if op.opcode == "pow" else power.signed
        if abs(exponent) <= _HIGHEST_POWER and 2 * exponent % 1 == 0:
            return lambda x, _: _small_power(x, exponent)
    return QUICK.get(op.opcode) or machine.formulas.get(op.opcode)


def _small_power(x: Term, exponent: float) -> Approximation:
    whole, half = divmod(abs(exponent), 1)
    result, square = x("sqrt") if half else x.like(1), x
    for bit in reversed(f"{int(whole):b}"):
        result, square = result * square if bit == "1" else result, square * square
    return 1 / result if exponent < 0 else result, x.test("ole", 0) if half else None


def in_lanes(b: Builder, op: Op, args: list[Value], mask: Value | None, machine: Machine) -> list[Value]:
    """All `args` have lanes. Those outside the mask may hold anything."""
    if op.opcode in DIVISIONS and mask and not isinstance(args[1], Const):
        args = [args[0], b.select(mask, args[1], 1)]
    if is_native(op):
        return [_native(b, op, args)]
    if not (approximate := formula(op, machine)):
        return _lane_by_lane(b, op, args, [const(args[0].type.of(r.type), 0) for r in op.results], mask)
    scalar = Builder(Region(Value(arg.type) for arg in op.args))
    result, hard = approximate(*(Term(scalar, param) for param in scalar.region.params))
    same = dict(zip(scalar.region.params, args))

    def get(value: Value) -> Value:
        return same.get(value) or b.splat(value, args[0].type.lanes)

    for step in scalar.region.ops:
        same[step.result] = _native(b, step, list(map(get, step.args)))
    if not hard:
        return [get(result.value)]
    left = b.select(mask, get(hard.value), 0) if mask else get(hard.value)
    easy = [get(result.value)]
    return b.branch(b.reduce("or", left), lambda: _lane_by_lane(b, op, args, easy, left), lambda: easy)


def _native(b: Builder, op: Op, args: list[Value]) -> Value:
    """An idle lane must not turn into poison, so only the flags of floats stay."""
    attrs = op.attrs if op.opcode in _WITH_FLOAT_FLAGS else op.attrs | {"flags": ""}
    if op.opcode == "intrinsic":
        attrs = {"callee": f"{op.attrs['callee'].rpartition('.')[0]}.{overload(args[0].type)}"}
    return b.emit(op.opcode, args, [args[-1].type.of(op.result.type)], **attrs)[0]


def _lane_by_lane(b: Builder, op: Op, args: list[Value], others: list[Value], mask: Value | None) -> list[Value]:
    """`others` holds the results of the lanes outside the mask."""
    type = args[0].type
    with b.loop(type.lanes, *others) as turns:
        lane, *so_far = turns.body.params
        turns.attrs["rare"] = True

        def compute() -> list[Value]:
            results = b.insert(op.clone({own: b.lane(arg, lane) for own, arg in zip(op.args, args)}))
            return [b.op("with_lane", lanes, result, lane) for lanes, result in zip(so_far, results)]

        wanted = mask and b.compare("ne", b.lane(b.resize(mask, type.of(I32)), lane), 0)
        turns.body.yields[1:] = b.branch(wanted, compute, lambda: so_far) if wanted else compute()
    return turns.results[1:]
