"""What loads, stores and copies tell the points-to analysis."""

from collections import Counter
from collections.abc import Iterator
from math import gcd, inf

from ..ir import I8, PTR, Float, Int, Op, Ptr, Scalar
from ..ir.nodes import integer
from ..ir.spans import Span, every, exactly, span
from ..llvm.typetrees import EVERY
from .carriers import Part, mangled, whole
from .classes import Access, Pointer, Slot
from .facts import Facts
from .heap import holds

_LONGEST_DECLARED = 512  # bytes
# How often a copy may find new offsets before they are widened: within one class, and between two.
_PATIENCE = {True: 3, False: 12}


class Accesses:
    def __init__(self, facts: Facts) -> None:
        self.facts, self.memory, self.heap = facts, facts.memory, facts.heap
        self._growth: Counter[Op] = Counter()

    def _is_typed(self, load: Op, where: Access) -> bool:
        """Whether a load surely reads what its type says. Otherwise it may be moving anything that lies there."""
        if isinstance(load.result.type, Int):
            return bool(load.attrs.get("typed")) and (not self.facts.settled or holds(where, load.result.type))
        return bool(load.attrs.get("typed")) or load.result not in self.memory.uses.conveyed

    def load(self, op: Op, where: Access) -> None:
        facts, result, type, declared = self.facts, op.result, op.result.type, self._is_typed(op, where)
        for slot, offsets, target in [(slot, at, where.memory.slots[slot]) for slot, at in where.slots()]:
            typed = declared and not (isinstance(type, Int) and slot in where.memory.disguised)
            node, conveyed = (where.memory, slot), not typed and result in self.memory.uses.conveyed
            if isinstance(slot.type, Ptr):
                if type.bits == PTR.bits and (isinstance(type, Ptr) or not typed):
                    facts.point(result, target)
                elif conveyed and target:
                    facts.fragment(result, target)
            elif slot.mangled:
                if isinstance(type, Float):
                    facts.flow(node, whole(result))
                if not typed:
                    facts.flow(node, mangled(result))
            elif slot.type == type and isinstance(type, Float):
                facts.flow(node, whole(result))
            elif isinstance(slot.type, Float) and not typed:
                inside = offsets.clip(0, type.size - slot.type.size)
                for offset in inside.members() if inside else ():
                    facts.flow(node, Part(result, offset, slot.type))
                if inside != offsets and result in self.memory.uses.reworked:
                    facts.flow(node, mangled(result))
        if isinstance(type, Ptr) and facts.settled and where.memory.shared and not holds(where, type):
            facts.point(result, self.heap.world)

    def store(self, op: Op, where: Access) -> None:
        memory, value, as_integer = where.memory, op.args[1], isinstance(op.args[1].type, Int)
        for part in self.memory.parts(value):
            at = where.span.plus(exactly(part.offset))
            slot = Slot(at, part.type) if part.type else Slot(at.plus(every(1, value.type.size)), I8, mangled=True)
            self.facts.flow(part, (memory, self.heap.write(memory, slot, disguised=as_integer)))
        if target := self.memory.pointer(value):
            touched = where.span.plus(span(1 - PTR.size, value.type.size - 1, 1, 0)).aligned(PTR.size)
            self.heap.write(
                memory, Slot(where.span if value.type.bits == PTR.bits else touched, PTR), target, as_integer
            )
        elif as_integer:
            self.heap.write(memory, Slot(where.span, value.type))

    def copy(self, op: Op, destination: Access, source: Access) -> None:
        fixed, shape = integer(op.args[2]) is not None, destination.memory.reshapings
        widen = self._growth[op] > _PATIENCE[source.memory is destination.memory]

        def copied(slot: Slot, target: Pointer | None = None) -> Slot:
            at = destination.span.plus(slot.span)
            at = span(-PTR.size, inf, gcd(at.stride, slot.type.align), at.phase) if widen else at
            disguised = slot.mangled or not isinstance(slot.type, Int)
            return self.heap.write(destination.memory, slot._replace(span=at), target, disguised)

        found = [(slot, at, source.memory.slots[slot]) for slot, at in _as_declared(source, op.attrs.get("declared"))]
        for slot, offsets, target in found:
            node, inside = (source.memory, slot), offsets.clip(0, source.size - slot.type.size)
            # If a copy of unknown length ends inside a value, then another that starts there moves the rest.
            splits = inside != offsets and (fixed or offsets.low < 0)
            if isinstance(slot.type, Float) and splits:
                pieces = offsets.plus(every(1, slot.type.size)).clip(0, source.size - 1) or offsets
                self.facts.flow(node, (destination.memory, copied(Slot(pieces, I8, mangled=True))))
            if moved := offsets if splits and isinstance(slot.type, Ptr) else inside:
                written = copied(slot._replace(span=moved), target)
                if isinstance(slot.type, Float) or slot.mangled:
                    self.facts.flow(node, (destination.memory, written))
        self._growth[op] += destination.memory.reshapings > shape


def _as_declared(source: Access, declared: dict[int, Scalar] | None) -> Iterator[tuple[Slot, Span]]:
    """The slots that a copy moves. Where it is annotated, those of other types than it says are elsewhere."""
    for slot, offsets in source.slots():
        if not declared or slot.mangled or isinstance(slot.type, Int):
            yield slot, offsets
        elif EVERY in declared:
            inside = every(slot.type.stride).clip(offsets.low, offsets.high)
            yield from [(slot, inside)] if inside and declared[EVERY] == slot.type else []
        elif source.size > _LONGEST_DECLARED:
            yield slot, offsets
        else:
            starts = (offsets.clip(0, inf) or offsets).members()
            yield from ((slot, exactly(at)) for at in starts if declared.get(at, slot.type) == slot.type)
