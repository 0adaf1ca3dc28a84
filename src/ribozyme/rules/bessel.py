"""The partials of Bessel's and Airy's functions.

Those by the argument follow from the recurrences. Those by the order come from the contour integrals of
exp(x sinh(t) - v t) and exp(x cosh(t) - v t), on a path through the saddle so that small values stay accurate.
"""

from collections.abc import Callable
from math import inf, pi

from ..ir.terms import Term
from .gamma import cos_pi, sin_pi
from .numerics import integral
from .table import Partials, Result

_NEGLIGIBLE = 45  # a fall in the exponent


def _tail(v: Term, x: Term, curve: str, start: Term) -> list[Term]:
    """The integrals of exp(-x curve(t) - v t) from `start` on, with the weights 1 and -t."""
    end, floor = x.like(100) - x("fmin", 1)("log"), x * start(curve) + v * start + _NEGLIGIBLE
    for _ in range(5):
        end = ((floor - v("fmin", 0) * end - v("fmax", 0) * start) / x)(f"a{curve}")

    def integrand(t: Term) -> list[Term]:
        value = (-x * t(curve) - v * t)("exp")
        return [value, -t * value]

    return integral(integrand, start, end, x * end("cosh" if curve == "sinh" else "sinh") + abs(v))


def _along(v: Term, x: Term, kind: str) -> list[Term]:
    """The function and its slope by the order, where `kind` is J, Y, I or K. It needs x > 0."""
    zero = x.like(0)
    if kind == "K":
        (up, by_up), (down, by_down) = (_tail(order, x, "cosh", zero) for order in (v, -v))
        return [(up + down) / 2, (by_up - by_down) / 2]
    curve, other = ("cosh", "sinh") if kind == "I" else ("sinh", "cosh")
    saddle = (v / x)("fmax", 0 if kind == "I" else 1)(f"a{other}")

    def rising(angle: Term) -> list[Term]:
        size = (x * saddle(curve) * angle("cos") - v * saddle)("exp")
        phase = x * saddle(other) * angle("sin") - v * angle
        real, imaginary = size * phase("cos"), size * phase("sin")
        if kind == "Y":
            return [imaginary, -saddle * imaginary - angle * real]
        return [real, angle * imaginary - saddle * real]

    value, slope = integral(rising, zero, x.like(pi), x * saddle("cosh") + abs(v))
    (tail, by_tail), sine, cosine = _tail(v, x, curve, saddle), sin_pi(v), cos_pi(v)
    if kind != "Y":
        return [(value - sine * tail) / pi, (slope - sine * by_tail) / pi - cosine * tail]
    head, by_head = _tail(-v, x, curve, -saddle)
    return [(value - cosine * tail - head) / pi, (slope - cosine * by_tail + by_head) / pi + sine * tail]


def by_order(kind: str, v: Term, x: Term) -> Term:
    """At zero a positive order gives no slope. Below it only whole orders have a value, so the slope is NaN."""
    return x.test("oeq", 0).branch(lambda: [x.like(-inf).unless(v > 0)], lambda: _along(v, x, kind)[1:])[0]


def _by_argument(kind: str, v: Term, x: Term, y: Term, following: Term) -> Term:
    slope = v / x * y + (following if kind == "I" else -following)
    if kind in "YK":
        return slope
    steep = (abs(v) < 1) & v.test("one", 0)
    at_zero = abs(v).test("oeq", 1).pick(v / 2 if kind == "J" else 0.5, steep.pick(x.like(inf), 0))
    return x.test("oeq", 0).pick(at_zero, slope)


def cylinder(kind: str) -> Callable[[Result, Term, Term], Partials]:
    return lambda y, v, x: [by_order(kind, v, x), _by_argument(kind, v, x, y, y.again(v + 1, x)[0])]


def pair(kinds: str) -> Callable[[Result, Term, Term, Term], tuple[Partials, ...]]:
    """For a function that writes both kinds, or those that its last argument asks for."""
    return lambda y, v, x, wanted: tuple(
        [by_order(kind, v, x), _by_argument(kind, v, x, value, following)]
        for kind, value, following in zip(kinds, y.outputs, y.again(v + 1, x, wanted))
    )


def prime(kind: str) -> Callable[[Result, Term, Term], Partials]:
    """The derivative by the argument is a mean of the two neighbouring orders."""

    def mean(of: Callable[[Term], Term], v: Term) -> Term:
        return (of(v - 1) - of(v + 1) if kind in "JY" else of(v - 1) + of(v + 1)) * (-0.5 if kind == "K" else 0.5)

    return lambda y, v, x: [mean(lambda n: by_order(kind, n, x), v), mean(lambda n: y.again(n, x)[0], v)]


def spherical(y: Result, n: Term, x: Term) -> Partials:
    at_zero = n.test("oeq", 1).pick(1 / x.like(3), 0)
    return [None, x.test("oeq", 0).pick(at_zero, n / x * y - y.again(n + 1, x)[0])]


def root(kind: str) -> Callable[[Term, Term, Term], Partials]:
    return lambda x, v, rank: [by_order(kind, v, x) / _along(v + 1, x, kind)[0]]


def near_zero(x: Term) -> Term:
    return abs(x) < 0.01


def airy(value: float, slope: float, prime: bool) -> Callable[[Term, Term], Partials]:
    """For arguments `near_zero`, from the function's value and slope at zero and from y'' = x y."""

    def partials(_: Term, x: Term) -> Partials:
        cube = x * x * x
        if prime:
            return [x * (value * (1 + cube / 6 * (1 + cube / 30)) + x * slope * (1 + cube / 12))]
        return [x * x * (value / 2) * (1 + cube / 15) + slope * (1 + cube / 3 * (1 + cube / 24))]

    return partials
