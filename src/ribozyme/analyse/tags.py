"""Finds where the analysis cannot say what some bytes hold, so that a *tag* must say it at run time.

That is where floats or shadowed addresses are split into pieces, and where something is moved without a type that may
be either of two things that have derivatives or shadows. Tags then spread back to where those bytes came from, as far
as that too is in doubt. Whether bytes hold a float or a plain integer does not matter: an integer's derivative is zero.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import TYPE_CHECKING

from ..graphs import reachable
from ..ir import OPCODES, PTR, Effect, Float, Op, Value
from ..ir.spans import exactly
from .carriers import mangled, moves_bytes
from .classes import MemoryClass
from .layouts import Run

if TYPE_CHECKING:
    from .activity import Activity

Tagged = Value | MemoryClass


def find_tagged(activity: Activity, forced: set[MemoryClass]) -> set[Tagged]:
    return _Search(activity).run(forced)


class _Search:
    def __init__(self, activity: Activity) -> None:
        self.activity, self.memory = activity, activity.memory
        self.implied: dict[Tagged, list[Tagged]] = defaultdict(list)

    def run(self, forced: set[MemoryClass]) -> set[Tagged]:
        memory, activity = self.memory, self.activity
        seeds: list[Tagged] = [*forced, *filter(self.is_doubtful, memory.carrying())]
        seeds += [holder for holder, slot in activity.slots if slot.mangled]
        for op in memory.ops:
            if op.opcode == "copy" and self.moves_derivatives(op) and activity.layout(op).ambiguous:
                seeds += filter(None, [memory.target(op.args[0])])
        if not seeds:
            return set()
        for end in activity.ends:  # the caller tags all its inputs and outputs, or none
            self.implied[end] += activity.ends
        for op in memory.ops:
            for cause, effect in self.implications(op):
                self.implied[cause].append(effect)
        return set(reachable(seeds, lambda item: [*self.implied.get(item, ()), *self.origins(item)]))

    def is_doubtful(self, value: Value) -> bool:
        parts, has_shadow = self.activity.parts(value), self.activity.has_shadow(value)
        if mangled(value) in parts or (has_shadow and value in self.memory.fragments):
            return True
        held = [Run(part.type, exactly(part.offset)) for part in parts if part.type]
        return any(a.meets(b) for a, b in combinations(held + [Run(PTR, exactly(0))] * has_shadow, 2))

    def moves_derivatives(self, op: Op) -> bool:
        written = self.memory.access(op)
        return bool(self.activity.float_slots(written) or self.activity.pointer_slots(written))

    def implications(self, op: Op) -> Iterator[tuple[Tagged, Tagged]]:
        memory, activity = self.memory, self.activity
        if callee := memory.program.callee(op):
            yield from zip(callee.body.yields, op.results)
        if op.opcode not in ("load", "store", "copy") or not self.moves_derivatives(op):
            return
        target = memory.target(op.args[0])
        assert target
        if op.opcode == "load":
            if activity.parts(op.result):
                yield target, op.result
            yield op.result, target
        elif op.opcode == "store":
            if self.is_doubtful(op.args[1]):
                yield op.args[1], target
            yield from ((target, value) for value in self.may_be_integers(op.args[1]))
        elif (source := memory.access(op, 1)) and activity.float_slots(source):
            yield from ((source.memory, target), (target, source.memory))

    def origins(self, item: Tagged) -> Iterator[Value]:
        """The values whose tags make up this one's."""
        if isinstance(item, MemoryClass):
            return
        computed = item.op and OPCODES[item.op.opcode].effect is Effect.PURE
        for source in self.memory.uses.sources.get(item) or (item.op.args if item.op and computed else ()):
            if computed and self.memory.carriers.traces.get(source) and not self.activity.parts(source):
                yield source  # a step on the way, which a static move would have passed over
            else:
                yield from self.may_be_integers(source)

    def may_be_integers(self, value: Value) -> list[Value]:
        """The value, unless it can be given a new tag: one for a float that it is not would be taken for its bits."""
        op = value.op
        if not self.activity.parts(value):
            return []
        if isinstance(value.type, Float):
            sources = reachable([value], lambda each: self.memory.uses.sources.get(each, ()))
            return [value] * any(map(self.may_be_half_overwritten, sources))
        if op and (callee := self.memory.program.callee(op)):
            result = callee.body.yields[op.results.index(value)]
            return [result] if result.op and self.memory.program.callee(result.op) else self.may_be_integers(result)
        if op and op.opcode == "load":
            where = self.memory.access(op)
            return [value] if where and any(not isinstance(slot.type, Float) for slot, _ in where.slots()) else []
        return [value] if value in self.memory.uses.sources or (op and moves_bytes(op)) else []

    def may_be_half_overwritten(self, value: Value) -> bool:
        """LLVM may read a union's narrower member as part of its float, and what is left of that means nothing."""
        where = self.memory.access(load) if (load := value.made_by("load")) else None
        return where is not None and any(slot.type.size < value.type.size for slot, _ in where.slots())
