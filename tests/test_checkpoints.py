"""Long loops within a small budget, against forward mode, which has no tape."""

import re
import shutil

import numpy as np
import pytest

import ribozyme as rz

HEADERS = "#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n"
STEP = "for (long i = 1; i < n - 1; i++) v[i] = u[i] + 0.1 * sin(u[i - 1] - 2 * u[i] + u[i + 1]) + 1e-4 * x[i] * u[i];"
N, STEPS, BUDGET = 40, 3000, 300_000  # one double for each cell and step would be 960 kB
MOVING_BUDGET = 700_000  # a snapshot holds each block that is handed on, and its shadow, twice
X = np.random.default_rng(0).uniform(0.5, 1.5, N)

LOOPS = {
    "swapped buffers": f"""double *u = malloc(8 * n), *v = malloc(8 * n), s = 0;
        memcpy(u, x, 8 * n), memcpy(v, x, 8 * n);
        for (long t = 0; t < steps; t++) {{ {STEP} double *w = u; u = v; v = w; s += u[t % n] * v[3] / steps; }}
        for (long i = 0; i < n; i++) s += u[i] * u[i];
        free(u), free(v);
        return s;""",
    "a scalar recurrence": """double a = x[0], b = x[1];
        for (long t = 0; t < 100 * steps; t++) { a += 1e-5 * sin(b) * x[t % n]; b -= 1e-5 * a * a; }
        return a * b;""",
    "until a time, on the stack": f"""double u[64], v[64], time = 0;
        memcpy(u, x, 8 * n), memcpy(v, x, 8 * n);
        while (time < steps) {{ {STEP} memcpy(u, v, 8 * n); time += 1 + u[1] * u[1] * 1e-3; }}
        return u[5] * u[20];""",
    "a global, and progress": f"""static double u[64];
        memcpy(u, x, 8 * n);
        for (long t = 0; t < steps; t++) {{
            double *v = malloc(8 * n);
            {STEP}
            memcpy(u + 1, v + 1, 8 * (n - 2));
            free(v);
            if (t % 1000 == 0) printf("step %ld\\n", t);
        }}
        fflush(stdout);
        return u[5] * u[20];""",
    "three levels, each a new block": f"""double *old = calloc(n, 8), *u = memcpy(malloc(8 * n), x, 8 * n);
        for (long t = 0; t < steps; t++) {{
            double *v = calloc(n, 8);
            {STEP}
            v[9] += 1e-3 * old[8] * u[3], u[8] *= cos(v[7] / 9);
            free(old), old = u, u = v;
        }}
        double result = u[5] * old[20];
        free(old), free(u);
        return result;""",
    "a block that is seldom replaced, then another loop": f"""double *u = memcpy(malloc(8 * n), x, 8 * n), v[64];
        for (long t = 0; t < steps; t++) {{
            {STEP}
            if (t % 700 == 30) {{ double *w = memcpy(malloc(8 * n + t), u, 8 * n); free(u), u = w; }}
            memcpy(u + 1, v + 1, 8 * (n - 2));
        }}
        for (long t = 0; t < steps; t++) {{ {STEP} memcpy(u + 2, v + 2, 8 * (n - 4)); }}
        double result = u[5] * u[20];
        free(u);
        return result;""",
    "two loops, and a call": f"""double *u = malloc(8 * n), *v = malloc(8 * n), s = 0;
        memcpy(u, x, 8 * n), memcpy(v, x, 8 * n);
        for (long t = 0; t < steps; t++) {{ {STEP} memcpy(u, v, 8 * n); }}
        for (long t = 0; t < steps; t++) s += halves(u, 8), u[t % n] *= 1 - 1e-5 * u[(t + 1) % n];
        free(u), free(v);
        return s / steps;""",
}
BUDGETS = dict.fromkeys(LOOPS, BUDGET) | {
    "three levels, each a new block": MOVING_BUDGET,
    "a block that is seldom replaced, then another loop": MOVING_BUDGET,
}
HALVES = """static double halves(const double *u, long n) {
    return n < 2 ? *u : sin(halves(u, n / 2) * halves(u + n / 2, n / 2));
}"""


def compiled(body, signature="double f(const double *x, long n, long steps)"):
    return rz.compile(f"{HEADERS}{HALVES}\n{signature} {{ {body} }}", language="c").f


def assert_gradient(f, gradient, steps):
    for direction in np.random.default_rng(1).normal(size=(2, N)):
        np.testing.assert_allclose(gradient @ direction, rz.jvp(f)(X, N, steps, tangent=direction)[1], rtol=1e-9)


@pytest.mark.parametrize("name", LOOPS)
def test_a_long_loop_fits(name, monkeypatch):
    f, budget = compiled(LOOPS[name]), BUDGETS[name]
    gradient = rz.value_and_grad(f, memory=budget)
    for steps in (0, 1, 2, STEPS, STEPS // 7, STEPS + 1, 3):
        value, found = gradient(X, N, steps)
        np.testing.assert_allclose(value, f(X, N, steps), rtol=1e-11)
        assert_gradient(f, found, steps)
    monkeypatch.setenv("RIBOZYME_WITHOUT", "checkpointing")
    with pytest.raises(rz.NativeError, match=re.escape(f"more than {budget / 1e6} MB of memory")):
        rz.grad(f, memory=budget)(X, N, STEPS)


NEW_EACH_STEP = {
    "c": f"""{HEADERS}double f(const double *x, long n, long steps) {{
        double *u = memcpy(malloc(8 * n), x, 8 * n);
        for (long t = 0; t < steps; t++) {{ double *v = calloc(n, 8); {STEP} free(u), u = v; }}
        printf("done\\n");
        double result = u[5] * u[20];
        free(u);
        return result;
    }}""",
    "c++": f"""#include <math.h>\n#include <vector>
        using Vector = std::vector<double>;
        static Vector step(const Vector &u, const double *x) {{
            Vector v(u.size());
            long n = v.size();
            {STEP}
            return v;
        }}
        double f(const double *x, long n, long steps) {{
            Vector u(x, x + n);
            for (long t = 0; t < steps; t++) u = step(u, x);
            return u[5] * u[20];
        }}""",
    "rust": """pub fn f(x: &[f64], n: usize, steps: usize) -> f64 {
        let mut u = x.to_vec();
        for _ in 0..steps {
            u = (0..n).map(|i| u[i] + 0.1 * (u[(i + 1) % n] - u[i]).sin() + 1e-4 * x[i] * u[i]).collect();
        }
        u[5] * u[20]
    }""",
}


@pytest.mark.parametrize("language", NEW_EACH_STEP)
def test_a_new_block_on_each_step(language):
    if language == "rust" and not shutil.which("rustc"):
        pytest.skip("needs rustc")
    f, budget = rz.compile(NEW_EACH_STEP[language], language).f, MOVING_BUDGET if language == "c++" else BUDGET
    for steps in (0, 1, 2, 3, STEPS):
        assert_gradient(f, rz.grad(f, memory=budget)(X, N, steps), steps)


def test_a_vector_that_grows_on_each_step():
    growing = "Vector w; for (double each : v) w.push_back(each); return w;"
    f = rz.compile(NEW_EACH_STEP["c++"].replace("return v;", growing), "c++").f
    for steps in (0, 1, 2, 3, STEPS // 2):
        assert_gradient(f, rz.grad(f, memory=MOVING_BUDGET)(X, N, steps), steps)


def test_output_happens_once(capfd):
    rz.grad(compiled(LOOPS["a global, and progress"]), memory=BUDGET)(X, N, STEPS)
    assert capfd.readouterr().out == "step 0\nstep 1000\nstep 2000\n"


@pytest.mark.parametrize("name", ["swapped buffers", "three levels, each a new block"])
def test_a_pullback_runs_any_number_of_times(name):
    f = compiled(LOOPS[name])
    _, pullback = rz.vjp(f, memory=BUDGETS[name])(X, N, STEPS)
    for scale in (1, -2, 3):
        assert_gradient(f, pullback(scale) / scale, STEPS)


IN_PLACE = f"""double *v = malloc(8 * n);
    for (long t = 0; t < steps; t++) {{ {STEP} memcpy(u + 1, v + 1, 8 * (n - 2)); last[0] = t; }}
    free(v);
    return u[5] * u[20];"""


def test_arguments_end_as_after_a_plain_call():
    f = compiled(IN_PLACE, "double f(const double *x, long n, long steps, double *u, double *last)")
    f(X, N, STEPS, wanted := X.copy(), np.zeros(1))
    expected = rz.grad(f)(X, N, STEPS, X.copy(), np.zeros(1))
    gradient = rz.grad(f, memory=BUDGET)
    for _ in range(4):
        found = gradient(X, N, STEPS, u := X.copy(), last := np.zeros(1))
        np.testing.assert_allclose([*found, *u, *last], [*expected, *wanted, STEPS - 1], rtol=1e-9)

    _, pullback = rz.vjp(f, memory=BUDGET)(X, N, STEPS, u := X.copy(), np.zeros(1))
    np.testing.assert_allclose(u, wanted, rtol=1e-9)
    u[:] = 7
    u.flags.writeable = False
    np.testing.assert_allclose([pullback(1.0), pullback(1.0)], [expected] * 2, rtol=1e-9)
    assert (u == 7).all()


def test_what_cannot_fit_is_an_error_and_the_next_call_works():
    f = compiled(LOOPS["swapped buffers"].replace("double *w", "u[2] += rand() % 1; s += rand() * 0.0; double *w"))
    gradient = rz.grad(f, memory=BUDGET)
    with pytest.raises(rz.NativeError, match="memory="):
        gradient(X, N, STEPS)
    assert_gradient(f, gradient(X, N, 5), 5)


@pytest.mark.parametrize("memory", [0, -1, "2 GB", float("nan"), float("inf")])
def test_a_bad_budget(memory):
    with pytest.raises(rz.SignatureError, match="number of bytes"):
        rz.grad(compiled("return x[0];"), memory=memory)


def test_a_loop_that_cannot_be_checkpointed_is_named():
    f = compiled("double a = x[0];\nfor (long t = 0; t < 99 * steps; t++) a = sin(a * rand());\nreturn a;")
    with pytest.raises(rz.NativeError, match="cannot be checkpointed, since it has an effect") as caught:
        rz.grad(f, memory=BUDGET)(X, N, STEPS)
    assert caught.value.location.line == (HEADERS + HALVES).count("\n") + 3
