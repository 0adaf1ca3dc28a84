"""Runs the independent trips of a loop side by side, in the lanes of the processor's vectors.

Any loop of a nest may be the one, outer loops too. Its inner loops then run once for all lanes. What must stay serial
is split, overlapped with its neighbours, or at least has its maths done together.
"""

from ..differentiate import Derivative
from ..ir import Function
from ..ir.simplify import simplify
from ..ir.trace import checked
from ..switches import Switches
from ..tune.forwarding import forward_stores
from .choices import DEEPEST_TILE, Chooser
from .costs import guess_short_loops
from .grouping import group_maths
from .machine import Machine

__all__ = ["Machine", "widen"]

_MOST_WIDENED, _LARGE_PROGRAM = 6000, 12_000  # operations in all, so that a huge program still compiles in fair time


def widen(derivative: Derivative, machine: Machine, switches: Switches) -> None:
    functions, allowance = [*derivative.forward, *derivative.backward], _MOST_WIDENED
    if sum(1 for function in functions for _ in function.body.walk()) > _LARGE_PROGRAM:
        allowance //= 8
    for function in functions:
        guess_short_loops(function)
        chooser = Chooser(function, machine, switches, allowance)
        if allowance > _MOST_WIDENED // 8:
            _rearrange(function, chooser, is_backward=function in derivative.backward)
        if chooser.widen():
            simplify(checked(function, "widen"))
        allowance = chooser.allowance
    group_maths(functions, {*derivative.forward[1:], *derivative.backward[1:]}, machine)


def _rearrange(function: Function, chooser: Chooser, is_backward: bool) -> None:
    chooser.go_upward()
    if chooser.split():
        chooser.forget()
    for _ in range(DEEPEST_TILE if chooser.switches.versioning else 0):
        if not chooser.overlap():
            break
        if is_backward:  # more is now known to be apart
            forward_stores(function)
        simplify(checked(function, "overlap"))
        chooser.forget()
