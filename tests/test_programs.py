"""Whole programs, each with an `f(x, n)`, from source and from IR that was optimised and vectorised beforehand."""

from pathlib import Path

import numpy as np
import pytest
from oracle import assert_derivatives, native, run_clang

import ribozyme as rz

PROGRAMS = sorted((Path(__file__).parent / "programs").iterdir())


def points():
    random = np.random.default_rng(7)
    return [random.uniform(0.5, 1.5, size) for size in (12, 37)]


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.name)
def test_source(path):
    assert_derivatives(rz.load(path).f, native(path), points(), single=path.name.startswith("single_"))


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.name)
def test_vectorised_ir(path, tmp_path):
    run_clang(path, "-O3", "-march=native", "-g", "-c", "-emit-llvm", "-o", tmp_path / "f.bc")
    assert_derivatives(rz.load(tmp_path / "f.bc").f, native(path), points(), single=path.name.startswith("single_"))
