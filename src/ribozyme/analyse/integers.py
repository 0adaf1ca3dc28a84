"""The span of each integer that helps to compute an address."""

from collections.abc import Callable
from math import inf

from ..ir import Op, Value
from ..ir.nodes import integer
from ..ir.spans import ANY, ZERO, Span, every, exactly, span

OPERATIONS = {"add", "sub", "mul", "shl", "or", "and", "urem", "srem", "sext", "zext", "trunc", "select", "freeze"}
OPERATIONS |= {"lshr", "ashr", "udiv", "sdiv", "smin", "smax", "umin"}


def evaluate(op: Op, of: Callable[[Value], Span]) -> Span:
    """The span of an operation's result, taken as signed."""
    flags, right, half = op.attrs.get("flags", ""), integer(op.args[-1]), 1 << (op.result.type.bits - 1)
    x, y = of(op.args[0]), of(op.args[-1])
    match op.opcode:
        case "add" | "or" if op.opcode == "add" or "disjoint" in flags:
            result = x.plus(y)
        case "sub":
            result = x.minus(y)
        case "mul" | "shl" if right is not None and (op.opcode == "mul" or 0 <= right < 64):
            result = x.times(right if op.opcode == "mul" else 1 << right)
        case "mul":
            factor = _divisor(x) * _divisor(y)
            result = span(0 if min(x.low, y.low) >= 0 else -inf, inf, factor, 0)
        case "and" if right:
            return span(0 if right > 0 or x.low >= 0 else -inf, right if right > 0 else inf, right & -right, 0)
        case "urem" | "srem" if right and right > 0:
            return span(0 if op.opcode == "urem" or x.low >= 0 else 1 - right, right - 1, 1, 0)
        case "urem" | "srem":
            return every(1) if x.low >= 0 else ANY
        case "lshr" | "ashr" | "udiv" | "sdiv" if right and right > 0:
            divisor = right if op.opcode.endswith("div") else 1 << min(right, 64)
            if x.low >= 0:
                return every(1, x.high // divisor + 1 if x.high < inf else inf)
            return every(1) if op.opcode in ("lshr", "udiv") and divisor > 1 else ANY
        case "zext":
            bits = op.args[0].type.bits
            return x if x.low >= 0 else x.wrapped().clip(0, (1 << bits) - 1 if bits < 32 else inf) or ANY
        case "sext" | "freeze":
            return x
        case "trunc":
            result = x
        case "select":
            return of(op.args[1]).join(y)
        case "smin" | "smax" | "umin":
            both = x.join(y)
            if op.opcode == "smax":
                return both.clip(max(x.low, y.low), inf) or both
            if op.opcode == "umin":
                bound = min((side.high for side in (x, y) if side.low >= 0), default=None)
                return both if bound is None else both.clip(0, bound) or both
            return both.clip(-inf, min(x.high, y.high)) or both
        case _:
            return ANY
    # No real address is near enough to 2^63 for a 64-bit sum to wrap, but a product may be meant to.
    safe = "nsw" in flags or (half == 1 << 63 and (op.opcode in ("add", "sub", "or") or abs(right or 0) < 1 << 20))
    return result if safe or -half <= result.low <= result.high < half else result.wrapped()


def _divisor(values: Span) -> int:
    return ZERO.join(values).stride or 1


def loop_index(loop: Op, of: Callable[[Value], Span]) -> Span:
    limit = of(loop.args[0])
    return every(1, limit.high if limit.low >= 0 else inf)


def constant(value: Value) -> Span:
    return ANY if (number := integer(value)) is None else exactly(number)
