"""One call of a derivative: its memory, its sweeps, and the recipe that repeats it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from ..driver.request import FRAME, Mode
from ..driver.unit import Compiled
from ..errors import NotDifferentiable, SignatureError
from ..runtime import blocks, pointers, sharing
from ..runtime.arguments import Arguments
from ..runtime.outputs import MovedOutputs
from ..runtime.recipes import Unusual
from ..runtime.recording import Recorder
from ..runtime.tags import Cells, refusal_in
from ..runtime.values import PRIMAL, SHADOW, Array, Inert, View, address, floats_in, has_nan
from ..runtime.workspace import Workspace
from ..symbols import BACKWARD, CALL
from .selection import Selection

if TYPE_CHECKING:
    from .derivatives import Derivative

_NO_STATICS = np.zeros(0, np.uint8)


class Call:
    """The memory of one call of a derivative, with its shadows."""

    def __init__(self, derivative: Derivative, packing: Arguments) -> None:
        self.packing, self.function, self.mode = packing, derivative.function, derivative.request.mode
        self.wrt, self.of, request = derivative.wrt, derivative.of, derivative.request
        if packing.foreign or packing.objects:
            packing.require_uniform(self.wrt.members + self.of.members)
            request = replace(
                request, foreign=tuple(sorted(packing.foreign)), live=packing.live, exposed=packing.exposed
            )
        self.loaded = derivative.loaded(request)
        self.written = self.loaded.compiled.written
        blocks.require_writable(packing.blocks, self.written)
        if packing.apart:
            sharing.require_unwritten(packing.apart, self.written)
        self.groups = (
            blocks.overlapping(packing.blocks, self.written) if len(self.written) > (FRAME in self.written) else []
        )
        if self.groups:
            sharing.require_separable(self.groups, derivative.areas.areas, self.loaded.compiled.read)
            self.loaded = derivative.loaded(replace(request, overlaps=blocks.overlapping_areas(self.groups)))
        compiled = self.loaded.compiled
        # In the order of the context's table. The shadow of a block of our own is made of zeros in any case.
        self.listed = {
            "range_count": [block for block in packing.blocks if block.area in compiled.keyed],
            "watched_count": [block for block in packing.blocks if block.area in compiled.watched],
            "unset_count": [block for block in packing.blocks if block.area in compiled.unset and not block.owned],
        }
        blocks.add_plane(packing.blocks, SHADOW, compiled.shadowed, self.groups, self.listed["unset_count"])
        if packing.objects:
            sharing.require_unnamed(packing.blocks, self.loaded.variables)
        self.statics = np.zeros(compiled.statics_size, np.uint8) if compiled.statics_size else _NO_STATICS
        self.inputs = self._views(self.wrt.paths)
        self.shares = sharing.Shares(self.inputs) if self.groups else None
        self.moved = derivative.collected and MovedOutputs(derivative.collected, packing)
        self._in_place = [p for p in self.of.paths if not self.moved.covers(p)] if self.moved else self.of.paths
        self.outputs = self._views(self._in_place)

    def _views(self, paths: Sequence[str], after: bool = False) -> list[View]:
        views = list(map(self.packing.output if after else self.packing.select, paths))
        for path, view in zip(paths, views):
            if isinstance(view, Inert):
                raise SignatureError(
                    f"`{path}` is a null or bare address, so its derivative has no shape", "Pass its values"
                )
        return views

    def run(self, workspace: Workspace, entry: str = CALL) -> None:
        every, context, compiled = self.packing.blocks, workspace.context, self.loaded.compiled
        if entry == CALL:
            self.packing.hand_over()
            blocks.fill_pointers(every, SHADOW)
        context.frame, context.shadow = address(every[0].planes[PRIMAL]), address(every[0].planes[SHADOW])
        context.statics = address(self.statics) if compiled.statics_size else 0
        for count, listed in self.listed.items():
            setattr(context, count, len(listed))
        if any(self.listed.values()):
            context.ranges = address(ranges := blocks.known_ranges([*chain(*self.listed.values())]))  # noqa: F841
        if self.shares and self.mode is Mode.TANGENT:
            self.shares.divide()
        (self._sweep_tagged if compiled.tagged else self._sweep)(workspace, entry)
        if self.shares and (entry == BACKWARD or self.mode in (Mode.GRADIENT, Mode.VALUE_AND_GRADIENT)):
            self.shares.divide()
        if entry == CALL and self.moved:
            if self.mode is Mode.TANGENT:
                self.moved.spread()
            self.outputs = list(map(self.packing.output, self.of.paths))

    def _sweep(self, workspace: Workspace, entry: str) -> None:
        workspace.run(self.loaded.addresses[entry], self.loaded.compiled.code.refusals)
        if entry == CALL:
            collected = [self.moved.take()] if self.moved else []
            if not self.moved:
                self.packing.settle()
            if self.packing.repointed:
                pointers.require_known(self.packing.repointed, self.of.members)
                self.outputs = self._views(self._in_place, after=True)
            self.outputs += collected

    def _sweep_tagged(self, workspace: Workspace, entry: str) -> None:
        if entry == BACKWARD:
            self._cells.seed()
            self._sweep(workspace, BACKWARD)
            return self._cells.read_adjoints()
        self._cells: Cells = Cells(workspace, self.inputs)
        workspace.tape_reserved = self._cells.size
        self._sweep(workspace, CALL)
        self._cells.find(self.outputs, used := workspace.context.tape - workspace.tape.start)
        if self.mode is Mode.TANGENT:
            self._cells.read_tangents()
        elif self.mode is not Mode.PULLBACK:
            self.outputs[0].floats(SHADOW)[0][...] = 1
            workspace.tape_reserved, workspace.arena_reserved = used, workspace.context.arena - workspace.arena.start
            self._sweep_tagged(workspace, BACKWARD)
        return None

    def check_for_refusals(self, derivatives: list[View]) -> None:
        if refusals := self.loaded.compiled.code.refusals:
            for array in (array for view in derivatives for array in view.floats(SHADOW) if has_nan(array)):
                _raise_refusal(refusals, array)

    def run_once(self, entry: str = CALL, seed: int = 0, root: int = 0) -> None:
        workspace = Workspace.acquire()
        workspace.context.seed, workspace.context.root = seed, root
        try:
            self.run(workspace, entry)
        finally:
            workspace.release()

    def recorder(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Recorder:
        if self.groups or self.moved or self.loaded.compiled.tagged or self.mode is Mode.PULLBACK:
            raise Unusual
        recorder = Recorder(self.packing, self.written, self.listed["unset_count"])
        recorder.arguments(args, kwargs, self.function.bind)
        return recorder

    def record_run(self, recorder: Recorder, **context: int) -> None:
        """The counterpart of `run_once`."""
        compiled, listed = self.loaded.compiled, [*chain(*self.listed.values())]
        recorder.require_apart()
        context |= {"frame": recorder.fill_pointers(PRIMAL), "shadow": recorder.fill_pointers(SHADOW)}
        context |= {"statics": recorder.zeros(compiled.statics_size)}
        context |= {count: recorder.number(len(members)) for count, members in self.listed.items()}
        context |= {"ranges": recorder.known_ranges(listed)} if listed else {}
        recorder.run(self.loaded.addresses[CALL], compiled.code.refusals, **context)

    def record_read(self, recorder: Recorder, chosen: Selection, views: list[View], plane: int) -> int:
        compiled = self.loaded.compiled
        checked = plane == SHADOW and (not compiled.guarded or compiled.code.refusals)
        parts = [recorder.read(view, plane, partial(_is_final, compiled) if checked else None) for view in views]
        return recorder.tuple(parts) if chosen.several else parts[0]


def _raise_refusal(refusals: Sequence[NotDifferentiable], derivatives: Array) -> None:
    """If a NaN among these stands for one."""
    if (number := refusal_in(derivatives)) is not None and number < len(refusals):
        raise NotDifferentiable(*refusals[number].args)


def _is_final(compiled: Compiled, derivative: Any) -> bool:
    """Whether a derivative that holds a NaN is the answer. If not, the call has had no effect and is made again."""
    if compiled.guarded:
        _raise_refusal(compiled.code.refusals, floats_in(np.asarray(derivative)))
    return compiled.guarded
