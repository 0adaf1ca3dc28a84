"""Guesses at the time of a loop, as it is and in lanes.

The unit is one floating-point addition, or one vector of them.
"""

from collections.abc import Callable
from math import prod

from ..ir import OPCODES, Const, Float, Function, Op, Region, Value
from ..ir.nodes import integer
from ..ir.opcodes import TRANSCENDENTAL
from ..ir.simplify import base
from ..loops.ranges import Nest
from ..loops.sites import Site
from .arithmetic import DIVISIONS, formula, is_native
from .bundles import Bundle, Pattern
from .candidates import Candidate
from .shapes import ACCESSES, moved

_TYPICAL_TRIPS, _PER_TRIP, _LATENCY = 24, 0.7, 13
_ACROSS_LANES, _PER_TEST, _TO_START, _PER_FORMULA, _IF_RAGGED = 10, 1.5, 12, 30, 1.3


def trips(loop: Op, unknown: float = _TYPICAL_TRIPS) -> float:
    if known := max(integer(loop.args[0]) or 0, 0):
        return min(known, 1e6 if loop.counted else unknown)
    return unknown * float(loop.attrs.get("share", 1))


def serial_cost(loop: Op, of_loop: Callable[[Op], float]) -> float:
    """Of one trip, as it is. A sum must wait for the last addition."""
    waits = any(isinstance(arg.type, Float) for arg in loop.args)
    return max(scalar_cost(loop.body, of_loop), _LATENCY * waits)


def guess_short_loops(function: Function) -> None:
    """A loop over a triangle is half as long as usual. One over `double x[MAX_SPECIES]` fills about half of it."""
    nest, bounds = Nest(top := Site(function.body)), dict[Value, float]()
    for op, site in top.walk():
        if op.counted and any(around.loop for around in site.outwards()):
            terms = nest.form(op.args[0], top).polynomial.terms
            if any(around.loop and around.region.params[0] in terms for around in site.outwards()):
                bounds.setdefault(op.args[0], _TYPICAL_TRIPS / 2)
        block = op.opcode in ACCESSES and site.loop and base(op.args[0]).made_by("alloca", "scratch")
        if block and site.loop and (size := integer(block.args[0])):
            slope = nest.form(op.args[0], top).polynomial.slope(site.region.params[0])
            if slope and slope.number:
                limit = site.loop.args[0]
                bounds[limit] = min(bounds.get(limit, _TYPICAL_TRIPS), size / abs(slope.number) / 2)
    for loop in (op for op in function.body.walk() if op.opcode == "loop" and op.args[0] in bounds):
        loop.attrs.setdefault("share", bounds[loop.args[0]] / _TYPICAL_TRIPS)


def scalar_cost(region: Region, of_loop: Callable[[Op], float]) -> float:
    cost = _PER_TRIP
    for op in region.ops:
        if op.opcode == "loop":
            cost += of_loop(op)
        elif op.opcode == "if":
            costs = [scalar_cost(arm, of_loop) for arm in op.regions]
            cost += 1 + 0.8 * max(costs) + 0.2 * min(costs)
        else:
            cost += 3 if op.opcode == "accumulate" else OPCODES[op.opcode].cost
    return cost


class Costs:
    def __init__(self, candidate: Candidate) -> None:
        self.candidate, self.shapes = candidate, candidate.shapes
        floats = (result.type.bits for op in self.shapes.ops for result in op.results if isinstance(result.type, Float))
        self.lanes = candidate.machine.register_bits // max(floats, default=64)  # of one register
        self.block = self.region(candidate.loop.body)
        self.reads_its_own_results = _reads_its_own_results(candidate)
        rows = (bundle for bundle in candidate.bundles.of.values() if bundle.pattern is Pattern.ROWS)
        self.scatters = any(bundle.stream.opcode != "load" for bundle in rows)
        self.has_formulas = any(op.opcode in TRANSCENDENTAL for op in self.shapes.ops)

    def total(self, inner: Op) -> float:
        """Of an inner loop, for one block."""
        around = (op for op in self.shapes.ops if op.opcode == "loop" and inner in op.body.walk(guards=False))
        return self.operation(inner) * prod(map(trips, around))

    def whole(self, trips: float) -> float:
        candidate = self.candidate
        sums = len(candidate.carried.reductions) + 3 * len(candidate.carried.contests)
        fixed = _TO_START + _ACROSS_LANES * sums + _PER_TEST * len(candidate.tests)
        known = integer(candidate.loop.args[0])
        if not known and not candidate.machine.has_cheap_masks:  # the last trips run one by one
            fixed += min(scalar_cost(candidate.loop.body, lambda _: 0), self.block) * (self.lanes - 1) / 2
        return fixed + self.block * (-(-known // self.lanes) if known else trips / self.lanes + 0.5)

    def region(self, region: Region) -> float:
        return _PER_TRIP + sum(map(self.operation, region.ops))

    def operation(self, op: Op) -> float:
        varying = self.shapes.varying
        if op.opcode == "loop":
            return trips(op) * self.region(op.body) * (_IF_RAGGED if self.shapes.is_ragged(op) else 1)
        if op.opcode == "if":
            costs = [self.region(arm) for arm in op.regions]
            return 2 + sum(costs) + len(op.results) if op.args[0] in varying else 1 + max(costs)
        if op.opcode in ACCESSES:
            if bundle := self.candidate.bundles.of.get(op):
                return self.bundle(bundle) if op is bundle.place else 0
            return (2 * self.lanes if op.args[0] in varying else 1.5) * (1 + (op.opcode == "accumulate"))
        cost = OPCODES[op.opcode].cost
        if varying.isdisjoint(op.results):
            return cost
        if op.opcode in DIVISIONS:
            return cost * (1 if isinstance(op.args[1], Const) and moved(op).type.bits < 64 else self.lanes + 2)
        if is_native(op):
            return 1 if op.opcode == "intrinsic" else max(cost, 0.2)
        return min(cost + 6, _PER_FORMULA) if formula(op, self.candidate.machine) else self.lanes * (cost + 6)

    def bundle(self, bundle: Bundle) -> float:
        opcode, elements = bundle.stream.opcode, len(set(bundle.members.values()))
        each = 3 if opcode == "accumulate" else 1.5
        if bundle.pattern is Pattern.UNIFORM:
            spread = opcode == "accumulate" and self.candidate.nest.varies(bundle.address)
            return 1 + spread * _ACROSS_LANES / 2
        if bundle.pattern is Pattern.ROWS:
            gathered = opcode == "load" and elements == 1  # by one instruction
            return self.lanes * 2 + 3 if gathered else self.lanes * (2 * each + 1) + 8 * elements
        length = abs(bundle.stride)
        shuffle = 3 if self.candidate.machine.register_bits == 256 else 1  # AVX2 has none across two whole registers
        return length * each + shuffle * elements * (length - 1 + (bundle.stride != 1))


def _reads_its_own_results(candidate: Candidate) -> bool:
    """As a triangular solve does. A vector cannot be loaded until a store to one of its elements is over."""
    loop, site = candidate.loop, candidate.nest.root.outer
    around = site and next((each for each in site.outwards() if each.loop), None)
    if not around or not candidate.carried.reductions or loop.attrs.get("downward"):
        return False
    streams, nest = (bundle.stream for bundle in candidate.bundles.of.values()), Nest(around)
    loads = {(s.space, s.address.slope(loop.body.params[0])) for s in streams if s.opcode == "load"}
    stores = ((op, nest.form(op.args[0], where).polynomial) for op, where in around.walk() if op.opcode == "store")
    return any(
        (slope := address.slope(around.region.params[0])) and slope.number and (op.space, slope) in loads
        for op, address in stores
    )
