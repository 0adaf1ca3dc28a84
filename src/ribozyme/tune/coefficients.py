"""Carries constant factors along through products and sums, so that they meet and are applied once.

The slope of `0.5 * m * m`, where `m = (a + b) / 2`, has three halves and a doubling in it. A derivative may be
rearranged freely. The function's own values give up only powers of two, which changes no rounding.
"""

import math
from collections import Counter
from typing import NamedTuple

from ..differentiate.links import PRODUCT, SUM, total
from ..ir import F32, F64, Builder, Const, Function, Op, Region, Value
from ..ir.nodes import clone_region
from ..ir.simplify import eliminate_dead

_MODERATE, _LARGEST = 2.0**12, 1500  # a coefficient, which must not bring overflow much nearer; and operations


class _Multiple(NamedTuple):
    coefficient: float
    value: Value


def gather_coefficients(function: Function) -> None:
    """In the innermost loops, and only where that saves instructions."""
    for loop in [op for op in function.body.walk(guards=False) if op.opcode == "loop" and not op.attrs.get("cold")]:
        ops = list(loop.body.walk(guards=False))
        if len(ops) <= _LARGEST and all(op.opcode != "loop" for op in ops) and any(map(_has_coefficient, ops)):
            _Gatherer().region(body := clone_region(loop.body, {}))
            eliminate_dead(Function("", body))
            if _instructions(body) < _instructions(loop.body):
                loop.regions = [body]


def _has_coefficient(op: Op) -> bool:
    doubles = op.opcode == "fadd" and op.args[0] is op.args[1]
    return doubles or (op.opcode in ("fmul", "fmuladd") and isinstance(op.args[1], Const))


def _instructions(body: Region) -> int:
    """A negation is free, and so is a product that only a sum uses."""
    ops, uses = list(body.walk(guards=False)), Counter(value for _, value in body.uses())

    def is_fused(value: Value) -> bool:
        op = value.made_by("scale", "fmul", "fneg")
        return bool(op and uses[value] == 1 and (is_fused(op.args[0]) if op.opcode == "fneg" else "flags" in op.attrs))

    arithmetic = sum(op.opcode in ("scale", "fmul", "fadd", "fsub", "fmuladd") for op in ops)
    return arithmetic - sum(op.attrs.get("flags") == SUM and any(map(is_fused, op.args)) for op in ops)


class _Gatherer:
    def __init__(self) -> None:
        self.b = Builder()
        self.same: dict[Value, Value] = {}
        self.multiples: dict[Value, _Multiple] = {}

    def region(self, region: Region) -> None:
        ops, region.ops = region.ops, []
        with self.b.inside(region):
            for op in ops:
                op.args, self.b.location = [self.same.get(arg, arg) for arg in op.args], op.location
                for inner in op.regions:
                    self.region(inner)
                if op.results and op.result.type in (F32, F64) and (found := self.rearranged(op)):
                    self.same[op.result] = whole = self.whole(found, op.attrs.get("flags") in (SUM, PRODUCT))
                    if 1 / _MODERATE <= abs(found.coefficient) <= _MODERATE:
                        self.multiples.setdefault(whole, found)
                else:
                    self.b.keep(op)
        region.yields = [self.same.get(value, value) for value in region.yields]

    def whole(self, multiple: _Multiple, derivative: bool = True) -> Value:
        return self.b.op("fmul", multiple.value, multiple.coefficient, flags=PRODUCT * derivative)

    def split(self, value: Value, exactly: bool = False) -> _Multiple:
        found = self.multiples.get(value)
        return found if found and (not exactly or _is_exact(found.coefficient)) else _Multiple(1, value)

    def rearranged(self, op: Op) -> _Multiple | None:
        b, flags = self.b, op.attrs.get("flags")
        match op.opcode:
            case "fneg":
                x = self.split(op.args[0], exactly=True)
                return _Multiple(-x.coefficient, x.value)
            case "fmul" | "scale":
                return self.product(op, exactly=flags != PRODUCT)
            case "fmuladd" if (found := self.product(op, exactly=True)).coefficient not in (1, -1):
                return _Multiple(1, b.op("fmuladd", found.value, found.coefficient, op.args[2], **op.attrs))
            case "fadd" if flags == SUM:
                x, y = sorted(map(self.split, op.args), key=lambda term: abs(term.coefficient) != 1)
                if x.value is y.value:
                    return _Multiple(x.coefficient + y.coefficient, x.value)
                return _Multiple(x.coefficient, total(b, x.value, self.whole(_Multiple(y[0] / x[0], y.value))))
        return None

    def product(self, op: Op, exactly: bool) -> _Multiple:
        x, y = (self.split(arg, exactly) for arg in op.args[:2])
        if isinstance(x.value, Const):
            x, y = y, x
        if isinstance(y.value, Const) and 0 < abs(y.value.real) < math.inf and (_is_exact(y.value.real) or not exactly):
            return _Multiple(x.coefficient * y.value.real, x.value)
        if op.opcode == "scale":
            made = self.b.op("scale", *(self.split(arg, exactly).value for arg in op.args), **op.attrs)
        else:
            made = self.b.op("fmul", x.value, y.value, flags=op.attrs.get("flags") if op.opcode == "fmul" else "")
        return _Multiple(x.coefficient * y.coefficient, made)


def _is_exact(coefficient: float) -> bool:
    return abs(math.frexp(coefficient)[0]) == 0.5
