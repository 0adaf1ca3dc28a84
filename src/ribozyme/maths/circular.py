"""The circular functions and their inverses. An angle is a number of quarter turns, and a rest of at most pi/4."""

import math

from ..ir.terms import Term
from .floats import (
    Approximation,
    bits,
    by_precision,
    flip_sign,
    fma,
    less_multiple,
    nearest,
    odd,
    odd_excess,
    pieces,
    polynomial,
)


def _reduce(x: Term) -> tuple[Term, Term, Term]:
    """The quarter turns in an integer's low bits, the rest, and whether x is too large for three pieces of pi."""
    k = nearest(x, 2 / math.pi)
    return k.low_bits, less_multiple(x, k.real, pieces(x, "pi/2")), abs(x) > by_precision(x, 2.0**16, 2.0**40)


def _is_odd(turns: Term) -> Term:
    return turns("and", 1).test("ne", 0)


def _sine_and_cosine(r: Term) -> tuple[Term, Term]:
    return odd(r, "sin"), fma(r * r, polynomial(r * r, "cos"), 1)


def _half_turned(x: Term, turns: Term) -> Term:
    return flip_sign(x, turns("shl", x.value.type.bits - 2))


def sin(x: Term) -> Approximation:
    turns, r, hard = _reduce(x)
    sine, cosine = _sine_and_cosine(r)
    return _half_turned(_is_odd(turns).pick(cosine, sine), turns), hard


def cos(x: Term) -> Approximation:
    turns, r, hard = _reduce(x)
    sine, cosine = _sine_and_cosine(r)
    return _half_turned(_is_odd(turns).pick(sine, cosine), turns + 1), hard


def tan(x: Term) -> Approximation:
    turns, r, hard = _reduce(x)
    excess = odd_excess(r * r, "tan")
    tangent = fma(r, excess, r)
    inverse, lost = -1 / tangent, fma(r, excess, r - tangent)
    refined = fma(inverse, fma(inverse, lost, fma(inverse, tangent, 1)), inverse)
    return _is_odd(turns).pick(refined, tangent), hard


def _angle(turns: Term, r: Term, excess: Term) -> Term:
    """turns * pi/2 + r (1 + excess)"""
    high, low, _ = pieces(r, "pi/2")
    return fma(turns, high, r) + fma(r, excess, turns * low)


def atan(x: Term) -> Approximation:
    size = abs(x)
    steep = size > 1
    r = steep.pick(-1 / size, size)
    return _angle(steep.pick(1, x.like(0)), r, odd_excess(r * r, "atan"))("copysign", x), None


def atan2(y: Term, x: Term) -> Approximation:
    rise, run = abs(y), abs(x)
    steep, backward = rise > run, bits(x).test("slt", 0)
    diagonal = (run > 0).pick(1, x.like(0))  # stands for 0 / 0 and inf / inf
    ratio = rise.test("oeq", run).pick(diagonal, steep.pick(-run, rise) / steep.pick(rise, run))
    turns = steep.pick(1, backward.pick(2, x.like(0)))
    return _angle(turns, flip_sign(ratio, bits(x)), odd_excess(ratio * ratio, "atan"))("copysign", y), None


def _arcsine(x: Term) -> tuple[Term, Term, Term]:
    """Whether |x| is above 1/2, and r and its excess: they give acos |x| if so, and asin |x| if not.

    acos(a) = 2 asin(sqrt((1 - a) / 2)).
    """
    size = abs(x)
    outer, square = size > 0.5, fma(size, -0.5, 0.5)
    return outer, outer.pick(square("sqrt") * 2, size), odd_excess(outer.pick(square, x * x), "asin")


def asin(x: Term) -> Approximation:
    outer, r, excess = _arcsine(x)
    turns = outer.pick(0.5, x.like(0))  # added twice, since pi/4 - r is exact more often than pi/2 - r
    partway = _angle(turns, outer.pick(-r, r), excess)
    return fma(turns, pieces(x, "pi/2")[0], partway)("copysign", x), None


def acos(x: Term) -> Approximation:
    outer, r, excess = _arcsine(x)
    turns = outer.pick((x < 0).pick(2, x.like(0)), 1)
    return _angle(turns, outer.pick(r("copysign", x), -x), excess), None
