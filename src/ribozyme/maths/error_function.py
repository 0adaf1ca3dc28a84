"""The error function and its complement, each by one formula for its whole range, since lanes cannot part ways."""

from ..ir.terms import Term
from .exponential import Scale, exp_of_sum, reduced_expm1
from .floats import Approximation, at_most, by_precision, fma, polynomial


def erf(x: Term) -> Approximation:
    """1 - exp(log(erfc |x|)). That logarithm is smooth, and needs little accuracy where it is large."""
    size = at_most(abs(x), by_precision(x, 4, 6))
    q, k = reduced_expm1(fma(-size, polynomial(size, "erf", 3), -size))
    return fma(k.power_of_two(), q, k.power_of_two() - 1)("copysign", x), None


def erfc(scale: Scale, x: Term) -> Approximation:
    """exp(-x^2) / (1 + 7|x|/4) is within a fifth of it, so the errors of the correction count for little."""
    size = at_most(abs(x), by_precision(x, 10.5, 27.5))
    square = size * size
    gaussian, k = exp_of_sum(-square, fma(-size, size, square))
    divisor = fma(size, 1.75, 1)
    inverse = 1 / divisor
    lost = fma(-inverse, fma(size, 1.75, 1 - divisor), fma(-inverse, divisor, 1))  # by the inverse, in proportion
    u = size / (size + 3)
    correction = fma(u, polynomial(u - 0.5, "erfc", 3), lost)
    tail = scale(fma(gaussian, inverse, gaussian * inverse * correction), k)
    return (x < 0).pick(2 - tail, tail), None
