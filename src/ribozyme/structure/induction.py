"""Rewrites induction variables in terms of the loop's index, and counts a loop's trips before it starts.

A backward sweep can then work out any index or address from the trip it is in, and need not store it.
"""

from functools import reduce

from ..ir import I64, Builder, Function, Int, Op, Ptr, Region, Value, const
from ..ir.fold import NEGATED, connective
from ..ir.nodes import FALSE, TRUE, integer
from ..ir.simplify import defined_arm, simplify

_SWAPPED = str.maketrans("lg", "gl")


def count_loops(function: Function) -> None:
    for rewrite in (_assume_going_on, _index_inductions, _index_followers, _count_trips):
        replacements: dict[Value, Value] = {}
        for region in list(function.body.regions()):
            ops, region.ops = region.ops, []
            for op in ops:
                if op.opcode == "loop":
                    rewrite(op, Builder(region, op.location), replacements)
                region.ops.append(op)
        function.body.substitute(replacements)
        simplify(function)


def _conjuncts(b: Builder, condition: Value, way: bool = True) -> list[Value]:
    """Conditions that all hold just when this one goes that way. One may be poison if another before it fails."""
    every, parts = connective(condition, way)
    if every and parts:
        return [*_conjuncts(b, part, wanted) for part, wanted in parts]
    return [condition if way else b.invert(condition)]


def _all_of(b: Builder, conditions: list[Value]) -> Value:
    return reduce(lambda first, second: b.select(first, second, FALSE), conditions) if conditions else TRUE


def _assume_going_on(loop: Op, before: Builder, _: dict[Value, Value]) -> None:
    """An inclusive range steps by `i < last`, which is 1 whenever there is another trip."""
    body, b = loop.body, Builder(loop.body, loop.location)
    known: dict[object, Value] = {}

    def settled(value: Value, depth: int = 4) -> Value:
        if not depth or not (op := value.made_by("icmp", "zext", "add", "select")):
            return value
        if found := known.get((op.attrs.get("predicate"), *op.args)):
            return found
        args = [settled(arg, depth - 1) for arg in op.args]
        return value if args == op.args else b.emit(op.opcode, args, [value.type], **op.attrs)[0]

    conditions = []
    for condition in _conjuncts(b, body.yields[0]):
        conditions.append(settled(condition))
        if test := condition.made_by("icmp"):
            known[test.attrs["predicate"], *test.args], known[NEGATED[test.attrs["predicate"]], *test.args] = (
                TRUE,
                FALSE,
            )
    if len(conditions) > 1:
        body.yields[0] = _all_of(b, conditions)
        for position in range(1, len(body.yields)):
            if (simpler := settled(last := body.yields[position])) is not last:
                body.yields[kept := loop.carry(loop.args[position])], body.yields[position] = last, simpler
                loop.results[position], loop.results[kept] = loop.results[kept], loop.results[position]


def _index_inductions(loop: Op, before: Builder, replacements: dict[Value, Value]) -> None:
    body, local = loop.body, loop.body.defined()
    b = Builder(Region(), loop.location)
    for initial, param, following in list(zip(loop.args, body.params, body.yields))[1:]:
        if not isinstance(param.type, Int | Ptr) or not 8 <= param.type.bits <= 64:
            continue
        total, exact, inside = before.add(0, 0), True, True
        while (following := defined_arm(following)) is not param and (op := following.made_by("add", "sub", "ptradd")):
            following, step = op.args if op.args[0] in local or op.opcode == "sub" else op.args[::-1]
            if not (fixed := _invariant(step, local, before)):
                following = op.result
                break
            total = before.op("sub" if op.opcode == "sub" else "add", total, before.resize(fixed, I64, signed=True))
            inside &= "inbounds" in op.attrs.get("flags", "")
            exact &= op.opcode == "ptradd" or "nsw" in op.attrs.get("flags", "")
        if following is not param or integer(total) == 0:
            continue
        flags = "nsw" if exact else ""
        distance = b.op("mul", body.params[0], total, flags=flags)
        if isinstance(param.type, Ptr):
            replacements[param] = b.offset(initial, distance, "inbounds" * inside)
        else:
            wide = b.op("add", distance, before.resize(initial, I64, signed=True), flags=flags)
            replacements[param] = b.cast("trunc", wide, param.type, flags=flags)
    body.ops[:0] = b.region.ops


def _index_followers(loop: Op, before: Builder, replacements: dict[Value, Value]) -> None:
    """In a loop up to `i + 1 < n`, LLVM counts `i + 1`, and `i` is what that was on the trip before."""
    body, local, b = loop.body, loop.body.defined(), Builder(Region(), loop.location)
    for initial, param, following in list(zip(loop.args, body.params, body.yields))[1:]:
        if isinstance(param.type, Int) and param.type.bits <= 64 and (found := affine(following, loop, local, before)):
            start, step = found
            if integer(step) and before.sub(start, step) is initial:
                replacements[param] = b.add(b.mul(b.resize(body.params[0], param.type), step), initial)
    body.ops[:0] = b.region.ops


def _invariant(value: Value, local: set[Value], before: Builder) -> Value | None:
    """The reader scales an index inside the loop, even if the index is from outside."""
    if value not in local:
        return value
    op = value.made_by("mul")
    return before.mul(*op.args) if op and local.isdisjoint(op.args) else None


def _count_trips(loop: Op, b: Builder, _: dict[Value, Value]) -> None:
    """Each condition for going on that is a bound on an induction becomes part of the limit."""
    inside, local, others = Builder(loop.body, loop.location), loop.body.defined(), []
    may_fail = any(op.opcode in ("guard", "call") for op in loop.body.walk(guards=False))
    for condition in (conditions := _conjuncts(inside, loop.body.yields[0])):
        test = condition.made_by("icmp")
        if trips := test and _trips(test, loop, local, b, alone=len(conditions) == 1 and not may_fail):
            if integer(loop.args[0]) != -1:  # a count of 2**64 has wrapped around to 0
                trips = b.add(b.op("umin", b.sub(loop.args[0], 1), b.op("freeze", b.sub(trips, 1))), 1)
            loop.args[0] = trips
        else:
            others.append(condition)
    loop.body.yields[0] = _all_of(inside, others)


def _trips(test: Op, loop: Op, local: set[Value], b: Builder, alone: bool) -> Value | None:
    """A test that is not `alone` in ending the loop may never fail, and then gives -1, which is no limit."""
    (moving, bound), predicate = test.args, test.attrs["predicate"]
    if bound in local:
        moving, bound, predicate = bound, moving, predicate.translate(_SWAPPED)
    progression = None if bound in local else affine(moving, loop, local, b)
    if not progression or bound.type.bits > 64 or predicate == "eq":
        return None
    (start, stride), step, inclusive = progression, integer(progression[1]), predicate[1:] in ("le", "ge")
    if step is None:
        # A signed one would overflow if it went the other way, and chunks are taken while a whole one is left.
        rising, chunks = predicate[1] == "l", predicate == "uge" and _is_minus(stride, bound)
        if bound.type.bits < 64 or not (predicate[0] == "s" or chunks):
            return None
        size = b.op("umax", forwards := stride if rising else b.sub(0, stride), 1)
        endless = FALSE if alone or chunks else b.compare("sle", forwards, 0)
    else:
        # Only a unit step up to a strict bound is sure not to wrap around. With 64 bits no program lives to see it end.
        rising, size, endless = step > 0, const(I64, abs(step)), FALSE
        towards = step and (predicate == "ne" or predicate[1] == ("l" if rising else "g"))
        if not towards or (bound.type.bits < 64 and (abs(step) != 1 or inclusive)):
            return None
    distance = b.sub(*map(b.as_integer, (bound, start) if rising else (start, bound)))
    may_miss = step and not alone and not isinstance(bound.type, Ptr) and (abs(step) != 1 or inclusive)
    if predicate == "ne":
        missed = b.compare("ne", b.op("urem", distance, size), 0) if may_miss else FALSE
        return b.select(missed, -1, b.add(b.op("udiv", b.resize(distance, I64), size), 1))
    more = b.op("udiv", b.resize(b.sub(distance, int(not inclusive)), I64), size)
    if step and may_miss and predicate in ("ugt", "uge") and (integer(bound) or 0) + (not inclusive) < -step:
        endless = b.compare("ult", b.sub(start, b.mul(more, size)), size)  # the next step passes zero
    return b.select(b.compare(NEGATED[predicate], start, bound), 1, b.select(endless, -1, b.add(more, 2)))


def _is_minus(value: Value, other: Value) -> bool:
    return (op := value.made_by("sub")) is not None and op.args == [const(I64, 0), other]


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
