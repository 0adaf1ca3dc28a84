"""Decides how the backward sweep gets each value of the forward sweep that it uses: from the tape, or by computing it
again.

Storing costs bytes times trips. Recomputing costs the operation, and needs its operands in turn. A load that was
overwritten can be repeated only at the price of undoing those writes, and one of a freed block at that of keeping it.
Costs and implications of this shape have an exact cheapest solution, which is a minimum cut.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from math import inf

from ..graphs import Closure, reachable
from ..ir import OPCODES, Const, Effect, Float, Op, Region, Symbol, Value
from ..ir.nodes import integer
from ..ir.simplify import alive
from ..loops.reductions import Carried
from .backward import Halves

# In floating-point additions. A long tape leaves the cache, so a byte of it is dear. That of a fused trip does not.
_PER_STORE, _PER_BYTE, _PER_BYTE_IN_CACHE = 2, 1.25, 0.2
_IF_MOVED = 0.05
_UNKNOWN_TRIPS, _UNKNOWN_BYTES, _MOST_TRIPS, _IF_COLD = 20, 160, 1e12, 1e-4
_SAME_EVERY_TIME = {"fadd", "fsub", "fmul", "fdiv", "fneg", "fabs", "sqrt", "select", "fpext", "fptrunc", "freeze"}


@dataclass(frozen=True)
class Options:
    """What may be done again in the backward sweep, besides pure operations."""

    loads: dict[Op, list[Hashable]]  # each with its needs: the writes to undo first, and the blocks to keep
    partials: set[Op]
    late: set[Op]  # allocations of shadows that only the backward sweep uses
    unborn: set[Value]  # addresses in those, which do not exist in the forward sweep
    in_lanes: float  # the share of its cost that is left to an operation in a loop that can be widened


@dataclass(frozen=True)
class Plan:
    recomputed: frozenset[Op]
    met: frozenset[Hashable]  # the needs of loads
    params: frozenset[int]  # the positions of the parameters that the backward half must be given again
    stored: dict[Value, float]  # with the price of each
    prices: dict[Hashable, float]  # of every need


def plan(halves: Halves, options: Options, passed: Sequence[Value] = ()) -> Plan:
    """`passed` are the values that the backward halves of callees ask for."""
    body, per_byte = halves.forward.body, _PER_BYTE_IN_CACHE if halves.fused else _PER_BYTE
    trips = frequencies(body)
    frequency = {value: count for region, count in trips.items() for value in region.own_values()}
    indices = {region.params[0] for region in trips if region.params and region is not body}
    in_lanes = {} if halves.fused else _in_lanes(trips, options.in_lanes)
    problem: Closure[Hashable] = Closure()

    wanted = list(passed)
    for fact in [*passed, *halves.promised]:
        problem.require(fact)
    for op, value in halves.backward.body.uses():
        if value in frequency:
            wanted.append(value)
            problem.unless(halves.undoing[op], value) if op in halves.undoing else problem.require(value)
    prices = _prices(halves, trips, per_byte)
    for need, price in prices.items():
        problem.charge(need, price)

    def operands(value: Value) -> list[Value]:
        return [arg for arg in value.op.args if arg in frequency] if value.op and _can_repeat(value.op, options) else []

    candidates = reachable((value for value in wanted if value in frequency), operands)
    # What the forward sweep would compute only for the tape's sake costs no more in the backward sweep.
    anyway = alive(
        halves.forward, (value for value in candidates if not value.op or not _can_repeat(value.op, options))
    )
    at_hand, storing = set(body.own_values() if halves.fused else ()), dict[Value, float]()
    for value in (value for value in candidates if value not in indices and value not in body.params):
        each = inf if value in options.unborn else 0 if value in at_hand else _PER_STORE + per_byte * value.type.size
        op, storing[value] = value.op, frequency[value] * each
        if not op or not _can_repeat(op, options):
            problem.charge(value, storing[value])
            continue
        problem.unless(value, op, storing[value])
        share = _IF_MOVED if op not in anyway else in_lanes.get(op, 1)
        problem.charge(op, frequency[value] * OPCODES[op.opcode].cost * share)
        for needed in [*operands(value), *options.loads.get(op, ())]:
            problem.unless(op, needed)

    chosen = problem.solve()
    return Plan(
        frozenset(fact for fact in chosen if isinstance(fact, Op)),
        frozenset(fact for fact in chosen if isinstance(fact, tuple)),
        frozenset(index for index, param in enumerate(body.params) if param in chosen),
        {value: price for value, price in storing.items() if value in chosen and value.op not in chosen},
        prices,
    )


def _prices(halves: Halves, trips: dict[Region, float], per_byte: float) -> dict[Hashable, float]:
    prices: dict[Hashable, float] = defaultdict(float)
    for region, count in trips.items():
        for op in region.ops:
            if op in halves.undoing and op.opcode in ("load", "copy"):
                copied = 0 if op.opcode == "load" else integer(op.args[2]) or _UNKNOWN_BYTES
                prices[halves.undoing[op]] += count * (_PER_STORE + per_byte * copied)
            elif "keepable" in op.attrs and op.results and not (halves.fused and region is halves.forward.body):
                prices[op.attrs["keepable"]] += count * per_byte * (integer(op.args[0]) or _UNKNOWN_BYTES)
    return prices


def frequencies(body: Region) -> dict[Region, float]:
    """A guess at how often each region runs."""
    trips = {body: 1.0}
    for region in (queue := [body]):
        for op in (op for op in region.ops if op.opcode in ("if", "loop")):
            known = max(integer(op.args[0]) or 0, 0) if op.counted else 0
            factor = 0.75 if op.opcode == "if" else known or _UNKNOWN_TRIPS
            if op.attrs.get("cold") and trips[region] >= 1:
                factor *= _IF_COLD
            trips |= dict.fromkeys(op.regions, max(min(trips[region] * factor, _MOST_TRIPS), 1e-9))
            queue += op.regions
    return trips


def _in_lanes(trips: dict[Region, float], share: float) -> dict[Op, float]:
    """What is left of the cost of each operation in a loop that is likely to be widened. An inner one may be short."""
    shares: dict[Op, float] = {}
    for op, count in ((op, count) for region, count in trips.items() for op in region.ops if op.counted):
        inside = list(op.body.walk(guards=False))
        if not any(inner.opcode in ("loop", "call") for inner in inside) and not Carried(op).serial:
            shares |= dict.fromkeys(inside, share if count <= 1 else 2.2 * share)
    return shares


def _can_repeat(op: Op, options: Options) -> bool:
    facts = OPCODES[op.opcode]
    if facts.effect is not Effect.PURE:
        return op in options.loads or op in options.late
    # A recomputed value must never steer a branch or an index differently from the forward sweep.
    return op in options.partials or steers_reliably(op)


def steers_reliably(op: Op) -> bool:
    return not OPCODES[op.opcode].jumps or all(_is_reproducible(arg, 6) for arg in op.args)


def _is_reproducible(value: Value, depth: int) -> bool:
    """Vector maths and fused operations may round differently from one place to the next."""
    op = value.op
    if isinstance(value, Const | Symbol) or not isinstance(value.type, Float) or not op:
        return True
    if OPCODES[op.opcode].effect is not Effect.PURE or OPCODES[op.opcode].jumps or op.opcode in ("sitofp", "uitofp"):
        return True
    return depth > 0 and op.opcode in _SAME_EVERY_TIME and all(_is_reproducible(arg, depth - 1) for arg in op.args)
