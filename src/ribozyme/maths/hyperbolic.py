"""The hyperbolic functions, by their addition theorems at multiples of log(2), and their inverses, by log1p."""

import math

from ..ir.terms import Term
from .exponential import reduce
from .floats import Approximation, at_most, bias, bits, coefficients, fma, format_of, from_bits, odd, pieces, polynomial
from .logarithm import finite_log1p


def _sinh_and_cosh(x: Term) -> tuple[Term, Term, Term]:
    """Both, and whether x is so large that they overflow, or nearly."""
    k, r = reduce(x, pieces(x, "ln(2)"))
    up = k.power_of_two(-1)
    down = from_bits(bits(x.like(0.5)) + bits(x.like(0.5)) - bits(up), x)  # 1 / (4 up)
    square, series = r * r, coefficients(x, "expm1")
    evens, odds = polynomial(square, series[::2]), r * polynomial(square, series[1::2])

    def shifted(value: Term, slope: Term) -> Term:
        """value cosh(r) + slope sinh(r)"""
        return fma(square, fma(value, evens, slope * odds), fma(slope, r, value))

    return shifted(up - down, up + down), shifted(up + down, up - down), abs(x) > (bias(x) - 1) * math.log(2)


def sinh(x: Term) -> Approximation:
    result, _, hard = _sinh_and_cosh(x)
    return result("copysign", x), hard


def cosh(x: Term) -> Approximation:
    return _sinh_and_cosh(x)[1:]


def tanh(x: Term) -> Approximation:
    """With |x| = k log(2) / 2 + r, the first part has the tangent (2^k - 1) / (2^k + 1)."""
    size = at_most(abs(x), 0.4 * (format_of(x).fraction + 4))
    k, r = reduce(size, [piece / 2 for piece in pieces(x, "ln(2)")])
    t, below, above = odd(r, "tanh"), k.power_of_two() - 1, k.power_of_two() + 1
    return (fma(above, t, below) / fma(below, t, above))("copysign", x), None


def _square_overflows(x: Term) -> Term:
    return x.test("ugt", 2.0 ** (bias(x) // 2))


def asinh(x: Term) -> Approximation:
    size = abs(x)
    above_one = fma(size, size / (fma(x, x, 1)("sqrt") + 1), size)
    return finite_log1p(above_one)("copysign", x), _square_overflows(size)


def acosh(x: Term) -> Approximation:
    return (x < 1).pick(math.nan, finite_log1p(x - 1 + fma(x, x, -1)("sqrt"))), _square_overflows(x)


def atanh(x: Term) -> Approximation:
    size = abs(x)
    twice = size + size
    inside = finite_log1p(fma(size, twice / (1 - size), twice)) * 0.5
    return (size < 1).pick(inside, size.test("oeq", 1).pick(math.inf, x.like(math.nan)))("copysign", x), None
