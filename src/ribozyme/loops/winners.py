"""A minimum or a maximum needs only its winner.

The loop that searches is left with no derivative, and notes which trip won. That trip is then run once more, only for
the sake of its derivative.
"""

from ..ir import I64, OPCODES, Builder, Float, Function, Op, Region, Value, const
from ..ir.simplify import alive, simplify
from .reductions import Carried

# Which way each goes, and whether its first argument wins a tie. See `partials`.
_EXTREMA = {"fmax": ("og", True), "maximumnum": ("og", True), "fmin": ("ol", False), "minimumnum": ("ol", False)}


def isolate_winners(function: Function) -> None:
    changed = False
    for region in reversed(list(function.body.regions())):
        ops, region.ops = region.ops, []
        for op in ops:
            if op.counted and not op.attrs.get("cold") and _only_reads(op.body):
                changed |= _isolate(op, Builder(region, op.location))
            else:
                region.ops.append(op)
    if changed:
        simplify(function)


def _only_reads(region: Region) -> bool:
    return all(OPCODES[op.opcode].effect.only_reads and "volatile" not in op.attrs for op in region.walk(guards=False))


def _isolate(loop: Op, b: Builder) -> bool:
    body, carried, inside = loop.body, Carried(loop), Builder(loop.body, loop.location)
    searches = [(contest.position, contest.candidate, contest.test) for contest in carried.contests]
    for position, reduction in carried.reductions.items():
        if reduction.by in _EXTREMA and reduction.steps == [step := body.yields[position].op] and step:
            searches.append((position, step.args[step.args[0] is body.params[position]], step))
    trip = loop.clone({}).body if searches else body
    searches = [search for search in searches if _stands_alone(loop, search[1])]
    winners = [
        (position, _note_winner(b, inside, loop, position, candidate, op)) for position, candidate, op in searches
    ]
    initials = loop.args[:]
    for position, candidate, op in searches:
        loop.args[position] = b.op("detach", loop.args[position])
        _detach(body, candidate, [op, body.yields[position].op])
    b.region.ops.append(loop)
    for position, winner in winners:
        result, loop.results[position] = loop.results[position], Value(initials[position].type, loop)
        again = _run_again(b, trip, position, loop.results[winner], initials[position])
        tie = Op("tie", [loop.results[position], again, const(result.type, 1)], location=loop.location)
        tie.adopt([result])
        b.region.ops.append(tie)
    return bool(winners)


def _stands_alone(loop: Op, candidate: Value) -> bool:
    """Whether a trip can work out its candidate with nothing from the trips before."""
    ops = [op for op in loop.body.ops if op.opcode != "guard"]
    needed = alive(Function("", Region([], ops, [candidate])))
    return isinstance(candidate.type, Float) and needed.isdisjoint(loop.body.params[1:])


def _note_winner(before: Builder, b: Builder, loop: Op, position: int, candidate: Value, op: Op) -> int:
    """Makes the loop carry the index of the best trip so far, or -1. Returns its position."""
    body, wins = loop.body, op.result
    if op.opcode in _EXTREMA:  # these pass over a NaN, which a comparison would never replace
        way, first_wins_ties = _EXTREMA[op.opcode]
        initial, worst = loop.args[position], float("-inf" if way == "og" else "inf")
        start = before.select(before.compare("uno", initial, initial), worst, initial)
        best = loop.carry(before.op("detach", start))
        candidate, ties = b.op("detach", candidate), first_wins_ties == (op.args[0] is candidate)
        wins = b.compare(way + ("e" if ties else "t"), candidate, body.params[best])
        body.yields[best] = b.select(wins, candidate, body.params[best])
    winner = loop.carry(const(I64, -1))
    body.yields[winner] = b.select(wins, body.params[0], body.params[winner])
    return winner


def _detach(body: Region, candidate: Value, users: list[Op | None]) -> None:
    detached = Op("detach", [candidate], [candidate.type])
    body.ops.insert(min(body.ops.index(op) for op in users if op), detached)
    for op in filter(None, users):
        op.args = [detached.result if arg is candidate else arg for arg in op.args]


def _run_again(b: Builder, trip: Region, position: int, winner: Value, initial: Value) -> Value:
    step = trip.yields[position].op
    assert step
    candidate = next(arg for arg in step.args[step.opcode == "select" :] if arg is not trip.params[position])

    def won() -> list[Value]:
        copies = {trip.params[0]: winner} | {param: const(param.type, 0) for param in trip.params[1:]}
        b.region.ops += [op.clone(copies) for op in trip.ops]
        for region in b.region.regions():  # the search has been past them all
            region.ops = [op for op in region.ops if op.opcode != "guard"]
        return [copies.get(candidate, candidate)]

    return b.branch(b.compare("sge", winner, 0), won, lambda: [initial])[0]
