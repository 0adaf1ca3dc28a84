"""Memory classes: groups of objects that one pointer may point into, each with the slots that are written in it.

A class's slots are the first level of its TypeTree, and the targets of its pointer slots are the deeper ones. Slots may
overlap: `s->a[i]` with an unknown `i` covers the fields after `a` too, but stays apart from them by its type. Slots of
one type that share an offset are merged, which keeps them few.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from math import inf
from typing import NamedTuple

from ..ir import Op, Scalar, Symbol
from ..ir.spans import Span

Origin = Op | Symbol | str  # an allocation, a global, or an area of the boundary
_BUCKET = 16  # no scalar that matters is longer


class Slot(NamedTuple):
    span: Span
    type: Scalar
    mangled: bool = False  # it holds something computed from the bits of a float


class Pointer(NamedTuple):
    memory: MemoryClass
    span: Span  # from the start of the object
    origins: int  # which objects of the class, one bit each


class Access(NamedTuple):
    memory: MemoryClass
    span: Span
    origins: int
    size: float

    def overlaps(self, other: Access) -> bool:
        if self.memory is not other.memory or not (self.origins & other.origins or self.memory.foreign):
            return False
        return other.span.minus(self.span).clip(1 - other.size, self.size - 1) is not None

    def slots(self) -> Iterator[tuple[Slot, Span]]:
        """The slots that it may touch, each with its offsets from the start of the access."""
        memory = self.memory
        if self.span.stride or self.size > 4 * _BUCKET:
            candidates = list(memory.slots)
        else:
            buckets = range(self.span.phase // _BUCKET - 1, int(self.span.phase + self.size) // _BUCKET + 1)
            candidates = [*memory.buckets.get(bucket, ()) for bucket in (None, *buckets)]
        for slot in candidates:
            if offsets := slot.span.minus(self.span).clip(1 - slot.type.size, self.size - 1):
                yield slot, offsets


@dataclass(eq=False, repr=False)
class MemoryClass:
    number: int
    origins: list[Origin] = field(default_factory=list)
    slots: dict[Slot, Pointer | None] = field(default_factory=dict)
    buckets: dict[int | None, dict[Slot, None]] = field(default_factory=dict)  # by offset, to find a slot quickly
    disguised: set[Slot] = field(default_factory=set)  # those that were written as integers or bytes
    foreign: bool = False  # it includes memory from before the call, whose objects are not known
    shared: bool = False  # it includes a global variable, which earlier calls may have left anything in
    padded: bool = False  # offsets in some of its objects are not measured from the very start
    stamp: int = 0  # when it last changed
    reshapings: int = 0
    merged_into: MemoryClass | None = None

    @property
    def root(self) -> MemoryClass:
        memory = self
        while memory.merged_into:
            memory = memory.merged_into
        return memory

    def cover(self, slot: Slot) -> tuple[Slot, list[Pointer | None]]:
        """Finds or makes the slot that includes this one. Returns the targets of those that it replaces too."""
        displaced: list[Pointer | None] = []
        while slot not in self.slots:
            candidates = self.slots if slot.span.stride else self.buckets.get(None, ())
            met = [other for other in candidates if other[1:] == slot[1:] and other.span.minus(slot.span).clip(0, 0)]
            joined = slot._replace(span=reduce(Span.join, (other.span for other in met), slot.span))
            if len(met) == 1 and joined == met[0]:
                return joined, displaced
            self.reshapings += 1
            for other in met:
                displaced.append(self.slots.pop(other))
                del self.buckets[_bucket(other)][other]
            if not self.disguised.isdisjoint([slot, *met]):
                self.disguised.add(joined)
            if not met:
                self.slots[slot] = self.buckets.setdefault(_bucket(slot), {})[slot] = None
            slot = joined
        return slot, displaced

    def targets(self) -> Iterator[MemoryClass]:
        return (pointer.memory.root for pointer in self.slots.values() if pointer)

    def __str__(self) -> str:
        return f"m{self.number}"


def _bucket(slot: Slot) -> int | None:
    return None if slot.span.stride else slot.span.phase // _BUCKET


def access(pointer: Pointer, size: float = inf, alignment: int = 1, header: bool = True) -> Access:
    """No access lies before the start of its object, unless it may be to the `header` of a padded one."""
    inside = pointer.span.clip(-inf if header and pointer.memory.root.padded else 0, inf) or pointer.span
    return Access(pointer.memory.root, inside.aligned(alignment), pointer.origins, size)
