"""Computes the like maths functions of one scalar trip together, in the lanes of one formula.

A neuron's model takes six exponentials at each step, and none waits for another. Even a lone formula is worth having,
since a call spills every register.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import groupby

from ..ir import F32, F64, OPCODES, Builder, Const, Effect, Function, Op, Region, Value
from ..ir.opcodes import TRANSCENDENTAL
from ..ir.trace import checked
from .arithmetic import formula, in_lanes
from .machine import Machine
from .shapes import ACCESSES

_MOST_FORMULAS = 48  # in one derivative, for the sake of compile time


def group_maths(functions: Sequence[Function], repeated: set[Function], machine: Machine) -> None:
    """The deepest loops come first. The functions that are `repeated` count as loops themselves."""
    found = [*_regions(function.body, int(function in repeated)) for function in functions]
    grouping = _Grouping(machine)
    for region, depth in sorted(found, key=lambda item: -item[1]):
        if depth and any(map(grouping.kind, region.ops)):
            grouping.region(region)
    for function in functions if grouping.same else ():
        function.body.substitute(grouping.same)
        checked(function, "group")


def _regions(region: Region, depth: int) -> Iterator[tuple[Region, int]]:
    yield region, depth
    for op in region.ops:
        if op.opcode in ("if", "loop") and not op.attrs.get("cold") and not op.attrs.get("rare"):
            for inner in op.regions:
                yield from _regions(inner, depth + (op.opcode == "loop"))


class _Grouping:
    def __init__(self, machine: Machine) -> None:
        self.machine, self.allowance = machine, _MOST_FORMULAS
        self.same: dict[Value, Value] = {}

    def kind(self, op: Op) -> Hashable:
        """What the calls that can share a formula have in common. A sine shares most of its work with a cosine."""
        if op.opcode not in TRANSCENDENTAL or op.result.type not in (F32, F64) or not formula(op, self.machine):
            return None
        exponents = [arg for arg in op.args[1:] if isinstance(arg, Const) and op.opcode in ("pow", "powi")]
        return "sin" if op.opcode == "cos" else op.opcode, op.result.type, *exponents

    def region(self, region: Region) -> None:
        ops, region.ops = region.ops, []
        b = Builder(region)
        for movable, run in groupby(ops, lambda op: op.opcode in ACCESSES or OPCODES[op.opcode].effect is Effect.PURE):
            for others, calls in self.rounds(list(run)) if movable else [(list(run), {})]:
                region.ops += others
                for like in calls.values():
                    self.compute(b, like)

    def rounds(self, ops: list[Op]) -> list[tuple[list[Op], dict[Hashable, list[Op]]]]:
        """Each has what can be done with no further call, and then the calls whose arguments are ready."""
        rounds: dict[int, tuple[list[Op], dict[Hashable, list[Op]]]] = defaultdict(lambda: ([], defaultdict(list)))
        ready: dict[Value, int] = {}
        accesses: dict[tuple[str | None, bool], int] = {}  # the last round of a space's loads, and of its writes
        for op in ops:
            number = max((ready.get(arg, 0) for arg in op.args), default=0)
            if op.opcode in ACCESSES:
                plain = not op.observed
                space, writes = op.attrs.get("space") if plain else None, op.opcode != "load" or not plain
                for (other, written), last in accesses.items():
                    if (writes or written) and (space == other or not space or not other):
                        number = max(number, last)
                accesses[space, writes] = max(number, accesses.get((space, writes), 0))
            (rounds[number][1][kind] if (kind := self.kind(op)) else rounds[number][0]).append(op)
            ready |= dict.fromkeys(op.results, number + bool(kind))
        return [rounds[number] for number in sorted(rounds)]

    def compute(self, b: Builder, calls: list[Op]) -> None:
        operands, most = list(dict.fromkeys(tuple(op.args) for op in calls)), self.machine.lanes(calls[0].result.type)
        for group in (operands[at : at + most] for at in range(0, len(operands), most)):
            members = [op for op in calls if tuple(op.args) in group]
            if self.allowance <= 0:
                b.region.ops += members
                continue
            self.allowance -= 1
            b.location, count = members[0].location, max(1 << (len(group) - 1).bit_length(), 2)
            args = [_packed(b, column, count) for column in zip(*group)]
            for opcode, example in {op.opcode: op for op in members}.items():
                (results,) = in_lanes(b, example, args, None, self.machine)
                for op in (op for op in members if op.opcode == opcode):
                    self.same[op.result] = b.lane(results, group.index(tuple(op.args)))


def _packed(b: Builder, values: Sequence[Value], count: int) -> Value:
    lanes = b.splat(values[0], count)
    for number, value in enumerate(values):
        if value is not values[0]:
            lanes = b.op("with_lane", lanes, value, b.add(number, 0))
    return lanes
