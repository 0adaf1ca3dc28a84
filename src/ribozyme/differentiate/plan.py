"""Decides how the backward sweep gets each value of the forward sweep that it uses: from the tape, or by computing it
again.

Storing costs bytes times trips. Recomputing costs the operation, and needs its operands in turn. A load that was
overwritten can be repeated only at the price of undoing every such write to its class. Costs and implications of this
shape have an exact cheapest solution, which is a minimum cut.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf

from ..analyse import MemoryClass
from ..graphs import Closure, reachable
from ..ir import OPCODES, Const, Effect, Float, Op, Region, Symbol, Value
from ..ir.nodes import integer
from ..ir.simplify import alive
from .backward import Halves

# In floating-point additions. A long tape leaves the cache, so a byte of it is dear.
_PER_STORE, _PER_BYTE = 2, 1.25
_IF_MOVED = 0.05
_UNKNOWN_TRIPS, _UNKNOWN_BYTES, _MOST_TRIPS = 20, 160, 1e12
_SAME_EVERY_TIME = {"fadd", "fsub", "fmul", "fdiv", "fneg", "fabs", "sqrt", "select", "fpext", "fptrunc", "freeze"}


@dataclass(frozen=True)
class Options:
    """What may be done again in the backward sweep, besides pure operations."""

    loads: dict[Op, MemoryClass | None]  # with the class whose writes must be undone first, if any
    partials: set[Op]
    late: set[Op]  # allocations of shadows that only the backward sweep uses
    unborn: set[Value]  # addresses in those, which do not exist in the forward sweep


@dataclass(frozen=True)
class Plan:
    recomputed: frozenset[Op]
    undone: frozenset[MemoryClass]
    params: frozenset[int]  # the positions of the parameters that the backward half must be given again


def uses(region: Region) -> Iterator[tuple[Op | None, Value]]:
    for inner in region.regions():
        yield from ((None, value) for value in inner.yields)
        yield from ((op, value) for op in inner.ops for value in op.args)


def plan(halves: Halves, options: Options, passed: list[Value]) -> Plan:
    """`passed` are the values that the backward halves of callees ask for."""
    body = halves.forward.body
    trips = _frequencies(body)
    frequency = {value: count for region, count in trips.items() for value in region.own_values()}
    indices = {region.params[0] for region in trips if region.params and region is not body}
    problem: Closure[object] = Closure()

    wanted = list(passed)
    for value in passed:
        problem.require(value)
    for op, value in uses(halves.backward.body):
        if value in frequency:
            wanted.append(value)
            problem.unless(halves.undoing[op], value) if op in halves.undoing else problem.require(value)
    for region, count in trips.items():
        for op in (op for op in region.ops if op in halves.undoing and op.opcode in ("load", "copy")):
            copied = 0 if op.opcode == "load" else integer(op.args[2]) or _UNKNOWN_BYTES
            problem.charge(halves.undoing[op], count * (_PER_STORE + _PER_BYTE * copied))

    def operands(value: Value) -> list[Value]:
        return [arg for arg in value.op.args if arg in frequency] if value.op and _can_repeat(value.op, options) else []

    candidates = reachable((value for value in wanted if value in frequency), operands)
    # What the forward sweep would compute only for the tape's sake costs no more in the backward sweep.
    anyway = alive(
        halves.forward, (value for value in candidates if not value.op or not _can_repeat(value.op, options))
    )
    for value in candidates:
        if value in indices or value in body.params:
            continue
        op, storing = value.op, inf if value in options.unborn else _PER_STORE + _PER_BYTE * value.type.size
        if not op or not _can_repeat(op, options):
            problem.charge(value, frequency[value] * storing)
            continue
        problem.unless(value, op, frequency[value] * storing)
        problem.charge(op, frequency[value] * OPCODES[op.opcode].cost * (1 if op in anyway else _IF_MOVED))
        for needed in [*operands(value), *filter(None, [options.loads.get(op)])]:
            problem.unless(op, needed)

    chosen = problem.solve()
    return Plan(
        frozenset(fact for fact in chosen if isinstance(fact, Op)),
        frozenset(fact for fact in chosen if isinstance(fact, MemoryClass)),
        frozenset(index for index, param in enumerate(body.params) if param in chosen),
    )


def _frequencies(body: Region) -> dict[Region, float]:
    trips = {body: 1.0}
    for region in (queue := [body]):
        for op in (op for op in region.ops if op.opcode in ("if", "loop")):
            factor = 0.75 if op.opcode == "if" else max(integer(op.args[0]) or 0, 0) or _UNKNOWN_TRIPS
            trips |= dict.fromkeys(op.regions, max(min(trips[region] * factor, _MOST_TRIPS), 1e-3))
            queue += op.regions
    return trips


def _can_repeat(op: Op, options: Options) -> bool:
    facts = OPCODES[op.opcode]
    if facts.effect is not Effect.PURE:
        return op in options.loads or op in options.late
    # A recomputed value must never steer a branch or an index differently from the forward sweep.
    return not facts.jumps or op in options.partials or all(_is_reproducible(arg, 6) for arg in op.args)


def _is_reproducible(value: Value, depth: int) -> bool:
    """Vector maths and fused operations may round differently from one place to the next."""
    op = value.op
    if isinstance(value, Const | Symbol) or not isinstance(value.type, Float) or not op:
        return True
    if OPCODES[op.opcode].effect is not Effect.PURE or OPCODES[op.opcode].jumps or op.opcode in ("sitofp", "uitofp"):
        return True
    return depth > 0 and op.opcode in _SAME_EVERY_TIME and all(_is_reproducible(arg, depth - 1) for arg in op.args)
