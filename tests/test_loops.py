"""Loops on which fusion, widening, versioning or the counting of trips could easily go wrong."""

from unittest import mock

import numpy as np
import pytest
from oracle import fenced
from random_checks import Subject, odd_costs

import ribozyme as rz
from ribozyme.llvm import binding

HEADERS = "#include <math.h>\n#include <stdlib.h>\n#include <string.h>\n"

BODIES = {
    "a walk that may go either way": """
        long step = 2 * (long)(4 * x[0]) - 7;
        for (int k = n; k-- > 0;) for (long i = k; i >= 0 && i < n; i += step) s += x[i] * x[k];""",
    "a step that may be zero": """
        long step = n % 2;
        for (long i = 0; i < n; i += step) if ((s += x[i] * x[0]) > 20.1234) break;""",
    "an unsigned index that passes zero": """
        for (size_t i = n; i > 1; i -= 3) if ((s += x[i % n] * x[0]) > 60.1234) break;""",
    "a count beside a product that may be zero": """
        for (long i = 0; i < n; i++) {
            double r = x[i] > 1 ? x[i] : 0;
            long count = 0;
            for (long j = 0; j < n; j++) r *= 0.9, count += x[j] > x[i];
            for (long j = 0; j < count; j++) s += sin(x[j] * x[i] + r);
        }""",
    "rows whose length is loaded in the loop": """
        long *shape = malloc(8 * n);
        for (long i = 0; i < n; i++) shape[i] = 1 + i % 2;
        for (long i = 0; i < n / 4; i++)
            for (long k = 0; k < n; k++)
                for (long j = 0; j < n / 4; j++) s += sin(x[i * shape[i] + j] * x[k]);
        free(shape);""",
    "a stencil whose place is loaded in the loop": """
        long *place = calloc(n, 8), *seen = calloc(n, 8);
        long *from = n % 2 ? place : seen;
        for (long i = 0; i < n; i++) place[i] = i % 2;
        for (long i = 0; i + 4 < n; i++) {
            const double *at = x + from[n / 2] + i;
            s += at[0] * at[1] * sin(at[2]);
            if (x[i] > 9) abort();
        }
        free(place), free(seen);""",
    "a wide stencil": """
        for (long i = 0; i + 4 < n; i++) s += exp(x[i] * x[i + 3]) * sin(x[i + 4]);""",
    "a last block that takes adjoints out and leaves zeros": """
        double *u = malloc(8 * n), v = exp(x[0]);
        for (long i = 0; i < n; i++) u[i] = v;
        for (long i = 0; i < n; i++) s += u[i * i % n] * x[i];
        free(u);""",
    "scratch that a fused trip overwrites and must put back": """
        for (long i = 0; i < n; i++) {
            double k[40], r = x[i];
            for (int pass = 0; pass < 2 + i % 2; pass++) {
                for (long j = 0; j < n; j++) k[j] = sin(x[j] * r);
                for (int round = 0; round < 1 + n / 3; round++) {
                    double sum = 0;
                    for (long j = 0; j < n; j++) sum += k[j] / (3 + r * k[j]);
                    r = r / 2 + sum / n;
                }
            }
            s += r * k[i];
        }""",
    "steps that each need the product before": """
        double *a = malloc(8 * n * n), *c = calloc(n * n, 8);
        for (long i = 0; i < n * n; i++) a[i] = x[i % n] * x[i / n] / n;
        for (long t = 0; t < n / 2; t++)
            for (long i = 1; i < n; i++)
                for (long k = 0; k < i; k++)
                    for (long j = 0; j < n; j++) c[i * n + j] += (a[k * n + j] + c[k * n + j] / n) * a[i * n + k] / n;
        for (long i = 0; i < n * n; i++) s += sin(c[i]);
        free(a), free(c);""",
    "a record that is loaded again after stores that may hit it": """
        double *a = malloc(8 * n), *b = calloc(n, 8), *to = n % 2 ? a + 1 : b;
        memcpy(a, x, 8 * n);
        for (long pass = 0; pass < 2; pass++)
            for (long i = 0; i < (n - 1) / 3; i++)
                for (int k = 0; k < 3; k++) to[3 * i + k] += sin(a[3 * i] * a[3 * i + 1] + k * a[3 * i + 2]);
        for (long i = 0; i < n; i++) s += a[i] * cos(b[i]);
        free(a), free(b);""",
    "pairs within a cut-off": """
        for (long i = 0; i < n / 2; i++)
            for (long j = 0; j < i; j++) {
                double p = x[2 * i] - x[2 * j], q = x[2 * i + 1] - x[2 * j + 1], r = p * p + q * q;
                if (r < 0.1234) s += sqrt(r + 0.01) * p;
            }""",
    "an empty case under a branch": """
        long a = 7 * x[0], b = 7 * x[n - 1];
        if (a < b + n % 3) {
            double *u = 0;
            if (a >= b && n > 1) { u = malloc(8 * n); memcpy(u, x, 8 * n); u[n / 2] = 0; }
            for (long i = 0; i < n; i++) s += u ? sin(u[i]) : x[i];
            free(u);
        }""",
}


@pytest.mark.parametrize("lacking", [(), ("avx512", "avx2")], ids=["as it is", "narrow and at odd costs"])
@pytest.mark.parametrize("name", BODIES)
def test_derivatives(name, lacking, tmp_path):
    source = f"{HEADERS}// {lacking}\ndouble f(const double *x, long n) {{ double s = 0; {BODIES[name]} return s; }}"
    subject, chance = Subject(1, tmp_path, source, optimised=False), np.random.default_rng(0)
    features = frozenset(name for name in binding.features() if not name.startswith(lacking))
    with mock.patch.object(binding, "features", lambda: features), odd_costs(1, share=bool(lacking)):
        for n in (1, 2, 6, 7, 9, 32, 37):
            assert not subject.check(chance.uniform(0.5, 1.5, n), chance.normal(size=(2, n)))


FAILING = {
    "a check in an inner loop, between two loads": """
        for (long i = 0; i < n / 2; i++) {
            s += exp(x[2 * i + 1]);
            for (long j = 0; j < n; j++) { if (x[2 * i + 1] * x[j] > 2.2) abort(); s += log(x[j] + i); }
            s += sin(x[2 * i + 2]);
        }""",
    "a count that has wrapped around": """
        for (size_t i = 0; i < (size_t)n - 33; i++) {
            if (i * i % 64 >= n) abort();
            for (long j = 0; j < n; j++) s += exp(x[i * i % 64] * x[j]);
        }""",
    "an unsigned index that passes zero": """
        for (size_t i = n - 1; i > 0; i -= 2) {
            if (i >= n) abort();
            s += x[i] * x[i];
        }""",
    "a step that goes the wrong way": """
        for (long i = 5; i < n; i += 31 - n) {
            if (i < 0) abort();
            s += x[i] * x[i];
        }""",
}


@pytest.mark.parametrize("name", FAILING)
def test_a_check_still_fails(name):
    f = rz.compile(f"{HEADERS}double f(const double *x, long n) {{ double s = 0; {FAILING[name]} return s; }}").f
    x, _ = fenced(np.linspace(0.5, 1.5, 32))
    for call in (f, rz.grad(f), rz.value_and_grad(f), lambda x, n: rz.jvp(f)(x, n, tangent=x)):
        with pytest.raises(rz.NativeError, match="abort"):
            call(x, x.size)


def test_a_masked_load_of_the_vectoriser_stays_before_a_store():
    f = rz.compile("""void f(const double *restrict x, double *restrict a, double *restrict b, long n) {
        for (long i = 0; i < n; i++) { double t = 1; if (x[i] > 1) t = a[i], a[i] = 0; b[i] = t; }
    }""").f
    f(x := np.arange(64.0) % 3, a := np.full(64, 3.0), b := np.zeros(64), 64)
    np.testing.assert_array_equal([a, b], [np.where(x > 1, 0, 3), np.where(x > 1, 3, 1)])


def test_a_masked_load_of_the_program_stays_before_a_store(tmp_path):
    (source := tmp_path / "f.ll").write_text("""define double @f(double %x, i8 %lanes) {
      %block = call ptr @calloc(i64 64, i64 1)
      store double %x, ptr %block
      %p = getelementptr double, ptr %block, i8 %lanes
      %q = getelementptr double, ptr %p, i64 -1
      %mask = bitcast i8 %lanes to <8 x i1>
      %old = call <8 x double> @llvm.masked.load.v8f64.p0(ptr align 8 %q, <8 x i1> %mask, <8 x double> poison)
      call void @llvm.masked.store.v8f64.p0(<8 x double> zeroinitializer, ptr align 8 %q, <8 x i1> %mask)
      %factors = select <8 x i1> %mask, <8 x double> %old, <8 x double> splat (double 1.0)
      %product = call double @llvm.vector.reduce.fmul.v8f64(double %x, <8 x double> %factors)
      call void @free(ptr %block)
      ret double %product
    }
    declare ptr @calloc(i64, i64)
    declare void @free(ptr)""")
    f = rz.load(source).f
    assert (f(3.0, 1), rz.grad(f)(3.0, 1)) == (9, 6)
