"""The pipeline, from sources to object code. It is imported only when the cache lacks something."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from .. import progress
from ..allocator import Allocator
from ..analyse import Activity, Memory, analyse_memory
from ..analyse.overwrites import is_repeatable
from ..analyse.trees import Trees
from ..emit import entries
from ..emit.code import Code
from ..emit.native import assemble
from ..errors import NotDifferentiable
from ..frontend.base import Options, Source
from ..frontend.translation import translate
from ..ir import F32, Float, Symbol
from ..ir.trace import dump
from ..llvm.text import Entity
from ..loops import prepare_loops
from ..prepare import library, places
from ..prepare.entry import ENTRY, Frame
from ..prepare.optimise import optimise
from ..prepare.thread_locals import EMULATED
from ..read import Callees
from ..structure import structure_program
from ..symbols import ADDRESSES, CONSTRUCTORS
from .derive import DEFAULT_BUDGET, derive, only_streams
from .request import FRAME, Areas, Mode, Request
from .unit import Compiled, Unit


def translated(
    key: str, sources: Sequence[Source], prototypes: Sequence[str], options: Options, allocators: tuple[Allocator, ...]
) -> Unit:
    module, signatures = translate(sources, prototypes, options)
    text = library.normalise(module)
    whole = library.Library(text)
    abis = {symbol: whole.module.prototype(symbol) for symbol in signatures}
    return Unit(key, text, signatures, abis, whole.shared, len(whole.constructors), allocators)


class Pipeline:
    """Makes what `Unit`'s methods of the same names do not find in the cache."""

    def __init__(self, unit: Unit) -> None:
        self.shared, self.allocators = unit.shared, unit.allocators
        self._library = whole = library.Library(unit.text)
        # From the text of an entry point. The modes of one function share the result, which nothing changes.
        self._prepared = lru_cache(2)(lambda text: places.mark(optimise(whole.extract(Entity(ENTRY, text)))))

    def core(self) -> Code:
        return assemble(self._library.core(), [], (), [ADDRESSES, CONSTRUCTORS])

    def support(self) -> Code:
        module = self._library.module
        exports = [
            name for name, e in module.entities.items() if name.startswith("rz.") and e.is_function and e.defined
        ]
        return assemble(module, [], (), exports, marked=True)

    def written(self, frame: Frame) -> frozenset[str]:
        areas = Areas(frame, Request(Mode.PLAIN))
        try:
            return self._written(self._analyse(areas), areas)
        except NotDifferentiable:
            return frozenset(areas.areas) - areas.constant

    def dereferenced(self, frame: Frame) -> frozenset[str]:
        return frame.dereferenced(self._library.module)

    def types(self, frame: Frame, request: Request) -> str:
        memory = self._analyse(Areas(frame, request))
        trees, start = Trees(Activity(memory, request.all_tagged)), memory.heap.object(FRAME)
        members = [f"{name}: {trees.of_member(start, at, type.size)}" for name, at, type in frame.layout.members]
        return "\n".join([*members, "", *trees.classes(), "", *trees.functions()])

    def compile(self, frame: Frame, request: Request) -> Compiled:
        if request.mode is Mode.PLAIN:
            return Compiled(assemble(self._library.extract(frame.entry()), [entries.plain_entry(ENTRY)], self.shared))
        areas = Areas(frame, request)
        memory = self._analyse(areas)
        own = [variable for variable in memory.heap.variables if variable.name in self.shared]
        if request.live and not request.exposed and _may_lead_to_floats(memory, own):  # perhaps to an object's
            return self.compile(frame, replace(request, exposed=True))
        activity, written = Activity(memory, request.all_tagged), self._written(memory, areas)
        dump("memory.txt", lambda: "\n".join(Trees(activity).classes()))
        classes = {name: memory.heap.object(name).memory.root for name in areas.areas if name not in request.foreign}
        shadowed, keyed = (
            frozenset(name for name, found in classes.items() if found in kind)
            for kind in (activity.shadowed | activity.keyed | {classes[FRAME]}, activity.keyed)
        )
        tagged = activity.tagged_at_boundary
        only_steer, single = tuple(activity.inputs_that_only_steer()), activity.uses(F32)
        repeatable = is_repeatable(memory)
        guarded = request.guarded or request.mode is Mode.PULLBACK or bool(activity.tagged) or not repeatable

        derivative = derive(activity, areas, written, checkpoints=request.checkpointed or not repeatable)
        guarded |= request.mode is not Mode.TANGENT and only_streams(derivative)
        outputs = (
            f.type for area in areas.areas.values() for f in area.fields if f.output and isinstance(f.type, Float)
        )
        seed = next(outputs) if request.mode in (Mode.GRADIENT, Mode.VALUE_AND_GRADIENT) and not tagged else None
        budget = request.memory or (DEFAULT_BUDGET if derivative.could_checkpoint else None)
        functions = [*derivative.forward, *derivative.backward, *entries.derivative_entries(derivative, seed, budget)]
        return Compiled(
            assemble(memory.program.module, functions, self.shared, guarded=guarded, marked=True),
            written, shadowed, keyed, tagged, derivative.statics_size, only_steer, single, guarded,
            self._read(memory, areas),
            tuple((v.name, memory.program.module.variable_type(v.name).stride) for v in own),
            derivative.watched, derivative.could_checkpoint, derivative.unset,
            derivative.obstacle,
        )  # fmt: skip

    @progress.step("inlining and analysing")
    def _analyse(self, areas: Areas) -> Memory:
        module = self._prepared(areas.entry().text)
        dump("prepared.ll", module.text)
        callees = Callees(self._library.address_taken, self.allocators)
        program, request = structure_program(module, ENTRY, callees), areas.request
        prepare_loops(program, request.switches, taped=request.mode not in (Mode.PLAIN, Mode.TANGENT))
        return analyse_memory(program, areas.boundary())

    def _read(self, memory: Memory, areas: Areas) -> frozenset[str]:
        seen = 0
        for op in memory.ops:
            if op.opcode in ("load", "copy") and (source := memory.access(op, op.opcode == "copy")):
                seen |= source.origins
        return frozenset(name for name in areas.areas if memory.origins(name) & seen)

    def _written(self, memory: Memory, areas: Areas) -> frozenset[str]:
        """Code that we cannot see is trusted to respect `const`."""
        seen = unseen = 0
        for op in memory.ops:
            for write in memory.writes(op):
                if write.origins != -1:
                    seen |= write.origins
        for pointers in memory.opaque_calls.values():
            unseen |= memory.origins_behind(pointers)
        origins = {name: memory.origins(name) for name in areas.areas if name not in areas.request.foreign}
        return frozenset(
            name for name, bit in origins.items() if bit & (seen if name in areas.constant else seen | unseen)
        )


def _may_lead_to_floats(memory: Memory, variables: Sequence[Symbol]) -> bool:
    """Whether these variables hold addresses, and floats are moved to or from memory that we know nothing about."""
    classes = memory.classes_behind([memory.heap.object(variable) for variable in variables])
    loaded = (
        memory.target(op.result) for op in memory.ops if op.opcode == "load" and memory.target(op.args[0]) in classes
    )
    thread_local = EMULATED in memory.program.module.entities
    if not thread_local and not any(target and target.foreign for target in (*classes, *loaded)):
        return False
    for op in (op for op in memory.ops if op.opcode in ("load", "store", "copy", "fill")):
        conveys = op.opcode in ("copy", "fill") or any(map(memory.parts, [*op.args, *op.results]))
        if conveys and any((target := memory.target(arg)) and target.foreign for arg in op.args[:2]):
            return True
    return False
