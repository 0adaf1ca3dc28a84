"""Checks that every value is in scope where it is used, and that types agree."""

from collections.abc import Iterable

from ..errors import InternalError
from .nodes import Const, Function, Op, Region, Symbol, Value
from .opcodes import ARITHMETIC, INTEGER, OPCODES
from .printer import show
from .types import I1, I64, Float, Int, Ptr, Scalar


def verify(function: Function, after: str) -> None:
    """Raises `InternalError`, blaming the step named by `after`."""
    scope: set[Value] = set()

    def require(holds: bool, fault: str) -> None:
        if not holds:
            raise InternalError(f"after {after}: {fault} in\n{show(function)}")

    def in_scope(values: list[Value]) -> bool:
        return all(value in scope or isinstance(value, Const | Symbol) for value in values)

    def define(values: list[Value]) -> None:
        require(scope.isdisjoint(values), "a value is defined twice")
        scope.update(values)

    def check(region: Region) -> None:
        define(region.params)
        for op in region.ops:
            require(op.opcode in OPCODES, f"`{op.opcode}` is no opcode")
            require(in_scope(op.args), f"`{op.opcode}` uses a value that is out of scope")
            require(_well_typed(op), f"the types of `{op.opcode}` disagree")
            require(all(result.op is op for result in op.results), f"`{op.opcode}` has another operation's result")
            for inner in op.regions:
                check(inner)
            define(op.results)
        require(in_scope(region.yields), "a region yields a value that is out of scope")
        scope.difference_update(region.own_values())

    check(function.body)


def _types(values: Iterable[Value]) -> list[Scalar]:
    return [value.type for value in values]


def _well_typed(op: Op) -> bool:
    args, results = _types(op.args), _types(op.results)
    match op.opcode:
        case "if":
            return args == [I1] and len(op.regions) == 2 and all(_types(r.yields) == results for r in op.regions)
        case "guard":
            return args == [I1] and not results
        case "loop":
            carried = args == results == _types(op.body.params)
            return carried and args[0] == I64 and _types(op.body.yields) == [I1, *args[1:]]
        case "select":
            return args[0].lane == I1 and args[1:] == results * 2
        case "icmp" | "fcmp":
            alike = results == [args[0].of(I1)] and args[0] == args[1]
            return alike and isinstance(args[0].lane, Float) == (op.opcode == "fcmp")
        case "ptradd":
            return isinstance(args[0].lane, Ptr) and args == [*results, args[0].of(I64)]
        case "load" | "store" | "accumulate" | "copy" | "fill":
            return isinstance(args[0].lane, Ptr)
        case opcode if opcode in INTEGER:
            return args == results * 2 and isinstance(args[0].lane, Int)
        case opcode if opcode in ARITHMETIC or opcode == "scale":
            return args[:2] == results * 2 and isinstance(args[0].lane, Float)
    return True
