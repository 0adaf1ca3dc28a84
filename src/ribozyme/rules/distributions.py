"""The partials of distribution functions, by their parameters and then by the variate."""

from collections.abc import Callable
from math import pi, sqrt

from ..ir.terms import Term
from . import gamma
from .numerics import repeat


def normal_density(z: Term) -> Term:
    return (z * z * -0.5)("exp") / sqrt(2 * pi)


def _shifted(z: Term, scale: Term, density: Term, *by_shapes: Term) -> list[Term]:
    """For a location and a scale, from the density at the standard variate `z`."""
    return [-density / scale, -(density * z).unless(density.test("oeq", 0)) / scale, *by_shapes, density / scale]


def cauchy(location: Term, scale: Term, x: Term) -> list[Term]:
    z = (x - location) / scale
    return _shifted(z, scale, 1 / ((z * z + 1) * pi))


def owens_t(h: Term, a: Term) -> list[Term]:
    spread = a * a + 1
    return [normal_density(h) * (a * h / sqrt(2))("erf") * -0.5, (h * h * spread * -0.5)("exp") / (spread * (2 * pi))]


def skew_normal(location: Term, scale: Term, shape: Term, x: Term) -> list[Term]:
    z = (x - location) / scale
    return _shifted(z, scale, normal_density(z) * (shape * z / -sqrt(2))("erfc"), owens_t(z, shape)[1] * -2)


def students_t(freedom: Term, t: Term) -> list[Term]:
    half, total = freedom / 2, freedom + t * t
    by_shape = gamma.incomplete_beta(half, t.like(0.5), freedom / total, y=t * t / total)[0]
    density = gamma.half_step_ratio(half) * ((t * t / freedom)("log1p") * -(half + 0.5))("exp") / (freedom * pi)("sqrt")
    return [-by_shape / 4 * t.like(1)("copysign", t) - density * t / (freedom * 2), density]


def _poisson_mixture(
    centrality: Term, partials: Callable[[Term], list[Term]], fall: Callable[[Term], Term]
) -> list[Term]:
    """For the mean of F(j) over a Poisson count j, with `partials(j)` those of F(j) and `fall(j)` = F(j) - F(j + 1).

    The partial by the non-centrality, which is twice the count's mean, comes first.
    """
    mean = centrality / 2
    reach = mean("sqrt") * 12 + 40
    first = (mean - reach)("floor")("fmax", 0)

    def add_term(k: Term, *totals: Term) -> list[Term]:
        weight = gamma.gamma_density(first + k + 1, mean)
        terms = [fall(first + k) * -0.5, *partials(first + k)]
        return [total + (weight * term).unless(weight.test("oeq", 0)) for total, term in zip(totals, terms)]

    return repeat(mean + reach - first, add_term, *[mean.like(0)] * (1 + len(partials(first))))


def non_central_chi_squared(freedom: Term, centrality: Term, x: Term) -> list[Term]:
    a, z = freedom / 2, x / 2
    by_centrality, by_a, by_z = _poisson_mixture(
        centrality, lambda j: gamma.incomplete_gamma(a + j, z, 1, 0), lambda j: gamma.gamma_density(a + j + 1, z)
    )
    return [by_a / 2, by_centrality, by_z / 2]


def non_central_beta(a: Term, b: Term, centrality: Term, x: Term) -> list[Term]:
    by_centrality, by_a, by_b, by_x = _poisson_mixture(
        centrality,
        lambda j: gamma.incomplete_beta(a + j, b, x),
        lambda j: gamma.beta_density(a + j + 1, b + 1, x) * b / ((a + b + j) * (a + b + j + 1)),
    )
    return [by_a, by_b, by_centrality, by_x]


def non_central_f(above: Term, below: Term, centrality: Term, f: Term) -> list[Term]:
    total = above * f + below
    by_a, by_b, by_centrality, by_x = non_central_beta(above / 2, below / 2, centrality, above * f / total)
    rate = by_x / (total * total)
    return [by_a / 2 + rate * f * below, by_b / 2 - rate * f * above, by_centrality, rate * above * below]


def _over_chi(freedom: Term, shift: Term, t: Term, terms: Callable[[Term, Term], list[Term]]) -> list[Term]:
    """The means of `terms(s, score)` times the normal density at t s - shift, where s^2 is chi-squared over its degrees
    of freedom and `score` is the slope of its log density by those. This is the trapezoid rule in log(s).
    """
    half = freedom / 2
    step = 0.25 / (freedom + shift * shift + 4)("sqrt")
    low = -(90 / freedom)("sqrt") - 45 / freedom - (t * t / freedom)("log1p") / 2
    high = ((abs(shift) + 10) / freedom("sqrt"))("log1p")

    def add_node(k: Term, *totals: Term) -> list[Term]:
        s = (u := low + k * step)("exp")
        weight = gamma.gamma_density(half, half * s * s, 0) * normal_density(t * s - shift) * step * 2
        score = (half("log") - half("digamma") + u * 2 - (u * 2)("expm1")) / 2
        return [total + weight * term for total, term in zip(totals, terms(s, score))]

    return repeat((high - low) / step, add_node, *[t.like(0)] * 3)


def non_central_t(freedom: Term, shift: Term, t: Term) -> list[Term]:
    """By parts, the slope by the degrees of freedom becomes a mean of how `s` itself moves with them."""

    def terms(s: Term, score: Term) -> list[Term]:
        half = freedom / 2
        by_shape, by_x = gamma.incomplete_gamma(half, half * s * s, 1, 0)
        moves = ((-by_shape / by_x / (s * s) / half - 1 / half) * s / 4).unless(by_x.test("oeq", 0))
        return [t * moves, t.like(-1), s]

    return _over_chi(freedom, shift, t, terms)


def non_central_t_density(freedom: Term, shift: Term, t: Term) -> list[Term]:
    return _over_chi(freedom, shift, t, lambda s, score: [s * score, s * (t * s - shift), s * s * (shift - t * s)])
