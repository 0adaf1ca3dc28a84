"""Which loads still find their value in memory when the backward sweep comes to them.

A load can be *repeated* if nothing later in the forward sweep writes or frees what it read. Failing that, it can still
be repeated if the backward sweep *undoes* those writes, which suits scratch that is written once and read often.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from math import inf

from ..graphs import reachable
from ..ir import OPCODES, Effect, Function, Op, Region
from . import externals
from .classes import Access, MemoryClass, Pointer, access
from .lifetimes import Lifetimes
from .memory import Memory
from .spans import every

# By class, each write with the operations that make it. `None` stands for any that cannot be undone.
Writes = dict[MemoryClass, dict[Access, dict[Op | None, None]]]


@dataclass
class Overwrites:
    repeatable: set[Op] = field(default_factory=set)
    repeatable_after_undoing: dict[Op, MemoryClass] = field(default_factory=dict)
    to_undo: dict[Op, MemoryClass] = field(default_factory=dict)


def overwrites(memory: Memory, lifetimes: Lifetimes, changeable: Collection[Access]) -> Overwrites:
    """`changeable` is what others may write between the two sweeps."""
    return _Scan(memory, lifetimes).run(changeable)


def is_repeatable(memory: Memory) -> bool:
    """Whether nobody could tell that the entry point ran twice: it changes only its own allocations, and its result."""
    result = [name for name, area in memory.boundary.areas.items() if area.temporary]
    own = sum(p.origins for origin, p in memory.heap.objects.items() if isinstance(origin, Op) or origin in result)
    for op in memory.ops:
        if OPCODES[op.opcode].effect is Effect.ANY and op.opcode != "refuse" and not memory.program.callee(op):
            bookkeeping = externals.name(op) in (externals.MEASURE, externals.STACK_SAVE, externals.STACK_RESTORE)
            freed = memory.freed(op)
            if not (bookkeeping or externals.allocator(op) or (freed and not freed.origins & ~own)):
                return False
        if any(write.origins & ~own for write in memory.writes(op)):
            return False
    return True


class _Scan:
    def __init__(self, memory: Memory, lifetimes: Lifetimes) -> None:
        self.memory, self.program, self.lifetimes = memory, memory.program, lifetimes
        self.private = sum(map(memory.origins, lifetimes.movable))
        self.result = Overwrites()
        self.after: dict[Function, dict[Access, None]] = defaultdict(dict)
        functions = self.program.functions.values()
        self.stack = {f: self.dying(op for op in f.body.walk(guards=False) if op.opcode == "alloca") for f in functions}
        self.own: dict[Op, list[Access]] = {}
        for function in functions:
            self.own |= {op: self.own_writes(op, function) for op in function.body.walk(guards=False)}
        direct = {f: [w for op in f.body.walk(guards=False) for w in self.own[op]] for f in functions}
        callees = {f: list(filter(None, map(self.program.callee, f.body.walk(guards=False)))) for f in functions}
        self.summary = {f: {w: None for g in reachable([f], callees.__getitem__) for w in direct[g]} for f in functions}

    def dying(self, allocas: Iterable[Op]) -> list[Access]:
        return [self.whole(self.memory.heap.object(op)) for op in allocas if op not in self.lifetimes.movable]

    def whole(self, pointer: Pointer) -> Access:
        return access(pointer._replace(span=every(1)), inf)

    def own_writes(self, op: Op, function: Function) -> list[Access]:
        if (freed := self.memory.freed(op)) and op not in self.lifetimes.frees:
            return [self.whole(freed), *self.memory.writes(op)]
        if externals.name(op) == externals.STACK_RESTORE:
            return self.stack[function]
        return self.memory.writes(op)

    def run(self, changeable: Collection[Access]) -> Overwrites:
        self.after[self.program.entry] = dict.fromkeys(changeable)
        known = -1
        while known != (known := sum(map(len, self.after.values()))):
            self.result = Overwrites()
            for function in self.program.functions.values():
                later: Writes = {}
                for write in [*self.after[function], *self.stack[function]]:
                    later.setdefault(write.memory, {})[write] = {None: None}
                self.scan(function.body, later, function is self.program.entry)
        return self.result

    def record(self, op: Op, writes: Writes, undoable: bool) -> None:
        callee = self.program.callee(op)
        undoable &= OPCODES[op.opcode].effect is Effect.WRITE
        for write in self.summary[callee] if callee else self.own[op]:
            ours = undoable and not write.origins & ~self.private and not write.memory.foreign
            writes.setdefault(write.memory, {}).setdefault(write, {})[op if ours else None] = None

    def scan(self, region: Region, later: Writes, undoable: bool) -> None:
        # A load is repeated somewhere between the end of its region and itself, so nothing there may be undone.
        in_region: Writes = {}
        for op in reversed(region.ops):
            nested = [] if op.opcode == "guard" else [inner for body in op.regions for inner in body.walk(guards=False)]
            for inner in nested if op.opcode == "loop" else ():
                self.record(inner, later, undoable)
            for body in () if op.opcode == "guard" else reversed(op.regions):
                self.scan(body, later, undoable)
            if callee := self.program.callee(op):
                self.after[callee] |= {write: None for writes in later.values() for write in writes}
            if op.opcode == "load" and not op.attrs.get("volatile") and (read := self.memory.access(op)):
                self.classify(op, read, later, in_region)
            self.record(op, later, undoable)
            for inner in [op, *nested]:
                self.record(inner, in_region, undoable)

    def classify(self, load: Op, read: Access, later: Writes, in_region: Writes) -> None:
        writers = {op: None for write, ops in later.get(read.memory, {}).items() if write.overlaps(read) for op in ops}
        if not writers:
            self.result.repeatable.add(load)
        elif None not in writers and not any(map(read.overlaps, in_region.get(read.memory, ()))):
            self.result.repeatable_after_undoing[load] = read.memory
            self.result.to_undo |= dict.fromkeys(filter(None, writers), read.memory)
