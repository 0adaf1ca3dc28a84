"""The state of the points-to analysis: classes that unify, and what their slots point to."""

from collections.abc import Iterator
from math import inf

from ..ir import I8, PTR, Float, Int, Ptr, Scalar, Symbol
from ..ir.nodes import symbol
from ..ir.types import Array, Type, members
from ..llvm.text import ModuleText
from ..read.operands import initial_pointers
from .boundary import Boundary
from .classes import Access, MemoryClass, Origin, Pointer, Slot, access
from .spans import ANY, ZERO, Span, every, exactly

WORLD = "the world"


class Heap:
    def __init__(self, module: ModuleText, boundary: Boundary) -> None:
        self.module = module
        self.changed = False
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

    def join(self, old: Pointer | None, new: Pointer | None, widen: bool = False) -> Pointer | None:
        if not old or not new:
            return old or new
        span = old.span if old.span == new.span else old.span.widen(new.span) if widen else old.span.join(new.span)
        return Pointer(self.unify(old.memory, new.memory), span, old.origins | new.origins)

    def unify(self, first: MemoryClass, second: MemoryClass) -> MemoryClass:
        if (first := first.root) is (second := second.root):
            return first
        kept, merged = (first, second) if len(first.origins) >= len(second.origins) else (second, first)
        merged.merged_into, self.changed = kept, True
        kept.origins += merged.origins
        kept.foreign |= merged.foreign
        kept.disguised |= merged.disguised
        kept.shared |= merged.shared
        for slot, target in merged.slots.items():
            self.write(kept, slot, target)
        return kept.root

    def write(self, memory: MemoryClass, slot: Slot, target: Pointer | None = None) -> None:
        self.changed |= memory.root.add(slot)
        old = memory.root.slots[slot]
        if (new := self.join(old, target, widen=True)) and (not old or new[1:] != old[1:]):
            self.changed = True
            memory.root.add(slot)  # the join may have merged this very class
            memory.root.slots[slot] = new

    def disguise(self, memory: MemoryClass, slot: Slot, disguised: bool) -> None:
        if disguised and slot not in memory.root.disguised:
            memory.root.disguised.add(slot)
            self.changed = True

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
