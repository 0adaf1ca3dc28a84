"""Properties of the generated code that speed depends on. Times belong to the benchmark."""

import re

import numpy as np
import pytest
from oracle import assert_derivatives, native

import ribozyme as rz

HEADERS = "#include <math.h>\n#include <stdlib.h>\n#include <string.h>\n"


@pytest.fixture
def stages(tmp_path, monkeypatch):
    """Checks the derivatives of a function's body, and gives a way to read the stages of its gradient."""

    def compile(body):
        (source := tmp_path / "f.c").write_text(f"{HEADERS}double f(const double *x, long n) {{ {body} }}")
        points = [np.random.default_rng(n).uniform(0.5, 1.5, n) for n in (3, 4, 5, 41)]
        assert_derivatives(f := rz.load(source).f, native(source), points)
        monkeypatch.setenv("RIBOZYME_DUMP", str(tmp_path))
        rz.grad(f)(points[0], 3)
        return lambda pattern: "".join(path.read_text() for path in sorted(tmp_path.glob(f"*{pattern}*")))

    return compile


def stored(stage):
    return len(re.findall(r"store .*space=tape", stage("forward*lower")))


def test_what_is_cheap_is_not_stored(stages):
    assert stored(stages("double s = 0; for (long i = 1; i < n; i++) s += x[i] * x[i - 1] * x[0]; return s;")) == 0


def test_an_exponential_is_widened(stages):
    stage = stages("double s = 0; for (long i = 0; i < n; i++) s += exp(x[i]) * log(x[i]); return s * s;")
    for half in ("forward", "backward"):
        assert re.search(r"<\d+ x double> = fma", stage(f"{half}*widen"))


def test_a_sum_of_independent_trips_needs_no_first_sweep(stages):
    stage = stages("""double *u = malloc(8 * n), s = 0;
        for (long i = 0; i < n; i++) {
            double t = 0;
            for (long j = 0; j < n; j++) u[j] = sin(x[i] * x[j]);
            for (long j = 0; j < n; j++) t = t * u[j] + u[n - 1 - j];
            s += t > 1 ? t * t : t;
        }
        free(u);
        return s;""")
    assert "loop" not in stage("forward*lower")
    assert "tape.release" in stage("backward*widen")
    outer, inner = re.findall(r"^( +).* = loop .*wide=True", stage("backward*widen"), re.MULTILINE)[:2]
    assert len(inner) > len(outer)


def test_a_loop_that_runs_until_it_converges_is_widened_from_outside(stages):
    stage = stages("""double s = 0;
        for (long i = 0; i < n; i++) {
            double root = 1;
            while (fabs(root * root * root - x[i]) > 1e-14) root = (2 * root + x[i] / (root * root)) / 3;
            s += root;
        }
        return s;""")
    assert re.search(r"<\d+ x i1>.* = loop -1", stage("backward*widen"))


def test_the_logarithms_leave_a_recurrence(stages):
    stage = stages("""double v = 1, s = 0;
        for (long i = 0; i < n; i++) v = 0.3 * v * x[0] + exp(x[i]), s += log(v) * v;
        return s * s;""")
    assert re.search(r"<\d+ x double> = fma", stage("forward*widen"))


def test_a_periodic_stencil_gathers_nothing(stages):
    stage = stages("""double s = 0;
        for (long i = 0; i < n; i++) s += x[(i + 1) % n] * x[i] * x[(i + n - 1) % n];
        return s;""")
    assert "shuffle" in stage("backward*widen")
    assert "masked.gather" not in stage("emitted")


def test_scratch_that_is_read_often_is_stored_once(stages):
    stage = stages("""double *u = calloc(n, 8), s = 0;
        for (long t = 0; t < n; t++) {
            for (long i = 0; i < n; i++) u[i] = sin(u[i] + x[i] * x[t]);
            for (long i = 0; i < n; i++) for (long j = 0; j <= i; j++) s += u[j] * x[i - j];
        }
        free(u);
        return s;""")
    assert re.search(r"store .*space=m\d", stage("backward*lower"))
    assert not re.search(r"call .*@(malloc|calloc|free)", stage("optimised"))


@pytest.mark.parametrize("target", ["v", "u"], ids=["apart", "in place"])
def test_a_stencil_becomes_a_gather(stages, target):
    stage = stages(f"""double *u = calloc(n, 8), *v = calloc(n, 8), s = 0;
        memcpy(u, x, 8 * n);
        for (long t = 0; t < n; t++) {{
            for (long i = 1; i < n - 1; i++) (t % 3 ? v : {target})[i] = sin(u[i - 1] - 2 * u[i] + u[i + 1]) / 5;
            double *w = u; u = v; v = w;
            s += u[n / 2] * v[1];
        }}
        free(u), free(v);
        return s;""")
    assert "shuffle" in stage("backward*widen")


def test_a_sum_at_one_address_leaves_the_loop(stages):
    stage = stages("""double s = 0;
        for (long i = 0; i < n; i++) for (long j = 0; j < i; j++) if (x[j] > 1) s += sin(x[j] * x[n - 1 - i] + x[i]);
        return s;""")
    assert stage("sum_in_registers").count("une") == stage("skip_zero").count("une") + 2


def test_only_the_winner_of_a_minimum_is_reversed(stages):
    stage = stages("""double best = 1e9;
        for (long i = 0; i < n; i++) {
            double d = 0;
            for (long j = 0; j < n; j++) d += (x[i] - x[j]) * (x[i] - x[j]);
            if (d < best) best = d;
        }
        return best;""")
    assert stage("backward*tape").count("loop") == 1


def test_the_losers_of_a_minimum_that_writes_are_skipped(stages):
    stage = stages("""double best = 1e9, *u = calloc(n + 1, 8);
        for (long i = 0; i < n; i++) {
            double d = 0;
            for (long j = 0; j < n; j++) d += (x[i] - x[j]) * (x[i] - x[j]);
            if (d < best) best = d;
            u[i + 1] = u[i] + (d > 1);
        }
        best *= u[n] + 1;
        free(u);
        return best;""")
    assert "une" in stage("skip_zero")


@pytest.mark.parametrize(("first", "last"), [(0, 40_000), (5, 39_000), (7, 7), (9, 3)])
def test_a_large_gradient_is_stored_and_the_rest_of_it_cleared(first, last, tmp_path, monkeypatch):
    f = rz.compile("""double f(const double *x, const double *y, long first, long last) {
        double s = x[1] * y[2];
        for (long i = first; i < last; i++) s += x[i] * x[i];
        return s;
    }""").f
    x, wanted = np.linspace(1, 2, 40_000), np.zeros((2, 40_000))
    wanted[0, first:last] = 2 * x[first:last]
    wanted[0, 1] += x[2]
    wanted[1, 2] += x[1]
    monkeypatch.setenv("RIBOZYME_DUMP", str(tmp_path))
    gradient = rz.grad(f, wrt=("x", "y"))
    for _ in range(4):  # each is given the memory of the one before
        found = gradient(x, x.copy(), first, last)
        np.testing.assert_allclose(found, wanted)
        for array in found:
            array[:] = np.nan
        del found, array
    assert "gradients.claim" in next(tmp_path.glob("*backward*lower*")).read_text()
