"""Lets LLVM reorder plain sums: those whose running total nothing looks at. A compensated sum is not one."""

from collections import defaultdict

from ..ir import Float, Function, Op, Value

Use = tuple[
    Op, int, bool
]  # the operation, the position, and whether the value is yielded to it rather than an argument
_TOTAL_AT = {"fadd": (0, 1), "fsub": (0,), "fmuladd": (2,), "select": (1, 2)}


def reorder_sums(function: Function) -> None:
    uses: dict[Value, list[Use]] = defaultdict(list)
    for op in function.body.walk():
        for index, arg in enumerate(op.args):
            uses[arg].append((op, index, False))
        for index, value in (item for region in op.regions for item in enumerate(region.yields)):
            uses[value].append((op, index, True))
    for loop in (op for op in function.body.walk() if op.opcode == "loop"):
        for position, param in enumerate(loop.body.params):
            for addition in _additions(loop, position, uses) if isinstance(param.type, Float) else ():
                addition.attrs.setdefault("flags", "reassoc")


def _additions(loop: Op, position: int, uses: dict[Value, list[Use]]) -> list[Op]:
    """Follows a carried value through the loop. Returns the additions to it, unless anything else uses it."""
    totals, additions = {loop.body.params[position]: None}, list[Op]()
    for total in (queue := list(totals)):
        for op, index, yielded in uses[total]:
            if op is loop and yielded and (index == position or not uses[loop.body.params[index]]):
                continue
            if not (op.opcode == "if" if yielded else index in _TOTAL_AT.get(op.opcode, ())) or op in additions:
                return []
            additions += [op] * (op.opcode not in ("if", "select"))
            if (result := op.results[index if yielded else 0]) not in totals:
                totals[result] = None
                queue.append(result)
    return additions if loop.body.yields[position] in totals else []
