"""Reads and structures every function that an entry point can call on a path that returns."""

from dataclasses import dataclass

from ..graphs import reachable
from ..ir import Function, Op
from ..ir.simplify import simplify
from ..ir.trace import checked
from ..llvm.syntax import quote, unquote
from ..llvm.text import ModuleText
from ..read import Callees, read_function
from .complex import mend_products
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
        return self.functions.get(_name(op.attrs["callee"], "unwinds" in op.attrs)) if op.opcode == "call" else None


def _name(symbol: str, unwinding: bool) -> str:
    return quote(f"{unquote(symbol)}.unwinding") if unwinding else symbol


def structure_program(module: ModuleText, entry: str, callees: Callees) -> Program:
    functions: dict[str, Function] = {}

    def readable(op: Op) -> bool:
        entity = module.entities.get(op.attrs["callee"]) if op.opcode == "call" else None
        if not entity or not entity.is_function or not entity.defined:
            return False
        prototype = module.prototype(entity.name)
        return prototype.fixed is None and "abi" in op.attrs and prototype.shape == op.attrs["abi"].shape

    def read(form: tuple[str, bool]) -> list[tuple[str, bool]]:
        function = functions[_name(*form)] = structure(read_function(module, form[0], callees, form[1]))
        function.name = _name(*form)
        checked(function, "structure")
        for step in (simplify, mend_products, count_loops, mark_rounding):
            step(function)
            checked(function, step.__name__)
        return [(op.attrs["callee"], "unwinds" in op.attrs) for op in function.body.walk(guards=False) if readable(op)]

    reachable([(entry, False)], read)
    return Program(module, functions, functions[entry])
