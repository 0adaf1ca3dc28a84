"""Exponentials: b^x = 2^k b^r, where k is the whole number nearest to x log2(b), and b^r is a polynomial."""

import math
from collections.abc import Callable, Sequence

from ..ir.terms import Term
from .floats import (
    Approximation,
    Whole,
    at_least,
    at_most,
    bias,
    fma,
    format_of,
    less_multiple,
    nearest,
    pieces,
    polynomial,
    with_exponent,
)

Scale = Callable[[Term, Whole], Term]  # x * 2^k, which may overflow, or round to a subnormal


def scale_at_once(x: Term, k: Whole) -> Term:
    """For processors on which `ldexp` is an instruction."""
    return x("ldexp", k.as_i32())


def scale_in_halves(x: Term, k: Whole) -> Term:
    """2^k may be out of range, but each of two nearly equal factors is not."""
    both = k.low_bits + 2 * bias(x)
    half = both("lshr", 1)
    return x * with_exponent(half, x) * with_exponent(both - half, x)


def reach(x: Term, step: float = math.log(2)) -> float:
    """Beyond this the result is zero or infinite. `step` is the change of argument that doubles it."""
    return (bias(x) + format_of(x).fraction + 2) * step


def reduce(x: Term, step: Sequence[float]) -> tuple[Whole, Term]:
    k = nearest(x, 1 / step[0])
    return k, less_multiple(x, k.real, step[:2])


def _saturated(x: Term, step: float = math.log(2)) -> Term:
    return at_least(at_most(x, reach(x, step)), -reach(x, step))


def _exponential(scale: Scale, x: Term, step: Sequence[float], name: str) -> Approximation:
    k, r = reduce(_saturated(x, step[0]), step)
    return scale(fma(r, polynomial(r, name), 1), k), None


def exp(scale: Scale, x: Term) -> Approximation:
    return _exponential(scale, x, pieces(x, "ln(2)"), "exp")


def exp2(scale: Scale, x: Term) -> Approximation:
    return _exponential(scale, x, [1], "exp2")


def exp10(scale: Scale, x: Term) -> Approximation:
    return _exponential(scale, x, pieces(x, "log10(2)"), "exp10")


def exp_of_sum(high: Term, low: Term) -> tuple[Term, Whole]:
    """e^(high + low) before it is scaled, in little over half an ulp. `low` is of the order of a rounding error."""
    ln2 = pieces(high, "ln(2)")
    k, exact = reduce(_saturated(high), ln2[:1])
    rest = less_multiple(low, k.real, ln2[1:2])
    r, head = exact + rest, exact + 1
    return head + fma(r * r, polynomial(r, "expm1"), (1 - head) + exact + rest), k


def reduced_expm1(x: Term) -> tuple[Term, Whole]:
    """q and k such that e^x = 2^k (1 + q)."""
    k, r = reduce(x, pieces(x, "ln(2)"))
    return fma(r * r, polynomial(r, "expm1"), r), k


def expm1(x: Term) -> Approximation:
    precision = format_of(x).fraction + 1
    q, k = reduced_expm1(at_least(at_most(x, (bias(x) + 1.25) * math.log(2)), -precision))
    half = k.power_of_two(-1)  # 2^k itself overflows before the result does
    return (abs(x) < 2.0**-precision).pick(x, fma(half, q, half - 0.5) * 2), None
