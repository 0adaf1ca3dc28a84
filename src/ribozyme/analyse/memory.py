"""The points-to analysis, which also finds where floats travel.

Objects that one pointer may point into unify into a class, as in Steensgaard's analysis. Offsets, origins and the types
of slots flow in one direction only, so a copy between two arrays does not merge them. Every operation is visited until
nothing changes, which takes a few rounds. The result is the same at every place and every call of a function.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce
from math import gcd, inf
from operator import or_

from ..graphs import reachable
from ..ir import I8, OPCODES, PTR, Const, Effect, Float, Function, Int, Op, Ptr, Region, Scalar, Symbol, Value, undef
from ..ir.nodes import integer, symbol
from ..llvm.typetrees import EVERY
from ..read.calls import INDIRECT
from ..structure import Program
from . import externals, integers
from .boundary import Boundary
from .carriers import Carriers, Move, Part, mangled, moves_bytes, whole
from .classes import Access, MemoryClass, Origin, Pointer, Slot, access
from .heap import Heap, holds
from .spans import ANY, ZERO, Span, every, exactly, span
from .uses import Uses

Stored = tuple[MemoryClass, Slot]
Node = Part | Stored  # a place where a derivative can be
_SAME_ADDRESS = ("ptrtoint", "inttoptr", "bitcast", "addrspacecast", "detach")
_LONGEST_DECLARED = 512  # bytes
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
        self.uses = Uses(program, self.ops)
        self.carriers = Carriers(self.parts, {value.type for op in self.ops for value in op.results})
        self.moves: dict[Op, list[Move]] = {}
        self.fragments: dict[Value, None] = {}  # values that may hold some bytes of an address, or several addresses
        self._exposed: list[MemoryClass] = []

        # Evidence that something is absent counts only once everything else is known.
        for self._settled in (False, True):
            self.heap.changed = True
            while self.heap.changed:
                self.heap.changed, self.flows, self._live = False, [], {program.entry: None}
                self._region(program.entry.body)
                self._expose()
        self._prune()

    def _region(self, region: Region) -> None:
        """Visits what can run, each function where it is first called."""
        for op in region.ops:
            if op.opcode == "loop":
                self._numbers[op.body.params[0]] = integers.loop_index(op, self.number)
            callee = self.program.callee(op)
            if callee or op.opcode == "loop":
                self._transfer(op)
            if callee and callee not in self._live:
                self._live[callee] = None
                self._region(callee.body)
            for inner in () if op.opcode == "guard" else op.regions[self._never_calls(op) :]:
                self._region(inner)
            self._transfer(op)
            if not callee and not op.regions:
                self._visit(op)

    def _never_calls(self, op: Op) -> bool:
        """Whether a branch tests a pointer for a function that it cannot point to."""
        test = op.args[0].made_by("icmp") if op.opcode == "if" else None
        if not test or test.attrs["predicate"] != "eq" or not isinstance(function := test.args[1], Symbol):
            return False
        if not self.program.module.entities[function.name].is_function:
            return False
        pointer = self.pointer(test.args[0])
        return not (pointer and (pointer.memory.root.foreign or pointer.origins & self.origins(function)))

    def _prune(self) -> None:
        program, known = self.program, len(self.ops)
        program.functions = {function.name: function for function in self._live}
        for op in (op for function in self._live for op in function.body.walk(guards=False) if self._never_calls(op)):
            cause = "a call through a pointer reaches a function that it was not expected to"
            op.body.ops = [Op("refuse", attrs={"cause": cause, "remedy": None}, location=op.location)]
            op.body.yields = [undef(value.type) for value in op.body.yields]
        self.ops = [op for function in self._live for op in function.body.walk(guards=False)]
        if len(self.ops) != known:
            self.uses = Uses(program, self.ops)

    def pointer(self, value: Value) -> Pointer | None:
        return self.heap.object(value) if isinstance(value, Symbol) else self._pointers.get(value)

    def target(self, value: Value) -> MemoryClass | None:
        return pointer.memory.root if (pointer := self.pointer(value)) else None

    def parts(self, value: Value) -> list[Part]:
        own = [whole(value)] if isinstance(value.type, Float) else []
        return own + list(self._parts[value]) if value in self._parts else own

    def carrying(self) -> list[Value]:
        """The values that may hold something other than what their type says."""
        return [*self._parts, *self.fragments, *(value for value in self._pointers if isinstance(value.type, Float))]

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
        return access(pointer, size.high if size.low >= 0 else inf, op.attrs.get("aligns", (1, 1))[argument])

    def writes(self, op: Op) -> list[Access]:
        """What an operation itself may change, not counting the functions that were read, nor what it frees."""
        if OPCODES[op.opcode].effect is Effect.WRITE:
            return list(filter(None, [self.access(op)]))
        if op in self.opaque_calls and not op.attrs.get("reads_only"):
            return [Access(m, every(1), -1, inf) for m in self.exposed() if not self.heap.is_constant(m)]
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
        return own + [access(self.heap.world)] * (routine.world or routine.object)

    def freed(self, op: Op) -> Pointer | None:
        return self.pointer(block) if (block := externals.freed(op)) else None

    def exposed(self) -> list[MemoryClass]:
        """The classes that code without a body can reach."""
        return reachable([memory.root for memory in [self.heap.world.memory, *self._exposed]], MemoryClass.targets)

    def classes_behind(self, pointers: list[Pointer]) -> list[MemoryClass]:
        return reachable([pointer.memory.root for pointer in pointers], MemoryClass.targets)

    def origins_behind(self, pointers: list[Pointer]) -> int:
        """The objects that can be reached from these addresses."""
        stored = [target for memory in self.classes_behind(pointers) for target in memory.slots.values() if target]
        return reduce(or_, (pointer.origins for pointer in pointers + stored), 0)

    def nodes_behind(self, values: list[Value], pointers: Sequence[Pointer] = ()) -> list[Node]:
        """All that can be read through these values."""
        classes = self.classes_behind([*filter(None, map(self.pointer, values)), *pointers])
        parts: list[Node] = [part for value in values for part in self.parts(value)]
        return parts + [(memory, slot) for memory in classes for slot in memory.slots]

    def lost_accesses(self) -> list[Op]:
        """The accesses with no known object, if the program makes addresses from integers. Otherwise they never run."""
        if not any(op.opcode == "inttoptr" and not self.pointer(op.result) for op in self.ops):
            return []
        return [op for op in self.ops if op.opcode in ("load", "store") and not self.pointer(op.args[0])]

    def origins(self, origin: Origin) -> int:
        return self.heap.object(origin).origins

    def _transfer(self, op: Op) -> None:
        for source, target in self.uses.transfers.get(op, ()):
            self._point(target, self.pointer(source), widen=op.opcode in ("loop", "call"))
            if source in self.fragments:
                self._fragment(target)
            for part in self.parts(source):
                self._flow(part, part._replace(value=target))

    def _visit(self, op: Op) -> None:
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
            case "call" | "verbatim":
                self._call(op)
            case _ if OPCODES[op.opcode].effect is Effect.PURE:
                self._compute(op)

    def _point(self, value: Value, pointer: Pointer | None, widen: bool = False) -> None:
        old = self._pointers.get(value)
        if (new := self.heap.join(old, pointer, widen)) and (not old or new[1:] != old[1:]):
            self._pointers[value], self.heap.changed = new, True

    def _fragment(self, value: Value, pointer: Pointer | None = None) -> None:
        self._point(value, pointer)
        if value not in self.fragments:
            self.fragments[value], self.heap.changed = None, True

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
        self.moves[op] = self.carriers.moves(op)
        for move in self.moves[op]:
            self._flow(move.source, move.target)
        first = self.pointer(op.args[0])
        if self._splits_addresses(op):
            for pointer in filter(None, map(self.pointer, op.args)):
                self._fragment(result, pointer)
        elif op.opcode == "ptradd" and first:
            self.bases[result] = op.args[0]
            self._point(result, first._replace(span=first.span.plus(self.number(op.args[1]))))
        elif op.opcode in _SAME_ADDRESS and result.type.bits == PTR.bits:
            if op.opcode == "ptrtoint":
                self._cast_to_integer[op.args[0]] = None
            self.bases[result] = op.args[0]
            self._point(result, first)
        elif op.opcode == "sub" and (second := self.pointer(op.args[1])):
            if first and first.memory.root is second.memory.root and all(arg.made_by("ptrtoint") for arg in op.args):
                self._numbers[result] = first.span.minus(second.span)
        elif op.opcode in ("add", "sub", "and", "or", "xor", "ptradd") or (
            result in self.uses.addresses and result.type.bits == PTR.bits
        ):
            self._move_address(op)

    def _splits_addresses(self, op: Op) -> bool:
        if op.result not in self.uses.conveyed or not isinstance(op.result.type, Int) or not moves_bytes(op):
            return False
        reshapes = op.result.type.bits != PTR.bits or op.opcode in ("shl", "lshr")
        return reshapes or any(arg in self.fragments for arg in op.args)

    def _move_address(self, op: Op) -> None:
        """Arithmetic on an address that is held in an integer."""
        addresses = {arg: pointer for arg in op.args if (pointer := self.pointer(arg))}
        for base, pointer in addresses.items():
            step = self.number(op.args[op.args[0] is base]) if op.opcode == "add" else ANY
            self.bases[op.result] = base
            self._point(op.result, pointer._replace(span=pointer.span.plus(step)))
        if len(addresses) > 1:  # either may be the base, so its shadow cannot follow one
            self._point(op.result, self.heap.world)

    def _find_origin(self, address: Value) -> None:
        """An address with no known base, if it was an integer, may be any that was ever turned into one."""

        def sources(value: Value) -> list[Value]:
            return value.op.args[:1] if value.op and value.op.opcode == "ptradd" else self.uses.sources.get(value, [])

        for made in (value for value in reachable([address], sources) if value.made_by("inttoptr")):
            for memory in filter(None, map(self.target, self._cast_to_integer)):
                self.heap.unify(memory, self.heap.world.memory)
            self._point(made, self.heap.world)

    def _touch(self, op: Op, argument: int = 0) -> Access | None:
        """Memory from before the call may hold the address of any variable, and of all that other code has seen."""
        if not (found := self.access(op, argument)) and self._settled:
            self._find_origin(op.args[argument])
        elif found and found.memory.foreign:
            for memory in [*(self.heap.object(name).memory for name in self.heap.variables), *self.exposed()]:
                if not self.heap.is_constant(memory.root):
                    self.heap.unify(found.memory, memory)
            return self.access(op, argument)
        return found

    def _is_typed(self, load: Op, where: Access) -> bool:
        """Whether a load surely reads what its type says. Otherwise it may be moving anything that lies there."""
        if isinstance(load.result.type, Int):
            return bool(load.attrs.get("typed")) and (not self._settled or holds(where, load.result.type))
        return bool(load.attrs.get("typed")) or load.result not in self.uses.conveyed

    def _load(self, op: Op) -> None:
        if not (where := self._touch(op)):
            return
        result, type, declared = op.result, op.result.type, self._is_typed(op, where)
        for slot, offsets in list(where.slots()):
            typed = declared and not (isinstance(type, Int) and slot in where.memory.disguised)
            node, conveyed = (where.memory, slot), not typed and result in self.uses.conveyed
            if isinstance(slot.type, Ptr):
                target = where.memory.slots[slot]
                if type.bits == PTR.bits and (isinstance(type, Ptr) or not typed):
                    self._point(result, target)
                elif conveyed and target:
                    self._fragment(result, target)
            elif slot.mangled:
                if isinstance(type, Float):
                    self._flow(node, whole(result))
                if not typed:
                    self._flow(node, mangled(result))
            elif slot.type == type and isinstance(type, Float):
                self._flow(node, whole(result))
            elif isinstance(slot.type, Float) and not typed:
                inside = offsets.clip(0, type.size - slot.type.size)
                for offset in inside.members() if inside else ():
                    self._flow(node, Part(result, offset, slot.type))
                if inside != offsets and conveyed:
                    self._flow(node, mangled(result))
        if isinstance(type, Ptr) and self._settled and where.memory.shared and not holds(where, type):
            self._point(result, self.heap.world)

    def _store(self, op: Op) -> None:
        if not (where := self._touch(op)):
            return
        memory, value = where.memory, op.args[1]
        for part in self.parts(value):
            slot = Slot(where.span.plus(exactly(part.offset)), part.type or Int(value.type.bits), not part.type)
            self._flow(part, (memory, slot))
            self.heap.disguise(memory, slot, isinstance(value.type, Int))
        if target := self.pointer(value):
            touched = where.span.plus(span(1 - PTR.size, value.type.size - 1, 1, 0)).aligned(PTR.size)
            self.heap.write(memory, slot := Slot(where.span if value.type.bits == PTR.bits else touched, PTR), target)
            self.heap.disguise(memory, slot, isinstance(value.type, Int))
        elif isinstance(value.type, Int):
            source = (load := value.made_by("load")) and self.access(load)
            if not source or holds(source, value.type):
                self.heap.write(memory, Slot(where.span, value.type))

    def _copy(self, op: Op) -> None:
        self._touch(op, 1)
        if not (destination := self._touch(op)) or not (source := self.access(op, 1)):
            return
        known, fixed = len(destination.memory.slots), integer(op.args[2]) is not None
        for slot, offsets in list(_as_declared(source, op.attrs.get("declared"))):
            node, inside = (source.memory, slot), offsets.clip(0, source.size - slot.type.size)
            # If a copy of unknown length ends inside a value, then another that starts there moves the rest.
            splits = inside != offsets and (fixed or offsets.low < 0)
            if splits and (slot.mangled or isinstance(slot.type, Float)):
                bytes = offsets.plus(every(1, slot.type.size)).clip(0, source.size - 1) or offsets
                self._flow(node, (destination.memory, self._copied(op, Slot(bytes, I8, True), destination)))
            if not (moved := offsets if splits and isinstance(slot.type, Ptr) else inside):
                continue
            copied = self._copied(op, slot._replace(span=moved), destination)
            if isinstance(slot.type, Float) or slot.mangled:
                self._flow(node, (destination.memory, copied))
            else:
                self.heap.write(destination.memory, copied, source.memory.slots[slot])
        self._growth[op] += len(destination.memory.slots) > known

    def _copied(self, op: Op, slot: Slot, destination: Access) -> Slot:
        at = destination.span.plus(slot.span)
        if self._growth[op] > _PATIENCE:
            at = span(0, inf, gcd(at.stride, slot.type.align), at.phase)
        self.heap.disguise(destination.memory, slot._replace(span=at), not isinstance(slot.type, Int) or slot.mangled)
        return slot._replace(span=at)

    def _call(self, op: Op) -> None:
        if externals.allocator(op):
            return self._point(op.result, self.heap.object(op))
        if externals.freed(op) or externals.name(op) == externals.STACK_SAVE or _is_counter(op):
            return None
        if externals.name(op) == INDIRECT and not ((code := self.target(op.args[0])) and code.foreign):
            return None  # all that it can reach has been tested for
        results = {value: self.heap.world for value in op.results if isinstance(value.type, Ptr)}
        if routine := externals.routine(op):
            for index, size in externals.written(op, routine).items() if routine.object else ():
                if (pointer := self.pointer(op.args[index])) and not self.heap.is_constant(pointer.memory.root):
                    self.heap.open(access(pointer, size, PTR.size))
            if routine.returns_into is not None and len(op.results) > ("unwinds" in op.attrs) and op.result in results:
                del results[op.result]
                if base := self.pointer(op.args[routine.returns_into]):
                    results[op.result], self.bases[op.result] = base._replace(span=ANY), op.args[routine.returns_into]
        else:
            handed = [pointer for pointer in map(self.pointer, op.args) if pointer]
            self.opaque_calls[op] = handed + self._reached_by_code(op, handed)
            self._exposed += [p.memory for p in self.opaque_calls[op] if p.memory not in self._exposed]
        for value, pointer in results.items():
            self._point(value, pointer)
        return None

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
                self.heap.open(Access(memory, ZERO, -1, inf))

    def reached_in_guards(self, function: Function) -> list[MemoryClass]:
        """What a function's guards hand to other functions of the library, which could free it."""
        found = []
        for guard in (op for op in function.body.walk(guards=False) if op.opcode == "guard"):
            ops = list(guard.body.walk())
            callees = (self.program.module.entities.get(externals.name(op)) for op in ops)
            if any(entity and entity.defined for entity in callees):
                found += [memory for op in ops for arg in op.args if (memory := self.target(arg))]
        return found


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


def _is_counter(op: Op) -> bool:
    """A fence, or an atomic operation on what cannot be an address or a float, such as a reference count."""
    if op.opcode != "verbatim" or not all(isinstance(value.type, Int) for value in op.args[1:]):
        return False
    counts = op.attrs["template"].startswith(("atomicrmw add", "atomicrmw sub", "atomicrmw volatile add"))
    return counts or all(value.type.bits < 32 or isinstance(value, Const) for value in op.args[1:])
