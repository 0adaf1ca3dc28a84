"""Integer intrinsics as plain arithmetic, so that the analyses can follow sizes, addresses and bytes through them."""

import re
from functools import reduce

from ..ir import Builder, Value
from ..ir.nodes import integer
from .intrinsics import Call, pure_call
from .operands import scalars

_NAME = re.compile(r"llvm\.(?:[su](add|sub|mul)\.with\.overflow|(bswap|fshl|fshr))\.(v\d+)?i\d+")


def expand_integers(b: Builder, call: Call) -> list[Value] | None:
    if not (match := _NAME.fullmatch(call.name)):
        return None
    lanes = list(zip(*call.args))
    if match[2] == "bswap":
        return [_swap_bytes(b, *lane) for lane in lanes]
    if match[2] and all(integer(lane[2]) is not None for lane in lanes):
        return [_funnel(b, match[2] == "fshl", *lane) for lane in lanes]
    if match[2] or match[3]:
        return None
    return [b.op(match[1], *lanes[0]), pure_call(b, call.name, list(lanes[0]), scalars(call.abi.result.type))[1]]


def _swap_bytes(b: Builder, value: Value) -> Value:
    last = value.type.bits - 8
    moved = (b.op("shl", b.op("and", b.op("lshr", value, at), 255), last - at) for at in range(0, last + 8, 8))
    return reduce(lambda first, second: b.op("or", first, second), moved)


def _funnel(b: Builder, left: bool, high: Value, low: Value, amount: Value) -> Value:
    width = high.type.bits
    if not (bits := (integer(amount) or 0) % (1 << width) % width):
        return high if left else low
    up = bits if left else width - bits
    return b.op("or", b.op("shl", high, up), b.op("lshr", low, width - up))
