"""Which loops could be run again from the middle, and what memory would have to be put back for that."""

from collections import defaultdict
from dataclasses import dataclass, field

from ..errors import Obstacle
from ..graphs import reachable
from ..ir import OPCODES, PTR, Effect, Op, Region, Symbol, Value
from ..ir.nodes import integer
from ..loops.reductions import Carried
from ..read import allocators
from . import externals
from .activity import Activity
from .classes import Origin
from .lifetimes import Lifetimes
from .memory import Memory
from .overwrites import Overwrites

_FEWEST_TRIPS = 16
_HOLDS_ADDRESSES = "it keeps the addresses of its blocks in memory"
_BEYOND_COPYING = "it uses memory that cannot be put back"


@dataclass
class Restart:
    loop: Op
    state: dict[str, list[Origin]] = field(default_factory=dict)  # by space, the objects that it or later code changes
    spaces: set[str] = field(default_factory=set)  # all from before the loop that it uses
    survivors: list[Op] = field(default_factory=list)  # allocations whose blocks it hands on
    addresses: list[Value] = field(default_factory=list)  # its results that may be in those
    output: list[Op] = field(default_factory=list)  # calls that must not happen twice, and need not


def restarts(
    activity: Activity, lifetimes: Lifetimes, overwrites: Overwrites, fleeting: frozenset[str]
) -> tuple[list[Restart], Obstacle | None]:
    """For the outermost loops of the entry point. The areas that are `fleeting` cannot be put back."""
    loops = [op for op in _outermost(activity.memory.program.entry.body) if _may_be_long(op)]
    found = {loop: _restart(loop, activity, lifetimes, overwrites, fleeting) for loop in loops}
    hindered = [loop for loop in loops if isinstance(found[loop], str) and not loop.attrs.get("cold")]
    worst = max(hindered, key=lambda loop: sum(1 for _ in loop.body.walk()), default=None)
    possible = [each for each in found.values() if isinstance(each, Restart)]
    return possible, Obstacle(str(found[worst]), worst.location) if worst else None


def _outermost(region: Region) -> list[Op]:
    """Cold ones too, since the bound on memory must not rest on a guess."""
    inner = (loop for op in region.ops if op.opcode == "if" for arm in op.regions for loop in _outermost(arm))
    return [*(op for op in region.ops if op.opcode == "loop"), *inner]


def _may_be_long(loop: Op) -> bool:
    """One that is neither nested nor serial has a tape no longer than its data."""
    if 0 < (integer(loop.args[0]) or 0) < _FEWEST_TRIPS:
        return False
    return bool(any(op.opcode in ("loop", "call") for op in loop.body.walk(guards=False)) or Carried(loop).serial)


def _restart(
    loop: Op, activity: Activity, lifetimes: Lifetimes, overwrites: Overwrites, fleeting: frozenset[str]
) -> Restart | str:
    """Or what stands in the way."""
    if activity.tagged or activity.keyed:
        return "the function has tagged or keyed memory"
    memory, restart, own = activity.memory, Restart(loop), list(loop.body.walk(guards=False))
    callee = memory.program.callee
    callees = reachable(filter(None, map(callee, own)), lambda f: filter(None, map(callee, f.body.walk(guards=False))))
    ops = own + [*function.body.walk(guards=False) for function in callees]
    local = sum(memory.origins(op) for op in ops if op.opcode in ("alloca", "scratch") or allocators.allocated(op))
    used, changing = {value for _, value in loop.body.uses()}, defaultdict[str, int](int)
    if not _find_survivors(restart, memory, lifetimes, local, used):
        return _HOLDS_ADDRESSES
    for op in ops:
        if op.opcode in ("load", "store", "copy", "fill"):
            for argument in range(1 + (op.opcode == "copy")):
                writes = op.opcode != "load" and not argument
                if (where := memory.access(op, argument)) and where.origins & ~local:
                    if op.attrs.get("volatile") or where.memory.foreign:
                        return _BEYOND_COPYING
                    if writes and activity.pointer_slots(where):
                        return _HOLDS_ADDRESSES
                    restart.spaces.add(str(where.memory))
                    if writes or op not in overwrites.repeatable:
                        changing[str(where.memory)] |= where.origins & ~local
        elif freed := memory.freed(op):
            if freed.origins & ~local and not (op in lifetimes.keepable and str(freed.memory.root) in restart.spaces):
                return "it frees a block that the call does not own"
        elif op in own and _only_prints(op) and used.isdisjoint(op.results):
            restart.output.append(op)
        elif OPCODES[op.opcode].effect is Effect.ANY and not (op.opcode == "refuse" or callee(op) or _allocates(op)):
            return "it has an effect that cannot be repeated"

    def lasts(origin: Origin) -> bool:
        if isinstance(origin, Op):
            return origin in lifetimes.movable or origin in lifetimes.keepable
        return isinstance(origin, Symbol) or (origin in memory.boundary.areas and origin not in fleeting)

    for space, origins in changing.items():
        restart.state[space] = [origin for origin in memory.heap.objects if memory.origins(origin) & origins]
    lasting = all(lasts(origin) for origins in restart.state.values() for origin in origins)
    return restart if lasting else _BEYOND_COPYING


def _find_survivors(restart: Restart, memory: Memory, lifetimes: Lifetimes, local: int, used: set[Value]) -> bool:
    """Says whether they can be moved: only the carried addresses may lead to them."""
    loop = restart.loop
    outside = list(filter(None, map(memory.pointer, [*loop.results, *loop.args, *(used - loop.body.defined())])))
    if memory.origins_stored_behind(outside) & local:
        return False
    origins = 0
    for result, param in zip(loop.results, loop.body.params):
        if (pointer := memory.pointer(result) or memory.pointer(param)) and pointer.origins & local:
            if (result.type != PTR and param in used) or any(pointer.memory.root.slots.values()):
                return False
            origins |= pointer.origins & local
            restart.addresses += [result] * (result.type == PTR)
            restart.spaces.add(str(pointer.memory.root))
    restart.survivors = [op for op in loop.body.walk(guards=False) if _allocates(op) and memory.origins(op) & origins]
    return sum(map(memory.origins, restart.survivors)) == origins and lifetimes.keepable.keys() >= {*restart.survivors}


def _allocates(op: Op) -> bool:
    return bool(allocators.allocated(op)) and "allocator" not in op.attrs


def _only_prints(op: Op) -> bool:
    """Or does something else that the program cannot read back."""
    routine = externals.routine(op)
    return routine is not None and not (routine.writes or routine.world)
