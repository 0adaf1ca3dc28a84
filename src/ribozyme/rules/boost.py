"""Boost.Math. Its distributions, and IR that was inlined elsewhere, reach the functions through `detail`."""

from collections.abc import Callable
from functools import partial
from inspect import signature
from math import gamma as tgamma
from math import pi, sqrt

from ..ir.terms import Term
from . import bessel, distributions, elliptic, gamma, table
from .gamma import incomplete_beta, incomplete_gamma, solved
from .table import RECORDS, Formula, Partials, Result

define, refuse = partial(table.define, "boost::math"), partial(table.refuse, "boost::math")


def _both(name: str) -> str:
    return f"{name} detail::{name}_imp"


def _like(opcode: str) -> Formula:
    return lambda y, x: x(opcode)


for _name in ("log1p", "expm1", "cbrt", "asinh", "acosh", "atanh"):
    define(_both(_name), _like(_name))
define("log1pmx", lambda y, x: [-x / (x + 1)])
define(_both("hypot"), lambda y, a, b: a("hypot", b))
define(_both("powm1"), lambda y, x, p: x("pow", p))
define(_both("sin_pi"), lambda y, x: [gamma.cos_pi(x) * pi])
define(_both("cos_pi"), lambda y, x: [gamma.sin_pi(x) * -pi])

define("erf", _like("erf"))
define("erfc", _like("erfc"))
define("detail::erf_imp", lambda y, x, complement: x("erf") * (1 - complement * 2))
define("erf_inv", lambda y, p: [gamma.erf_inverse_slope(y)])
define("erfc_inv", lambda y, q: [-gamma.erf_inverse_slope(y)])
define("detail::erf_inv_imp", lambda y, p, q: [gamma.erf_inverse_slope(y)])  # here and below, q is 1 - p
define("owens_t", lambda y, h, a: [*distributions.owens_t(h, a)])

define("tgamma detail::gamma_imp", lambda y, x: [y * x("digamma")])
define(_both("lgamma"), lambda y, x: [x("digamma")])
define("tgamma1pm1 detail::tgammap1m1_imp", lambda y, x: (x + 1)("tgamma"))
define(_both("digamma"), lambda y, x: [gamma.polygamma_slope(x.like(0), x)])
define(_both("trigamma"), lambda y, x: [gamma.polygamma_slope(x.like(1), x)])
define(_both("polygamma"), lambda y, n, x: [None, gamma.polygamma_slope(n, x)])
define(_both("tgamma_ratio"), lambda y, a, b: [y * a("digamma"), -y * b("digamma")])
define(_both("tgamma_delta_ratio"), lambda y, x, d: [-y * gamma.digamma_gap(x, d), -y * (x + d)("digamma")])
define(_both("rising_factorial"), lambda y, x, n: gamma.factorial_power(x, n, 1))
define(_both("falling_factorial"), lambda y, x, n: gamma.factorial_power(x, n, -1))
define(_both("beta"), gamma.beta)
define("zeta", gamma.zeta)
define("detail::zeta_imp", lambda y, s, rest: gamma.zeta(y, s))
define("expint detail::expint_i_imp", lambda y, x: [x("exp") / x])
define(_both("expint"), gamma.exponential_integral)


def _gamma_family(name: str, regular: int, upper: int) -> None:
    define(name, lambda y, a, x: [*incomplete_gamma(a, x, regular, upper)])
    if regular:
        define(_both(f"{name}_inv"), lambda x, a, p: solved(incomplete_gamma(a, x, 1, upper), 1))
        define(f"{name}_inva", lambda a, x, p: solved(incomplete_gamma(a, x, 1, upper), 0))


def _with_complement(partials: Partials) -> tuple[Partials, Partials]:
    return partials, [-(partial or 0) for partial in partials]


def _beta_family(name: str, regular: int, upper: int) -> None:
    def inverse(x: Result, a: Term, b: Term, p: Term) -> tuple[Partials, Partials]:
        return _with_complement(solved(incomplete_beta(a, b, x, 1, upper), 2))

    define(name, lambda y, a, b, x: [*incomplete_beta(a, b, x, regular, upper)])
    if regular:
        define(f"{name}_inv", inverse)
        define(f"{name}_inva", lambda a, b, x, p: solved(incomplete_beta(a, b, x, 1, upper), 0))
        define(f"{name}_invb", lambda b, a, x, p: solved(incomplete_beta(a, b, x, 1, upper), 1))


def _beta_shape(shape: Term, other: Term, x: Term, p: Term, q: Term, is_b: Term) -> Partials:
    a, b = (is_b > 0).pick(other, shape), (is_b > 0).pick(shape, other)
    by_a, by_b, by_x = incomplete_beta(a, b, x)
    return solved([(is_b > 0).pick(by_b, by_a), (is_b > 0).pick(by_a, by_b), by_x], 0)


for _gamma, _beta, _regular, _upper in [
    ("gamma_p", "ibeta", 1, 0),
    ("gamma_q", "ibetac", 1, 1),
    ("tgamma_lower", "beta", 0, 0),
    ("tgamma", "betac", 0, 1),
]:
    _gamma_family(_gamma, _regular, _upper)
    _beta_family(_beta, _regular, _upper)
define(_both("gamma_p_derivative"), lambda y, a, x: [*gamma.gamma_density_partials(a, x)])
define(_both("ibeta_derivative"), lambda y, a, b, x: [*gamma.beta_density_partials(a, b, x)])
define(
    "detail::gamma_incomplete_imp",
    lambda y, a, x, regular, upper: ([*incomplete_gamma(a, x, regular, upper)], [*gamma.gamma_density_partials(a, x)]),
)
define(
    "detail::ibeta_imp",
    lambda y, a, b, x, upper, regular: (
        [*incomplete_beta(a, b, x, regular, upper)],
        [*gamma.beta_density_partials(a, b, x)],
    ),
)
define("detail::gamma_inva_imp", lambda a, x, p, q: solved(incomplete_gamma(a, x, 1, 0), 0))
define("detail::ibeta_inv_imp", lambda x, a, b, p, q: _with_complement(solved(incomplete_beta(a, b, x), 2)))
define("detail::ibeta_inv_ab_imp", _beta_shape)

# These call the library for the next order, so they are known where their arguments already have one type.
for _kind, _name in zip("JYIK", ("cyl_bessel_j", "cyl_neumann", "cyl_bessel_i", "cyl_bessel_k")):
    define(f"detail::{_name}_imp detail::bessel_{_kind.lower()}n", bessel.cylinder(_kind))
    define(f"detail::{_name}_prime_imp", bessel.prime(_kind))
for _name in ("j0", "j1", "y0", "y1"):
    define(f"detail::bessel_{_name}", _like(_name))
define("detail::bessel_jy", bessel.pair("JY"))
define("detail::bessel_ik", bessel.pair("IK"))
define("detail::sph_bessel_j_imp detail::sph_neumann_imp", bessel.spherical)
define("detail::cyl_bessel_j_zero_imp", bessel.root("J"))
define("detail::cyl_neumann_zero_imp", bessel.root("Y"))
refuse("detail::hankel_imp", 0)
_AI = 3 ** (-2 / 3) / tgamma(2 / 3), -(3 ** (-1 / 3)) / tgamma(1 / 3)
for _name, _value, _slope in [("ai", *_AI), ("bi", sqrt(3) * _AI[0], -sqrt(3) * _AI[1])]:
    define(f"detail::airy_{_name}_imp", bessel.airy(_value, _slope, False), where=bessel.near_zero)
    define(f"detail::airy_{_name}_prime_imp", bessel.airy(_value, _slope, True), where=bessel.near_zero)


def _legendre(kind: str, name: str, incomplete: str, complete: str) -> None:
    define(f"{name} detail::ellint_{complete}_imp", lambda y, k: [elliptic.legendre(kind, k)[1]])
    define(name, lambda y, k, phi: [*elliptic.legendre(kind, k, phi)[::-1]])
    define(f"detail::ellint_{incomplete}_imp", lambda y, phi, k: [*elliptic.legendre(kind, k, phi)])


def _third_kind(y: Term, n: Term, phi: Term, k: Term, rest: Term) -> Partials:
    by_phi, by_k, by_n = elliptic.legendre("Pi", k, phi, n)
    return [by_n, by_phi, by_k]


_legendre("F", "ellint_1", "f", "k")
_legendre("E", "ellint_2", "e", "e")
_legendre("D", "ellint_d", "d", "d")
define("detail::ellint_pi_imp", _third_kind)
define("detail::ellint_pi_imp", lambda y, n, k, rest: [*elliptic.legendre("Pi", k, n=n)[:0:-1]])
define(_both("ellint_rf"), elliptic.carlson_f)
define(_both("ellint_rd"), elliptic.carlson_d)
define(_both("ellint_rj"), elliptic.carlson_j)
define(_both("ellint_rg"), elliptic.carlson_g)
define(_both("ellint_rc"), elliptic.carlson_c)
define("detail::jacobi_imp", elliptic.jacobi, where=elliptic.jacobi_short_cut)

define("lambert_w0 lambert_wm1", lambda w, x: [(-w)("exp") / (w + 1)])
define("lambert_w_detail::lambert_w0_imp lambert_w_detail::lambert_wm1_imp", lambda w, x: [(-w)("exp") / (w + 1)])
define("lambert_w0_prime lambert_wm1_prime", lambda y, x: [y * y * (x * y - 2)])


def _next_series(y: Result, factor: Term, *args: Term) -> Term:
    """The slope of a hypergeometric series by its argument is a multiple of the one with its parameters raised."""
    raised = [*(parameter + 1 for parameter in args[:-1]), args[-1]]
    return factor.test("oeq", 0).branch(lambda: [factor], lambda: [factor * y.again(*raised)[0]])[0]


define("detail::hypergeometric_1F0_imp", lambda y, a, x: (1 - x)("pow", -a))
define("detail::hypergeometric_0F1_imp", lambda y, b, x: [None, _next_series(y, 1 / b, b, x)], refused=(0,))
define("hypergeometric_1F1", lambda y, a, b, x: [None, None, _next_series(y, a / b, a, b, x)], refused=(0, 1))
define("hypergeometric_2F0", lambda y, a, b, x: [None, None, _next_series(y, a * b, a, b, x)], refused=(0, 1))
refuse("hypergeometric_pFq detail::hypergeometric_1F1_imp detail::hypergeometric_2F0_imp")


def _distribution(name: str, partials: Callable[..., list[Term]]) -> None:
    """States the distribution function, its complement and both quantiles, from the partials of the first."""
    count = len(signature(partials).parameters) - 1
    record, RECORDS[f"boost::math::{name}_distribution"] = f"({name}_distribution)", count

    def tail(prefix: str, sign: int) -> None:
        def signed(*args: Term) -> list[Term]:
            return [partial * sign for partial in partials(*args)]

        define(f"cdf{prefix}{record}", lambda y, *args: [*signed(*args)], arity=count + 1)
        define(f"quantile{prefix}{record}", lambda x, *args: solved(signed(*args[:-1], x), count), arity=count + 1)

    tail("", 1)
    tail("(complemented2_type)", -1)


_distribution("cauchy", distributions.cauchy)
_distribution("students_t", distributions.students_t)
_distribution("skew_normal", distributions.skew_normal)
_distribution("non_central_chi_squared", distributions.non_central_chi_squared)
_distribution("non_central_beta", distributions.non_central_beta)
_distribution("non_central_f", distributions.non_central_f)
_distribution("non_central_t", distributions.non_central_t)
define("pdf(non_central_t_distribution)", lambda y, v, d, t: [*distributions.non_central_t_density(v, d, t)])
define("detail::fast_students_t_quantile", lambda t, freedom, p: solved(distributions.students_t(freedom, t), 1))
define(
    "mode(skew_normal_distribution)",
    lambda y, location, scale, shape: [1, None, scale * sqrt(2 / pi)],
    where=lambda location, scale, shape: shape.test("oeq", 0),
)
refuse("detail::generic_find_mode detail::generic_find_mode_01")  # a search whose steps are chosen by comparisons
