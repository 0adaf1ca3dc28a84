"""Rewrites induction variables in terms of the loop's index, and counts a loop's trips before it starts.

A backward sweep can then work out any index or address from the trip it is in, and need not store it.
"""

from ..ir import I64, Builder, Function, Int, Op, Ptr, Region, Value, const
from ..ir.fold import NEGATED
from ..ir.nodes import TRUE, integer
from ..ir.simplify import defined_arm, simplify

_SWAPPED = str.maketrans("lg", "gl")


def count_loops(function: Function) -> None:
    for rewrite in (_index_inductions, _count_trips):
        replacements: dict[Value, Value] = {}
        for region in list(function.body.regions()):
            ops, region.ops = region.ops, []
            for op in ops:
                if op.opcode == "loop":
                    rewrite(op, Builder(region, op.location), replacements)
                region.ops.append(op)
        function.body.substitute(replacements)
        simplify(function)


def _index_inductions(loop: Op, before: Builder, replacements: dict[Value, Value]) -> None:
    body, local = loop.body, loop.body.defined()
    b = Builder(Region(), loop.location)
    for initial, param, following in list(zip(loop.args, body.params, body.yields))[1:]:
        if not isinstance(param.type, Int | Ptr) or not 8 <= param.type.bits <= 64:
            continue
        steps, exact = list[Value](), True
        while (following := defined_arm(following)) is not param and (op := following.made_by("add", "ptradd")):
            following, step = op.args if op.args[0] in local else op.args[::-1]
            if step in local:
                following = op.result
                break
            steps.append(step)
            exact &= op.opcode == "ptradd" or "nsw" in op.attrs.get("flags", "")
        if following is not param or not steps:
            continue
        flags, total = "nsw" if exact else "", before.add(0, 0)
        for step in steps:
            total = before.add(total, before.resize(step, I64, signed=True))
        distance = b.op("mul", body.params[0], total, flags=flags)
        if isinstance(param.type, Ptr):
            replacements[param] = b.offset(initial, distance)
        else:
            wide = b.op("add", distance, before.resize(initial, I64, signed=True), flags=flags)
            replacements[param] = b.cast("trunc", wide, param.type, flags=flags)
    body.ops[:0] = b.region.ops


def _count_trips(loop: Op, b: Builder, _: dict[Value, Value]) -> None:
    if not (test := loop.body.yields[0].made_by("icmp")) or integer(loop.args[0]) != -1:
        return
    local, (moving, bound), predicate = loop.body.defined(), test.args, test.attrs["predicate"]
    if bound in local:
        moving, bound, predicate = bound, moving, predicate.translate(_SWAPPED)
    progression = None if bound in local else affine(moving, loop, local, b)
    if not progression or not (step := integer(progression[1])) or bound.type.bits > 64:
        return
    start = progression[0]
    # Only a unit step up to a strict bound is sure not to wrap around. With 64 bits no program lives to see it.
    inclusive = predicate[1:] in ("le", "ge")
    towards = predicate == "ne" or predicate[1] == ("l" if step > 0 else "g")
    if not towards or (bound.type.bits < 64 and (abs(step) != 1 or inclusive)):
        return
    distance = b.sub(*map(b.as_integer, (bound, start) if step > 0 else (start, bound)))
    if predicate == "ne":
        trips = b.add(b.op("udiv", b.resize(distance, I64), abs(step)), 1)
    else:
        more = b.op("udiv", b.resize(b.sub(distance, int(not inclusive)), I64), abs(step))
        trips = b.select(b.compare(NEGATED[predicate], start, bound), 1, b.add(more, 2))
    loop.args[0], loop.body.yields[0] = trips, TRUE


def affine(value: Value, loop: Op, local: set[Value], b: Builder) -> tuple[Value, Value] | None:
    """A value's start and its step from trip to trip, both built before the loop. `local` is what the loop defines."""
    if value not in local:
        return value, const(Int(value.type.bits), 0)
    if value is loop.body.params[0]:
        return const(I64, 0), const(I64, 1)
    if not (op := value.made_by("add", "sub", "ptradd", "mul", "shl", "trunc", "or")):
        return None
    if op.opcode == "or" and "disjoint" not in op.attrs.get("flags", ""):
        return None
    if not all(parts := [affine(arg, loop, local, b) for arg in op.args]):
        return None
    starts, steps = zip(*filter(None, parts))
    if op.opcode == "trunc":
        return b.resize(starts[0], value.type), b.resize(steps[0], value.type)
    if op.opcode not in ("mul", "shl"):
        opcode = "add" if op.opcode == "or" else op.opcode
        return b.emit(opcode, starts, [value.type])[0], b.op("sub" if opcode == "sub" else "add", *steps)
    if integer(steps[1]) == 0:
        return b.op(op.opcode, *starts), b.op(op.opcode, steps[0], starts[1])
    return (b.mul(*starts), b.mul(steps[1], starts[0])) if op.opcode == "mul" and integer(steps[0]) == 0 else None
