"""Reads and structures every function that an entry point can call on a path that returns."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..graphs import reachable
from ..ir import Function, Op
from ..ir.simplify import simplify
from ..ir.trace import checked
from ..llvm.text import ModuleText
from ..read import read_function
from .induction import count_loops
from .regions import structure
from .rounding import mark_rounding


@dataclass
class Program:
    """Whatever was not read, or needs no derivative, is called as it stands in `module`."""

    module: ModuleText
    functions: dict[str, Function]
    entry: Function

    def callee(self, op: Op) -> Function | None:
        return self.functions.get(op.attrs["callee"]) if op.opcode == "call" else None


def structure_program(module: ModuleText, entry: str, targets: Sequence[str]) -> Program:
    """`targets` are the functions that an indirect call may reach."""
    functions: dict[str, Function] = {}

    def readable(op: Op) -> bool:
        entity = module.entities.get(op.attrs["callee"]) if op.opcode == "call" else None
        if not entity or not entity.is_function or not entity.defined:
            return False
        prototype = module.prototype(entity.name)
        return prototype.fixed is None and prototype.shape == op.attrs["abi"].shape

    def read(name: str) -> list[str]:
        function = functions[name] = checked(structure(read_function(module, name, targets)), "structure")
        for step in (simplify, count_loops, mark_rounding):
            step(function)
            checked(function, step.__name__)
        return [op.attrs["callee"] for op in function.body.walk(guards=False) if readable(op)]

    reachable([entry], read)
    return Program(module, functions, functions[entry])
