"""What is done only to huge programs, done to small ones."""

import re
from pathlib import Path

import numpy as np
import pytest
from oracle import assert_derivatives, native

import ribozyme as rz
from ribozyme.emit import native as emission
from ribozyme.emit import pieces
from ribozyme.prepare import optimise

FOLDER = Path(__file__).parent / "programs"
PROGRAMS = """vla_in_loop.c error_paths.c multigrid_recursion.c photon_nested_exits.c tagged_union_interpreter.c
long_double_moments.c raii_matrix.cpp""".split()


@pytest.fixture
def dumped(monkeypatch, tmp_path):
    monkeypatch.setenv("RIBOZYME_DUMP", str(tmp_path))  # which also bypasses the cache
    return lambda stage: "".join(path.read_text() for path in tmp_path.glob(f"*{stage}"))


@pytest.mark.parametrize("name", PROGRAMS)
def test_in_pieces(name, monkeypatch, dumped):
    for module, limit, value in [
        (pieces, "_HUGE", 0),
        (pieces, "_LARGEST_PIECE", 25),
        (pieces, "_SMALLEST_PIECE", 3),
        (emission, "_HUGE_PROGRAM", 0),
        (optimise, "_MANY_FUNCTIONS", 0),
        (optimise, "_MANY_LINES", 0),
    ]:
        monkeypatch.setattr(module, limit, value)
    points = [np.random.default_rng(7).uniform(0.5, 1.5, 12)]
    assert_derivatives(rz.load(FOLDER / name).f, native(FOLDER / name), points)
    assert ".piece1" in dumped("emitted.ll")


def test_types_and_variables_do_not_reach_the_optimiser(dumped):
    source = "struct P { double x; } origin = {2}; double f(double y) { struct P p = origin; return p.x * y; }"
    assert rz.grad(rz.compile(source).f)(1.0) == 2
    kinds = set(re.findall(r"!(DI\w+)\(", dumped("prepared.ll")))
    assert "DILocation" in kinds
    assert not [kind for kind in kinds if re.search("Variable|(Basic|Derived|Composite)Type", kind)]
