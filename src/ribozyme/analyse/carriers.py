"""Follows floats that travel inside other values, such as two in one `i64`, through casts, shifts and masks.

A derivative belongs to a *part*: a float at some byte offset of a value. An ordinary float has one part, itself.
Whatever else is computed from a float's bits is a *mangled* part, which must never lead back to an active float.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ..ir import Const, Float, Op, Scalar, Value
from ..ir.nodes import integer


class Part(NamedTuple):
    value: Value
    offset: int
    type: Scalar | None  # None if it is mangled


class Move(NamedTuple):
    source: Part
    target: Part
    signed: bool = False  # the operation may flip the float's sign


def whole(value: Value) -> Part:
    assert isinstance(value.type, Float)
    return Part(value, 0, value.type)


def mangled(value: Value) -> Part:
    return Part(value, 0, None)


_RESIZES = ("bitcast", "trunc", "zext", "sext", "ptrtoint", "inttoptr")
_IGNORE_BITS = ("icmp", "fcmp", "ptradd", "fptosi", "fptoui", "detach")


def moves(op: Op, parts: Callable[[Value], Iterable[Part]]) -> Iterator[Move]:
    """Where a pure operation, other than arithmetic on floats or a `select`, takes the parts of its arguments."""
    if op.opcode in _IGNORE_BITS:
        return
    result = op.result
    for index, arg in enumerate(op.args):
        if isinstance(arg.type, Float) and op.opcode != "bitcast":
            continue
        for part in list(parts(arg)):
            if isinstance(result.type, Float) and (op.opcode != "bitcast" or not part.type):
                yield Move(part, mangled(arg))
                yield Move(mangled(arg), whole(result))
            elif not part.type:
                yield Move(part, mangled(result))
            elif op.opcode in _RESIZES:
                yield from _shift(part, result, 0)
            elif op.opcode in ("shl", "lshr", "ashr") and not index and (bits := integer(op.args[1])) is not None:
                yield from _shift(part, result, bits if op.opcode == "shl" else -bits)
            elif op.opcode in ("and", "or", "xor"):
                yield from _mask(part, op, op.args[1 - index])
            else:
                yield Move(part, mangled(result))


def _shift(part: Part, result: Value, bits: int) -> Iterator[Move]:
    assert isinstance(part.type, Float)
    start = 8 * part.offset + bits
    if start % 8 == 0 and 0 <= start <= result.type.bits - part.type.bits:
        yield Move(part, Part(result, start // 8, part.type))
    elif start + part.type.fraction > 0 and start < result.type.bits:  # a sign or an exponent alone has no slope
        yield Move(part, mangled(result))


def _mask(part: Part, op: Op, other: Value) -> Iterator[Move]:
    assert isinstance(part.type, Float)
    zeros, ones = (bits >> 8 * part.offset for bits in known_bits(other))
    keeps, erases = {"and": (ones, zeros), "or": (zeros, ones), "xor": (zeros, 0)}[op.opcode]
    sign, fraction = 1 << (part.type.bits - 1), (1 << part.type.fraction) - 1
    if keeps & (sign - 1) == sign - 1:
        yield Move(part, part._replace(value=op.result), signed=not keeps & sign)
    elif erases & fraction != fraction:
        yield Move(part, mangled(op.result))


def known_bits(value: Value, depth: int = 8) -> tuple[int, int]:
    """Masks of the bits that are surely 0, and of those that are surely 1."""
    all_ones = _ones(value.type)
    if isinstance(value, Const):
        return ~(value.bits or 0) & all_ones, value.bits or 0
    if not depth or not (op := value.made_by("zext", "trunc", "shl", "lshr", "and", "or", "select")):
        return 0, 0
    (zeros, ones), *others = (known_bits(arg, depth - 1) for arg in op.args[op.opcode == "select" :])
    match op.opcode, integer(op.args[-1]):
        case (("zext" | "trunc"), _):
            return (zeros | ~_ones(op.args[0].type)) & all_ones, ones & all_ones
        case "shl", int(bits) if 0 <= bits < value.type.bits:
            return ~(~zeros << bits) & all_ones, ones << bits & all_ones
        case "lshr", int(bits) if bits >= 0:
            return (zeros | ~all_ones) >> bits & all_ones, ones >> bits
        case "and", _:
            return zeros | others[0][0], ones & others[0][1]
        case "or", _:
            return zeros & others[0][0], ones | others[0][1]
        case "select", _:
            return zeros & others[0][0], ones & others[0][1]
    return 0, 0


def _ones(type: Scalar) -> int:
    return (1 << type.bits) - 1
