"""What is known about loops, and the rewrites that make their trips independent before they are differentiated."""

from ..ir.trace import checked
from ..structure import Program
from ..switches import Switches
from .emptiness import assume_not_empty, cancel_addresses
from .scratch import find_scratch, forget_births
from .winners import isolate_winners


def prepare_loops(program: Program, switches: Switches) -> None:
    for function in program.functions.values():
        if any(op.opcode == "loop" for op in function.body.walk(guards=False)):
            cancel_addresses(function)
            if switches.versioning:
                assume_not_empty(function)
            if switches.fusion:
                find_scratch(checked(function, "emptiness"), switches.versioning)
                forget_births(function)
                isolate_winners(checked(function, "scratch"))
        forget_births(function)
        checked(function, "loops")
