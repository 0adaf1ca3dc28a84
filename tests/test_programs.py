"""Whole programs, each with an `f(x, n)`, from source and from IR that was optimised and vectorised beforehand."""

from pathlib import Path

import numpy as np
import pytest
from oracle import assert_derivatives, native, run_clang

import ribozyme as rz
from ribozyme.frontend.clang import Clang

FOLDER = Path(__file__).parent / "programs"
REFUSED = {
    "variadic_mixture.c": "variable number of arguments",
}
PROGRAMS = sorted(path.name for path in FOLDER.iterdir() if path.name not in REFUSED)
NEED_A_CXX_LIBRARY = {"standard_algorithms.cpp"}


def assert_right(name, loaded):
    if name in NEED_A_CXX_LIBRARY and Clang(None, []).headers("c++"):
        pytest.skip("needs libstdc++'s headers")
    random = np.random.default_rng(7)
    points = [random.uniform(0.5, 1.5, size) for size in (12, 37)]
    assert_derivatives(rz.load(loaded).f, native(FOLDER / name), points, single=name.startswith("single_"))


@pytest.mark.parametrize("name", PROGRAMS)
def test_source(name):
    assert_right(name, FOLDER / name)


@pytest.mark.parametrize("name", PROGRAMS)
def test_vectorised_ir(name, tmp_path):
    run_clang(FOLDER / name, "-O3", "-march=native", "-g", "-c", "-emit-llvm", "-o", tmp_path / "f.bc")
    assert_right(name, tmp_path / "f.bc")


@pytest.mark.parametrize("name", [name for name in PROGRAMS if name.endswith(".c")])
def test_with_all_memory_tagged(name, monkeypatch):
    f, x = rz.load(FOLDER / name).f, np.random.default_rng(7).uniform(0.5, 1.5, 12)
    wanted = rz.grad(f)(x, 12)
    monkeypatch.setenv("RIBOZYME_TAG_ALL", "1")
    slack = np.abs(wanted).max() * (1e-5 if name.startswith("single_") else 1e-11)
    np.testing.assert_allclose(rz.grad(f)(x, 12), wanted, rtol=0, atol=slack, equal_nan=False)


@pytest.mark.parametrize("name", REFUSED)
@pytest.mark.parametrize("derivative", [rz.grad, rz.vjp])
def test_refused_with_the_line(name, derivative):
    with pytest.raises(rz.NotDifferentiable, match=REFUSED[name]) as refusal:
        derivative(rz.load(FOLDER / name).f)(np.linspace(0.5, 1.5, 12), 12)
    assert refusal.value.location.line > 0
    assert refusal.value.remedy
