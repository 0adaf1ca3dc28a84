"""A call that is replayed from a recipe does what the general path does."""

import gc
import shutil
import sys
import threading
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import numpy as np
import pytest

import ribozyme as rz
from ribozyme.api.function import Function
from ribozyme.emit.replay import LARGE
from ribozyme.runtime import pool
from ribozyme.runtime.recipes import Recipes

C = """
#include <assert.h>
#include <complex.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
struct spring { double k; float rest; int turns; double axis[2]; const double *load; };
struct state { double x, v; };
struct summary { double sum; short count; bool large; unsigned long bits; float ends[2]; };

double dot(const double *x, const double *y, long n) { double s = 0; while (n--) s += x[n] * y[n]; return s; }
float mixed(float a, double b, signed char i, unsigned short u, bool negate) { return (a * b + i) * (negate ? -u : u); }
void square(const double *x, double *out, int n) { for (int i = 0; i < n; i++) out[i] = x[i] * x[i]; }
double smooth(double *u, const double *w, int n) {
    for (int i = 1; i < n; i++) u[i] += u[i - 1] * w[i];
    return u[n - 1];
}
double rows(const double (*p)[3], int n) { double s = 0; while (n--) s += p[n][0] * p[n][2]; return s; }
double gather(const float *x, const int *at, const double *w, int n) {
    double s = 0;
    while (n--) s += x[at[n]] * x[at[n]] * (w ? w[n] : 1);
    return s;
}
double energy(const struct spring *p, double x) { return p->k * (x - p->rest) * p->turns * p->axis[1] * p->load[0]; }
double advance(struct state *s, double dt) { return s->x += s->v * dt; }
double same(const struct state *a, const struct state *b) { return a == b ? a->x : 2 * a->x; }
struct summary summarise(struct state s, int n) { return (struct summary){s.x * s.v, -n, n > 2, -1ul, {s.x, s.v}}; }
double power(const double complex *z) { return creal(z[0] * z[1]); }
double growth(const double *x, const double *w, int n) { double s = 0; while (n--) s += w[n] * exp(x[n]); return s; }
float growthf(const float *x, const float *w, int n) { float s = 0; while (n--) s += w[n] * expf(x[n]); return s; }
double checked(double *calls, double x) { ++*calls; assert(x > 0); return log(x); }
double scrambled(double *calls, double x, int scramble) {
    unsigned long bits;
    ++*calls;
    memcpy(&bits, &x, 8);
    bits ^= scramble;
    memcpy(&x, &bits, 8);
    return x;
}
double sign(double x) { return x > 0 ? 1 : -1; }
static double small[4], large[1000];
double staged(const double *x) { small[1] = x[0] * x[1]; return small[1] * small[x[0] > 0]; }
double staged_large(const double *x, int i) { large[i] = x[0] * x[1]; return large[i] * large[i / 2 * 2]; }
double leaky(const double *x, int n) {
    static double *kept;
    free(kept);
    kept = malloc(8 * n);
    for (int i = 0; i < n; i++) kept[i] = x[i] * x[0];
    return kept[n - 1] * kept[n / 2];
}
const double *table = large;
double either(const double *x, int own) { const double *p = own ? x : table; return p[0] * x[1]; }
double meet(volatile int *arrived, int me, double x) {
    arrived[me] = 1;
    for (long spins = 0; !arrived[1 - me]; spins++) if (spins > 20000000000) return 0;
    return x;
}
"""
CXX = """
#include <span>
#include <vector>
double last(std::span<const double> x, const double &w) { return w * x.back() * x.size(); }
double pair(const std::vector<double> &x, const std::vector<double> &y) { return x.back() * y.back() * y.size(); }
double fixed(std::span<const double, 3> x) { return x[0] * x[2]; }
void twice(std::span<double> x) { for (double &v : x) v *= v; }
"""
RUST = """
pub fn loss(x: &[f64], p: &[[f32; 2]]) -> f64 { x.iter().zip(p).map(|(v, p)| v * v * p[1] as f64).sum() }
pub fn both(x: &Vec<f64>, (a, b): (f64, i32)) -> (f64, usize) { (x[b as usize] * a, x.len()) }
"""


@pytest.fixture(scope="module")
def lib():
    return rz.compile(C)


@pytest.fixture
def packed(monkeypatch):
    """The calls that have taken the general path."""
    calls, pack = [], Function.pack
    monkeypatch.setattr(Function, "pack", lambda *args, **kwargs: calls.append(args[0]) or pack(*args, **kwargs))
    return calls


def ramp(*shape, dtype=float):
    return np.linspace(0.5, 2, np.prod(shape, dtype=int)).reshape(shape).astype(dtype)


def frozen(array):
    array.flags.writeable = False
    return array


def described(value):
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.flags.writeable, repr((value + 0).tolist())
    if isinstance(value, dict | tuple | list):
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        return type(value), [(key, described(item)) for key, item in pairs]
    return type(value), repr(value + 0 if isinstance(value, float) else value)


def outcome(function, make):
    """Of a call with new arguments, with what it did to them. The last may be `Named`."""
    args = make()
    positional, named = (args[:-1], args[-1]) if isinstance(args[-1], Named) else (args, {})
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RuntimeWarning)
        warnings.simplefilter("ignore", UserWarning)
        try:
            result = described(function(*positional, **named))
        except rz.Error as error:
            result = type(error), str(error)
    return result, described(args), [str(warning.message) for warning in caught]


class Named(dict):
    pass


@pytest.fixture
def agree(packed):
    """After the first arguments, those that are `alike` must be replayed. All must do as in the general path."""

    def check(function, first, alike=(), others=()):
        for make in (first, *alike, *others):
            function._recipes = Recipes()
            expected = outcome(function, make)
            function._recipes = Recipes()
            outcome(function, first)
            packed.clear()
            assert outcome(function, make) == expected
            assert make in others or not packed

    return check


def test_arrays(lib, agree):
    def first():
        return ramp(4), ramp(4), 4

    alike = [lambda: (ramp(9), ramp(20)[3:], 7), lambda: (x := ramp(3), x, 3), lambda: (ramp(LARGE // 8), ramp(9), 9)]
    wrong = [
        *(ramp(8)[::2], ramp(4, dtype="f4"), ramp(4, dtype=">f8"), ramp(4, dtype=int), ramp(2, 2), ramp(2, 2).T),
        *([1, 2, 3, 4], "text", 1.5, np.ma.masked_equal(ramp(4), 2), np.frombuffer(bytes(33), float, offset=1)),
    ]
    others = [lambda x=x: (x, ramp(4), 4) for x in wrong]
    others += [lambda n=n: (ramp(4), ramp(4), n) for n in (2**63, 1.0, np.int8(2), True, None)]
    others += [lambda: (frozen(ramp(4)), ramp(4), 4), lambda: (ramp(0), ramp(0), 0), lambda: (ramp(4), 4)]
    others += [lambda: (*first(), 1), lambda: (*first(), Named(n=4)), lambda: (ramp(4), Named(n=3, y=ramp(3)))]
    for function in (lib.dot, rz.grad(lib.dot), rz.value_and_grad(lib.dot, ("y", "x"))):
        agree(function, first, alike, others)
    agree(rz.grad(lib.dot), lambda: (frozen(ramp(2, 3)), ramp(6), 6), [lambda: (frozen(ramp(4, 1)), ramp(4), 4)])
    agree(rz.grad(lib.power), lambda: (ramp(2) + 1j,), [lambda: (ramp(3) * 2j,)])


def test_keywords(lib, agree):
    agree(
        rz.grad(lib.dot),
        lambda: (ramp(3), Named(y=ramp(3), n=3)),
        [lambda: (ramp(4), Named(n=2, y=-ramp(4)))],
        [lambda: (ramp(3), Named(y=ramp(3), m=3)), lambda: (ramp(3), Named(x=ramp(3), n=3))],
    )


def test_numbers(lib, agree):
    first = 1.5, 2.5, -3, 7, False
    values = [1e39, -np.inf, np.nan, 2**53 + 1, 2**64, 10**400, -128, -129, 128, 65535, 65536, -1, 2, True, 1j, "1"]
    values += [np.float32(0.1), np.float64(1e39), np.uint64(2**64 - 1), np.int64(-5), np.True_, np.array(2)]
    for function in (lib.mixed, rz.value_and_grad(lib.mixed, ("a", "b"))):
        agree(function, lambda: first, [lambda: (0.1, np.inf, -128, 65535, True)])
        for index in range(len(first)):
            calls = [lambda v=value, i=index: (*first[:i], v, *first[i + 1 :]) for value in values]
            for usual in (1, np.int64(1), np.uint64(1), *[np.float64(1)] * (index < 2)):
                agree(function, lambda v=usual, i=index: (*first[:i], v, *first[i + 1 :]), (), calls)


def test_rows_indices_and_null(lib, agree):
    others = [lambda: (ramp(3, 2), 2), lambda: (ramp(6), 2)]
    agree(rz.grad(lib.rows), lambda: (ramp(2, 3), 2), [lambda: (ramp(5, 3), 4)], others)
    agree(rz.grad(lib.rows), lambda: (ramp(6), 2), (), [lambda: (ramp(7), 2), lambda: (ramp(9), 3)])
    x, at = ramp(3, dtype="f4"), np.array([2, 0, 2], "i4")
    agree(rz.grad(lib.gather), lambda: (x, at, None, 3), [lambda: (x, at, None, 2)], [lambda: (x, at, ramp(3), 3)])


def test_written_arrays_and_overlap(lib, agree):
    def shifted(by):
        return lambda: ((whole := ramp(12))[4:8], whole[4 + by : 8 + by], 4)

    def with_tangent(make, tangent=lambda args: -ramp(4)):
        return lambda: (*(args := make()), Named(tangent=tangent(args)))

    apart, others = [shifted(4), shifted(-4)], [shifted(0), shifted(3), shifted(-3)]
    others += [lambda: (frozen(ramp(4)), frozen(ramp(4)), 4), lambda: (ramp(8)[::2], ramp(8)[::2], 4)]
    for function in (lib.square, lib.smooth, rz.grad(lib.smooth), rz.value_and_grad(lib.smooth, ("u", "w"))):
        agree(function, lambda: (ramp(4), ramp(4), 4), apart, others)
    tangents = [lambda args: args[0], lambda args: args[1], lambda _: ramp(5), lambda _: [1, 2, 3, 4], lambda _: None]
    for function in (rz.jvp(lib.square, of="out"), rz.jvp(lib.smooth, of=("u", "return")), rz.jvp(lib.dot, of="x")):
        unusual = [*map(with_tangent, others), *(with_tangent(apart[0], tangent) for tangent in tangents)]
        agree(function, with_tangent(lambda: (ramp(4), ramp(4), 4)), list(map(with_tangent, apart)), unusual)
    one = rz.value_and_grad(lib.square, of="out")
    agree(one, lambda: (ramp(1), ramp(1), 1), [lambda: (ramp(3) + 1, ramp(1), 1)], [lambda: (ramp(2), ramp(2), 2)])


def test_several_tangents(lib, agree):
    def call(*tangent, kind=tuple):
        return lambda: (1.5, 2.5, 1, 2, True, Named(tangent=kind(tangent)))

    others = [call(1.0), call(1.0, 2.0, 3.0), call(1.0, 2.0, kind=list), call(1, "2"), call(1.0, ramp(1))]
    agree(rz.jvp(lib.mixed, ("a", "b")), call(1.0, 0.0), [call(0.1, -3.0)], others)


def test_structs(lib, agree):
    def spring(without="", **changes):
        members = {"k": 2.0, "rest": 0.1, "turns": 3, "axis": ramp(2), "load": ramp(3)} | changes
        return lambda: (deepcopy({name: value for name, value in members.items() if name != without}), 1.5)

    alike = [spring(k=-1.0, turns=5, axis=-ramp(2), load=ramp(7) + 1)]
    others = [spring("k"), spring("k", c=1.0), spring(c=1.0), spring(axis=ramp(3)), spring(turns=0.5)]
    for wrt in ("p", ("x", "p.load", "p.rest")):
        agree(rz.value_and_grad(lib.energy, wrt), spring(), alike, others)
    agree(rz.jvp(lib.energy), lambda: (*spring()(), Named(tangent=spring(k=-1.0)()[0])))
    state = {"x": 1.5, "v": -2.0}
    for function in (lib.summarise, rz.value_and_grad(lib.summarise, of="return.sum")):
        agree(function, lambda: (state, 1), [lambda: ({"v": 3.0, "x": 0.1}, 300)])
    agree(rz.jvp(lib.summarise), lambda: (state, 1, Named(tangent=state)))
    agree(rz.grad(lib.same, ("a", "b")), lambda: (state, dict(state)), (), [lambda: (state, state)])


def test_a_struct_that_is_written_is_copied_back_each_time(lib):
    for function in (lib.advance, rz.grad(lib.advance)):
        state = {"x": 0.0, "v": 2.0}
        for _ in range(3):
            function(state, 0.5)
        assert state == {"x": 3, "v": 2}


def test_variables_and_the_heap(lib, agree):
    agree(rz.grad(lib.staged), lambda: (ramp(2),), [lambda: (ramp(3),)])
    agree(rz.grad(lib.staged_large), lambda: (ramp(2), 998), [lambda: (ramp(3), 4)])
    agree(rz.grad(lib.leaky), lambda: (ramp(2), 2), [lambda: (ramp(9), 9)])


def test_memory_that_is_found_by_its_address(lib, agree):
    agree(gradient := rz.grad(lib.either), lambda: (ramp(2), 1), [lambda: (ramp(3), 1), lambda: (ramp(3), 0)])
    assert "x" in gradient.loaded(gradient.request).compiled.keyed
    agree(rz.jvp(lib.either), lambda: (ramp(2), 1, Named(tangent=frozen(ramp(2)))))


def test_cxx_containers(agree):
    lib = rz.compile(CXX, "c++", flags=["-std=c++20"])
    for function in (lib.last, rz.value_and_grad(lib.last, ("x", "w"))):
        agree(function, lambda: (ramp(2, 2), 0.5), [lambda: (ramp(3, 5), 2.0)], [lambda: (ramp(3, 5).T, 2.0)])
    others = [lambda: (x := ramp(3), x), lambda: (ramp(2, 2), ramp(2))]
    for function in (lib.pair, rz.grad(lib.pair, ("x", "y"))):
        agree(function, lambda: (ramp(2), ramp(3)), [lambda: (ramp(7), ramp(5))], others)
    agree(lib.pair, lambda: (ramp(1, 4), ramp(3)), (), [lambda: (ramp(2, 2), ramp(3)), lambda: (ramp(1, 5), ramp(3))])
    agree(lib.fixed, lambda: (ramp(3),), [lambda: (-ramp(3),)], [lambda: (ramp(4),)])
    agree(lib.twice, lambda: (ramp(3),), [lambda: (ramp(6),)], [lambda: (frozen(ramp(3)),)])


@pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc")
def test_rust_containers(agree):
    lib = rz.compile(RUST, "rust")

    def points(*shape):
        return lambda: (ramp(6), ramp(*shape, dtype="f4"))

    agree(rz.value_and_grad(lib.loss, ("x", "p")), points(2, 2), [points(5, 2)], [points(2, 3), points(4)])
    agree(lib.both, lambda: (ramp(2), (0.5, 1)), [lambda: (ramp(5), (2.0, 4)), lambda: (ramp(5), (2.0, 5))])


@pytest.mark.parametrize(("name", "dtype"), [("growth", "f8"), ("growthf", "f4")])
@pytest.mark.parametrize("n", [1, 2, 67, LARGE + 1])
def test_a_nan_anywhere_makes_it_run_again_with_guards(lib, packed, name, dtype, n):
    for at in {0, n // 2, n - 1}:
        gradient, x, w = rz.grad(lib[name]), np.zeros(n, dtype), np.ones(n, dtype)
        gradient(x, w, n)
        packed.clear()
        x[at] = 1000
        assert gradient(x, w, n)[at] == np.inf and not packed
        w[at] = 0
        assert np.array_equal(gradient(x, w, n), w)
        packed.clear()
        x[at], w[at] = np.nan, 1
        assert np.isnan(gradient(x, w, n)[at]) and not packed


def test_failures_and_refusals_come_after_one_run(lib, agree):
    for function in (lib.checked, rz.grad(lib.checked, "x")):
        agree(function, lambda: (np.zeros(1), 2.0), [lambda: (np.zeros(1), -1.0)])
        with pytest.raises(rz.NativeError, match="x > 0"):
            function(np.zeros(1), -1.0)
    gradient = rz.grad(lib.scrambled, "x")
    agree(gradient, lambda: (np.zeros(1), 1.1, 0), [lambda: (np.zeros(1), 1.1, 5)])
    with pytest.raises(rz.NotDifferentiable):
        gradient(np.zeros(1), 1.1, 5)


def test_a_warning_names_the_caller(lib):
    with pytest.warns(UserWarning, match="only through comparisons") as caught:
        gradient = rz.grad(lib.sign)
        assert gradient(1.0) == gradient(2.0) == 0
    assert [warning.filename for warning in caught] == [__file__]


def test_several_kinds_of_arguments_are_kept(lib, packed):
    gradient = rz.grad(lib.dot)
    for _ in range(3):
        for n in (2, np.int32(2), np.int64(2)):
            assert gradient(ramp(2), ramp(2), n).tolist() == [0.5, 2]
    assert len(packed) == 3


def test_a_replayed_call_releases_the_gil(lib, packed):
    lib.meet(np.ones(2, "i4"), 0, 1.0)
    packed.clear()
    arrived = np.zeros(2, "i4")
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(lambda me: lib.meet(arrived, me, 1.0), (0, 1))) == [1, 1] and not packed


def test_threads(lib):
    gradient, start = rz.value_and_grad(lib.dot), threading.Barrier(4)

    def work(thread):
        start.wait()
        for index in range(300):
            n = LARGE // 8 + thread if index % 3 else 3
            x, y = np.ones((1,) * (index % 11) + (n,)), np.full(n, thread + index / 4)  # more kinds than are kept
            value, found = gradient(x, y, n)
            assert lib.dot(x, y, n) == value == y.sum() and np.array_equal(found.ravel(), y)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))


def test_nothing_leaks(lib):
    x, state = ramp(4), {"x": 1.5, "v": -2.0}
    forward, backward, failing = rz.jvp(lib.summarise), rz.value_and_grad(lib.dot, ("x", "y")), rz.grad(lib.checked, 1)

    def calls(count):
        for _ in range(count):
            forward(state, 1000, tangent=state), backward(x, x, n=4), backward(x, x, 4), lib.square(x, ramp(4), 4)
            with pytest.raises(rz.NativeError):
                failing(x, -1.0)
        gc.collect()
        return [sys.getrefcount(value) for value in (x, x.dtype, state, state["x"], NotImplemented)]

    references = calls(10)
    tracemalloc.start()
    try:
        assert calls(1000) == references
        assert tracemalloc.get_traced_memory()[0] < 8000
    finally:
        tracemalloc.stop()


def test_a_large_gradient_is_reused_only_when_nothing_refers_to_it(lib):
    gradient, n = rz.grad(lib.dot), 5 * LARGE
    x, ways = np.ones(n), [lambda g: g, lambda g: g[5:][::2], memoryview, lambda g: g.base]
    kept = [keep(gradient(x, x * (index + 1), n)) for index, keep in enumerate(ways * 2)]
    before = [np.array(value) for value in kept]
    places = {gradient(x, -x, n).ctypes.data for _ in range(5)}
    assert len(places) == 1 and all(map(np.array_equal, kept, before))
    assert gradient(x, x, 2).sum() == 2


def test_the_pool_is_bounded():
    for size in [LARGE << doubling for doubling in range(13)] + [pool.MOST_BYTES // 3] * 5:
        held = [pool.empty_like(np.broadcast_to(np.uint8(0), size)) for _ in range(4)]
        assert len({array.ctypes.data for array in held}) == 4
        assert sum(buffer.size for buffer in pool._buffers) <= pool.MOST_BYTES
