"""What is known about loops, and the rewrites that make their trips independent before they are differentiated."""

from ..ir.trace import checked
from ..structure import Program
from ..structure.induction import count_loops
from ..switches import Switches
from .edges import peel_edges
from .emptiness import assume_not_empty, cancel_addresses
from .extremes import carry_extremes
from .pivots import copy_pivots
from .reloads import drop_reloads
from .scratch import find_scratch, forget_births
from .winners import isolate_winners

_MOST_COPIED, _LARGEST_COPIED_FROM = 2500, 4000  # operations. In a larger program, compile time comes first


def prepare_loops(program: Program, switches: Switches, taped: bool) -> None:
    size = sum(1 for function in program.functions.values() for _ in function.body.walk())
    allowance = _MOST_COPIED if switches.versioning and size <= _LARGEST_COPIED_FROM else 0
    for function in program.functions.values():
        if any(op.opcode == "loop" for op in function.body.walk(guards=False)):
            cancel_addresses(function)
            carry_extremes(function)
            allowance = allowance and assume_not_empty(function, allowance)
            if allowance and any(op.opcode == "loop" and not op.counted for op in function.body.walk(guards=False)):
                count_loops(function)  # what stood in the way may have gone
            if switches.fusion:
                find_scratch(checked(function, "emptiness"), allowance > 0)
                forget_births(function)
                isolate_winners(checked(function, "scratch"))
            if allowance and taped:
                forget_births(function)
                copy_pivots(function)
                drop_reloads(function)
            if allowance and switches.widening:
                forget_births(function)
                peel_edges(function)
        forget_births(function)
        checked(function, "loops")
