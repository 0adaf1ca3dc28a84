"""C++17's special functions in libstdc++, and the elementary functions that Eigen and Rust write out in bit code."""

from collections.abc import Callable
from functools import partial

from ..ir.terms import Term
from . import bessel, elliptic, gamma, table
from .numerics import repeat
from .table import SAME_AS, single_precision

define = partial(table.define, "std::__detail")

for _kind, _name in zip("JYIK", ("bessel_j", "neumann_n", "bessel_i", "bessel_k")):
    define(f"__cyl_{_name}", bessel.cylinder(_kind))
define("__sph_bessel __sph_neumann", bessel.spherical)
define("__comp_ellint_1", lambda y, k: [elliptic.legendre("F", k)[1]])
define("__comp_ellint_2", lambda y, k: [elliptic.legendre("E", k)[1]])
define("__comp_ellint_3", lambda y, k, n: [*elliptic.legendre("Pi", k, n=n)[1:]])
define("__ellint_1", lambda y, k, phi: [*elliptic.legendre("F", k, phi)[::-1]])
define("__ellint_2", lambda y, k, phi: [*elliptic.legendre("E", k, phi)[::-1]])
define("__ellint_3", lambda y, k, n, phi: [elliptic.legendre("Pi", k, phi, n)[at] for at in (1, 2, 0)])
define("__expint", lambda y, x: [x("exp") / x])
define("__riemann_zeta", gamma.zeta)
table.define("std", "__lerp", lambda y, a, b, t: [1 - t, t, b - a])


def _recurrence(degree: Term, following: Callable[[Term, Term, Term], Term]) -> Term:
    """An orthogonal polynomial, from what follows those of degrees n and n - 1."""
    return repeat(degree, lambda n, p, before: [following(n, p, before), p], degree.like(1), degree.like(0))[0]


define("__poly_legendre_p", lambda y, n, x: _recurrence(n, lambda k, p, q: ((k * 2 + 1) * x * p - k * q) / (k + 1)))
define(
    "__poly_laguerre",
    lambda y, n, a, x: _recurrence(n, lambda k, p, q: ((k * 2 + 1 + a - x) * p - (k + a) * q) / (k + 1)),
)

_EIGEN = {
    "exp": "pexp pexp_float pexp_double",
    "expm1": "pexpm1 generic_expm1",
    "log": "plog plog_float plog_double",
    "log2": "plog2 plog2_float plog2_double",
    "log1p": "plog1p generic_plog1p",
    "sin": "psin psin_float",
    "cos": "pcos pcos_float",
    "tanh": "ptanh generic_fast_tanh_float",
    "erf": "perf generic_fast_erf_float",
    "pow": "generic_pow",
    "sqrt": "psqrt",
}
SAME_AS |= {f"Eigen::internal::{name}": same for same, names in _EIGEN.items() for name in names.split()}

# Rust's `libm` crate has a module for each function, but for a few that share one.
_RUST = """acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1 fabs fdim
    floor fma fmax fmin fmod frexp hypot ilogb j0 j1 jn ldexp lgamma lgamma_r log log10 log1p log2 modf nextafter pow
    remainder remquo rint round scalbn sin sincos sinh sqrt tan tanh tgamma trunc y0 y1 yn"""
for _name in _RUST.split():
    _module = {"erfc": "erf", "y0": "j0", "y1": "j1", "yn": "jn"}.get(_name, _name)
    for _in in (_module, single_precision(_module)):
        SAME_AS |= {f"libm::math::{_in}::{function}": _name for function in (_name, single_precision(_name))}
