"""The slopes of arithmetic on a float's bits, which `analyse.carriers` traces."""

from math import isnan
from typing import Any

from ..analyse import Part
from ..analyse.carriers import Move
from ..ir import I32, Builder, Float, Int, Op, Value, const
from ..ir.types import FLOATS

_FRACTIONS = {type.bits: type.fraction for type in FLOATS.values()}
NO_RULE: dict[str, Any] = {
    "cause": "a float is made here from the bits of an active float, in a way that has no derivative",
    "remedy": "Use floating-point operations, `frexp` and `ldexp`",
}


def bits_of(b: Builder, part: Part, value: Value | None = None) -> Value:
    """The bits that a part occupies in its own value, or in another like it."""
    assert part.type
    return b.resize(b.op("lshr", b.as_integer(value or part.value), 8 * part.offset), Int(part.type.bits))


def looks_whole(b: Builder, bits: Value) -> Value:
    """Whether bits are those of a small integer or an address, rather than of a normal float."""
    limit = 1 << _FRACTIONS.get(bits.type.bits, bits.type.bits // 2)
    return b.compare("ult", b.add(bits, limit), 2 * limit)


def passes(b: Builder, op: Op, move: Move) -> Value | None:
    """The condition under which a mask lets a float through."""
    if not move.mask or op.opcode == "xor":
        return None
    if op.opcode == "and":
        return b.compare("ne", b.op("and", bits_of(b, move.source, move.mask), 1), 0)
    return b.compare("eq", _fraction(b, move.source, move.mask), 0)


def slope(b: Builder, op: Op, move: Move) -> Value:
    """Bits that look like an integer's are taken for one, so that its slope never overflows."""
    source, type = move.source, move.target.type
    assert isinstance(source.type, Float) and isinstance(type, Float) and move.weight is not None
    if move.rounded:
        unit = b.sub(_exponent(b, move.target), (1 << type.exponent_bits - 1) - 1 + type.fraction)
        return b.op("ldexp", b.select(_is_negative(b, move.target), const(type, -move.weight), move.weight), unit)
    integral = looks_whole(b, bits_of(b, source))
    no_rule = b.select(integral, 0, b.op("no_rule", type=type, **NO_RULE))
    if isnan(move.weight):
        return no_rule
    if op.opcode in ("sitofp", "uitofp"):
        unit = b.sub((1 << source.type.exponent_bits - 1) - 1 + source.type.fraction, _exponent(b, source))
        signed = b.select(_is_negative(b, source), const(type, -move.weight), move.weight)
        return b.select(integral, 0, b.op("ldexp", signed, unit))
    found = bits_slope(b, source, move.target, move.weight)
    if move.mask and op.opcode == "xor":
        return b.select(b.compare("eq", _fraction(b, source, move.mask), 0), found, no_rule)
    return found


def bits_slope(b: Builder, source: Part, target: Part, weight: float) -> Value:
    """The slope of one float by another, if its bits move `weight` times as fast."""
    assert target.type
    signed = b.select(
        b.op("xor", _is_negative(b, source), _is_negative(b, target)), const(target.type, -weight), weight
    )
    steps, no_rule = b.sub(_exponent(b, target), _exponent(b, source)), b.op("no_rule", type=target.type, **NO_RULE)
    scaled = b.select(looks_whole(b, bits_of(b, target)), no_rule, b.op("ldexp", signed, steps))
    return b.select(b.compare("eq", steps, 0), signed, b.select(looks_whole(b, bits_of(b, source)), 0, scaled))


def _exponent(b: Builder, part: Part) -> Value:
    assert isinstance(part.type, Float)
    width = part.type.exponent_bits
    return b.op("and", b.resize(b.op("lshr", bits_of(b, part), part.type.bits - 1 - width), I32), (1 << width) - 1)


def _fraction(b: Builder, part: Part, value: Value) -> Value:
    assert isinstance(part.type, Float)
    return b.op("and", bits_of(b, part, value), (1 << part.type.fraction) - 1)


def _is_negative(b: Builder, part: Part) -> Value:
    return b.compare("slt", bits_of(b, part), 0)
