"""The floats that are neither `float` nor `double`, in memory, loops, maths functions and conversions."""

import math

import numpy as np
import pytest
from oracle import assert_derivatives, native

import ribozyme as rz
from ribozyme.ir import const
from ribozyme.ir.types import FLOATS

PROGRAM = """
typedef TYPE T;
struct cell { char tag; T value; };
static __attribute__((noinline)) T step(T s, struct cell c) { return s / (T)2 + c.value * c.value; }
double f(const double *x, long n) {
  struct cell cells[n], copy[n];
  for (long i = 0; i < n; i++) cells[i] = (struct cell){1, i % 2 ? (T)x[i] : (T)(float)x[i] * (T)i / (T)4};
  __builtin_memcpy(copy, cells, sizeof copy);
  T s = 0;
  for (long i = 0; i < n; i++) copy[i].value = s = step(s, copy[i]) - (T)(int)copy[i].value;
  T a = (T)x[0], b = (T)x[1];
  return (double)(s + copy[1].value) + (float)(-a / b) + (long double)(MATHS);
}"""
MATHS = """E(sin)(a) * E(exp)(b) + E(log)(b) + E(pow)(a, b) + E(abs)(-a) * E(floor)(b + b) + E(fma)(a, b, a)
    + E(sqrt)(a) + E(tanh)(a) + E(atan2)(a, b) + E(maxnum)(a, b) + E(copysign)(a, -b)
    + E(exp2)(a) + E(fmod)(b + b, a)"""


def derivatives(type):
    source = PROGRAM.replace("TYPE", type).replace("MATHS", MATHS)
    f, x = rz.compile(f"#define E(name) __builtin_elementwise_##name\n{source}").f, np.array([0.75, 1.25, 0.5, 1.375])
    forward = [rz.jvp(f)(x, 4, tangent=unit)[1] for unit in np.eye(4)]
    return [f(x, 4), *forward], np.hstack(rz.value_and_grad(f)(x, 4))


@pytest.mark.parametrize(
    ("type", "tolerance"), [("long double", 1e-7), ("__float128", 1e-7), ("_Float16", 1e-2), ("__bf16", 8e-2)]
)
def test_each_type_agrees_with_double(type, tolerance):
    """The program passes through `float` too, which bounds the agreement of the wider types."""
    for found, wanted in zip(derivatives(type), derivatives("double")):
        np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=tolerance, equal_nan=False)


def test_the_quadruple_maths_library(tmp_path):
    unary = "acos asinh cbrt erf erfc expm1 exp10 j0 y1 lgamma tgamma log1p log10 tan sinh logb".split()
    binary = "hypot remainder nextafter fdim fmin".split()
    (source := tmp_path / "f.c").write_text(f"""
        typedef __float128 T;
        {" ".join(f"T {name}f128(T);" for name in unary)} {" ".join(f"T {name}f128(T, T);" for name in binary)}
        T frexpf128(T, int *), ldexpf128(T, int), modff128(T, T *), lgammaf128_r(T, int *), jnf128(int, T);
        double f(const double *x, long n) {{
            T a = x[0], b = x[1], whole;
            int k;
            return {" + ".join([*(f"{name}f128(a)" for name in unary), *(f"{name}f128(b, a)" for name in binary)])}
                + frexpf128(9 * b, &k) + ldexpf128(a, 3) + modff128(b, &whole) + lgammaf128_r(b, &k) + jnf128(2, b);
        }}""")
    assert_derivatives(rz.load(source).f, native(source), [np.array([0.37, 1.61])])


@pytest.mark.parametrize("type", ["double", "long double"])
def test_std_complex(type, tmp_path):
    unary = "exp log log10 sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh proj conj".split()
    (source := tmp_path / "f.cpp").write_text(f"""
        #include <complex>
        extern "C" double f(const double *x, long n) {{
            using T = {type};
            std::complex<T> z(x[0], x[1]), w = std::polar<T>(x[2], x[3]), sum = z / w + pow(z, w) + pow(z, T(x[2]));
            {" ".join(f"sum = sum * T(0.9) + {name}(z * w);" for name in unary)}
            return abs(sum) + arg(sum + pow(T(x[0]), w)) + norm(pow(w, 3));
        }}""")
    assert_derivatives(rz.load(source).f, native(source), [np.array([0.37, 1.61, 0.8, -0.6])])


@pytest.mark.parametrize("number", [0.1, -0.0, 1 - 2**-13, 3e-8, 1e-6, 65519, 65520, -math.inf, math.nan])
def test_constants_are_rounded_to_their_type(number):
    with np.errstate(over="ignore"):
        assert const(FLOATS["half"], number).bits == np.float16(number).view(np.uint16)
    assert const(FLOATS["x86_fp80"], number).bits.to_bytes(10, "little") == np.longdouble(number).tobytes()[:10]


def test_a_double_is_rounded_to_bfloat_only_once():
    f, tie = rz.compile("double f(double x) { return (__bf16)x; }").f, 1 + 2**-8
    assert [f(x) for x in (tie, tie + 1e-12, -tie - 1e-12, tie + 2**-7, 1e39)] == [
        1,
        1 + 2**-7,
        -1 - 2**-7,
        1 + 2**-6,
        math.inf,
    ]
