"""The logarithm of the gamma function, and its slope. Their zeros are factored out, and negative arguments are hard."""

import math

from ..ir.terms import Term
from .floats import Approximation, bias, fma, pieces, polynomial
from .logarithm import finite_log1p, log


def lgamma(x: Term) -> Approximation:
    """A fit from 1/2 to 4, one step of the recurrence below, and Stirling's form above. One division serves all."""
    below, above = x < 0.5, x > 4
    logarithm, _ = log(above.pick(x * 0.25, x))  # a quarter, so that nothing cancels in log(x) - 1
    d = below.pick(x, x - 1)
    u = above.pick(1, d - 0.5) / above.pick(x, d + 2.5)
    fit = fma(fma(d, d, -d), polynomial(u, "lgamma", 3), below.pick(-logarithm, 0))
    rest = fma(u, polynomial(u * u, "stirling"), (math.log(2 * math.pi) - 1) / 2)
    return above.pick(fma(x - 0.5, logarithm + math.log(4 / math.e), rest), fit), x < 0


def digamma(x: Term) -> Approximation:
    """A logarithm for its growth, and a fit for its pole. Both change sign where it does."""
    root, root_low, _ = pieces(x, "digamma's root")
    d = x - root - root_low
    fit = d * polynomial(x / (x + 3) - 0.5, "digamma", 3) / x
    return finite_log1p(d * 0.25) + fit, (x < 0) | x.test("ugt", 2.0 ** bias(x))
