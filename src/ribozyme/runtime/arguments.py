"""The memory of one call, from laying its arguments out to taking its result in."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ..driver.request import FRAME, Areas
from ..errors import SignatureError
from ..frontend.signature import Member, Opaque, Pointer, Record, SourceType, borrows, is_class, varies_in_size
from ..prepare.entry import RESULT
from . import blocks, native, pointers, sharing
from .layouts import zeros
from .objects import Classes, Native, Object, adopt
from .packing import ANYWHERE, BLANK, Packing, is_self_contained, refuse
from .updates import changed, updated
from .values import PRIMAL, WORD, Array, Block, View, address, word

STEP = re.compile(r"(?:^|\.)([^.[]+)|\[(\d+)\]")  # a member's name, or an index


class Arguments(Packing):
    def __init__(
        self, areas: Areas, classes: Classes, values: Sequence[Any], walked: bool = False, private: bool = False
    ) -> None:
        super().__init__(areas, walked, private)
        self.frame, self.classes = (frame := areas.frame), classes
        self.views: dict[str, View] = {}
        self.after: dict[str, View] = {}  # copies of what the call moved or made
        self.made: Any = None  # the result, if it is an object
        self.repointed: list[tuple[pointers.Slot, View, Any]] = []
        self._reaches: list[pointers.Reach] = []  # of the slots, before the call
        self._realigned: list[tuple[Array, Block]] = []
        self.blocks.append(block := Block(FRAME, np.zeros(frame.layout.size, np.uint8), True))
        try:
            for (name, offset, type), value in zip(frame.layout.members, [*values, BLANK]):
                holder = block
                if name in frame.indirect and isinstance(type, Pointer):
                    block.links.append((offset, holder := self.block(name, type.target.size), 0))
                    type, offset = type.target, 0
                if value is not BLANK or frame.has_simple_result:
                    self.views[name] = self.place(type, value, holder, offset, name)
        except RecursionError:
            raise SignatureError("an argument points back to itself, or is nested too deeply") from None
        if frame.unreadable and not _is_object(frame.signature.result):
            refuse(frame.unreadable, RESULT)
        self.apart = sharing.unite(self.repeated.values()) if self.repeated else []
        for held in self.blocks if areas.alignments else ():
            held.alignment = areas.alignments.get(held.area, 0)
        if self.slots:  # a pointer in a struct may come to point to any argument
            self.slots = [slot._replace(holder=None) if slot.block.freeable else slot for slot in self.slots] + [
                pointers.Slot(type, block, offset, name, self.views[name], value)
                for (name, offset, type), value in zip(frame.layout.members, values)
                if borrows(type) and name not in frame.indirect
            ]

    @property
    def live(self) -> tuple[str, ...]:
        return tuple(sorted({area for area, _ in self.objects if area}))

    @property
    def exposed(self) -> bool:
        """Whether a pointer that we cannot follow may lead to memory that we have described."""
        extents = [
            (address(block.planes[PRIMAL]), block.planes[PRIMAL].nbytes) for block in self.blocks if block.native
        ]
        return any(at == ANYWHERE or 0 <= at - start <= size for at in self.strays for start, size in extents)

    def require_uniform(self, paths: Sequence[str]) -> None:
        """An area is described in one way for all its blocks."""
        for block in self.blocks:
            root = block.area.replace("[]", "")
            wanted = any(f"{root}.".startswith(f"{path}.") or path.startswith(f"{root}.") for path in paths)
            if (wanted and block.area in self.foreign) or (block.area in self.live and not block.native):
                raise SignatureError(f"`{root}` mixes Python's values with objects or handles", "Use only one kind")

    def select(self, path: str, views: Mapping[str, View] | None = None) -> View:
        if path in (views := views or self.views):
            return views[path]
        (first, _), *steps = STEP.findall(path)
        view = views[first]
        for name, index in steps:
            view = view.member(name) if name else view.item(int(index))
        return view

    def output(self, path: str) -> View:
        """After the call."""
        views = self.views
        if self.repointed and (root := STEP.findall(path)[0][0]) in views:
            targets = {id(slot.view): view for slot, view, _ in self.repointed}
            views = views | {root: pointers.redirected(views[root], targets)}
        return self.select(path, views | self.after if self.after else views)

    def value(self, path: str = RESULT) -> Any:
        if path == RESULT and RESULT in self.views:
            return self.views[RESULT].read(PRIMAL)
        if path == RESULT and (self.made is not None or RESULT not in self.after):
            return self.made
        return self.output(path).read(PRIMAL)

    def hand_over(self) -> None:
        """Call this just before the code runs, since from now on only `settle` frees the arguments."""
        for block in self.blocks if self.owners else ():
            if block.freeable and not block.native:
                block.planes[PRIMAL] = native.on_heap(block.planes[PRIMAL])
        if self.areas.alignments:
            self._realigned = blocks.realign(self.blocks)
        blocks.fill_pointers(self.blocks, PRIMAL)
        if self.slots:
            self._reaches = [slot.reach() for slot in self.slots]

    def settle(self, wanted: Collection[str] = ()) -> list[Block]:
        """Copies out the result and the `wanted` parameters, and frees what is left.

        Returns the blocks of the copies.
        """
        frame = self.frame
        for array, block in self._realigned:
            if array.tobytes() != block.planes[PRIMAL].tobytes():
                array[...] = block.planes[PRIMAL]
        if frame.has_simple_result and not (self.owners or self.copies or self.slots or wanted):
            return []
        walk, result = native.Walk(), frame.signature.result
        try:
            if self.slots:
                self.repointed = pointers.repointed(self.slots, self._reaches)
            for name in (*wanted, *[RESULT] * (not frame.has_simple_result and not _is_object(result))):
                if name not in self.after:
                    self.after[name] = walk.snapshot(*self._root(name))
            for index, (type, block, offset, *_) in enumerate(self.copies):
                if varies_in_size(type):
                    view = pointers.Recognising(self.slots, self._reaches).snapshot(type, block.planes[PRIMAL], offset)
                    self.copies[index] = self.copies[index]._replace(view=view)
        finally:
            if not frame.has_simple_result:
                self._take_result(result)
            by_value = {FRAME, *frame.indirect} if frame.signature.consumes else ()
            for type, block, offset, *_ in self.owners:
                if block.area not in by_value:
                    native.destroy(type, block.planes[PRIMAL], offset)
        return walk.blocks

    def _root(self, name: str) -> tuple[SourceType, Array]:
        """A parameter or the result, or what it points to."""
        _, offset, type = self.frame.members[name]
        memory = self.blocks[0].planes[PRIMAL]
        if isinstance(type, Pointer):
            return type.target, native.memory_at(word(memory, offset), type.target.size)
        return type, memory[offset : offset + type.size]

    def _take_result(self, declared: SourceType) -> None:
        type, memory = self._root(RESULT)
        # An object may have kept the addresses that it was given.
        keep = (self.blocks, self.objects)
        if isinstance(declared, Pointer):
            self.made = (
                self.classes.at(type, address(memory), keep) if isinstance(type, Record) and is_class(type) else None
            )
        elif isinstance(type, Opaque) and type.owned:
            self.made = self._owned(type, type.owned, memory, keep) if word(memory, 0) else None
        elif isinstance(type, Record) and is_class(type):
            if RESULT in self.frame.indirect:
                memory = next(block for block in self.blocks if block.area == RESULT).planes[PRIMAL]
            else:
                (moved := zeros(type.size))[...] = memory
                memory = moved
            self.made = adopt(Native(type, memory, self.classes, None if is_self_contained(type) else keep))
        else:
            native.destroy(type, memory, 0, self.classes.destructor)

    def _owned(self, pointer: Opaque, target: Record, memory: Array, keep: object) -> Any:
        """What a smart pointer owns. A sole owner's destructor is simple enough to do without."""
        if pointer.destructor:
            holder = Record(pointer.name, pointer.size, [Member("", 0, pointer)])
            return self.classes.at(target, word(memory, 0), adopt(Native(holder, memory.copy(), self.classes, keep)))
        found = self.classes.at(target, word(memory, 0), keep)
        return adopt(found.__native__, on_heap=True) if isinstance(found, Object) else found

    def copy_back(self, written: frozenset[str] | None) -> None:
        for type, block, _, view, original in self.copies:
            changeable = written is None or block.area in written or varies_in_size(type)
            if changeable and (new := updated(original, type, view)) is not original:
                what = f"{original.dtype} array of shape {original.shape}" if hasattr(original, "dtype") else ""
                raise SignatureError(
                    f"the function changed `{block.area.replace('[]', '')}`"
                    + (f" to an array of shape {new.shape}" if hasattr(new, "shape") else "")
                    + f", which the {what or original.__class__.__name__} that was given cannot hold",
                    "Pass a list, a dict for a struct, or a writable array of the final shape and type",
                )
        for slot, _, value in self.repointed:
            if isinstance(slot.holder, np.ndarray) or changed(slot.holder, {slot.key: value}) is None:
                raise SignatureError(
                    f"the function made `{slot.path.replace('[]', '')}` point elsewhere, which the "
                    f"{slot.holder.__class__.__name__} that was given cannot hold",
                    "Pass a list, or a dict for a struct",
                )


def _is_object(result: SourceType) -> bool:
    if isinstance(result, Opaque):
        return bool(result.owned and (result.destructor or result.size == WORD.size))
    return is_class(result.target if isinstance(result, Pointer) else result)
