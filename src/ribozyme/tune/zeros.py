"""Skips a backward loop when every adjoint that enters it is zero, as it is for all but one candidate of a minimum."""

from ..ir import OPCODES, Builder, Const, Float, Function, Op, Value, const
from ..ir.nodes import FALSE

_LINEAR = {"scale": (0,), "fmul": (0,), "fadd": (0, 1), "fneg": (0,), "select": (1, 2), "fpext": (0,), "fptrunc": (0,)}


def skip_zero_adjoints(function: Function) -> None:
    same, used = dict[Value, Value](), {value for _, value in function.body.uses()}
    for region in list(function.body.regions()):
        ops, region.ops = region.ops, []
        for op in ops:
            b = Builder(region, op.location)
            if not (sources := _masked_sources(op, used) if op.opcode == "loop" else None):
                region.ops.append(op)
                continue
            wanted: Value = FALSE
            for source in sources:
                wanted = b.op("or", wanted, b.compare("une", source, 0))
            zeros = [const(result.type, 0) for result in op.results]
            same |= zip(op.results, b.branch(wanted, lambda: b.insert(op.clone({})), lambda: zeros))  # noqa: B023
    function.body.substitute(same)


def _masked_sources(loop: Op, used: set[Value]) -> list[Value] | None:
    """The values from outside that all the loop gives is proportional to, if a branch may have zeroed them."""
    if any(result in used and not isinstance(result.type, Float) for result in loop.results):
        return None  # such as a count, in a replay of the forward sweep
    local, work = loop.body.defined(), loop.results[1:]
    carried: dict[Value, list[Value]] = {}
    for op in [loop, *loop.body.walk()]:
        if op.opcode == "accumulate":
            work.append(op.args[1])
        elif not OPCODES[op.opcode].effect.only_reads:
            return None
        for index, result in enumerate(op.results if op.regions else ()):
            carried[result] = [region.yields[index] for region in op.regions] + op.args[index:][: op.opcode == "loop"]
            carried |= dict.fromkeys(op.body.params[index:][:1], carried[result])
    sources, seen = [], set()
    while work:
        if (value := work.pop()) in seen or not isinstance(value.type, Float) or value is const(value.type, 0):
            continue
        seen.add(value)
        if value in carried:
            work += carried[value]
        elif value not in local and _is_masked(value):
            sources.append(value)
        elif value in local and value.op and value.op.opcode in _LINEAR:
            work += [value.op.args[index] for index in _LINEAR[value.op.opcode]]
        else:
            return None
    return sources


def _is_masked(value: Value, depth: int = 4) -> bool:
    if op := value.made_by("select"):
        return const(value.type, 0) in op.args[1:]
    op = value.made_by(*_LINEAR) if depth and not isinstance(value, Const) else None
    return op is not None and all(_is_masked(op.args[index], depth - 1) for index in _LINEAR[op.opcode])
