"""Attaches the rules of functions that are known by name, at the markers that `prepare.named` left."""

from ..ir import Builder, Value
from ..ir.nodes import Symbol
from ..ir.terms import Term
from ..ir.types import Struct
from ..llvm.syntax import Prototype, Typed
from ..prepare.named import DETACH, RULE, WHERE
from ..rules import RULES, Result


def expand_marker(b: Builder, name: str, args: list[Value], abi: Prototype) -> list[Value] | None:
    if (name := name.strip('"')).startswith(DETACH):
        return [b.op("detach", *args)]
    if not name.startswith((RULE, WHERE)):
        return None
    _, _, key, index, _ = name.split(".")
    rule, terms = RULES[key][int(index)], [Term(b, arg) for arg in args]
    if rule.where and name.startswith(WHERE):
        return [rule.where(*terms).value]

    adapter, results = args[0], abi.result.type
    assert rule.formula and isinstance(adapter, Symbol) and isinstance(results, Struct)
    outputs, rest = terms[1 : 1 + len(results.fields)], terms[1 + len(results.fields) :]
    arguments, flags = rest[: rule.arity], rest[rule.arity :]

    def again(*others: Term) -> list[Term]:
        values = [term.value for term in (*others, *flags)]
        plain = Prototype(abi.result, tuple(Typed(value.type) for value in values))
        found = b.emit("intrinsic", values, [y.value.type for y in outputs], callee=adapter.name, abi=plain)
        return [Term(b, value) for value in found]

    stated = rule.formula(Result(b, outputs[0].value, outputs, again), *arguments)
    tied = [y.value for y in outputs]
    for at, (y, partials) in enumerate(zip(outputs, stated if isinstance(stated, tuple) else [stated])):
        for argument, slope in [(partials, 1)] if isinstance(partials, Term) else zip(arguments, partials):
            y = y if slope is None else y.tied(argument, slope)
        tied[at] = y.value
    return tied
