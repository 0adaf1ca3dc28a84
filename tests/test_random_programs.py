"""A fixed sample of the random programs. `python tests/random_programs.py START STOP` runs any others, as does
`random_loops.py`.
"""

import pytest
import random_loops
from random_programs import check

FOUND_FAULTS = [
    770,  # an int stored over half of an active double
    1310,  # the shadow of scratch that the forward sweep uses
    1318,  # an address that was rebuilt out of scope
    1381,
    1394,
]
FOUND_IN_LOOPS = [
    29,  # two carried values with one adjoint
    36,  # the tangent of a constant in scratch
]


@pytest.mark.parametrize("seed", [*range(30), *FOUND_FAULTS])
def test_source(seed, tmp_path):
    assert check(seed, tmp_path, odd=0 if seed in FOUND_FAULTS else 0.5) < 2, "finite differences judged no point"


@pytest.mark.parametrize("seed", range(30, 40))
def test_optimised_ir(seed, tmp_path):
    assert check(seed, tmp_path, optimised=True) < 2, "finite differences judged no point"


@pytest.mark.parametrize("seed", [*range(10), *FOUND_IN_LOOPS])
def test_loops(seed, tmp_path):
    assert random_loops.check(seed, tmp_path) < 3, "finite differences judged too few sizes"
