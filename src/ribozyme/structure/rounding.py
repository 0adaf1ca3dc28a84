"""Recognises `(x + magic) - magic`, where the constant's unit in the last place is at least 1, as rounding.

Taken one operation at a time its slope would be 1. The slope of what it computes is 0.
"""

from ..ir import Const, Float, Function, Op, Value


def mark_rounding(function: Function) -> None:
    for region in list(function.body.regions()):
        ops, region.ops = region.ops, []
        for op in ops:
            if _addend(op) and (shifted := _undoes_shift(op)):
                detached = Op("detach", [shifted], [shifted.type], location=op.location)
                op.args = [detached.result if arg is shifted else arg for arg in op.args]
                region.ops.append(detached)
            region.ops.append(op)


def _undoes_shift(op: Op) -> Value | None:
    """The operand that is itself a sum with the same magic constant."""
    return next((arg for arg in op.args if _shifted_by(arg, _addend(op), depth=3)), None)


def _shifted_by(value: Value, magic: float | None, depth: int) -> bool:
    if not (op := value.op) or not depth:
        return False
    if op.opcode == "select":
        return all(_shifted_by(arm, magic, depth - 1) for arm in op.args[1:])
    if op.opcode == "if":
        return all(_shifted_by(arm.yields[op.results.index(value)], magic, depth - 1) for arm in op.regions)
    if op.opcode in ("freeze", "fneg") or op.attrs.get("asm"):
        return len(op.args) == 1 and _shifted_by(op.args[0], magic, depth - 1)
    return _addend(op) == magic


def _addend(op: Op) -> float | None:
    """The size of the magic constant that an operation adds or subtracts."""
    terms = op.args if op.opcode in ("fadd", "fsub") else op.args[2:] if op.opcode in ("fma", "fmuladd") else []
    return next(filter(None, map(_magic, terms)), None)


def _magic(value: Value) -> float | None:
    if isinstance(value, Const) and isinstance(value.type, Float):
        return abs(value.real) if 2**value.type.fraction <= abs(value.real) < float("inf") else None
    if op := value.made_by("copysign", "fneg"):
        return _magic(op.args[0])
    if (op := value.made_by("select")) and _magic(op.args[1]) == _magic(op.args[2]):
        return _magic(op.args[1])
    return None
