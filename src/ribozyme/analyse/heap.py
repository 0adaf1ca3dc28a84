"""The state of the points-to analysis: classes that unify, and what their slots point to."""

from collections import Counter
from collections.abc import Hashable, Iterator
from math import inf

from ..ir import I8, PTR, Float, Int, Ptr, Scalar, Symbol
from ..ir.boundary import Boundary
from ..ir.nodes import symbol
from ..ir.spans import ANY, ZERO, Span, every, exactly
from ..ir.types import Array, Type, members
from ..llvm.text import ModuleText
from ..read.operands import initial_pointers
from .classes import Access, MemoryClass, Origin, Pointer, Slot, access

WORLD = "the world"
_PATIENCE = 3  # how often a span may grow before it is widened


class Heap:
    def __init__(self, module: ModuleText, boundary: Boundary) -> None:
        self.module = module
        self.clock = 0  # it ticks whenever the analysis learns something
        self._pending: list[tuple[MemoryClass, MemoryClass]] = []
        self._growth: Counter[Hashable] = Counter()
        self._foreign_tables = 0  # the origins of other libraries' virtual tables
        self.objects: dict[Origin, Pointer] = {}
        self.variables: list[Symbol] = []  # the mutable globals that have been met
        # All that the program can reach and we know nothing about: earlier allocations, and other libraries' memory.
        self.world = self.object(WORLD)._replace(span=ANY)
        self.world.memory.foreign = True
        self.open(access(self.world._replace(span=ZERO)))
        self._describe(boundary)

    def object(self, origin: Origin) -> Pointer:
        """A pointer to the start of the object or objects with this origin."""
        if origin not in self.objects:
            self.objects[origin] = Pointer(MemoryClass(len(self.objects), [origin]), ZERO, 1 << len(self.objects))
            if isinstance(origin, Symbol):
                self._initialise(origin)
        return self.objects[origin]

    def classes(self) -> list[MemoryClass]:
        return list(dict.fromkeys(pointer.memory.root for pointer in self.objects.values()))

    def tick(self) -> int:
        self.clock += 1
        return self.clock

    def join(self, old: Pointer | None, new: Pointer, holder: Hashable = None) -> Pointer:
        """Call `settle` afterwards. A `holder` is where the pointer may come back to, so its span must stop growing."""
        if not old:
            return new
        self._pending.append((old.memory, new.memory))
        span = old.span if old.span == new.span else old.span.join(new.span)
        if holder and span != old.span:
            self._growth[holder] += 1
            span = old.span.widen(new.span) if self._growth[holder] > _PATIENCE else span
        return Pointer(old.memory, span, old.origins | new.origins)

    def unify(self, first: MemoryClass, second: MemoryClass) -> None:
        self._pending.append((first, second))
        self.settle()

    def settle(self) -> None:
        while self._pending:
            first, second = (memory.root for memory in self._pending.pop())
            if first is second:
                continue
            kept, merged = (first, second) if len(first.origins) >= len(second.origins) else (second, first)
            merged.merged_into, kept.stamp = kept, self.tick()
            kept.origins += merged.origins
            kept.foreign |= merged.foreign
            kept.shared |= merged.shared
            kept.padded |= merged.padded
            for slot, target in merged.slots.items():
                self._write(kept, slot, target, slot in merged.disguised)

    def write(self, memory: MemoryClass, slot: Slot, target: Pointer | None = None, disguised: bool = False) -> Slot:
        """Returns the class's slot that covers this one."""
        slot = self._write(memory.root, slot, target, disguised)
        self.settle()
        return slot

    def _write(self, memory: MemoryClass, slot: Slot, target: Pointer | None, disguised: bool) -> Slot:
        shape = memory.reshapings
        slot, displaced = memory.cover(slot)
        old = new = memory.slots[slot]
        for pointer in filter(None, [*displaced, target]):
            new = self.join(new, pointer, (memory, slot))
        retargeted = new and (not old or new[1:] != old[1:])
        if retargeted or memory.reshapings != shape or (disguised and slot not in memory.disguised):
            memory.slots[slot], memory.stamp = new, self.tick()
            memory.disguised.update([slot] * disguised)
        return slot

    def may_be_foreign_code(self, pointer: Pointer | None) -> bool:
        return bool(pointer and (pointer.memory.root.foreign or pointer.origins & self._foreign_tables))

    def open(self, where: Access) -> None:
        """Lets any word here hold an integer, or a pointer to we know not what."""
        self.write(where.memory, Slot(where.span.plus(every(8, max(where.size / 8, 1))), PTR), self.world)
        self.write(where.memory, Slot(where.span.plus(every(1, where.size)), I8))

    def is_constant(self, memory: MemoryClass) -> bool:
        return all(isinstance(origin, Symbol) and origin not in self.variables for origin in memory.origins)

    def _initialise(self, name: Symbol) -> None:
        entity, memory = self.module.entities[name.name], self.objects[name].memory
        if entity.is_function:
            return
        if not entity.defined and entity.name.startswith(("_ZTV", "_ZTI", "_ZTT")):  # it leads only to others like it
            self._foreign_tables |= self.objects[name].origins
            self.write(memory, Slot(every(8), PTR), self.objects[name]._replace(span=every(8)))
            return
        if entity.mutable or not entity.defined:
            self.variables += [name] * entity.mutable
            memory.shared = entity.mutable
            for span, type in _layout(self.module.variable_type(name.name), ZERO):
                if not isinstance(type, Float):
                    self.write(memory, Slot(span, type), self.world if isinstance(type, Ptr) else None)
                if type == I8 and span.high - span.low >= PTR.size:  # a pool of bytes can hold anything
                    self.write(memory, Slot(span.aligned(8), PTR), self.world)
            if not self.module.variable_type(name.name).stride:  # declared without a size
                self.unify(memory, self.world.memory)
            if not entity.mutable:
                self.open(access(self.objects[name]))
            return
        for offset, target, addend in initial_pointers(self.module, name.name):
            self.write(
                memory, Slot(exactly(offset), PTR), self.object(symbol(target.name))._replace(span=exactly(addend))
            )

    def _describe(self, boundary: Boundary) -> None:
        for group in boundary.overlaps:  # how far apart they lie is not part of what a derivative is compiled for
            self.objects |= dict.fromkeys(group, self.object(group[0])._replace(span=every(1)))
            self.objects[group[0]].memory.origins[:] = group
        for name, area in boundary.areas.items():
            if area.foreign:
                self.objects[name] = self.world
        for name, area in boundary.areas.items():
            start = self.object(name)
            if area.untyped:
                self.open(access(start._replace(span=ZERO)))
            for field in area.fields:
                slot = Slot(field.span.plus(start.span).clip(0, inf).aligned(field.type.align), field.type)  # type: ignore[union-attr]
                target = self.object(field.target) if field.target else None
                self.write(start.memory, slot, target and target._replace(span=target.span.plus(field.offsets)))
            if area.exposed:
                self.unify(start.memory, self.world.memory)


def _layout(type: Type, start: Span) -> Iterator[tuple[Span, Scalar]]:
    if isinstance(type, Scalar):
        yield start, type
    elif isinstance(type, Array):
        yield from _layout(type.element, start.plus(every(type.element.stride, type.count or inf)))
    else:
        for offset, member in members(type):
            yield from _layout(member, start.plus(exactly(offset)))


def holds(access: Access, kind: Scalar) -> bool:
    """Whether a value of this kind may have been written where the access reads."""
    if isinstance(kind, Int):
        return any(isinstance(slot.type, Int) and not slot.mangled for slot, _ in access.slots())
    return any(slot.type == kind for slot, _ in access.slots())
