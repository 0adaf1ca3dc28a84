"""Every rule is held to one contract: both modes match differences of the plain call. A new rule adds a row."""

import math

import numpy as np
import pytest
from oracle import differences
from scipy import special

import ribozyme as rz
from ribozyme.differentiate.partials import PARTIALS
from ribozyme.ir import OPCODES
from ribozyme.ir.opcodes import ARITHMETIC, MATHS

UNARY = """acos asin atan atanh asinh cos sin tan cosh sinh tanh exp exp2 exp10 expm1 log log10 log1p log2 logb
    cbrt fabs sqrt erf erfc lgamma tgamma ceil floor nearbyint rint round trunc j0 j1 y0 y1 significand
    nextup nextdown roundeven""".split()
BINARY = "atan2 hypot pow fmod remainder copysign nextafter fdim fmax fmin fmaxmag fminmag".split()
ROWS = [f"{name}@(a)" for name in UNARY] + [f"{name}@({args})" for name in BINARY for args in ("a, b", "b, a")]
ROWS += [
    *("acosh@(b)", "fabs@(-a)", "cbrt@(-a)", "copysign@(a, -b)", "copysign@(-a, -b)", "fma@(a, b, a)", "fmod@(-b, a)"),
    *("ldexp@(a, 3)", "scalbn@(a, -2)", "scalbln@(a, 2)", "nexttoward@(a, b)", "jn@(3, b)", "yn@(2, b)", "jn@(0, b)"),
    *("frexp@(9 * b, &k) * k", "modf@(-b, &t) * t", "remquo@(b, a, &k) * k", "lgamma@_r(-a, &k) * k", "lgamma@(-b)"),
    *(
        "(sincos@(a, &t, &u), t + 2 * u)",
        "a * lround@(b) * lrint@(b) * ilogb@(b)",
        "tgamma@(5 * b)",
        "__builtin_powi@(a, -3)",
    ),
    *("a / b - b * -a", "pow@(-a, 3)", "pow@(2, a)", "(double)(float)a * (long double)b"),
]
COMPLEX = """cexp clog csqrt csin ccos ctan csinh ccosh ctanh casin cacos catan casinh cacosh catanh cabs carg conj
    cproj clog10""".split()
COMPLEX_ROWS = [f"{name}@({z})" for name in COMPLEX for z in ("z", "-z")] + ["cpow@(z, z * I)", "z / (z * z + 1)"]
TYPES = {"double": ("", 1e-6, 1e-7), "float": ("f", 2e-3, 2e-3), "long double": ("l", 1e-6, 1e-7)}


@pytest.mark.parametrize("type", TYPES)
def test_the_maths_library(type):
    suffix, step, tolerance = TYPES[type]
    rows = [row for row in ROWS if type == "float" or "(float)" not in row]
    rows += [f"({part} ({row}))" for row in COMPLEX_ROWS for part in ("__real__", "__imag__")]
    f = rz.compile(f"""
        #define _GNU_SOURCE
        #include <complex.h>
        #include <math.h>
        void f(const double *x, double *out) {{
            {type} a = x[0], b = x[1], t, u;
            {type} complex z = a + b * I;
            int k;
            {" ".join(f"out[{i}] = {row.replace('@', suffix)};" for i, row in enumerate(rows))}
        }}""").f
    x, out = np.array([0.37, 1.61]), np.zeros(len(rows))
    wanted = differences(lambda at: (f(at, out), out.copy())[1], x, step)
    forward = np.transpose([rz.jvp(f, of="out")(x, out, tangent=unit)[1] for unit in np.eye(2)])
    reverse = np.array(list(map(rz.vjp(f, of="out")(x, out)[1], np.eye(len(rows)))))
    for row, *slopes in zip(rows, wanted, forward, reverse):
        slack = tolerance * max(1, np.abs(slopes[0]).max())
        np.testing.assert_allclose(slopes[1], slopes[0], rtol=0, atol=slack, err_msg=row, equal_nan=False)
        np.testing.assert_allclose(
            slopes[2], slopes[1], rtol=1e-5 if suffix == "f" else 1e-12, atol=slack * 1e-4, err_msg=row
        )


@pytest.mark.parametrize(
    "call",
    [
        *(
            f"llvm.{name}.f64(double %a, double %b)"
            for name in "minnum maxnum minimum maximum minimumnum maximumnum".split()
        ),
        *(
            f"llvm.{name}.f64(double %a)"
            for name in "canonicalize arithmetic.fence roundeven exp10 tan asin sinh".split()
        ),
        "llvm.fmuladd.f64(double %a, double %b, double %a)",
        "llvm.ldexp.f64.i32(double %a, i32 4)",
        'llvm.experimental.constrained.fmul.f64(double %a, double %b, metadata !"round.dynamic", '
        'metadata !"fpexcept.strict")',
        'llvm.experimental.constrained.sin.f64(double %a, metadata !"round.dynamic", metadata !"fpexcept.strict")',
        *(f"llvm.vector.reduce.{name}.v2f64(double %a, <2 x double> %v)" for name in ("fadd", "fmul")),
        *(f"llvm.vector.reduce.{name}.v2f64(<2 x double> %v)" for name in ("fmax", "fmin", "fmaximum", "fminimum")),
    ],
)
def test_intrinsics(call):
    text = f"""define double @f(double %a, double %b) {{
        %u = insertelement <2 x double> poison, double %a, i32 0
        %v = insertelement <2 x double> %u, double %b, i32 1
        %r = call double @{call}
        ret double %r
    }}"""
    f, x = rz.compile(text, "llvm").f, np.array([0.37, 1.61])
    wanted = differences(lambda at: f(*at), x)
    np.testing.assert_allclose(rz.grad(f, (0, 1))(*x), wanted, atol=1e-8)
    assert rz.jvp(f, (0, 1))(*x, tangent=(1, 2))[1] == pytest.approx(wanted @ [1, 2], abs=1e-8)


def test_all_maths_has_a_rule():
    assert {name for name in [*MATHS, *ARITHMETIC] if not OPCODES[name].flat} - set(PARTIALS) == {"digamma"}


def of_two(expression):
    return rz.compile(f"#include <math.h>\ndouble f(double a, double b) {{ return {expression}; }}").f


@pytest.mark.parametrize(
    ("expression", "at", "slopes"),
    [
        ("sqrt(a) + hypot(a, b)", (0, 0), (0, 0)),
        ("fabs(a)", (0, 0), (1, 0)),
        ("fmax(a, b)", (2, 2), (1, 0)),
        ("fmin(a, b)", (2, 2), (0, 1)),
        ("fmax(a, b) + fmin(a, b)", (math.nan, 2), (0, 2)),
        ("fmax(a, b) + fmin(a, b)", (2, math.nan), (2, 0)),
        ("pow(a, b)", (0, 0), (0, 0)),
        ("pow(a, b)", (0, 2), (0, 0)),
        ("pow(a, b)", (0, 1), (1, 0)),
        ("j1(a)", (0, 0), (0.5, 0)),
        ("a == 1 ? a * a * b : b * a * a", (1, 3), (6, 1)),
        ("a >= 1 && a <= 1 ? a * a * b : b * a * a", (1, 3), (6, 1)),
        ("a == b ? a * b : b * a", (3, 3), (3, 3)),
        ("1 / (1 + exp(-a)) + b", (-800, 1), (0, 1)),
        ("fmin(b, exp(a))", (800, 1), (0, 1)),
        ("fmax(b, sqrt(a))", (-1, 1), (0, 1)),
        ("((a + 0x1.8p52) - 0x1.8p52) * b", (2.3, 1), (0, 2)),
        ("((a * 3 + copysign(0x1p52, a)) - copysign(0x1p52, a)) * b", (-1.1, 1), (0, -3)),
        ("(((float)a + 0x1.8p23f) - 0x1.8p23f) * b", (2.3, 1), (0, 2)),
        ("({ volatile double t = a + 0x1.8p52; t - 0x1.8p52; }) * b", (2.3, 1), (0, 2)),
        ("(((float)a + 1e7f) - 1e7f) * b", (4096, 1), (1, 4096)),
        ("((a + 1e20) - 1e20) * b", (2.0**60, 1), (1, 2.0**60)),
    ],
)
def test_special_points(expression, at, slopes):
    f = of_two(expression)
    assert rz.grad(f, (0, 1))(*at) == slopes
    assert rz.vjp(f, (0, 1))(*at)[1](1) == slopes
    assert tuple(rz.jvp(f, (0, 1))(*at, tangent=unit)[1] for unit in [(1, 0), (0, 1)]) == slopes


def test_a_zero_tangent_survives_an_infinite_partial():
    assert rz.jvp(of_two("cbrt(a) + 2 * b"), (0, 1))(0, 1, tangent=(0, 1))[1] == 2


def test_a_true_nan_is_not_hidden():
    assert math.isnan(rz.grad(of_two("sqrt(a)"))(-1, 0))


def test_digamma_is_accurate():
    slope, points = rz.grad(of_two("lgamma(a)")), [1e-8, 0.3, 1, 2.5, 8.99, 9, 57, 1e9, -0.25, -7.6, -1000.1]
    np.testing.assert_allclose([slope(x, 0) for x in points], special.digamma(points), rtol=1e-12)


def test_a_compensated_sum_survives():
    f = rz.compile("""double f(const double *x, long n) {
        double sum = 0, lost = 0;
        for (long i = 0; i < n; i++) { double y = x[i] - lost, t = sum + y; lost = (t - sum) - y; sum = t; }
        return sum;
    }""").f
    x = np.array([1.0, *[1e-17] * 10_000])
    value, gradient = rz.value_and_grad(f)(x, x.size)
    assert value == f(x, x.size) == math.fsum(x)
    np.testing.assert_allclose(gradient, 1)


def test_a_parameter_that_only_steers_is_reported():
    f = rz.compile("""double root(double a) {
        double low = 0, high = 4;
        for (int i = 0; i < 60; i++) { double mid = (low + high) / 2; if (mid * mid < a) low = mid; else high = mid; }
        return low;
    }""").root
    with pytest.warns(UserWarning, match="`a` reaches the result of `root` only through comparisons"):
        assert rz.grad(f)(2.0) == 0


@pytest.mark.parametrize(
    ("type", "formula", "x", "slope"),
    [
        ("float", "logf(1 / (1 + expf(-x)))", -60, 1),
        ("double", "log(1 / (1 + exp(-x)))", -400, 1),
        ("double", "log(exp(x) / (exp(x) + exp(2 * x)))", 300, -1),
        ("double", "atan2(x, 1e-200)", 1e-200, 5e199),
        ("double", "asinh(x)", 1e200, 1e-200),
        ("double", "acosh(x)", 1e200, 1e-200),
    ],
)
def test_slopes_keep_their_range(type, formula, x, slope):
    f = rz.compile(f"#include <math.h>\n{type} f({type} x) {{ return {formula}; }}").f
    np.testing.assert_allclose([rz.grad(f)(x), rz.jvp(f)(x, tangent=1)[1]], slope, rtol=1e-5)
