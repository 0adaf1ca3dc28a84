"""The operations through which a derivative would be lost. Each stops the call if it is ever reached."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from .. import host
from ..ir import Float, Op
from ..ir.opcodes import INDIRECT
from ..llvm.syntax import unquote
from . import externals
from .carriers import whole
from .classes import access
from .printing import rereads

if TYPE_CHECKING:
    from .activity import Activity


class Refusal(NamedTuple):
    cause: str
    remedy: str


def refusals(activity: Activity) -> Iterator[tuple[Op, Refusal]]:
    memory = activity.memory
    for op in (op for op in memory.ops if op.opcode in ("call", "verbatim") and not memory.program.callee(op)):
        if refusal := _opaque(activity, op) if op in memory.opaque_calls else _known(activity, op):
            yield op, refusal
    for op in rereads(memory, lambda nodes: not activity.varied.isdisjoint(nodes)):
        cause = f"{_describe(op)} reads back what was written out from a value that depends on `wrt`"
        yield op, Refusal(cause, "Keep the value in memory instead")
    for op in memory.lost_accesses():
        yield op, Refusal("this address was made from an integer of unknown origin", "Keep it a pointer")


def _known(activity: Activity, op: Op) -> Refusal | None:
    memory, routine = activity.memory, externals.routine(op)
    if not routine:
        cause = "a call through a pointer reaches a function that is not part of the library"
        return Refusal(cause, "Load the source of that function too") if externals.name(op) == INDIRECT else None
    # Text and integers are never read back as floats, so what derivatives lie under them does not matter.
    for at in () if routine.floats is None else externals.positions(op, routine.floats):
        pointer = memory.pointer(op.args[at])
        if pointer and activity.float_slots(access(pointer, externals.written(op, routine).get(at, 0))):
            cause = f"{_describe(op)} may overwrite memory that holds derivatives"
            return Refusal(cause, "Let it write to a variable of its own, and assign from there")
    captured = (pointer.memory.root for pointer in memory.captured(op)) if routine.initialises else ()
    if any((holder, slot) in activity.varied for holder in captured for slot in holder.slots):
        cause = "something is initialised lazily here from a value that may depend on `wrt`"
        return Refusal(cause, "Compute that value directly, or keep it in a cell that takes no lock")
    return None


def _opaque(activity: Activity, op: Op) -> Refusal | None:
    memory, module = activity.memory, activity.memory.program.module
    unused = all(
        (isinstance(v.type, Float) and whole(v) not in activity.useful) or v.type.bits < 32 for v in op.results
    )
    if activity.varied.isdisjoint(memory.nodes_behind(op.args, memory.opaque_calls[op])):
        return None
    if op.attrs.get("reads_only") and unused:
        return None
    entity = module.entities.get(externals.name(op))
    if entity and entity.defined and module.prototype(entity.name).fixed is None:
        cause, remedy = "is declared here with other types than it is defined with", "Make the two agree"
    elif entity and entity.defined:
        cause, remedy = "takes a variable number of arguments", "Give it a fixed list of parameters"
    elif entity:
        cause, remedy = "has no body and no rule", "Load its source, with the same linkage, or keep such values from it"
    elif externals.name(op) == INDIRECT:
        cause, remedy = "leads to code that has no source here", "Load that source, or keep such values from it"
    else:
        cause, remedy = "has no rule", "Write this step in plain code"
    return Refusal(f"{_describe(op)} {cause}, and can reach a value that depends on `wrt`", remedy)


def _describe(op: Op) -> str:
    name = externals.name(op) or "an atomic operation"
    return name if " " in name else f"`{host.demangle(unquote(name))}`"
