"""Which loads still find their value in memory when the backward sweep comes to them.

A load can be *repeated* if nothing later in the forward sweep writes or frees what it read. Failing that, it can still
be repeated if the backward sweep *undoes* those writes, which suits scratch that is written once and read often. Blocks
that could be kept to the end are taken to be, so a new one is never an old one. It is for the plan to see to that.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import product
from math import inf

from ..graphs import reachable
from ..ir import OPCODES, Effect, Function, Op, Region, Value
from ..ir.simplify import base
from ..ir.spans import every
from ..read import allocators
from . import externals
from .classes import Access, MemoryClass, Pointer, access
from .lifetimes import Lifetimes
from .memory import Memory

# By class, each write with the operations that make it, and whether each can be undone.
Writes = dict[MemoryClass, dict[Access, dict[Op | None, bool]]]
_LONGEST_REGION = 600  # operations


@dataclass
class Overwrites:
    repeatable: set[Op] = field(default_factory=set)
    repeatable_after_undoing: dict[Op, list[Access]] = field(default_factory=dict)
    to_undo: dict[Op, Access] = field(default_factory=dict)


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
            if not (bookkeeping or allocators.allocated(op) or (freed and not freed.origins & ~own)):
                return False
        if any(write.origins & ~own for write in memory.writes(op)):
            return False
    return True


class _Scan:
    def __init__(self, memory: Memory, lifetimes: Lifetimes) -> None:
        self.memory, self.program, self.lifetimes = memory, memory.program, lifetimes
        self.private = sum(memory.origins(op) for op in [*lifetimes.movable, *lifetimes.keepable] if op.results)
        self.scratch = {memory.target(op.result) for op in memory.ops if op.opcode == "scratch"}
        self.through: dict[Op, list[Op]] = defaultdict(
            list
        )  # by allocation, the writes that are surely to its last block
        self.block: dict[Op | None, Op] = {}
        self.in_scope: dict[Op | None, set[Value]] = {}  # the addresses, at each of those
        for op in (op for op in memory.ops if OPCODES[op.opcode].effect is Effect.WRITE):
            if (block := base(op.args[0]).op) in lifetimes.keepable and block:
                self.through[block].append(op)
                self.block[op] = block
        self.result = Overwrites()
        self.after: dict[Function, dict[Access, None]] = defaultdict(dict)
        functions = self.program.functions.values()
        self.stack = {f: self.dying(op for op in f.body.walk(guards=False) if op.opcode == "alloca") for f in functions}
        self.own: dict[Op, list[Access]] = {}
        for function in functions:
            if self.block:
                self.note_scopes(function.body, [])
            self.own |= {op: self.own_writes(op, function) for op in function.body.walk(guards=False)}
        direct = {f: [*self.own[op] for op in f.body.walk(guards=False) if op not in self.block] for f in functions}
        callees = {f: list(filter(None, map(self.program.callee, f.body.walk(guards=False)))) for f in functions}
        self.summary = {f: {w: None for g in reachable([f], callees.__getitem__) for w in direct[g]} for f in functions}

    def note_scopes(self, region: Region, outer: list[Value]) -> None:
        def bases(values: list[Value]) -> list[Value]:
            return [value for value in values if value in self.memory.pointers and not value.made_by("ptradd")]

        visible = outer + bases(region.params)
        for op in region.ops:
            if op in self.through:
                self.in_scope[op] = set(visible)
            for inner in op.regions:
                self.note_scopes(inner, visible)
            visible += bases(op.results)

    def dying(self, allocas: Iterable[Op]) -> list[Access]:
        return [self.whole(self.memory.heap.object(op)) for op in allocas if op not in self.lifetimes.movable]

    def whole(self, pointer: Pointer) -> Access:
        return access(pointer._replace(span=every(1)), inf)

    def own_writes(self, op: Op, function: Function) -> list[Access]:
        if (freed := self.memory.freed(op)) and op not in self.lifetimes.frees and op not in self.lifetimes.keepable:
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
                    later.setdefault(write.memory, {})[write] = {None: False}
                self.scan(function.body, later, function is self.program.entry)
        return self.result

    def record(self, op: Op, writes: Writes, undoable: bool) -> None:
        for write in self.writes_of(op):
            private = undoable and not write.origins & ~self.private and not write.memory.foreign
            ours = OPCODES[op.opcode].effect is Effect.WRITE and (private or write.memory in self.scratch)
            writes.setdefault(write.memory, {}).setdefault(write, {})[op] = ours

    def scan(self, region: Region, later: Writes, undoable: bool) -> None:
        in_region: Writes = {}
        for op in reversed(region.ops):
            nested = [] if op.opcode == "guard" else [*body.walk(guards=False) for body in op.regions]
            fresh = {inner for inner in nested if inner in self.through}
            for inner in nested if op.opcode == "loop" else ():
                if self.block.get(inner) not in fresh:
                    self.record(inner, later, undoable)
            for write in self.through.get(op, ()):
                for writes, where in product((later, in_region), self.own[write]):
                    writes.get(where.memory, {}).get(where, {}).pop(write, None)
            if op.opcode == "loop":
                self.scan(op.body, later, undoable)
            elif op.opcode == "if":
                self.scan_arms(op, later, undoable)
            if callee := self.program.callee(op):
                self.after[callee] |= {write: None for writes in later.values() for write in writes if writes[write]}
            reads = op.opcode in ("load", "copy") and not op.attrs.get("volatile")
            if reads and (read := self.memory.access(op, op.opcode == "copy")):
                self.classify(op, read, later, in_region, region)
            self.record(op, later, undoable)
            for inner in (inner for inner in [op, *nested] if self.block.get(inner) not in fresh):
                self.record(inner, in_region, undoable)

    def scan_arms(self, branch: Op, later: Writes, undoable: bool) -> None:
        """Neither comes after the other, unless a loop around them has said so already."""

        def entries(arm: Region) -> list[tuple[dict[Op | None, bool], Op]]:
            pairs = ((op, write) for op in arm.walk(guards=False) for write in self.writes_of(op))
            return [(later.setdefault(write.memory, {}).setdefault(write, {}), op) for op, write in pairs]

        new = [(ops, op) for ops, op in entries(branch.regions[1]) if op not in ops]
        self.scan(branch.regions[1], later, undoable)
        set_aside = [(ops, op, ops.pop(op)) for ops, op in new if op in ops]
        self.scan(branch.body, later, undoable)
        for ops, op, can_be_undone in set_aside:
            ops[op] = can_be_undone

    def writes_of(self, op: Op) -> Iterable[Access]:
        return self.summary[callee] if (callee := self.program.callee(op)) else self.own[op]

    def classify(self, load: Op, read: Access, later: Writes, in_region: Writes, region: Region) -> None:
        address = base(load.args[load.opcode == "copy"])

        def meeting(known: Writes) -> dict[Access, dict[Op | None, bool]]:
            found = {write: ops for write, ops in known.get(read.memory, {}).items() if write.overlaps(read)}
            for write, ops in (
                found.items() if self.block else ()
            ):  # an address is older than what is allocated after it
                found[write] = {
                    op: can for op, can in ops.items() if address not in self.in_scope.get(self.block.get(op), ())
                }
            return {write: ops for write, ops in found.items() if ops}

        writes, near = meeting(later), meeting(in_region)
        if not writes:
            self.result.repeatable.add(load)
        elif all(all(ops.values()) for ops in writes.values()) and _is_done_with(load, near.values(), region):
            self.result.repeatable_after_undoing[load] = list(writes)
            self.result.to_undo |= {op: write for write, ops in writes.items() for op in ops if op}


def _is_done_with(load: Op, near: Collection[Collection[Op | None]], region: Region) -> bool:
    """Whether only stored values come of a load, once its region has begun on the writes that may hit it.

    The backward sweep repeats it for its last use, and must have undone them by then. That holds for a stencil from
    one buffer into another.
    """
    writes = {op for ops in near for op in ops}
    if not writes or load.opcode != "load" or len(region.ops) > _LONGEST_REGION:
        return not writes
    derived, begun = {load.result}, False
    for op in region.ops[region.ops.index(load) + 1 :]:
        whole = Region([], [op])
        begun |= not writes.isdisjoint(whole.walk())
        if op.opcode == "store" and op.args[0] is load.args[0]:  # what is loaded is what undoes it
            return False
        used = op.args[:1] if op.opcode == "store" else (value for _, value in whole.uses())
        if not derived.isdisjoint(used):
            if begun:
                return False
            derived.update(op.results)
    return True
