"""Widening for other processors than this one, and `strict=True`."""

import llvmlite.binding as llvm
import numpy as np
import pytest
from oracle import assert_derivatives, native

import ribozyme as rz
from ribozyme.llvm import binding

SOURCE = """#include <math.h>
double f(const double *x, long n) {
    double s = 0, most = x[0];
    for (long i = 0; i < n; i++) s += x[i] > 1 ? exp(x[i]) * sin(x[n - 1 - i]) : log(x[i]) / 3;
    for (long i = 1; i < n; i++) most = x[i] > most ? x[i] : most;
    for (long i = 0; i < n / 3; i++) s += pow(x[3 * i], x[3 * i + 1]) * tanh(x[3 * i + 2]);
    for (long i = 0; i < n; i++) {
        double root = 1;
        while (fabs(root * root * root - x[i]) > 1e-14) root = (2 * root + x[i] / (root * root)) / 3;
        s += root * x[i * i % n];
    }
    return s * most;
}"""
AVX2 = frozenset({"sse2", "avx", "avx2", "fma"})


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("RIBOZYME_CACHE", str(tmp_path))
    (path := tmp_path / "f.c").write_text(SOURCE)
    return path


@pytest.mark.parametrize(("features", "lanes"), [(AVX2, 4), ({"neon"}, 2), ({"sse2"}, 2)], ids=["AVX2", "NEON", "SSE2"])
def test_the_plan_for_another_processor_is_right(features, lanes, source, tmp_path, monkeypatch):
    monkeypatch.setattr(binding, "features", lambda: frozenset(features))
    points = [np.random.default_rng(n).uniform(0.5, 1.5, n) for n in (1, 5, 19)]
    assert_derivatives(f := rz.load(source).f, native(source), points)
    monkeypatch.setenv("RIBOZYME_DUMP", str(tmp_path))
    rz.grad(f)(points[1], 5)
    text = min(tmp_path.glob("*emitted.ll")).read_text()
    assert f"<{lanes} x double>" in text
    if "neon" in features:  # which cannot be run here
        llvm.initialize_all_targets(), llvm.initialize_all_asmprinters()
        arm = llvm.Target.from_triple("aarch64-unknown-linux-gnu").create_target_machine(features="+neon")
        assert ".2d" in arm.emit_assembly(llvm.parse_assembly(text))


@pytest.mark.parametrize("n", [7, 64, 1001])
def test_strict_keeps_the_value_bit_for_bit(n, source):
    f, x = rz.load(source).f, np.random.default_rng(n).uniform(0.5, 1.5, n)
    value, gradient = rz.value_and_grad(f, strict=True)(x, n)
    assert value == rz.jvp(f, strict=True)(x, n, tangent=x)[0] == rz.vjp(f, strict=True)(x, n)[0] == f(x, n)
    np.testing.assert_allclose(gradient, rz.grad(f)(x, n), rtol=1e-11)


def test_a_misspelt_switch(source, monkeypatch):
    monkeypatch.setenv("RIBOZYME_WITHOUT", "fusion, widning")
    with pytest.raises(rz.SignatureError, match="`widning`"):
        rz.grad(rz.load(source).f)
