"""What the points-to analysis finds, and the questions that it answers. `propagation` fills it in."""

from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from itertools import chain
from math import inf
from operator import or_

from ..graphs import reachable
from ..ir import OPCODES, Effect, Float, Function, Op, Symbol, Value
from ..ir.boundary import Boundary
from ..ir.spans import Span, every
from ..read import allocators
from ..structure import Program
from . import externals, integers
from .carriers import Carriers, Move, Part, whole
from .classes import Access, MemoryClass, Origin, Pointer, Slot, access
from .heap import Heap
from .uses import Uses

Stored = tuple[MemoryClass, Slot]
Node = Part | Stored  # a place where a derivative can be


class Memory:
    def __init__(self, program: Program, boundary: Boundary) -> None:
        self.program, self.boundary, self.heap = program, boundary, Heap(program.module, boundary)
        self.ops = [*function.body.walk(guards=False) for function in program.functions.values()]
        self.uses = Uses(program, self.ops)
        self.carriers = Carriers(self.parts, {value.type for op in self.ops for value in op.results})
        self.pointers = {program.entry.body.params[0]: self.heap.object(next(iter(boundary.areas)))}
        self.fragments: dict[Value, None] = {}  # values that may hold some bytes of an address, or several addresses
        self.bases: dict[Value, Value] = {}  # for an address made by arithmetic, the one that it was made from
        self.carried: dict[Value, dict[Part, None]] = {}  # the parts of a value, other than itself
        self.numbers: dict[Value, Span] = {}
        self.moves: dict[Op, list[Move]] = {}
        self.flows: list[tuple[Node, Node]] = []  # where floats are moved, whole or in pieces
        self.opaque_calls: dict[Op, list[Pointer]] = {}  # with the memory that each is handed

    def pointer(self, value: Value) -> Pointer | None:
        return self.heap.object(value) if isinstance(value, Symbol) else self.pointers.get(value)

    def target(self, value: Value) -> MemoryClass | None:
        return pointer.memory.root if (pointer := self.pointer(value)) else None

    def parts(self, value: Value) -> list[Part]:
        own = [whole(value)] if isinstance(value.type, Float) else []
        return own + list(self.carried[value]) if value in self.carried else own

    def carrying(self) -> list[Value]:
        """The values that may hold something other than what their type says."""
        return [*self.carried, *self.fragments, *(value for value in self.pointers if isinstance(value.type, Float))]

    def number(self, value: Value) -> Span:
        return self.numbers.get(value) or integers.constant(value)

    def access(self, op: Op, argument: int = 0) -> Access | None:
        """What a load, store, copy or fill touches through one of its arguments. `None` if that can only be null."""
        if not (pointer := self.pointer(op.args[argument])):
            return None
        if op.opcode in ("load", "store"):
            type = (op.result if op.opcode == "load" else op.args[1]).type
            return access(pointer, type.size, op.attrs.get("align", type.align), not isinstance(type, Float))
        size = self.number(op.args[2])
        return access(
            pointer, size.high if size.low >= 0 else inf, op.attrs.get("aligns", (1, 1))[argument], header=False
        )

    def writes(self, op: Op) -> list[Access]:
        """What an operation itself may change, not counting the functions that were read, nor what it frees."""
        if OPCODES[op.opcode].effect is Effect.WRITE:
            return list(filter(None, [self.access(op)]))
        if op in self.opaque_calls and not op.attrs.get("reads_only"):
            return self._unseen_writes
        if op.opcode == "verbatim":
            return [access(pointer, op.args[-1].type.size) for pointer in map(self.pointer, op.args[:1]) if pointer]
        if "allocator" in op.attrs or "deallocator" in op.attrs:  # a pool may hand out again what was never freed
            pooled = [
                p for origin, p in self.heap.objects.items() if isinstance(origin, Op) and "allocator" in origin.attrs
            ]
            return [access(p) for p in (*pooled, self.heap.world, *filter(None, map(self.pointer, op.args)))]
        if self.program.callee(op) or not (routine := externals.routine(op)):
            return []
        sizes = {op.args[index]: size for index, size in externals.written(op, routine).items()}
        own = [access(pointer, size) for arg, size in sizes.items() if (pointer := self.pointer(arg))]
        if routine.initialises:
            own += map(access, [*map(self.heap.object, self.heap.variables), *self.captured(op)])
        return own + [access(self.heap.world)] * (routine.world or routine.object)

    @cached_property
    def _unseen_writes(self) -> list[Access]:
        return [Access(memory, every(1), -1, inf) for memory in self.exposed() if not self.heap.is_constant(memory)]

    def freed(self, op: Op) -> Pointer | None:
        return self.pointer(block) if (block := allocators.freed(op)) else None

    def exposed(self) -> list[MemoryClass]:
        """The classes that code without a body can reach."""
        return reachable(
            [pointer.memory.root for pointer in [self.heap.world, *chain(*self.opaque_calls.values())]],
            MemoryClass.targets,
        )

    def classes_behind(self, pointers: list[Pointer]) -> list[MemoryClass]:
        return reachable([pointer.memory.root for pointer in pointers], MemoryClass.targets)

    def origins_behind(self, pointers: list[Pointer]) -> int:
        """The objects that can be reached from these addresses."""
        return reduce(or_, (pointer.origins for pointer in pointers), self.origins_stored_behind(pointers))

    def origins_stored_behind(self, pointers: list[Pointer]) -> int:
        stored = (target for memory in self.classes_behind(pointers) for target in memory.slots.values() if target)
        return reduce(or_, (pointer.origins for pointer in stored), 0)

    def nodes_behind(self, values: list[Value], pointers: Sequence[Pointer] = ()) -> list[Node]:
        """All that can be read through these values."""
        classes = self.classes_behind([*filter(None, map(self.pointer, values)), *pointers])
        parts: list[Node] = [*self.parts(value) for value in values]
        return parts + [(memory, slot) for memory in classes for slot in memory.slots]

    def captured(self, op: Op) -> list[Pointer]:
        """What a call's arguments lead to, other than through global variables."""
        named = reduce(or_, (p.origins for origin, p in self.heap.objects.items() if isinstance(origin, Symbol)), 0)

        def local(pointers: Iterable[Pointer | None]) -> list[Pointer]:
            return [pointer for pointer in pointers if pointer and pointer.origins & ~named]

        return reachable(local(map(self.pointer, op.args)), lambda pointer: local(pointer.memory.root.slots.values()))

    def lost_accesses(self) -> list[Op]:
        """The accesses with no known object, if the program makes addresses from integers. Otherwise they never run."""
        if not any(op.opcode == "inttoptr" and not self.pointer(op.result) for op in self.ops):
            return []
        return [op for op in self.ops if op.opcode in ("load", "store") and not self.pointer(op.args[0])]

    def origins(self, origin: Origin) -> int:
        return self.heap.object(origin).origins

    def reached_in_guards(self, function: Function) -> list[MemoryClass]:
        """What a function's guards hand to other functions of the library, which could free it."""
        found = []
        for guard in (op for op in function.body.walk(guards=False) if op.opcode == "guard"):
            ops = list(guard.body.walk())
            callees = (self.program.module.entities.get(externals.name(op)) for op in ops)
            if any(entity and entity.defined for entity in callees):
                found += [memory for op in ops for arg in op.args if (memory := self.target(arg))]
        return found
