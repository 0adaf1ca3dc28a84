"""The pipeline, from sources to object code."""

from __future__ import annotations

import gc
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from .. import progress
from ..analyse import Activity, Memory, analyse_memory
from ..analyse.overwrites import is_repeatable
from ..analyse.trees import Trees
from ..emit import entries
from ..emit.native import Code, assemble
from ..errors import NotDifferentiable
from ..frontend.base import Options, Source, in_parallel
from ..frontend.signature import Signature
from ..frontend.sources import translate
from ..ir import F32, Float, Symbol
from ..ir.trace import dump
from ..llvm.syntax import Prototype
from ..llvm.text import Entity, ModuleText
from ..loops import prepare_loops
from ..prepare import library, places
from ..prepare.entry import ENTRY, Frame, frame
from ..prepare.optimise import optimise
from ..prepare.thread_locals import EMULATED
from ..read import Callees
from ..read.allocators import Allocator
from ..structure import structure_program
from .cache import cached, digest
from .derive import DEFAULT_BUDGET, derive, only_streams
from .request import FRAME, Areas, Mode, Request

_DEEPEST_RECURSION = 200_000
_lock = threading.RLock()


@contextmanager
def compiling() -> Iterator[None]:
    """LLVM's options and our interned constants are shared, regions may nest deeply, and little dies before the end."""
    with _lock:
        limit, collecting = sys.getrecursionlimit(), gc.isenabled()
        sys.setrecursionlimit(max(limit, _DEEPEST_RECURSION))
        gc.disable()
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)
            if collecting:
                gc.enable()


@dataclass(frozen=True)
class Compiled:
    """One function in one mode, with what a caller must know to run it."""

    code: Code
    written: frozenset[str] = frozenset()  # areas
    shadowed: frozenset[str] = frozenset()
    keyed: frozenset[str] = frozenset()
    tagged: bool = False  # the inputs and outputs are in tagged memory
    statics_size: int = 0
    only_steer: tuple[str, ...] = ()
    single_precision: bool = False
    # If not, zero times infinity is NaN. The call has no side effects, so a NaN in the derivative means: run it
    # guarded.
    guarded: bool = True
    read: frozenset[str] = frozenset()  # areas
    variables: tuple[tuple[str, int], ...] = ()  # the library's own that it uses, each with its size
    watched: frozenset[str] = frozenset()  # the areas that checkpoints copy
    could_checkpoint: bool = False  # the call has no side effects, so running out of memory means: run it checkpointed


@dataclass
class Unit:
    """A library's sources, translated and linked."""

    key: str
    text: str = field(repr=False)
    signatures: dict[str, Signature | None]
    prototypes: dict[str, Prototype]
    shared: list[str]
    constructors: int
    allocators: tuple[Allocator, ...]

    @staticmethod
    def build(
        sources: Sequence[Source], prototypes: Sequence[str], options: Options, allocators: tuple[Allocator, ...] = ()
    ) -> Unit:
        def translated() -> Unit:
            module, signatures = translate(sources, prototypes, options)
            text = library.normalise(module)
            whole = library.Library(text)
            abis = {symbol: whole.module.prototype(symbol) for symbol in signatures}
            return Unit(key, text, signatures, abis, whole.shared, len(whole.constructors), allocators)

        with progress.step("preparing the library"):
            fingerprints = in_parallel(lambda source: source.fingerprint(), sources)
            key = digest(*fingerprints, tuple(prototypes), options.libraries, allocators)
            with compiling():
                return cached(key, translated)

    @cached_property
    def _library(self) -> library.Library:
        return library.Library(self.text)

    @cached_property
    def _prepared(self) -> Callable[[str], ModuleText]:
        """From the text of an entry point. The modes of one function share the result, which nothing changes."""
        return lru_cache(2)(lambda text: places.mark(optimise(self._library.extract(Entity(ENTRY, text)))))

    def frame(self, signature: Signature) -> Frame:
        return frame(signature, self.prototypes[signature.symbol])

    def core(self) -> Code:
        with compiling():
            tables = [library.ADDRESSES, library.CONSTRUCTORS]
            with progress.step("compiling the library's variables"):
                return cached((self.key, "core"), lambda: assemble(self._library.core(), [], (), tables))

    def support(self) -> Code:
        """The whole of a language's support code, which exports the names that begin with `rz.`."""

        def assembled() -> Code:
            module = self._library.module
            exports = [
                name for name, e in module.entities.items() if name.startswith("rz.") and e.is_function and e.defined
            ]
            return assemble(module, [], (), exports, marked=True)

        with compiling():
            return cached((self.key, "support"), assembled)

    def compile(self, frame: Frame, request: Request) -> Compiled:
        subject = "" if request.mode is Mode.PLAIN else "a derivative of "
        with compiling(), progress.step(f"compiling {subject}{frame.signature.name}"):
            return cached((self.key, frame.key, request), lambda: self._compile(frame, request))

    def written(self, frame: Frame) -> frozenset[str]:
        """The areas that a plain call may write."""

        def analysed() -> frozenset[str]:
            areas = Areas(frame, Request(Mode.PLAIN))
            try:
                return self._written(self._analyse(areas), areas)
            except NotDifferentiable:
                return frozenset(areas.areas) - areas.constant

        with compiling():
            return cached((self.key, frame.key, "written"), analysed)

    def dereferenced(self, frame: Frame) -> frozenset[str]:
        with compiling():
            return cached((self.key, frame.key, "dereferenced"), lambda: frame.dereferenced(self._library.module))

    def types(self, frame: Frame, request: Request) -> str:
        """The TypeTrees of the arguments, the classes of memory, and each function with the trees of its values."""
        with compiling():
            memory = self._analyse(Areas(frame, request))
            trees, start = Trees(Activity(memory, request.all_tagged)), memory.heap.object(FRAME)
            members = [f"{name}: {trees.of_member(start, at, type.size)}" for name, at, type in frame.layout.members]
            return "\n".join([*members, "", *trees.classes(), "", *trees.functions()])

    def _compile(self, frame: Frame, request: Request) -> Compiled:
        if request.mode is Mode.PLAIN:
            return Compiled(assemble(self._library.extract(frame.entry()), [entries.plain_entry(ENTRY)], self.shared))
        areas = Areas(frame, request)
        memory = self._analyse(areas)
        own = [variable for variable in memory.heap.variables if variable.name in self.shared]
        if request.live and not request.exposed and _may_lead_to_floats(memory, own):  # perhaps to an object's
            return self._compile(frame, replace(request, exposed=True))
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
            derivative.watched, derivative.could_checkpoint,
        )  # fmt: skip

    @progress.step("inlining and analysing")
    def _analyse(self, areas: Areas) -> Memory:
        module = self._prepared(areas.entry().text)
        dump("prepared.ll", module.text)
        callees = Callees(self._library.address_taken, self.allocators)
        prepare_loops(program := structure_program(module, ENTRY, callees), areas.request.switches)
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
