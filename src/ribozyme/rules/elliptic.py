"""The partials of elliptic integrals, by differentiating under the integral sign.

The closed forms divide by k, by 1 - k^2 and by differences of arguments, so they fail just where the short cuts are.
"""

from collections.abc import Callable
from functools import reduce
from math import inf, nan, pi

from ..ir.terms import Term
from .numerics import half_line
from .table import Partials, Result


def _carlson(factor: float, shifts: list[Term], halves: list[int], moment: bool = False) -> Partials:
    """The partials of `factor` times the integral over t > 0 of the product of (t + shift)^(-half / 2)."""
    largest = reduce(lambda x, y: x("fmax", y), shifts)
    smallest = reduce(lambda x, y: x("fmin", (y > 0).pick(y, x)), shifts, largest)
    principal_value = reduce(Term.__or__, (shift < 0 for shift in shifts))

    def by(varied: Term, half: int) -> Term:
        def integrand(t: Term) -> Term:
            value = (t if moment else 1) / (t + varied)
            for shift, power in zip(shifts, halves):
                value = value / (t + shift) if power > 1 else value
                value = value / (t + shift)("sqrt") if power % 2 else value
            return value

        total = half_line(integrand, smallest, largest)
        total = total if moment else varied.test("oeq", 0).pick(inf, total)
        return principal_value.pick(nan, total * (-factor * half / 2))

    return list(map(by, shifts, halves))


def carlson_f(_: Term, x: Term, y: Term, z: Term) -> Partials:
    return _carlson(0.5, [x, y, z], [1, 1, 1])


def carlson_d(_: Term, x: Term, y: Term, z: Term) -> Partials:
    return _carlson(1.5, [x, y, z], [1, 1, 3])


def carlson_j(_: Term, x: Term, y: Term, z: Term, p: Term) -> Partials:
    return _carlson(1.5, [x, y, z, p], [1, 1, 1, 2])


def carlson_g(_: Term, x: Term, y: Term, z: Term) -> Partials:
    return _carlson(-0.25, [x, y, z], [1, 1, 1], moment=True)


def carlson_c(value: Term, x: Term, y: Term) -> Partials:
    """For y < 0, where it is a principal value, the closed form is safe."""
    by_x = (1 / x("sqrt") - value) / ((x - y) * 2)
    closed = [by_x, -(value / 2 + x * by_x) / y]
    return [(y < 0).pick(form, found or 0) for form, found in zip(closed, _carlson(0.5, [x, y], [1, 2]))]


# For each of Legendre's kinds: the integrand, and its partials by the modulus k and the characteristic n. They are
# given s = sin^2, d = sqrt(1 - k^2 s) and p = 1 - n s.
_INTEGRANDS: dict[str, Callable[..., list[Term]]] = {
    "F": lambda k, s, d, p: [1 / d, k * s / (d * d * d)],
    "E": lambda k, s, d, p: [d, -k * s / d],
    "D": lambda k, s, d, p: [s / d, k * s * s / (d * d * d)],
    "Pi": lambda k, s, d, p: [1 / (p * d), k * s / (p * d * d * d), s / (p * p * d)],
}


def legendre(kind: str, k: Term, amplitude: Term | None = None, n: Term | None = None) -> list[Term]:
    """The partials by the amplitude, the modulus and, for the third kind, the characteristic."""
    one, zero, characteristic = k.like(1), k.like(0), n or k.like(0)

    def integrands(t: Term, sine: Term, cosine: Term) -> list[Term]:
        """At the angle whose sin^2 is sine^2 / (1 + t)."""
        s, c = sine * sine / (t + 1), (t + cosine * cosine) / (t + 1)
        return _INTEGRANDS[kind](k, s, (c + (1 - k) * (k + 1) * s)("sqrt"), c + (1 - characteristic) * s)

    def up_to(sine: Term, cosine: Term, which: int) -> Term:
        def integrand(t: Term) -> Term:
            return integrands(t, sine, cosine)[which] / ((t + 1) * (t + cosine * cosine)("sqrt"))

        total = half_line(integrand, k.like(1e-16), (1 - characteristic)("fmax", 1)) * sine / 2
        return (characteristic * sine * sine > 1).pick(nan, total)  # a principal value

    def by(which: int) -> Term:
        if amplitude is None:
            return up_to(one, zero, which)
        turns = (amplitude / pi)("roundeven")
        rest = amplitude - turns * pi
        (whole,) = turns.test("oeq", 0).branch(lambda: [zero], lambda: [up_to(one, zero, which)])
        return turns * 2 * whole + up_to(rest("sin"), rest("cos"), which)

    at_end = integrands(zero, *((amplitude("sin"), amplitude("cos")) if amplitude else (one, zero)))
    return [at_end[0], *map(by, range(1, len(at_end)))]


def jacobi_short_cut(u: Term, k: Term) -> Term:
    return u.test("oeq", 0) | k.test("oeq", 1)


def jacobi(y: Result, u: Term, k: Term) -> tuple[Partials, ...]:
    """The partials of sn, cn and dn. Those by the modulus hold only at a `jacobi_short_cut`."""
    sn, cn, dn = y.outputs
    tanh, sech = u("tanh"), 1 / u("cosh")
    less, more = (u("sinh") - u * sech) / 2, (u("sinh") + u * sech) / 2
    return [cn * dn, -less * sech], [-sn * dn, less * tanh], [-k * k * sn * cn, -more * tanh]
