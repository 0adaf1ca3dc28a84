"""Lets LLVM reorder the sums that nothing looks at on the way."""

from ..ir import Function
from ..loops.reductions import Carried


def reorder_sums(function: Function) -> None:
    for loop in (op for op in function.body.walk() if op.opcode == "loop" and len(op.args) > 1):
        for reduction in Carried(loop).reductions.values():
            for step in reduction.steps if reduction.by == "fadd" else ():
                step.attrs.setdefault("flags", "reassoc")
