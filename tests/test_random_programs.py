"""A fixed sample of the random programs. `python tests/random_programs.py START STOP` runs any others."""

import pytest
from random_programs import check

FOUND_FAULTS = [770]  # an int stored over half of an active double


@pytest.mark.parametrize("seed", [*range(30), *FOUND_FAULTS])
def test_source(seed, tmp_path):
    assert check(seed, tmp_path) < 2, "finite differences judged no point"


@pytest.mark.parametrize("seed", range(30, 40))
def test_optimised_ir(seed, tmp_path):
    assert check(seed, tmp_path, optimised=True) < 2, "finite differences judged no point"
