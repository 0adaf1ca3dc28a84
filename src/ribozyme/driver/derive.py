"""From an analysed program to a derivative that is ready to be emitted."""

from dataclasses import replace
from math import inf

from .. import host, progress
from ..analyse import Access, Activity
from ..analyse.heap import WORLD
from ..differentiate import Derivative, Setting, forward_mode, reverse_mode
from ..ir import F64, PTR, Op
from ..ir.spans import every
from ..llvm import binding
from ..tune import tune
from ..tune.gradients import store_gradients
from ..tune.shadows import clear_shadows_once
from ..widen import Machine, widen
from .request import FRAME, Areas, Mode

DEFAULT_BUDGET = min(1 << 30, host.usable_memory() // 4)
_FEW_PRODUCTS = 8


@progress.step("differentiating")
def derive(activity: Activity, areas: Areas, written: frozenset[str], checkpoints: bool) -> Derivative:
    request, switches = areas.request, areas.request.switches
    machine = Machine.offering(binding.features(), switches.strict)
    if request.mode is Mode.TANGENT:
        derivative = forward_mode(activity)
    else:
        later, budget = request.mode is Mode.PULLBACK, (request.memory or DEFAULT_BUDGET) if checkpoints else None
        changeable = _changeable(activity, written | areas.fleeting) if later else []
        frame = activity.memory.heap.object(FRAME).memory.root
        unwanted = frame if request.mode is Mode.GRADIENT and not activity.tagged_at_boundary else None
        setting = Setting(switches, changeable, _beyond_copying(areas, later), unwanted, budget, machine.lanes(F64))
        derivative = reverse_mode(activity, setting)
    tune(derivative, switches)
    if request.mode in (Mode.GRADIENT, Mode.VALUE_AND_GRADIENT) and not (activity.tagged or activity.keyed):
        plain = _plain_inputs(activity, areas, written)
        if store_gradients(derivative, plain.values()):
            derivative = replace(derivative, unset=frozenset(plain))
    if switches.widening:
        widen(derivative, machine, switches)
    for function in derivative.backward:
        clear_shadows_once(function)
    return derivative


def _plain_inputs(activity: Activity, areas: Areas, written: frozenset[str]) -> dict[str, str]:
    """The arrays of floats that are only read and have a class to themselves, each with the space of its shadow."""
    classes = {name: activity.memory.heap.object(name).memory.root for name in areas.areas if name != FRAME}
    return {
        name: f"d{memory}"
        for name, memory in classes.items()
        if len(memory.origins) == 1 and memory in activity.shadowed and name not in written
        if all(field.input and not field.output for field in areas.areas[name].fields)
    }


def only_streams(derivative: Derivative) -> bool:
    """Whether the backward sweep does so little to each element that guards cost less than a search for NaNs."""
    loops = [op for function in derivative.backward for op in function.body.walk() if op.opcode == "loop"]
    for loop in (loop for loop in loops if not loop.attrs.get("cold")):
        opcodes = [op.opcode for op in loop.body.walk(guards=False)]
        if not loop.attrs.get("wide") or "loop" in opcodes or opcodes.count("scale") > _FEW_PRODUCTS:
            return False
    return len(derivative.backward) == 1


def _changeable(activity: Activity, written: frozenset[str]) -> list[Access]:
    """What others may write before a pullback runs. It keeps copies of the arguments that are only read."""
    heap = activity.memory.heap
    visible = [heap.world, *map(heap.object, heap.variables), *map(heap.object, activity.memory.boundary.areas)]
    escaped = activity.memory.origins_behind(visible)
    outside = [
        pointer
        for origin, pointer in heap.objects.items()
        if origin in (WORLD, *heap.variables)
        or origin in written - {FRAME}
        or (isinstance(origin, Op) and pointer.origins & escaped)
    ]
    return [Access(pointer.memory.root, every(1), pointer.origins, inf) for pointer in outside]


def _beyond_copying(areas: Areas, later: bool) -> frozenset[str]:
    """The areas that a checkpoint cannot put back. A pullback needs plain arrays, of which it can have its own."""
    unknown = {name for name, area in areas.areas.items() if area.foreign}
    if not later:
        return frozenset(unknown)
    pointing = any(
        field.type == PTR
        for name, area in areas.areas.items()
        if name != FRAME and name not in areas.constant
        for field in area.fields
    )
    shared = {name for group in areas.request.overlaps for name in group}
    return frozenset(areas.areas if pointing else unknown | shared | areas.fleeting | areas.alignments.keys())
