"""Series, continued fractions and integrals, as loops of our IR. They are accurate to about `double`'s precision."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import exp, nan

from numpy.polynomial.legendre import leggauss

from ..ir import I64
from ..ir.nodes import TRUE
from ..ir.terms import Term

EPSILON = 2.0**-53
_MOST_TRIPS = 10**8
_GAUSS = [((float(node) + 1) / 2, float(weight) / 2) for node, weight in zip(*leggauss(8))]


def iterate(step: Callable[..., Sequence[Term]], *state: Term) -> list[Term]:
    """Repeats `step(n, *state)` for n = 1, 2, ..., which returns whether to go on and the next state.

    The result is NaN if it does not stop in good time.
    """
    b = state[0].b
    with b.loop(_MOST_TRIPS, *(term.value for term in state)) as loop:
        index, *carried = (Term(b, param) for param in loop.body.params)
        loop.body.yields = [term.value for term in step(state[0].like(index) + 1, *carried)]
    trips, *finals = (Term(b, result) for result in loop.results)
    return [trips.test("eq", _MOST_TRIPS).pick(nan, final) for final in finals]


def repeat(count: Term, step: Callable[..., Sequence[Term]], *state: Term) -> list[Term]:
    """Applies `step(n, *state)` for each whole n with 0 <= n < count. The result is NaN if those are too many."""
    b, feasible = count.b, count < _MOST_TRIPS
    trips = b.cast("fptosi", (feasible & (count > 0)).pick(count("ceil"), 0).value, I64)
    with b.loop(trips, *(term.value for term in state)) as loop:
        index, *carried = (Term(b, param) for param in loop.body.params)
        loop.body.yields = [TRUE, *(term.value for term in step(count.like(index), *carried))]
    return [feasible.pick(Term(b, final), nan) for final in loop.results[1:]]


def integral(integrand: Callable[[Term], Sequence[Term]], low: Term, high: Term, rate: Term) -> list[Term]:
    """Integrates two functions at once. Neither may grow, decay or turn by more than `rate` for each unit."""
    panels = ((high - low) * (rate + 4) / 3)("ceil")("fmax", 1)
    width, zero = (high - low) / panels, low.like(0)

    def add_node(n: Term, *totals: Term) -> list[Term]:
        panel = (n / len(_GAUSS))("floor")
        which, node, weight = n - panel * len(_GAUSS), zero, zero
        for index, (x, w) in enumerate(_GAUSS):
            node, weight = which.test("oeq", index).pick(x, node), which.test("oeq", index).pick(w, weight)
        return [total + weight * term for total, term in zip(totals, integrand(low + width * (panel + node)))]

    return [total * width for total in repeat(panels * len(_GAUSS), add_node, zero, zero)]


def half_line(integrand: Callable[[Term], Term], smallest: Term, largest: Term) -> Term:
    """The integral over t > 0 of powers of t + c, for shifts c that are 0 or lie between the two bounds.

    The trapezoid rule in log(t) converges geometrically, since the singularities are then pi away from the path.
    """
    step, margin = 0.5, 76
    count = ((largest / smallest)("log") + 2 * margin) / step
    first = smallest * exp(-margin)
    return repeat(count, lambda _, t, sum: [t * exp(step), sum + t * integrand(t)], first, first.like(0))[1] * step


@dataclass(frozen=True)
class Dual:
    """A value with its slope by one parameter."""

    value: Term
    slope: Term

    def _like(self, other: Dual | Term | float) -> Dual:
        if isinstance(other, Dual):
            return other
        return Dual(other if isinstance(other, Term) else self.value.like(other), self.value.like(0))

    def __neg__(self) -> Dual:
        return Dual(-self.value, -self.slope)

    def __add__(self, other: Dual | Term | float) -> Dual:
        other = self._like(other)
        return Dual(self.value + other.value, self.slope + other.slope)

    def __sub__(self, other: Dual | Term | float) -> Dual:
        return self + -self._like(other)

    def __mul__(self, other: Dual | Term | float) -> Dual:
        other = self._like(other)
        return Dual(self.value * other.value, self.slope * other.value + self.value * other.slope)

    def __truediv__(self, other: Dual | Term | float) -> Dual:
        return self * self._like(other).inverse()

    def inverse(self) -> Dual:
        value = 1 / self.value
        return Dual(value, -(self.slope * value) * value)


def fraction(first: Dual, terms: Callable[[Term], tuple[Dual, Dual]]) -> Dual:
    """`first + a1 / (b1 + a2 / (b2 + ...))` by Lentz's method, where `terms(n)` gives an and bn.

    The slope has to settle too: at a whole parameter some an is zero, which ends the value's fraction but not its own.
    """

    def step(n: Term, *state: Term) -> list[Term]:
        (a, b), (f, c, d) = terms(n), (Dual(*state[at : at + 2]) for at in (0, 2, 4))
        c, d = b + a / c, (b + a * d).inverse()
        change = c * d
        noise = abs(f.slope / f.value) + abs(c.slope / c.value)
        unsettled = (abs(change.value - 1) > 8 * EPSILON) | (abs(change.slope) > noise * (16 * EPSILON))
        return [unsettled, *(part for z in (f * change, c, d) for part in (z.value, z.slope))]

    zero = first.value.like(0)
    return Dual(*iterate(step, *[first.value, first.slope] * 2, zero, zero)[:2])
