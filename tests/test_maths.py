"""The formulas for elementary functions, compiled as loops and compared with answers of higher precision."""

import ctypes
import itertools
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from scipy import special

from ribozyme.emit.native import generate
from ribozyme.emit.support import build
from ribozyme.emit.writer import ModuleWriter
from ribozyme.ir import F32, F64, I8, I64, PTR, Builder, Region, Value, const, verify
from ribozyme.ir.terms import Term
from ribozyme.maths import approximations
from ribozyme.runtime.linker import link

WIDE = np.longdouble
TYPES = {np.float32: F32, np.float64: F64}
PLAIN, AVX512 = frozenset(), frozenset({"avx512f"})

pytestmark = pytest.mark.skipif(np.finfo(WIDE).nmant < 63, reason="needs a long double that is wider than double")


def wide_erfc(x):
    """SciPy's is off by several ulps. This sums the series of erf near zero, and a continued fraction beyond."""
    size = np.minimum(abs(x), 40)
    fraction = far = np.maximum(size, 1)
    for n in range(300, 0, -1):
        fraction = far + n / 2 / fraction
    high = far.astype(np.float32).astype(WIDE)  # whose square is exact
    tail = np.exp(-high * high) * np.exp((high - far) * (high + far)) / fraction / np.sqrt(np.arccos(WIDE(-1)))
    return np.where(size < 1, 1 - erf_series(x), np.where(x < 0, 2 - tail, tail))


def erf_series(x):
    total = 1
    for n in range(30, 0, -1):
        total = 1 + total * 2 * x * x / (2 * n + 1)
    return x * total * np.exp(-x * x) * 2 / np.sqrt(np.arccos(WIDE(-1)))


BERNOULLI = dict(enumerate(WIDE([1, -1, 1, -1, 5, -691, 7]) / [6, 30, 42, 30, 66, 2730, 6], 1))  # by half the index
STEPS = 16


def wide_lgamma(x):
    """The change since the nearest zero, by the recurrence and Stirling's series, so that nothing cancels there."""
    zero = np.where(x < 1.5, WIDE(1), 2)
    d, y = x - zero, zero + STEPS
    growth = np.log1p(d / y)
    change = (y - 0.5) * growth + d * (np.log(y + d) - 1)
    change += sum(
        b / (2 * n * (2 * n - 1)) / y ** (2 * n - 1) * np.expm1((1 - 2 * n) * growth) for n, b in BERNOULLI.items()
    )
    steps = np.log(x / zero) + sum(np.log1p(d / (zero + k)) for k in range(1, STEPS))
    return np.where(x == np.inf, x, change - steps)


def wide_digamma(x):
    """In the same way."""
    digits = Fraction("1.4616321449683623412626595423257213284682")
    high, low = WIDE(float(digits)), float(digits - Fraction(float(digits)))
    d, y = x - high - low, high + low + STEPS
    growth = np.log1p(d / y)
    change = growth + d / (2 * y * (y + d))
    change -= sum(b / (2 * n) / y ** (2 * n) * np.expm1(-2 * n * growth) for n, b in BERNOULLI.items())
    return change + sum(d / (high + low + k) / (x + k if k else x) for k in range(STEPS))


# Each function's answer, its bound in ulps, and the range in which no argument may be hard.
FUNCTIONS = {
    "exp": (np.exp, 2, (-800, 800)),
    "exp2": (np.exp2, 2, (-1100, 1100)),
    "exp10": (lambda x: 10**x, 2, (-330, 330)),
    "expm1": (np.expm1, 2, (-800, 800)),
    "log": (np.log, 2, (-1, 100)),
    "log2": (np.log2, 2, (-1, 100)),
    "log10": (np.log10, 2, (-1, 100)),
    "log1p": (np.log1p, 2, (-2, 100)),
    "pow": (np.power, 2, (0, 30)),
    "cbrt": (np.cbrt, 1, (-100, 100)),
    "hypot": (np.hypot, 2, (-1e9, 1e9)),
    "sin": (np.sin, 2, (-6e4, 6e4)),
    "cos": (np.cos, 2, (-6e4, 6e4)),
    "tan": (np.tan, 2.5, (-6e4, 6e4)),
    "asin": (np.arcsin, 2, (-1.1, 1.1)),
    "acos": (np.arccos, 2, (-1.1, 1.1)),
    "atan": (np.arctan, 2, (-100, 100)),
    "atan2": (np.arctan2, 2, (-100, 100)),
    "sinh": (np.sinh, 2, (-87, 87)),
    "cosh": (np.cosh, 2, (-87, 87)),
    "tanh": (np.tanh, 2.5, (-30, 30)),
    "asinh": (np.arcsinh, 2, (-100, 100)),
    "acosh": (np.arccosh, 2, (-1, 100)),
    "atanh": (np.arctanh, 2, (-1.1, 1.1)),
    "erf": (lambda x: np.where(abs(x) < 1, erf_series(x), 1 - wide_erfc(x)), 2, (-7, 7)),
    "erfc": (wide_erfc, 2.5, (-7, 30)),
    "lgamma": (wide_lgamma, 3, (0, 10)),
    "digamma": (wide_digamma, 3.5, (0, 10)),
}
BINARY = {"pow", "hypot", "atan2"}
SCALED = ["exp", "exp2", "exp10", "pow", "erfc"]
CASES = [*((name, PLAIN) for name in FUNCTIONS), *((name, AVX512) for name in SCALED)]

each_type = pytest.mark.parametrize("dtype", TYPES)
each_case = pytest.mark.parametrize(("name", "features"), CASES, ids=["-".join([n, *f]) for n, f in CASES])


@cache
def compiled(name, dtype, features):
    type, formula = TYPES[dtype], approximations(features)[name]

    def body(b, count, results, hards, *arrays):
        with b.loop(count) as loop:
            index = loop.body.params[0]
            at = b.mul(index, type.size)
            result, hard = formula(*(Term(b, b.load(type, b.offset(array, at))) for array in arrays))
            b.store(b.offset(results, at), result.value)
            b.store(b.offset(hards, index), b.resize(hard.value, I8) if hard else const(I8, 0))

    pointers = 4 if name in BINARY else 3
    function = build("formula", body, [I64, *[PTR] * pointers])
    function.exported = True
    verify(function, name)
    address = link(generate(ModuleWriter().write([function]), ["formula"]), {})["formula"]
    return ctypes.CFUNCTYPE(None, ctypes.c_int64, *[ctypes.c_void_p] * pointers)(address)


def evaluate(name, dtype, *args, features=PLAIN):
    args = [np.array(arg, dtype) for arg in np.broadcast_arrays(*args)]
    results, hard = np.empty_like(args[0]), np.empty(args[0].shape, bool)
    compiled(name, dtype, features)(results.size, *(array.ctypes.data for array in (results, hard, *args)))
    return results, hard


@np.errstate(all="ignore")
def worst_error(name, dtype, features, args):
    """In ulps, with its arguments. A wrong NaN, infinity or sign is infinitely wrong."""
    args = [arg.astype(dtype) for arg in args]
    results, hard = evaluate(name, dtype, *args, features=features)
    exact = FUNCTIONS[name][0](*(arg.astype(WIDE) for arg in args))
    rounded = exact.astype(dtype)
    errors = abs(results - exact) / np.spacing(np.minimum(abs(rounded), np.finfo(dtype).max / 1.5))
    errors = np.where(np.isfinite(rounded) & (exact != 0), errors, np.where(results == rounded, 0, np.inf))
    errors[np.isnan(errors) | (np.signbit(results) != np.signbit(rounded))] = np.inf
    errors[hard | np.isnan(results) & np.isnan(exact)] = 0
    return float(errors.max()), [arg[errors.argmax()] for arg in args]


@np.errstate(all="ignore")
def samples(name, dtype, count=5000):
    random, info = np.random.default_rng(0), np.finfo(dtype)

    def magnitudes(low, high):
        return random.choice([-1, 1], count) * 2 ** random.uniform(low, high, count)

    def mixture():
        ranges = [FUNCTIONS[name][2], (-1, 1), (-4, 4), (-110, 110), (-750, 750)]
        wide = [magnitudes(info.minexp - info.nmant, info.maxexp), magnitudes(-12, 45), 1 + magnitudes(-info.nmant, 0)]
        return np.concatenate([*(random.uniform(*ends, count) for ends in ranges), *wide])

    x = mixture()
    if name in ("sin", "cos", "tan"):  # where the reduction cancels most
        turns = np.concatenate([np.arange(42_000), np.rint(magnitudes(15, 40))])
        return [np.concatenate([x, turns * np.arccos(WIDE(0))])]
    if name == "pow":  # results of every size, and whole powers
        spread = random.uniform(info.minexp - info.nmant, info.maxexp, x.size) / np.log2(abs(x).astype(dtype))
        return [np.concatenate([abs(x), x, x]), np.concatenate([spread, mixture(), np.rint(mixture())])]
    return [np.tile(x, 2), np.concatenate([mixture(), random.permutation(x)])] if name in BINARY else [x]


def special_values(dtype):
    info = np.finfo(dtype)
    limits = [info.smallest_subnormal, info.tiny, info.eps, 2.0 ** (info.nmant + 1), info.max]
    thresholds = [f(WIDE(limit)) for f in (np.log, np.log2, np.log10, np.sqrt) for limit in limits]
    values = np.array([0, 0.5, 1, 2, 3, np.sqrt(0.5), np.sqrt(2), np.inf, np.nan, *limits, *thresholds], dtype)
    with np.errstate(over="ignore"):
        values = np.concatenate([values, np.nextafter(values, 0), np.nextafter(values, np.inf)])
    payload = np.array([-1], f"i{values.itemsize}").view(dtype)  # a NaN whose low bits could pass for an exponent
    return np.concatenate([values, -values, payload])


def test_every_formula_is_tested():
    assert approximations(PLAIN).keys() == approximations(AVX512).keys() == FUNCTIONS.keys()


@pytest.mark.parametrize(("name", "low"), [("erf", -6), ("erfc", -6), ("lgamma", 0.01), ("digamma", 0.01)])
def test_the_answers_written_here_agree_with_scipy(name, low):
    x, theirs = np.linspace(low, 26, 1001), getattr(special, name.replace("lgamma", "gammaln"))
    np.testing.assert_allclose(FUNCTIONS[name][0](x.astype(WIDE)), theirs(x), rtol=1e-13)


@each_type
@each_case
def test_errors_are_small(name, features, dtype):
    error, where = worst_error(name, dtype, features, samples(name, dtype))
    assert error <= FUNCTIONS[name][1], where


@each_type
@each_case
def test_special_values_keep_their_meaning(name, features, dtype):
    grid = np.meshgrid(*[special_values(dtype)] * (1 + (name in BINARY)))
    error, where = worst_error(name, dtype, features, [axis.ravel() for axis in grid])
    assert error <= FUNCTIONS[name][1], where


@each_type
@pytest.mark.parametrize("name", FUNCTIONS)
def test_zero_and_ordinary_arguments_are_not_hard(name, dtype):
    values = [0.0, -0.0, *np.linspace(*FUNCTIONS[name][2], 100)]
    assert not evaluate(name, dtype, *np.meshgrid(*[values] * (1 + (name in BINARY))))[1].any()


@each_type
def test_exact_cases_stay_exact(dtype):
    info, whole = np.finfo(dtype), np.arange(-200, 201)
    twos, tens = np.arange(info.minexp - info.nmant, info.maxexp), np.arange(11 if dtype is np.float32 else 23)
    anything = np.concatenate([2 ** np.linspace(twos[0], twos[-1], 5000), whole])
    powers = np.array([(x, n, x**n) for x, n in itertools.product(range(-99, 100), range(25)) if abs(x**n) < 2**24])
    cases = [
        *((name, [[0]], 1) for name in ("exp", "exp10", "cos", "cosh", "erfc")),
        *((name, [[50, np.inf]], 1) for name in ("tanh", "erf")),
        ("exp10", [tens[:10]], 10.0 ** tens[:10]),
        ("expm1", [[-50, -np.inf]], -1),
        ("exp2", [twos], 2.0**twos),
        ("log2", [2.0**twos], twos),
        ("log10", [10.0**tens], tens),
        ("cbrt", [whole**3], whole),
        ("hypot", [3 * whole, 4 * whole], 5 * abs(whole)),
        ("pow", [anything, 0], 1),
        ("pow", [anything, 1], anything),
        ("pow", [1, anything], 1),
        ("pow", [2, twos], 2.0**twos),
        ("pow", [10, tens], 10.0**tens),
        ("pow", [whole**2, 0.5], abs(whole)),
        ("pow", powers.T[:2], powers.T[2]),
    ]
    for name, args, expected in cases:
        results, hard = evaluate(name, dtype, *args)
        assert not hard.any(), name
        np.testing.assert_array_equal(results, np.asarray(expected, dtype), name)


@each_type
@pytest.mark.parametrize("name", ["sin", "cos", "tanh", "erf"])
def test_bounded_functions_never_exceed_one(name, dtype):
    x = np.concatenate([np.linspace(-25, 25, 500_000), np.arange(40_000) * np.pi / 2])
    assert abs(evaluate(name, dtype, x)[0]).max() == 1


def test_sine_and_cosine_share_their_work():
    b = Builder(Region([Value(F64)]))
    x, formulas = Term(b, b.region.params[0]), approximations(PLAIN)
    formulas["sin"](x)
    alone = len(b.region.ops)
    formulas["cos"](x)
    assert len(b.region.ops) < 1.3 * alone
