"""Functions that are known by name, against differences of the library's own values, above all at its short cuts."""

import itertools
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import special

import ribozyme as rz
from ribozyme.frontend.clang import Clang

SHAPE, SIZE, CHANCE = [1, 2, 0.5, 3.3, 30], [0.3, 1, 7.5], [0.5, 0.03, 0.9]
REAL, ORDER, MODULUS, ANGLE = [0, 1, -2, 0.5, -4.2], [0, 1, 0.5, 3.3, 25], [0, 0.5, -0.9], [0, math.pi / 2, -4]


def each(names, call, *axes):
    return [(f"{name}{call}", *axes) for name in names.split()]


def distribution(name, *axes):
    law, x = f"{name}_distribution<>({', '.join('abc'[: len(axes)])})", "abcd"[len(axes)]
    variates = [0.3] if "beta" in name else [0, 1.5] if name.endswith(("_t", "cauchy", "normal")) else [1.5]
    return [(f"cdf({law}, {x})", *axes, variates), (f"quantile(complement({law}, {x}))", *axes, [0.5, 0.2])]


# A row is an expression of a, b, c and d, and then the values to try for each. A new rule adds a row.
BOOST = {
    "gamma beta zeta expint erf polygamma factorials sin_pi cos_pi lambert_w owens_t": [
        *each("tgamma lgamma digamma trigamma tgamma1pm1", "(a)", [*SHAPE, -2.5]),
        *each("erf erfc expm1 sin_pi cos_pi zeta", "(a)", [0, 2, -2, 0.5, -4.2]),
        *each("log1p erf_inv lambert_w0", "(a)", [0, 0.5, -0.3]),
        *each("cbrt expint", "(a)", [1, -2]),
        *each("polygamma expint", "(2, a)", SIZE),
        *each("rising_factorial falling_factorial", "(a, 3)", REAL),
        *each("tgamma_ratio tgamma_delta_ratio beta powm1", "(a, b)", SHAPE, SHAPE),
        *each("gamma_p gamma_q tgamma tgamma_lower gamma_p_derivative", "(a, b)", SHAPE, SIZE),
        *each("gamma_q_inv gamma_p_inva", "(a, b)", SHAPE, CHANCE),
        *each("ibeta betac ibeta_derivative ibetac_inv", "(a, b, c)", SHAPE, SHAPE, CHANCE),
        ("ibeta_invb(a, b, c)", SHAPE, [0.3], CHANCE),
        ("owens_t(a, b)", REAL, REAL),
        ("gamma_p(3, (long double)a)", SIZE),
        ("tgamma(a, policies::make_policy(policies::promote_double<false>()))", SHAPE),
    ],
    "bessel bessel_prime airy ellint_3 ellint_d jacobi_elliptic": [
        *each("cyl_bessel_j cyl_neumann cyl_bessel_i cyl_bessel_k", "(a, b)", [*ORDER, -1, -0.5], SIZE),
        *each("cyl_bessel_j cyl_bessel_i", "(1, a)", REAL),
        ("cyl_bessel_k_prime(a, b)", ORDER, SIZE),
        ("sph_bessel(2, a)", SIZE),
        *each("airy_ai airy_bi_prime", "(a)", [*REAL, 0.005]),
        *each("ellint_1 ellint_2 ellint_d", "(a)", MODULUS),
        *each("ellint_1 ellint_2", "(a, b)", MODULUS, ANGLE),
        ("ellint_3(a, b, c)", MODULUS, [0, 0.25, -2], ANGLE),
        *each("ellint_rf ellint_rd ellint_rg", "(a, b, c)", [1, 2], [1, 2], [1, 2]),
        *each("jacobi_sn jacobi_dn", "(a, b)", [0.5, 1], [0, 0.7]),
    ],
    "../distributions": [
        *distribution("students_t", [1, 2, 4, 7.5]),
        *distribution("cauchy", [0], SIZE),
        *distribution("skew_normal", [0], [2], [0, 1, -3]),
        ("mode(skew_normal_distribution<>(a, b, c))", [1], [2], [0, 1]),
        *distribution("gamma", SHAPE, [2]),
        *distribution("non_central_chi_squared", [1, 4], [2, 70]),
        *distribution("non_central_f", [2], [3], [1.5]),
        *distribution("non_central_t", [1, 4.5], [0, 2]),
        ("pdf(non_central_t_distribution<>(a, b), c)", [1, 4.5], [0, 2], [0, 1.5]),
    ],
}
STANDARD = [
    *each("cyl_bessel_j cyl_neumann cyl_bessel_i cyl_bessel_k", "(a, b)", ORDER[1:], SIZE),
    *each("legendre laguerre", "(3, a)", [0.4, 1]),
    *each("riemann_zeta expint", "(a)", [2, -2, 0.5]),
    ("ellint_3(a, b, c)", MODULUS, [0, 0.25], ANGLE),
    ("lerp(a, b, c)", [1, 2], [1], [0, 1]),
]


def needs(header):
    if Clang(None, []).headers("c++") or not Path("/usr/include", header).exists():
        pytest.skip(f"needs libstdc++'s headers and {header}")


def boost(headers, text):
    needs("boost/math")
    includes = "".join(f"#include <boost/math/special_functions/{name}.hpp>\n" for name in headers.split())
    return f"{includes}using namespace boost::math;\n{text}"


def switch(scope, rows):
    cases = "".join(f"case {i}: return {scope}::{row[0]};\n" for i, row in enumerate(rows))
    return f"""extern "C" double f(const double *x, int row) {{
        double a = x[0], b = x[1], c = x[2], d = x[3];
        switch (row) {{ {cases} }}
        return 0;
    }}"""


def assert_rows(f, rows):
    for row, (text, *axes) in enumerate(rows):
        for point in itertools.product(*axes):
            x = np.array([*point, 0, 0, 0][:4], float)
            value, gradient = rz.value_and_grad(f)(x, row)
            assert value == pytest.approx(f(x, row), rel=1e-12, abs=1e-15), (text, point)
            for at, step in enumerate(np.eye(4)[: len(point)] * 5e-5):
                near, far = (f(x + k * step, row) - f(x - k * step, row) for k in (1, 2))
                wanted = pytest.approx((8 * near - far) / 6e-4, rel=1e-7, abs=1e-9 * (abs(value) or 1))
                assert gradient[at] == wanted or abs(value) < 1e-14 > abs(gradient[at]), (text, point, at)


@pytest.mark.parametrize("headers", BOOST, ids=lambda headers: headers.split()[0].strip("./"))
def test_boost(headers):
    assert_rows(rz.compile(boost(headers, switch("boost::math", BOOST[headers])), "c++").f, BOOST[headers])


def test_libstdcxx():
    needs("c++")
    assert_rows(rz.compile(f"#include <cmath>\n{switch('std', STANDARD)}", "c++", flags=["-std=c++20"]).f, STANDARD)


@pytest.fixture(scope="module")
def library():
    return rz.compile(
        boost(
            "gamma hankel hypergeometric_0F1 ../distributions/non_central_chi_squared",
            """extern "C" {
                float single(float x) { return boost::math::tgamma(x); }
                double wave(double order, double x) { return cyl_hankel_1(order, x).imag(); }
                double series(double b, double x) { return hypergeometric_0F1(b, x); }
                double peak(double k) { return mode(non_central_chi_squared_distribution<>(k, 3)); }
                double caught(double x) try { return boost::math::tgamma(x); } catch (...) { return x * x; }
            }""",
        ),
        "c++",
    )


def test_forward_mode_and_single_precision(library):
    assert rz.jvp(library.single)(4, tangent=2) == pytest.approx((6, 12 * special.digamma(4)), rel=1e-6)


def test_the_library_still_reports_its_errors(library):
    with pytest.raises(rz.NativeError, match="negative integer"):
        rz.grad(library.single)(-2)
    assert [rz.grad(library.caught)(x) for x in (-2, 1)] == pytest.approx([-4, special.digamma(1)])


def test_a_search_for_a_mode_is_refused(library):
    with pytest.raises(rz.NotDifferentiable, match="find_mode"):
        rz.grad(library.peak)(4)


def test_only_the_argument_without_a_partial_is_refused(library):
    assert rz.grad(library.wave, "x")(1, 2) == pytest.approx(special.yvp(1, 2))
    assert rz.grad(library.series, "x")(2, 0) == 0.5
    for f, name in [(library.wave, "hankel"), (library.series, "hypergeometric_0F1")]:
        with pytest.raises(rz.NotDifferentiable, match=name):
            rz.grad(f, 0)(1, 2)


@pytest.mark.parametrize("type", ["float", "double"])
def test_eigen(type):
    needs("eigen3")
    rows = {
        "exp()": np.exp,
        "log()": lambda x: 1 / x,
        "log1p()": lambda x: 1 / (1 + x),
        "expm1()": np.exp,
        "sin()": np.cos,
        "cos()": lambda x: -np.sin(x),
        "tanh()": lambda x: np.cosh(x) ** -2,
        "sqrt()": lambda x: 0.5 * x**-0.5,
        "rsqrt()": lambda x: -0.5 * x**-1.5,
        "logistic()": lambda x: special.expit(x) * special.expit(-x),
        "pow(a)": lambda x: x**x * (1 + np.log(x)),
        "round() * a.floor() * a": lambda x: np.floor(x + 0.5) * np.floor(x),
        "rint() * a": np.rint,
        "min(1.3) + (-a).abs()": lambda x: (x < 1.3) + 1,
    }
    source = f"""#include <eigen3/Eigen/Core>
        using Array = Eigen::Array<{type}, -1, 1>;
        extern "C" void f(const {type} *x, {type} *out, long n) {{
            Eigen::Map<const Array> a(x, n);
            {" ".join(f"Eigen::Map<Array>(out + {i} * n, n) = a.{row};" for i, row in enumerate(rows))}
        }}"""
    x, tolerance = np.arange(1, 36, dtype=type[0]) / 8, 1e-12 if type == "double" else 1e-5
    flags = ["-march=native", "-mno-avx512f"] * (type == "float")
    f, out = rz.compile(source, "c++", flags=flags).f, np.zeros(len(rows) * x.size, x.dtype)
    slopes = rz.jvp(f, of="out")(x, out, x.size, tangent=np.ones_like(x))[1].reshape(len(rows), -1)
    for (row, wanted), found in zip(rows.items(), slopes):
        np.testing.assert_allclose(found, wanted(x.astype(float)), rtol=tolerance, atol=tolerance, err_msg=row)


@pytest.mark.parametrize("profile", ["dev", "release"])
def test_the_libm_crate(profile, tmp_path):
    crate = next(Path("/usr/share/cargo/registry").glob("libm-*"), None)
    if not crate or not shutil.which("cargo"):
        pytest.skip("needs cargo and Debian's librust-libm-dev")
    shutil.copytree(crate / "src", tmp_path / "libm/src")
    unary = "acos asinh cbrt cos erf erfc exp exp2 expm1 fabs j0 y1 lgamma log log1p log10 sin sqrt tan tanh tgamma"
    terms = [f"{name}(a)" for name in unary.split()] + [f"{name}(b, a)" for name in "pow atan2 hypot fmod".split()]
    terms += "sincos(a).1 frexp(b).0 modf(b).0 lgamma_r(a).0 remquo(b,a).0 jn(2,b) ldexp(a,3) floor(b)*a".split()
    terms += ["expf(a as f32) as f64", "lgammaf_r(b as f32).0 as f64", "sincosf(b as f32).0 as f64"]
    root = tmp_path / "libm/src/lib.rs"
    root.write_text(root.read_text().replace("deny(warnings)", "allow(warnings)"))  # as for any dependency
    (tmp_path / "libm/Cargo.toml").write_text('[package]\nname = "libm"\nversion = "0.2.0"\n')
    (tmp_path / "Cargo.toml").write_text(
        '[package]\nname = "user"\nversion = "0.1.0"\nedition = "2021"\n[lib]\npath = "lib.rs"\n'
        '[dependencies]\nlibm = { path = "libm" }\n'
    )
    arms = "".join(f"{i} => {term}," for i, term in enumerate(terms))
    (tmp_path / "lib.rs").write_text(
        f"use libm::*; #[no_mangle] pub fn f(a: f64, b: f64, row: i32) -> f64 {{ match row {{ {arms} _ => 0. }} }}"
    )
    f = rz.load(tmp_path / "Cargo.toml", flags=[f"--profile={profile}"]).f
    for row, term in enumerate(terms):
        step, tolerance = (2**-7, 1e-3) if "f32" in term else (1e-6, 1e-7)
        wanted = [(f(0.37 + p, 1.61 + q, row) - f(0.37 - p, 1.61 - q, row)) / (2 * step) for p, q in np.eye(2) * step]
        value, gradient = rz.value_and_grad(f, (0, 1))(0.37, 1.61, row)
        np.testing.assert_allclose(
            [value, *gradient], [f(0.37, 1.61, row), *wanted], tolerance, tolerance, err_msg=term
        )
