"""Rewrites finished derivatives so that their loops do less, and so that they can be widened."""

from ..differentiate import Derivative
from ..ir.simplify import simplify
from ..ir.trace import checked
from ..switches import Switches
from .accumulations import sum_in_registers
from .coefficients import gather_coefficients
from .cutoffs import skip_idle_additions
from .forwarding import forward_stores
from .guards import hoist_guards
from .recurrences import shorten_recurrences
from .sums import reorder_sums
from .zeros import skip_zero_adjoints


def tune(derivative: Derivative, switches: Switches) -> None:
    first = [hoist_guards] * switches.versioning
    forward = [*first, *[reorder_sums, gather_coefficients] * (not switches.strict)]
    backward = [*first, forward_stores, skip_zero_adjoints, sum_in_registers]
    backward += [*[gather_coefficients] * (not switches.strict), shorten_recurrences, skip_idle_additions]
    for functions, steps in ((derivative.forward, forward), (derivative.backward, backward)):
        for function in functions:
            for step in steps:
                step(function)
                checked(function, step.__name__)
            simplify(function)
