"""Rewrites finished derivatives so that LLVM can vectorise their loops."""

from ..ir import Function
from ..ir.simplify import simplify
from ..ir.trace import checked
from .sums import reorder_sums

STEPS = [reorder_sums]


def tune(function: Function) -> None:
    for step in STEPS:
        step(function)
        simplify(checked(function, step.__name__))
