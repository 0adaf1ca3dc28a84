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
    assert re.search(r"<\d+ x double> = fma", stage("forward*widen"))
    assert re.search(r"<\d+ x double> = scale", stage("backward*widen"))  # from the tape, if lanes are few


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


def test_a_loop_up_to_one_short_of_the_end_is_widened(stages):
    stage = stages("""double s = 0;
        for (size_t i = 1; i + 1 < n; i++) s += sin(x[i - 1] - 2 * x[i] + x[i + 1]);
        return s;""")
    assert "wide=True" in stage("backward*widen")


def test_a_stencil_between_two_buffers_stores_one_value_for_each_cell(stages):
    stage = stages("""double *u = malloc(8 * n), *v = malloc(8 * n);
        memcpy(u, x, 8 * n), memcpy(v, x, 8 * n);
        for (long t = 0; t < n; t++) {
            for (long i = 1; i < n - 1; i++) v[i] = u[i] + 0.01 * u[i - 1] * u[i + 1] * (1 - u[i]);
            double *w = u; u = v; v = w;
        }
        double result = u[1];
        free(u), free(v);
        return result;""")
    assert len(re.findall(r"double = load .*space=tape", stage("backward*.tape."))) == 1


def test_elimination_keeps_each_pivot_once(monkeypatch):
    monkeypatch.setenv("RIBOZYME_WITHOUT", "checkpointing")
    f = rz.compile(f"""{HEADERS}double f(const double *x, int n) {{
        double *a = memcpy(malloc(8 * n * n), x, 8 * n * n), s = 0;
        for (int k = 0; k < n; k++) {{
            for (int i = k + 1; i < n; i++) {{
                double factor = a[i * n + k] / a[k * n + k];
                for (int j = k + 1; j < n; j++) a[i * n + j] -= factor * a[k * n + j];
            }}
            s += log(a[k * n + k]);
        }}
        free(a);
        return s;
    }}""").f
    x = np.random.default_rng(0).uniform(size=(150, 150)) + 150 * np.eye(150)
    np.testing.assert_allclose(rz.grad(f, memory=8 * x.nbytes)(x, 150), np.linalg.inv(x).T, atol=1e-15)


def test_a_product_of_matrices_is_tiled(stages):
    stage = stages("""double *c = calloc(n * n, 8), *a = malloc(8 * n * n), s = 0;
        for (long i = 0; i < n * n; i++) a[i] = x[i % n] * x[i / n] / n;
        for (long i = 0; i < n; i++)
            for (long k = 0; k < n; k++)
                for (long j = 0; j < n; j++) c[i * n + j] += a[i * n + k] * a[k * n + j];
        for (long i = 0; i < n * n; i++) s += c[i] * c[i];
        free(a), free(c);
        return s;""")
    assert "tiled=True" in stage("forward*widen") and "tiled=True" in stage("backward*widen")


def test_the_cells_of_a_diagonal_share_their_exponentials(stages):
    stage = stages("""double *v = calloc(n * n, 8);
        for (long i = 1; i < n; i++)
            for (long j = 1; j < n; j++)
                v[i * n + j] = log(exp(v[(i - 1) * n + j] * x[i] / 3) + exp(v[i * n + j - 1] * x[j] / 3));
        double result = v[n * n - 1];
        free(v);
        return result;""")
    assert "finished=True" in stage("forward*group") and "with_lane" in stage("forward*group")


def test_a_search_for_the_address_of_a_maximum_is_widened_from_outside(stages):
    stage = stages("""double s = 0;
        for (long i = 0; i < n; i++) {
            double *w = malloc(8 * n), *best = w, t = 0;
            for (long j = 0; j < n; j++) w[j] = x[j] * sin(x[i] * j);
            for (double *p = w + 1; p != w + n; p++) if (*best < *p) best = p;
            for (long j = 0; j < n; j++) t += exp(w[j] - *best / 2);
            s += log(t);
            free(w);
        }
        return s;""")
    outer, inner = re.findall(r"^( +).* = loop .*wide=True", stage("backward*widen"), re.MULTILINE)[:2]
    assert len(inner) > len(outer)
