"""Lists the trips that take a costly branch, and then runs those side by side.

Of the pairs of particles in a block, few are within a cut-off. Under a mask, most lanes of the costly part would idle.
"""

from ..graphs import reachable
from ..ir import I1, I32, I64, Builder, Function, Op, Region, Value, const
from ..ir.simplify import simplify
from .costs import Costs
from .shapes import ACCESSES

_STRIP, _SLACK = 512, 32  # trips, and elements after the list that a whole vector may spill into
_LEAST_COST, _MOST_SHARE = 110, 0.25  # of the branch, and of the rest beside it


def costly_branch(costs: Costs) -> tuple[Op, bool] | None:
    """With the way that it then goes. Only in an inner loop, since an outermost one seldom skips most of its trips."""
    candidate, body = costs.candidate, costs.candidate.loop.body
    is_inner = any(around.loop for around in list(candidate.nest.root.outwards())[1:])
    plain = not any(op.opcode in ("loop", "guard", "append") for op in costs.shapes.ops) and not costs.shapes.private
    if (
        not is_inner
        or not plain
        or candidate.carried.last
        or candidate.carried.contests
        or "listed" in candidate.loop.attrs
    ):
        return None
    written = {op.attrs.get("space") for op in costs.shapes.ops if op.opcode in ACCESSES and op.opcode != "load"}
    for op in (op for op in body.ops if op.opcode == "if" and op.args[0] in costs.shapes.varying):
        cheaper, dearer = sorted(op.regions, key=costs.region)
        deciding = [
            v.op for v in reachable(op.args, lambda v: v.op.args if v.op and v in candidate.nest.local else ()) if v.op
        ]
        simple = not any(
            each.regions or each.attrs.get("space", ()) in written for each in deciding if each in body.ops
        )
        if simple and (cost := costs.region(dearer)) > _LEAST_COST and costs.region(cheaper) < _MOST_SHARE * cost:
            return op, dearer is op.body
    return None


def sift(b: Builder, loop: Op, branch: Op, way: bool, initials: list[Value]) -> Op:
    """Builds a loop over strips, in which the first loop runs the other trips and the second the listed ones."""
    body, limit = loop.body, loop.args[0]
    count, listed = b.alloca(I64.size), b.alloca(I32.size * (_STRIP + _SLACK), 64)

    def trip(index: Value, carried: list[Value], taken: bool) -> list[Value]:
        same = dict(zip(body.params, [index, *carried]))
        for op in body.ops:
            b.region.ops.append(op.clone(same))
            same |= {branch.args[0]: const(I1, taken)} if branch.args[0] in op.results else {}
        return [same.get(value, value) for value in body.yields[1:]]

    with b.loop(b.op("udiv", b.add(limit, _STRIP - 1), _STRIP), *initials) as strips:
        first = b.mul(strips.body.params[0], _STRIP)
        b.store(count, 0)
        with b.loop(b.op("umin", b.sub(limit, first), _STRIP), *strips.body.params[1:]) as sieve:
            position, *carried = sieve.body.params
            same = {body.params[0]: (index := b.add(position, first))}
            needed = set(reachable(branch.args, lambda value: value.op.args if value.op else ()))
            b.region.ops += [op.clone(same) for op in body.ops if not needed.isdisjoint(op.results)]

            def note() -> list[Value]:
                b.emit("append", [count, listed, b.resize(position, I32)], space="listed")
                return carried

            arms = [note, lambda: trip(index, carried, not way)][:: 1 if way else -1]
            sieve.body.yields[1:] = b.branch(same[branch.args[0]], *arms)
        with b.loop(b.load(I64, count), *sieve.results[1:]) as chosen:
            position = b.load(I32, b.offset(listed, b.mul(chosen.body.params[0], I32.size)), space="listed")
            chosen.body.yields[1:] = trip(b.add(b.resize(position, I64), first), chosen.body.params[1:], way)
        sieve.attrs["listed"] = chosen.attrs["listed"] = True  # their trips are known to be independent
        strips.body.yields[1:] = chosen.results[1:]
    simplify(Function("", Region([], [strips], strips.results)))
    return strips
