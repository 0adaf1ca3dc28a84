"""Recognises rounding by a magic constant: `(x + 0x1.8p52) - 0x1.8p52`, or the bits of the sum read as an integer.

Taken one operation at a time its slope would be 1. The slope of what it computes is 0.
"""

import math

from ..ir import F32, F64, Const, Float, Function, Op, Value


def mark_rounding(function: Function) -> None:
    sums: set[Op] = set()
    for op in function.body.walk():
        if op.opcode == "bitcast" and op.args[0].op and _addend(op.args[0].op):
            sums.add(op.args[0].op)
        elif magic := _addend(op):
            sums.update(found for arg in op.args for found in _sums_with(arg, magic, depth=3))
    for region in list(function.body.regions()) if sums else ():
        ops, region.ops = region.ops, []
        for op in ops:
            if op in sums:
                region.ops.append(inner := op.clone({}))
                op.opcode, op.args, op.attrs = "detach", inner.results[:], {}
            region.ops.append(op)


def _sums_with(value: Value, magic: float, depth: int) -> list[Op]:
    """The additions of this constant that a value may be the result of."""
    if not (op := value.op) or not depth:
        return []
    if op.opcode == "if":
        sources = [arm.yields[op.results.index(value)] for arm in op.regions]
    elif op.opcode in ("select", "freeze", "fneg"):
        sources = op.args
    else:
        return [op] if _addend(op) == magic else []
    return [*_sums_with(source, magic, depth - 1) for source in sources]


def _addend(op: Op) -> float | None:
    """The size of the magic constant that an operation adds or subtracts."""
    terms = op.args if op.opcode in ("fadd", "fsub") else op.args[2:] if op.opcode in ("fma", "fmuladd") else []
    return next(filter(None, map(_magic, terms)), None)


def _magic(value: Value) -> float | None:
    if isinstance(value, Const) and isinstance(value.type, Float):
        return abs(value.real) if _is_magic(abs(value.real), value.type) else None
    if op := value.made_by("copysign", "fneg"):
        return _magic(op.args[0])
    if (op := value.made_by("select")) and _magic(op.args[1]) == _magic(op.args[2]):
        return _magic(op.args[1])
    return None


def _is_magic(size: float, type: Float) -> bool:
    """Its unit in the last place is 1. A large physical constant that is added and taken away again is not magic."""
    units = size / 2**type.fraction
    if type == F32:  # 1e7 has such a unit too
        return 1 <= units < 2 and size % 2**22 < 256
    # One and a half times a large power of two rounds to some other power of two.
    return 1 <= units < 2 or (type == F64 and size > 2**40 and math.frexp(size)[0] == 0.75)
