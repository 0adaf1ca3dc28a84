"""Logarithms: x = 2^e (1 + f) with 1 + f within a factor of sqrt(2) of 1, and log(1 + f) = 2 atanh(f / (2 + f))."""

import math

from ..ir.terms import Term
from .floats import Approximation, bias, bits, fma, format_of, from_bits, pieces, polynomial


def _split_normal(x: Term) -> tuple[Term, Term, Term]:
    """e, f, and e as an integer in the place of a float's exponent."""
    fraction = format_of(x).fraction
    above = bits(x) - bits(x.like(math.sqrt(0.5)))
    field = above("and", -1 << fraction)
    # Before AVX-512, x86 can neither convert a 64-bit integer nor shift its sign in. So e goes into a float's low bits.
    shift = x.like(2.0**fraction)
    biased = (above + bits(x.like(1)))("lshr", fraction) | bits(shift)
    return from_bits(biased, x) - (2.0**fraction + bias(x)), from_bits(bits(x) - field, x) - 1, field


def split(x: Term) -> tuple[Term, Term]:
    """e and f, for a positive and finite x."""
    subnormal, fraction = x < 2.0 ** (1 - bias(x)), format_of(x).fraction
    e, f, _ = _split_normal(subnormal.pick(x * 2.0**fraction, x))
    return subnormal.pick(e - fraction, e), f


def _series(f: Term) -> tuple[Term, Term]:
    """s and t such that log(1 + f) = f + s t. The product is small, and so are the effects of its errors."""
    s = f / (f + 2)
    return s, fma(s * s, polynomial(s * s, "log", 0), -f)


def _in_domain(x: Term, result: Term) -> Term:
    """The result, unless x is one of the logarithm's special arguments.

    The tests are nested, since LLVM would turn their conjunction into a test of class, which takes eight instructions.
    """
    outside = x.test("oeq", 0).pick(-math.inf, x.like(math.nan))
    return (x > 0).pick((x < math.inf).pick(result, x), outside)


def log(x: Term) -> Approximation:
    e, f = split(x)
    return _in_domain(x, fma(e, pieces(x, "ln(2)")[0], fma(*_series(f), f))), None


def _rebased(f: Term, factor: str) -> Term:
    (s, t), (high, low, _) = _series(f), pieces(f, factor)
    return fma(f, high, fma(s * high, t, f * low))


def log2(x: Term) -> Approximation:
    e, f = split(x)
    return _in_domain(x, e + _rebased(f, "log2(e)")), None


def log10(x: Term) -> Approximation:
    (e, f), (high, low, _) = split(x), pieces(x, "log10(2)")
    return _in_domain(x, fma(e, high, fma(e, low, _rebased(f, "log10(e)")))), None


def finite_log1p(x: Term) -> Term:
    """log(1 + x) for a finite x above -1. A zero loses its sign."""
    whole, (high, low, _) = x + 1, pieces(x, "ln(2)")
    e, f, field = _split_normal(whole)
    s, t = _series(f)
    # What the sum lost counts in proportion to 1 / whole, which is near enough to 2^-e (1 - 2s).
    lost = (x - (whole - 1)) * from_bits((bits(x.like(1)) - field)("smax", 0), x)
    return fma(e, high, f + fma(s, t, fma(lost, fma(s, -2, 1), e * low)))


def log1p(x: Term) -> Approximation:
    return _in_domain(x + 1, finite_log1p(x)("copysign", x)), None


def log_as_sum(x: Term) -> tuple[Term, Term]:
    """The logarithm of a positive and finite x as a float and a correction, which adds about ten bits.

    With u = f / (1 + f/2), log(1 + f) = u + u^3 w and w = 1/12 + u^2 P(u^2). Each `_low` is what its namesake lost.
    """
    e, f = split(x)
    half = f * 0.5
    inverse = 1 / (half + 1)
    u = f * inverse
    u_low = fma(-u, half, f - u) * inverse
    square = u * u
    cube = square * u
    cube_low = fma(fma(u, u, -square), u, fma(square, u, -cube))
    (twelfth, twelfth_low, _), p = pieces(x, "1/12"), polynomial(square, "pow")
    w = fma(square, p, twelfth)
    w_low = fma(square, p, twelfth - w) + twelfth_low
    series = fma(cube, w, u)
    slope = fma(square, 0.256, 1)  # of the series: 1 / (1 - u^2 / 4), to a part in 5000
    series_low = fma(cube, w_low, fma(cube_low, w, fma(u_low, slope, fma(cube, w, u - series))))
    ln2, ln2_low, _ = pieces(x, "ln(2)")
    total = fma(e, ln2, series)
    return total, fma(e, ln2, -total) + series + fma(e, ln2_low, series_low)
