"""Globals, side effects, threads, and pullbacks that outlive their call."""

import ctypes
import resource
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ribozyme as rz

SOURCE = """
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
static double gain = 1, *weights;
static int calls;
static _Thread_local double scratch[64];
static double twice(double x) { return 2 * x; }
static double cube(double x) { return x * x * x; }
static double (*law)(double) = twice;

void configure(double g, int cubic) {
    gain = g, law = cubic ? cube : twice;
    weights = realloc(weights, 64 * sizeof *weights);
    for (int i = 0; i < 64; i++) weights[i] = g * i;
}
int count(void) { return calls; }
double scaled(const double *x, int n) {
    double sum = 0;
    calls++;
    for (int i = 0; i < n; i++) sum += gain * law(x[i]) + weights[i] * x[i];
    return sum;
}
double noisy(double x) { printf("at %g\\n", x); return fmax(1, sqrt(x)); }
double local(const double *x, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) scratch[i] = sin(x[i]);
    for (int i = 0; i < n; i++) sum += scratch[n - 1 - i] * scratch[i];
    return sum;
}
void iterate(const double *x, double *out, int n, int steps) {
    double *u = malloc(n * sizeof *u), *v = malloc(n * sizeof *v);
    for (int i = 0; i < n; i++) u[i] = x[i];
    for (int t = 0; t < steps; t++) {
        for (int i = 0; i < n; i++) { v[i] = 0; for (int j = 0; j < n; j++) v[i] += u[j] * x[(i + j) % n] / n; }
        for (int i = 0; i < n; i++) u[i] = sin(v[i] + u[i]);
    }
    for (int i = 0; i < n; i++) out[i] = u[i] * u[i];
    free(u), free(v);
}
double churn(const double *x, int n) {
    double sum = 0;
    for (int t = 0; t < 20; t++) {
        double *u = malloc(n * sizeof *u);
        for (int i = 0; i < n; i++) u[i] = sin(x[i] * t);
        for (int i = 0; i < n; i++) sum += u[i] * u[n - 1 - i];
        free(u);
    }
    return sum;
}
"""


@pytest.fixture
def lib():
    return rz.compile(SOURCE)


def test_a_library_has_one_instance_of_its_state(lib):
    other, gradient = rz.compile(SOURCE), rz.grad(lib.scaled)
    lib.configure(3, 0)
    other.configure(7, 0)
    assert gradient([1, 2], 2).tolist() == [6, 9]
    lib.configure(2, 1)
    assert gradient([1, 2], 2).tolist() == [6, 26]
    assert (lib.count(), other.count()) == (2, 0)


def test_output_happens_once(lib, capfd):
    assert rz.grad(lib.noisy)(-4) == 0
    ctypes.CDLL(None).fflush(None)
    assert capfd.readouterr().out == "at -4\n"


def test_static_constructors_run_once():
    lib = rz.compile(
        """#include <vector>
        static int made;
        static std::vector<double> table = (made++, std::vector<double>{2, 3});
        double f(double x) { static const double first = ++made; return table[1] * x * first + made; }""",
        "c++",
    )
    assert [rz.value_and_grad(lib.f)(1) for _ in range(2)] == [(8, 6)] * 2
    assert lib.f(1) == 8


def test_a_pullback_outlives_changes_to_globals_and_arguments(lib):
    lib.configure(2, 1)
    _, pullback = rz.vjp(lib.scaled)(x := np.array([1.0, 2.0]), 2)
    lib.configure(5, 0)
    x[:] = np.nan
    assert pullback(1).tolist() == [6, 26]


def test_many_pullbacks_on_many_threads(lib):
    points, weights = np.random.default_rng(0).uniform(size=(40, 6)), np.arange(6.0)
    forward, reverse, out = rz.jvp(lib.iterate, of="out"), rz.vjp(lib.iterate, of="out"), np.empty(6)
    wanted = [[forward(x, out, 6, 4, tangent=unit)[1] @ weights for unit in np.eye(6)] for x in points]
    pullbacks = [reverse(x, out, 6, 4)[1] for x in points]
    points[:] = out[:] = np.nan
    with ThreadPoolExecutor(4) as pool:
        assert_allclose(list(pool.map(lambda pullback: pullback(weights), pullbacks * 3)), wanted * 3, atol=1e-12)


def test_one_derivative_on_many_threads(lib):
    gradient, points = rz.grad(lib.local), np.random.default_rng(0).uniform(size=(400, 64))
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda x: gradient(x, 64), points))
    assert_allclose(found, 2 * np.cos(points) * np.sin(points[:, ::-1]))


@pytest.mark.parametrize("derivative", [rz.grad, rz.jvp])
def test_repeated_calls_touch_no_new_memory(lib, derivative):
    function, x = derivative(lib.churn), np.ones(2000)
    faults = []
    for _ in range(200):
        function(x, x.size, **({"tangent": x} if derivative is rz.jvp else {}))
        faults.append(resource.getrusage(resource.RUSAGE_THREAD).ru_minflt)
    assert faults[-1] - faults[20] < 180  # one call's tape and shadows are over 150 pages


def test_thread_locals_that_are_initialised_at_run_time():
    source = """struct Pair { double a, b[2]; ~Pair() { a = 0; } };
        double f(double x) { thread_local double first = x;
        thread_local Pair pair{x, {1, 2 * x}}; return first + pair.b[1]; }"""
    f, elsewhere = rz.compile(source, "c++").f, []
    thread = threading.Thread(target=lambda: elsewhere.append(f(5)))
    assert (f(1), f(2)) == (3, 3)
    thread.start()
    thread.join()
    assert elsewhere == [15]


def test_statics_that_are_made_on_first_use():
    lib = rz.compile(
        """#include <mutex>
        #include <vector>
        double table(double x) { static std::vector<double> c(3, 2.); return c[0] * x; }
        double once(double x) {
            static std::once_flag flag; static double k;
            std::call_once(flag, [] { k += 3; });
            return k * x;
        }""",
        "c++",
    )
    assert (lib.table(2), lib.once(2), lib.once(2)) == (4, 6, 6)
    assert rz.grad(lib.table)(1) == 2
