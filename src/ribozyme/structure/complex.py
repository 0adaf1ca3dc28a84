"""Makes one operation of each part of a complex product.

C computes it by the plain formula, and branches to the run-time library only if both parts are NaN. The derivative is
that of the formula either way, so the branch need not be taped or reversed.
"""

import re

from ..ir import F32, F64, Builder, Function, Op, Region, Value
from ..ir.simplify import simplify

_PRODUCT = re.compile(r"__mul[sd]c3")


def mend_products(function: Function) -> None:
    same: dict[Value, Value] = {}
    for region in list(function.body.regions()):
        ops, region.ops = region.ops, []
        for op in ops:
            if op.opcode == "if" and (found := _product(op)):
                (call, plain, parts), b = found, Builder(region, op.location)
                for result, own, part in zip(op.results, plain, parts):
                    same[result] = b.op("mend", own, *plain, *call.args, part=part, **call.attrs)
            else:
                region.ops.append(op)
    if same:
        function.body.substitute(same)
        simplify(function)


def _product(op: Op) -> tuple[Op, list[Value], list[int]] | None:
    """The library's call, the results without it, and which part each of them is."""
    plain, tested, arm = op.regions[1].yields, set[Value](), Region([], [op], op.results)
    if len(plain) != 2 or plain[0].type not in (F32, F64):
        return None
    while len(branches := [each for each in arm.ops if each.regions]) == 1 and branches[0].opcode == "if":
        (branch,), tests = branches, _tested_for_nan(branches[0].args[0])
        if arm.yields != branch.results or branch.regions[1].ops or branch.regions[1].yields != plain or not tests:
            return None
        if any(each.opcode not in ("fcmp", "and", "select", "if") for each in arm.ops):
            return None
        arm, tested = branch.body, tested | tests
    calls = [each for each in arm.ops if each.opcode not in ("tie", "detach", "fneg")]
    if tested != set(plain) or len(calls) != 1 or not _PRODUCT.fullmatch(calls[0].attrs.get("callee", "")):
        return None
    results = list(map(_untied, arm.yields))
    if set(results) != set(calls[0].results) or not op.body.defined().isdisjoint(calls[0].args):
        return None
    return calls[0], plain, [calls[0].results.index(result) for result in results]


def _tested_for_nan(condition: Value) -> set[Value]:
    test = condition.made_by("fcmp")
    if test and test.attrs["predicate"] == "uno" and test.args[0] is test.args[1]:
        return {test.args[0]}
    both = condition.made_by("and")
    parts = list(map(_tested_for_nan, both.args)) if both else []
    return set().union(*parts) if all(parts) else set()


def _untied(value: Value) -> Value:
    while tie := value.made_by("tie"):
        value = tie.args[0]
    return value
