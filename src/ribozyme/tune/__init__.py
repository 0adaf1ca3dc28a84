"""Rewrites finished derivatives so that their loops do less, and so that LLVM can vectorise them."""

from ..differentiate import Derivative
from ..ir.simplify import simplify
from ..ir.trace import checked
from .accumulations import gather_stencils, sum_in_registers
from .sums import reorder_sums
from .zeros import skip_zero_adjoints

FORWARD_STEPS = [reorder_sums]
BACKWARD_STEPS = [skip_zero_adjoints, sum_in_registers, gather_stencils]


def tune(derivative: Derivative) -> None:
    for functions, steps in ((derivative.forward, FORWARD_STEPS), (derivative.backward, BACKWARD_STEPS)):
        for function in functions:
            for step in steps:
                step(function)
                checked(function, step.__name__)
            simplify(function)
