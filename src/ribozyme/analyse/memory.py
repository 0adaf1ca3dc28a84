"""The points-to analysis, which also finds where floats travel.

Objects that one pointer may point into unify into a class, as in Steensgaard's analysis. Offsets, origins and the types
of slots flow in one direction only, so a copy between two arrays does not merge them. Every operation is visited until
nothing changes, which takes a few rounds. The result is the same at every place and every call of a function.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import reduce
from math import gcd, inf
from operator import or_

from ..graphs import reachable
from ..ir import I8, OPCODES, PTR, Effect, Float, Function, Int, Op, Ptr, Symbol, Value
from ..ir.nodes import integer, symbol
from ..structure import Program
from . import carriers, externals, integers
from .boundary import Boundary
from .carriers import Part, mangled, whole
from .classes import Access, MemoryClass, Origin, Pointer, Slot, access
from .heap import Heap, holds
from .spans import ANY, Span, every, exactly, span

Node = Part | tuple[MemoryClass, Slot]  # a place where a derivative can be
_SAME_ADDRESS = ("ptrtoint", "inttoptr", "bitcast", "addrspacecast", "detach")
_MOVERS = ("store", "select", "freeze", "bitcast", "call", "loop", "ptrtoint")
_PATIENCE = 3  # rounds in which a copy may find new slots before they are widened


class Memory:
    def __init__(self, program: Program, boundary: Boundary) -> None:
        self.program, self.boundary, self.heap = program, boundary, Heap(program.module, boundary)
        self.ops = [op for function in program.functions.values() for op in function.body.walk(guards=False)]
        self.opaque_calls: dict[Op, list[Pointer]] = {}  # with the memory that each is handed
        self.bases: dict[Value, Value] = {}  # for an address made by arithmetic, the one that it was made from
        self.flows: list[tuple[Node, Node]] = []  # where floats are moved unchanged, or mangled
        self._pointers: dict[Value, Pointer] = {
            program.entry.body.params[0]: self.heap.object(next(iter(boundary.areas)))
        }
        self._parts: dict[Value, dict[Part, None]] = {}
        self._numbers: dict[Value, Span] = {}
        self._growth: Counter[Op] = Counter()
        self._cast_to_integer: dict[Value, None] = {}
        self._computed_with = {arg for op in self.ops if op.opcode not in _MOVERS for arg in op.args}
        self._exposed: list[MemoryClass] = []

        # Evidence that something is absent counts only once everything else is known.
        for self._settled in (False, True):
            self.heap.changed = True
            while self.heap.changed:
                self.heap.changed, self.flows = False, []
                for op in self.ops:
                    self._visit(op)
                self._expose()

    def pointer(self, value: Value) -> Pointer | None:
        return self.heap.object(value) if isinstance(value, Symbol) else self._pointers.get(value)

    def target(self, value: Value) -> MemoryClass | None:
        return pointer.memory.root if (pointer := self.pointer(value)) else None

    def parts(self, value: Value) -> list[Part]:
        own = [whole(value)] if isinstance(value.type, Float) else []
        return own + list(self._parts[value]) if value in self._parts else own

    def number(self, value: Value) -> Span:
        return self._numbers.get(value) or integers.constant(value)

    def access(self, op: Op, argument: int = 0) -> Access | None:
        """What a load, store, copy or fill touches through one of its arguments. `None` if that can only be null."""
        if not (pointer := self.pointer(op.args[argument])):
            return None
        if op.opcode in ("load", "store"):
            type = (op.result if op.opcode == "load" else op.args[1]).type
            return access(pointer, type.size, op.attrs.get("align", type.align))
        size = self.number(op.args[2])
        return access(pointer, size.high if size.low >= 0 else inf)

    def writes(self, op: Op) -> list[Access]:
        """What an operation itself may change, not counting the functions that were read, nor what it frees."""
        if OPCODES[op.opcode].effect is Effect.WRITE:
            return list(filter(None, [self.access(op)]))
        if op in self.opaque_calls and not op.attrs.get("reads_only"):
            return [Access(m, every(1), -1, inf) for m in self.exposed() if not self.heap.is_constant(m)]
        if op.opcode == "verbatim":
            return [
                access(pointer, (op.results or op.args)[0 if op.results else -1].type.size)
                for pointer in map(self.pointer, op.args[:1])
                if pointer
            ]
        if op.opcode != "call" or self.program.callee(op) or not (routine := externals.routine(op)):
            return []
        sizes = (
            dict.fromkeys(range(op.attrs["abi"].fixed, len(op.args)), inf)
            if routine.variadic_writes
            else routine.writes
        )
        return [access(pointer, size) for index, size in sizes.items() if (pointer := self.pointer(op.args[index]))]

    def exposed(self) -> list[MemoryClass]:
        """The classes that code without a body can reach."""
        return reachable([memory.root for memory in [self.heap.world.memory, *self._exposed]], MemoryClass.targets)

    def classes_behind(self, pointers: list[Pointer]) -> list[MemoryClass]:
        return reachable([pointer.memory.root for pointer in pointers], MemoryClass.targets)

    def origins_behind(self, pointers: list[Pointer]) -> int:
        """The objects that can be reached from these addresses."""
        stored = [target for memory in self.classes_behind(pointers) for target in memory.slots.values() if target]
        return reduce(or_, (pointer.origins for pointer in pointers + stored), 0)

    def origins(self, origin: Origin) -> int:
        return self.heap.object(origin).origins

    def transfers(self, op: Op) -> Iterator[tuple[Value, Value]]:
        """The pairs of values of which an operation hands the first on as the second."""
        if op.opcode in ("select", "freeze"):
            yield from ((arg, op.result) for arg in op.args[op.opcode == "select" :])
        elif op.opcode == "if":
            yield from (pair for arm in op.regions for pair in zip(arm.yields, op.results))
        elif op.opcode == "loop":
            for initial, param, following, result in list(zip(op.args, op.body.params, op.body.yields, op.results))[1:]:
                yield from ((initial, param), (following, param), (following, result))
        elif callee := self.program.callee(op):
            yield from zip(op.args, callee.body.params)
            yield from zip(callee.body.yields, op.results)

    def _visit(self, op: Op) -> None:
        for source, target in self.transfers(op):
            self._point(target, self.pointer(source), widen=op.opcode in ("loop", "call"))
            for part in self.parts(source):
                self._flow(part, part._replace(value=target))
        match op.opcode:
            case "load":
                self._load(op)
            case "store":
                self._store(op)
            case "copy":
                self._copy(op)
            case "fill":
                self._touch(op)
            case "alloca":
                self._point(op.result, self.heap.object(op))
            case "loop":
                self._numbers[op.body.params[0]] = integers.loop_index(op, self.number)
            case "call" | "verbatim" if not self.program.callee(op):
                self._call(op)
            case _ if OPCODES[op.opcode].effect is Effect.PURE:
                self._compute(op)

    def _point(self, value: Value, pointer: Pointer | None, widen: bool = False) -> None:
        old = self._pointers.get(value)
        if (new := self.heap.join(old, pointer, widen)) and (not old or new[1:] != old[1:]):
            self._pointers[value], self.heap.changed = new, True

    def _flow(self, source: Node, target: Node) -> None:
        self.flows.append((source, target))
        if not isinstance(target, Part):
            self.heap.write(*target)
        elif target.type != target.value.type and target not in self._parts.setdefault(target.value, {}):
            self._parts[target.value][target], self.heap.changed = None, True

    def _compute(self, op: Op) -> None:
        result = op.result
        if op.opcode in integers.OPERATIONS and isinstance(result.type, Int):
            self._numbers[result] = integers.evaluate(op, self.number)
        if op.opcode in ("select", "freeze"):
            return
        for move in carriers.moves(op, self.parts):
            self._flow(move.source, move.target)
        first = self.pointer(op.args[0])
        if op.opcode == "ptradd" and first:
            self.bases[result] = op.args[0]
            self._point(result, first._replace(span=first.span.plus(self.number(op.args[1]))))
        elif op.opcode in _SAME_ADDRESS and result.type.bits == PTR.bits:
            if op.opcode == "ptrtoint":
                self._cast_to_integer[op.args[0]] = None
            if op.opcode == "inttoptr" and not first and self._settled and not self._only_carries(result):
                first = self._from_nowhere()
            self.bases[result] = op.args[0]
            self._point(result, first)
        elif op.opcode == "sub" and (second := self.pointer(op.args[1])):
            if first and first.memory.root is second.memory.root and all(arg.made_by("ptrtoint") for arg in op.args):
                self._numbers[result] = first.span.minus(second.span)
        elif op.opcode in ("add", "sub", "and", "or", "xor", "ptradd"):
            self._move_address(op)

    def _move_address(self, op: Op) -> None:
        """Arithmetic on an address that is held in an integer."""
        addresses = {arg: pointer for arg in op.args if (pointer := self.pointer(arg))}
        for base, pointer in addresses.items():
            step = self.number(op.args[op.args[0] is base]) if op.opcode == "add" else ANY
            self.bases[op.result] = base
            self._point(op.result, pointer._replace(span=pointer.span.plus(step)))
        if len(addresses) > 1:  # either may be the base, so its shadow cannot follow one
            self._point(op.result, self.heap.world)

    def _only_carries(self, value: Value) -> bool:
        """Whether a pointer is just a container for a float, as when a union is passed."""
        return value in self._parts and value not in self._computed_with

    def _from_nowhere(self) -> Pointer:
        """An address with no known base may be any that was ever turned into an integer."""
        for memory in filter(None, map(self.target, self._cast_to_integer)):
            self.heap.unify(memory, self.heap.world.memory)
        return self.heap.world

    def _touch(self, op: Op, argument: int = 0) -> Access | None:
        """Memory from before the call may hold the address of any variable, and of all that other code has seen."""
        if (found := self.access(op, argument)) and found.memory.foreign:
            for memory in [*(self.heap.object(name).memory for name in self.heap.variables), *self.exposed()]:
                if not self.heap.is_constant(memory.root):
                    self.heap.unify(found.memory, memory)
            return self.access(op, argument)
        return found

    def _is_typed(self, load: Op, where: Access) -> bool:
        """Whether a load surely reads what its type says. Otherwise it may be moving anything that lies there."""
        if not isinstance(load.result.type, Int) and load.result in self._computed_with:
            return True
        return bool(load.attrs.get("typed")) and (not self._settled or holds(where, load.result.type))

    def _load(self, op: Op) -> None:
        if not (where := self._touch(op)):
            return
        result, type, typed = op.result, op.result.type, self._is_typed(op, where)
        for slot, offsets in list(where.slots()):
            node = (where.memory, slot)
            if isinstance(slot.type, Ptr):
                if type.bits == PTR.bits and (isinstance(type, Ptr) or not typed):
                    self._point(result, where.memory.slots[slot])
                elif type.bits != PTR.bits and not typed and (target := where.memory.slots[slot]) and self._split(op):
                    self._cast_to_integer[result] = None
                    self._exposed += [target.memory] * (target.memory not in self._exposed)
            elif isinstance(type, Float) and (slot.mangled or slot.type == type):
                self._flow(node, whole(result))
            elif slot.mangled:
                self._flow(node, mangled(result))
            elif isinstance(slot.type, Float) and not typed:
                inside = offsets.clip(0, type.size - slot.type.size)
                for offset in inside.members() if inside else ():
                    self._flow(node, Part(result, offset, slot.type))
                if inside != offsets and isinstance(type, Int) and not self._is_neighbour(op, where, offsets):
                    self._flow(node, mangled(result))
        unwritten = isinstance(type, Ptr) and self._settled and not holds(where, type)
        if unwritten and any(origin in self.heap.variables for origin in where.memory.origins):
            self._point(result, self.heap.world)

    def _is_neighbour(self, load: Op, where: Access, offsets: Span) -> bool:
        """Whether a narrow integer, such as a bit field, seems to overlap a float only because offsets are vague."""
        vague = offsets.stride or where.span.stride
        stored = any(slot.type == load.result.type and not slot.mangled for slot, _ in where.slots())
        return bool(vague) and stored and load.result in self._computed_with and load.result.type != I8

    def _split(self, load: Op) -> bool:
        """Whether a load that is not the size of a pointer is only copied, and so may be moving one in pieces."""
        return isinstance(load.result.type, Int) and load.result not in self._computed_with

    def _store(self, op: Op) -> None:
        if not (where := self._touch(op)):
            return
        memory, value = where.memory, op.args[1]
        for part in self.parts(value):
            at = where.span.plus(exactly(part.offset))
            self._flow(part, (memory, Slot(at, part.type or Int(value.type.bits), mangled=not part.type)))
        if target := self.pointer(value):
            self.heap.write(memory, Slot(where.span, PTR), target)
        elif isinstance(value.type, Int):
            load = value.made_by("load")
            source = load and self.access(load)
            if not source or holds(source, value.type):
                self.heap.write(memory, Slot(where.span, value.type))
            if load and source and value in self._cast_to_integer:
                self.heap.write(
                    memory, Slot(span(where.span.low - 7, where.span.high, 1, 0).aligned(8), PTR), self.heap.world
                )

    def _copy(self, op: Op) -> None:
        self._touch(op, 1)
        if not (destination := self._touch(op)) or not (source := self.access(op, 1)):
            return
        known, fixed = len(destination.memory.slots), integer(op.args[2]) is not None
        for slot, offsets in list(source.slots()):
            offsets = offsets.aligned(slot.type.align)  # a derivative checks this when it runs
            inside = offsets.clip(0, source.size - slot.type.size)
            if isinstance(slot.type, Float) and inside != offsets and (fixed or offsets.low < 0):
                self._flow(
                    (source.memory, slot),
                    (destination.memory, Slot(destination.span.plus(every(1, source.size)), I8, True)),
                )
            if not inside:
                continue
            at = destination.span.plus(inside).aligned(slot.type.align)
            if self._growth[op] > _PATIENCE:
                at = span(0, inf, gcd(at.stride, slot.type.align), at.phase)
            if isinstance(slot.type, Float) or slot.mangled:
                self._flow((source.memory, slot), (destination.memory, slot._replace(span=at)))
            else:
                self.heap.write(destination.memory, slot._replace(span=at), source.memory.slots[slot])
        self._growth[op] += len(destination.memory.slots) > known

    def _call(self, op: Op) -> None:
        if externals.allocator(op):
            return self._point(op.result, self.heap.object(op))
        if externals.frees(op) or externals.name(op) == externals.STACK_SAVE:
            return None
        result, routine = self.heap.world, externals.routine(op)
        if routine and routine.returns_into is not None:
            if not (base := self.pointer(op.args[routine.returns_into])):
                return None
            result, self.bases[op.result] = base._replace(span=ANY), op.args[routine.returns_into]
            if routine.object:
                self.heap.open(base.memory)
        elif not routine and not self._is_counter(op):
            handed = [pointer for pointer in map(self.pointer, op.args) if pointer]
            self.opaque_calls[op] = handed + self._reached_by_code(op, handed)
            self._exposed += [p.memory for p in self.opaque_calls[op] if p.memory not in self._exposed]
        for value in op.results:
            if isinstance(value.type, Ptr):
                self._point(value, result)
        return None

    def _is_counter(self, op: Op) -> bool:
        """An atomic operation on an integer too narrow to be an address, such as a reference count or a flag."""
        values = op.args[1:] + op.results
        narrow = all(isinstance(value.type, Int) and value.type.bits < PTR.bits for value in values)
        return op.opcode == "verbatim" and (
            narrow or all(isinstance(v.type, Int) and v in self._computed_with for v in op.results[:1] or values)
        )

    def _reached_by_code(self, op: Op, handed: list[Pointer]) -> list[Pointer]:
        """The variables that a function which was not read can reach: the callee itself, or one that it is handed."""
        memories = self.classes_behind(handed)
        names = [origin.name for memory in memories for origin in memory.origins if isinstance(origin, Symbol)]
        entities = self.program.module.entities
        code = [name for name in [externals.name(op), *names] if name in entities and entities[name].is_function]
        return [self.heap.object(symbol(name)) for name, e in self.program.module.reachable(code).items() if e.mutable]

    def _expose(self) -> None:
        for memory in self.exposed() if self._exposed else ():
            if not self.heap.is_constant(memory):
                self.heap.open(memory)

    def reached_in_guards(self, function: Function) -> list[MemoryClass]:
        """What a function's guards hand to other functions of the library, which could free it."""
        found = []
        for guard in (op for op in function.body.walk(guards=False) if op.opcode == "guard"):
            ops = list(guard.body.walk())
            callees = (self.program.module.entities.get(externals.name(op)) for op in ops)
            if any(entity and entity.defined for entity in callees):
                found += [memory for op in ops for arg in op.args if (memory := self.target(arg))]
        return found
