"""Powers and roots."""

import math

from ..ir.terms import Term
from .exponential import Scale, exp_of_sum, reach
from .floats import Approximation, bias, bits, flip_sign, fma, format_of, nearest, polynomial
from .logarithm import log_as_sum, split


def pow(scale: Scale, x: Term, y: Term) -> Approximation:
    """exp(y log |x|). What depends on y alone is kept apart, since y seldom changes within a loop."""
    size = abs(x)
    log, log_low = log_as_sum(size)
    high = y * log
    low = (abs(high) < reach(x)).pick(fma(y, log_low, fma(y, log, -high)), 0)
    of_zero = (y > 0).pick(0, (y < 0).pick(math.inf, y.like(1)))
    magnitude = x.test("oeq", 0).pick(of_zero, y.test("oeq", 1).pick(size, scale(*exp_of_sum(high, low))))
    odd = _is_whole(y) & ~_is_whole(y * 0.5)
    hard = size.test("uge", math.inf) | abs(y).test("uge", math.inf) | (x < 0) & ~_is_whole(y)
    return flip_sign(magnitude, odd.pick(bits(x), 0)), hard


def _is_whole(x: Term) -> Term:
    return x("roundeven").test("oeq", x)


def cbrt(x: Term) -> Approximation:
    """|x| = 8^k w. A polynomial gives w^(-1/3) to half the precision, and a step of Newton's needs no division."""
    size = abs(x)
    e, f = split(size)
    k = nearest(e, 1 / 3)
    left = fma(k.real, -3, e)  # -1, 0 or 1

    def power(base: float) -> Term:
        return polynomial(left, [1, (base - 1 / base) / 2, (base + 1 / base) / 2 - 1])

    w, inverse = fma(f, power(2), power(2)), polynomial(f, "cbrt", 0) * power(2 ** (-1 / 3))
    guess = w * (inverse * inverse)
    root = fma(fma(guess * guess, -guess, w), inverse * inverse * (1 / 3), guess)
    return (size < math.inf).pick((size > 0).pick(root * k.power_of_two(), 0), size)("copysign", x), None


def hypot(x: Term, y: Term) -> Approximation:
    """Arguments whose squares overflow or lose bits are hard."""
    square = fma(x, x, y * y)
    tiny = (square < 2.0 ** (format_of(x).fraction - bias(x))) & (abs(x) + abs(y) > 0)
    return square("sqrt"), tiny | square.test("uge", math.inf)
