"""A fixed sample of the random programs. `python tests/random_programs.py START STOP` runs any others."""

import pytest
from random_programs import check

SOURCE = [0, 1, 4, 9, 15, 17, 19, 22, 23, 24, 25, 27, 28, 32, 33, 37, 39, 41, 42, 43, 45, 46, 47, 49]
OPTIMISED = [50, 51, 54, 55, 58, 60]


@pytest.mark.parametrize("seed", SOURCE)
def test_source(seed, tmp_path):
    assert check(seed, tmp_path, points=2) < 2, "finite differences judged no point"


@pytest.mark.parametrize("seed", OPTIMISED)
def test_optimised_ir(seed, tmp_path):
    assert check(seed, tmp_path, optimised=True, points=2) < 2, "finite differences judged no point"
