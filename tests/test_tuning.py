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


def test_an_exponential_is_stored_and_vectorised(stages):
    stage = stages("double s = 0; for (long i = 0; i < n; i++) s += exp(x[i]) * log(x[i]); return s * s;")
    assert " exp " not in stage("backward*lower")
    for name in ("exp", "log"):
        assert re.search(rf"call .*@_ZGV\w+_{name}\(", stage("optimised"))
    assert re.search(r"store <\d+ x double>", stage("optimised"))


def test_scratch_that_is_read_often_is_stored_once(stages):
    stage = stages("""double *u = malloc(8 * n), s = 0;
        for (long t = 0; t < n; t++) {
            for (long i = 0; i < n; i++) u[i] = sin(x[i] * x[t]);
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
    assert stage("gather_stencils").count("loop") > stage("sum_in_registers").count("loop")


def test_a_sum_at_one_address_leaves_the_loop(stages):
    stage = stages("""double s = 0;
        for (long i = 0; i < n; i++) for (long j = 0; j < i; j++) if (x[j] > 1) s += sin(x[j] * x[n - 1 - i] + x[i]);
        return s;""")
    assert stage("sum_in_registers").count("une") == stage("skip_zero").count("une") + 2


def test_the_losers_of_a_minimum_are_skipped(stages):
    stage = stages("""double best = 1e9;
        for (long i = 0; i < n; i++) {
            double d = 0;
            for (long j = 0; j < n; j++) d += (x[i] - x[j]) * (x[i] - x[j]);
            if (d < best) best = d;
        }
        return best;""")
    assert "une" in stage("skip_zero")
