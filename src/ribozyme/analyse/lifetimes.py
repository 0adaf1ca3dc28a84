"""Which allocations can move into the arena, where they cost no `malloc` and outlive the forward sweep."""

from dataclasses import dataclass
from functools import reduce
from operator import or_

from ..graphs import reachable
from ..ir import Function, Op, Region
from ..read import allocators
from . import externals
from .classes import MemoryClass, Origin
from .memory import Memory


@dataclass(frozen=True)
class Lifetimes:
    movable: dict[Op, None]  # allocations that run once at most, and whose memory nothing outside the call can see
    frees: set[Op]  # the calls that free those
    # Scratch, and other allocations that may run many times and could move too, with the calls that free them.
    keepable: dict[Op, MemoryClass]
    scoped: set[Op]  # those of them that are freed in the region that allocates them, and those calls
    measured: set[MemoryClass]  # classes whose blocks are used to their real size, which may exceed the one asked for


def lifetimes(memory: Memory, derived: list[Function]) -> Lifetimes:
    program, heap = memory.program, memory.heap
    once = dict.fromkeys(_outside_loops(program.entry.body))
    measured = {memory.target(op.args[0]) for op in memory.ops if externals.name(op) == externals.MEASURE}
    outside: list[Origin] = [*memory.boundary.areas, *heap.variables]
    visible = [heap.object(origin).memory.root for origin in outside]
    holding = [*holder.targets() for holder in [*visible, *memory.exposed()]]
    guarded = [*memory.reached_in_guards(function) for function in program.functions.values()]
    pinned: set[MemoryClass | None] = set(reachable([*memory.exposed(), *guarded], MemoryClass.targets))

    # An allocation escapes if its address is stored where the caller can find it. Sharing a class is not enough.
    escaped, given = 0, reduce(or_, map(memory.origins, memory.boundary.areas))
    for holder in reachable([*visible, *holding], MemoryClass.targets):
        for pointer in filter(None, holder.slots.values()):
            escaped |= pointer.origins
    repeated: set[MemoryClass | None] = set()
    for function in program.functions.values():
        for op in function.body.walk(guards=False):
            if (freed := memory.freed(op)) and (function not in derived or freed.origins & given):
                pinned.add(freed.memory.root)
            elif known := allocators.allocated(op):
                if known.opaque or function not in derived or memory.origins(op) & escaped:
                    pinned.add(memory.target(op.result))
                elif op not in once:
                    repeated.add(memory.target(op.result))
    pinned |= measured
    repeated = (repeated - pinned) | {memory.target(op.result) for op in memory.ops if op.opcode == "scratch"}
    pinned |= repeated
    blocks = {op: allocators.freed(op) or op.result for op in memory.ops if _allocates_or_frees(op)}
    keepable = {op: found for op, block in blocks.items() if (found := memory.target(block)) and found in repeated}

    heap_sites = [op for op in once if allocators.allocated(op) and memory.target(op.result) not in pinned]
    moved = sum(map(memory.origins, heap_sites))
    frees = {op for op in memory.ops if (freed := memory.freed(op)) and freed.origins & moved}
    stack_sites = [op for op in once if op.opcode == "alloca"]
    return Lifetimes(
        dict.fromkeys(heap_sites + stack_sites),
        frees,
        keepable,
        _scoped(derived, keepable),
        set(filter(None, measured)),
    )


def _scoped(functions: list[Function], keepable: dict[Op, MemoryClass]) -> set[Op]:
    found = set()
    for region in (region for function in functions for region in function.body.regions()):
        for op in (op for op in region.ops if op in keepable):
            made = block.op if (block := allocators.freed(op)) else None
            known = made and allocators.allocated(made)
            if made and known and known.alignment is None and len(made.results) == 1 and made in region.ops:
                found |= {made, op}
    return found


def _allocates_or_frees(op: Op) -> bool:
    return op.opcode == "scratch" or bool(allocators.allocated(op) or allocators.freed(op))


def _outside_loops(region: Region) -> list[Op]:
    nested = (inner for op in region.ops if op.opcode == "if" for arm in op.regions for inner in _outside_loops(arm))
    return [*region.ops, *nested]
