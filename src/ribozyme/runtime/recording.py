"""Writes down how the general path has laid a call out, as a recipe that does the same for arguments of that kind.

Nothing is decided here. An array that was used in place must be like the one that was, except in its free axes. Every
other block is copied into the recipe as it stands, and the numbers in it are replaced. What would take more than that,
such as a conversion, a change to copy back or an overlap that matters, is `Unusual`.
"""

import struct
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from ..emit import replay
from ..emit.context import Context
from ..errors import NotDifferentiable
from ..frontend.signature import Container, Count, Number, Pointer, Record, SourceType, Storage
from . import pool
from .arguments import Arguments
from .layouts import alignment_for, flatten
from .packing import alignment_of_elements
from .recipes import Recipe, Unusual
from .values import PRIMAL, SHADOW, WORD, Address, Array, Block, Inert, Numbers, Struct, View, address, as_tuple
from .workspace import Workspace

_EXACT = 2.0**53 - 1  # up to here an integer is the same whichever way it becomes a float
Bind = Callable[[Sequence[Any], dict[str, Any]], Sequence[Any]]


class Given(NamedTuple):
    """A value of this call, and the place where the recipe has its counterpart."""

    value: Any
    at: int


class Plane(NamedTuple):
    """The places in the recipe of one plane of a block."""

    span: int
    at: int  # of its NumPy array, or of the bytes themselves if the block is owned


class Recorder:
    def __init__(self, packing: Arguments, written: Collection[str] | None, unset: Collection[Block] = ()) -> None:
        """If the areas that are `written` are not known, any may be. The shadows of the `unset` need no clearing."""
        self._unset = unset
        self.packing, self.recipe, self._written = packing, Recipe(), written
        self._planes: dict[tuple[Block, int], Plane] = {}
        self._tangents: dict[Block, Plane] = {}
        self._places: dict[int, list[int]] = {}  # by the identity of a value
        changeable = [copy.block for copy in packing.copies]
        changeable += [slot.block for slot in packing.slots if slot.holder is not None]
        if packing.owners or packing.objects or packing.foreign or packing.repeated or packing.areas.alignments:
            raise Unusual
        if not packing.frame.has_simple_result or any(map(self._may_change, changeable)):
            raise Unusual

    def _may_change(self, block: Block) -> bool:
        return self._written is None or block.area in self._written

    def arguments(self, args: Sequence[Any], kwargs: Mapping[str, Any], bind: Bind) -> None:
        positional, named = self._items(Given(args, replay.ARGS)), self._items(Given(kwargs, replay.KWARGS))
        params = self.packing.frame.signature.params
        for (name, type), given in zip(params.items(), bind(list(positional.values()), named)):
            self._argument(type, self.packing.views[name], given)
        places = [*self._places[identity] for identity in self.packing.identities]
        for pair in combinations(places, 2):
            self.recipe.add(replay.distinct, *pair)

    def _items(self, holder: Given) -> dict[Any, Given]:
        self.recipe.add(replay.has_length, holder.at, len(holder.value))
        pairs = holder.value.items() if isinstance(holder.value, dict) else enumerate(holder.value)
        return {key: Given(value, self.recipe.make(replay.item, holder.at, key)) for key, value in pairs}

    def _of_class(self, given: Given, *classes: type) -> Given:
        if given.value.__class__ not in classes:
            raise Unusual
        self.recipe.add(replay.has_type, given.at, given.value.__class__)
        return given

    def _members(self, given: Given) -> dict[str, Given]:
        return {str(key): member for key, member in self._items(self._of_class(given, dict, tuple)).items()}

    def _argument(self, type: SourceType, view: View, given: Given) -> None:
        self._places.setdefault(id(given.value), []).append(given.at)
        target = type.target if isinstance(type, Pointer) else type
        match view:
            case Address():
                self._of_class(given, None.__class__)
            case Struct() if isinstance(target, Record):
                members = self._members(given)
                for name, _, inner in target.members:
                    self._argument(inner, view.members[name], members[name])
            case Numbers() if isinstance(target, Container) and not target.shape:
                raise Unusual
            case Numbers() if not view.block.owned:
                self._in_place(target, view, given)
            case Numbers() if not (isinstance(target, Number) and target.variants):
                self._fill(view, PRIMAL, given)
            case _:
                raise Unusual

    def _array(self, view: Numbers, given: Given, alignment: int = 1) -> Plane:
        """An array that is laid out as the view is."""
        value = self._of_class(given, np.ndarray).value
        alike = value.dtype == view.dtype and value.shape == view.shape and not (view.transposed or view.steps)
        if not (alike and value.size and value.flags.c_contiguous and value.flags.aligned):
            raise Unusual
        details = value.dtype, value.itemsize, value.ndim, value.flags.num, alignment
        return Plane(self.recipe.make(replay.array, given.at, *details, words=2), given.at)

    def _fix_axes(self, array: int, shape: tuple[int, ...], first: int = 0) -> None:
        if first < len(shape):
            like = self.recipe.constant(np.broadcast_to(0, shape))
            self.recipe.add(replay.same_axes, array, like, first, len(shape) - first)

    def _in_place(self, target: SourceType, view: Numbers, given: Given) -> None:
        container = target if isinstance(target, Container) else None
        plane = self._array(view, given, alignment_of_elements(container) if container else 1)
        self._planes[view.block, PRIMAL], shape = plane, given.value.shape
        free = max(len(shape) - len(flatten(container.element if container else target)[1]), 0)
        if container:  # the general path has written down a shape that cannot vary
            is_list = len(container.shape) == 1 and isinstance(container.shape[0], Count) and not container.strides
            free *= is_list and (free == 1 or container.storage is Storage.BORROWED)
        self._fix_axes(given.at, shape, free)
        if container and free:
            holder, offset = next(
                (block, at - container.data)
                for block in self.packing.blocks
                for at, pointee, within in block.links
                if pointee is view.block and not within
            )
            for count in (count for count in container.counts if not count.is_end):
                to = self._plane(holder, PRIMAL).at + offset + count.offset
                self.recipe.add(replay.count, to, plane.span, container.element.size)

    def _fill(self, view: Numbers, plane: int, given: Given) -> None:
        """Puts a number, or an array of a fixed shape, in a block of the recipe's own."""
        to, value = self._start(view, plane), given.value
        if view.shape is not None:
            source = self._array(view, given)
            self._fix_axes(given.at, view.shape)
            return self.recipe.add(replay.copy, self._locate(to, value.nbytes), source.span)
        integral = isinstance(value, int | np.integer)
        if not (value.__class__ in (bool, int, float, np.float32, np.float64) or _is_numpy_integer(value)):
            raise Unusual
        self._of_class(given, value.__class__)
        if _is_real(view.dtype):
            limit = _EXACT if integral else float(np.finfo(view.dtype).max)
            (bits,) = struct.unpack("q", struct.pack("d", limit))
            return self.recipe.add(replay.real, to, given.at, view.dtype.itemsize, bits)
        if not integral or view.dtype.kind not in "iub":
            raise Unusual
        least, most = (0, 1) if view.dtype.kind == "b" else (np.iinfo(view.dtype).min, np.iinfo(view.dtype).max)
        return self.recipe.add(replay.integer, to, given.at, view.dtype.itemsize, least, min(most, 2**63 - 1))

    def _locate(self, start: int, size: int) -> int:
        return self.recipe.make(replay.locate, start, size, words=2)

    def _start(self, view: Numbers, plane: int) -> int:
        if view.steps or view.transposed or not view.block.owned:
            raise Unusual
        return self._plane(view.block, plane).at + view.offset

    def _allocate(self, like: Plane, make_large: Callable[[Array], Array]) -> Plane:
        span = self.recipe.reserve(2 * WORD.size)
        return Plane(span, self.recipe.make(replay.allocate, span, like.at, like.span, make_large))

    def _copy(self, original: Plane) -> Plane:
        made = self._allocate(original, pool.empty_like)
        self.recipe.add(replay.copy, made.span, original.span)
        return made

    def _plane(self, block: Block, plane: int) -> Plane:
        if (block, plane) not in self._planes:
            primal = block.planes[PRIMAL]
            if block.owned and primal.nbytes < replay.MEMORY_BYTES:
                content = primal.tobytes() if plane == PRIMAL else primal.nbytes
                start = self.recipe.reserve(content, max(alignment_for(primal.nbytes), 16))
                self._planes[block, plane] = Plane(self._locate(start, primal.nbytes), start)
            elif plane == SHADOW and (block, PRIMAL) in self._planes:
                make = pool.empty_like if block in self._unset else pool.zeros_like
                self._planes[block, plane] = self._allocate(self._planes[block, PRIMAL], make)
            else:
                raise Unusual
        return self._planes[block, plane]

    def tangents(
        self, views: Sequence[View], tangent: Any, several: bool, outputs: Sequence[View], keyed: Collection[str]
    ) -> None:
        """An array is itself the shadow, unless that may change, can be found by its address, or is returned."""
        whole = Given(tangent, replay.TANGENT)
        parts = self._items(self._of_class(whole, tuple, list)).values() if several else [whole]
        private = {block for view in outputs for block in _blocks_of(view)}
        private |= {block for block in self.packing.blocks if block.area in keyed}
        for view, given in zip(views, parts):
            self._tangent(view, given, private)

    def _tangent(self, view: View, given: Given, private: Collection[Block]) -> None:
        if isinstance(view, Struct):
            members = self._members(given)
            for name, inner in view.members.items():
                if inner.floats(SHADOW):
                    self._tangent(inner, members[name], private)
        elif (
            not isinstance(view, Numbers)
            or view.dtype.names
            or (view.block.planes[SHADOW] is None and view.block in private)
        ):
            raise Unusual
        elif view.block.owned:
            self._fill(view, SHADOW, given)
        else:
            block, plane = view.block, self._array(view, given)
            self.recipe.add(replay.same_axes, given.at, self._planes[block, PRIMAL].at, 0, given.value.ndim)
            if self._may_change(block) or block in private:
                plane = self._copy(plane)
            else:
                self._tangents[block] = plane
            self._planes[block, SHADOW] = plane

    def require_apart(self) -> None:
        """No array that is written may overlap another."""
        arrays = [(self._plane(b, PRIMAL).span, self._may_change(b)) for b in self.packing.blocks if not b.owned]
        arrays += [(plane.span, False) for plane in self._tangents.values()]
        for (one, changes), (other, other_changes) in combinations(arrays, 2):
            if changes or other_changes:
                self.recipe.add(replay.apart, one, other)

    def fill_pointers(self, plane: int) -> int:
        """Returns the place of the frame's address."""
        for block in (block for block in self.packing.blocks if block.planes[plane] is not None):
            for offset, target, within in block.links:
                if not block.owned or within not in (0, target.planes[PRIMAL].nbytes):
                    raise Unusual
                if target.planes[plane] is not None:
                    end = self._plane(target, plane).span + WORD.size * bool(within)
                    self.recipe.add(replay.move, self._plane(block, plane).at + offset, end)
        return self._plane(self.packing.blocks[0], plane).span

    def number(self, value: int) -> int:
        return self.recipe.reserve(struct.pack("q", value))

    def zeros(self, size: int) -> int:
        """The place of the address of so many zeros."""
        if size <= replay.MEMORY_BYTES // 4:
            return self._locate(self.recipe.reserve(size, replay.MEMORY_ALIGNMENT), size)
        like = self.recipe.constant(np.broadcast_to(np.uint8(0), size))
        return self._allocate(Plane(self.recipe.reserve(struct.pack("qq", 0, size)), like), pool.zeros_like).span

    def known_ranges(self, blocks: Sequence[Block]) -> int:
        """The place of the address of the table that `blocks.known_ranges` makes."""
        table = self.recipe.reserve(size := 3 * WORD.size * len(blocks))
        for row, block in zip(range(table, table + size, 3 * WORD.size), blocks):
            self.recipe.add(replay.move, row, self._plane(block, PRIMAL).span)
            self.recipe.add(replay.count, row + WORD.size, self._plane(block, PRIMAL).span, 1)
            if block.planes[SHADOW] is not None:
                self.recipe.add(replay.move, row + 2 * WORD.size, self._plane(block, SHADOW).span)
        return self._locate(table, size)

    def seed(self, seed: Array) -> int:
        """The place of the address of the one float whose gradient is taken."""
        for block in (block for block in self.packing.blocks if block.planes[SHADOW] is not None):
            if 0 <= (offset := address(seed) - address(block.planes[SHADOW])) < block.planes[SHADOW].nbytes:
                if block.owned:
                    return self._locate(self._plane(block, SHADOW).at + offset, seed.nbytes)
                if not offset:
                    self._fix_axes(self._plane(block, PRIMAL).at, block.planes[PRIMAL].shape)
                    return self._plane(block, SHADOW).span
        raise Unusual

    def run(self, entry: int, refusals: Sequence[NotDifferentiable] = (), **context: int) -> None:
        """Each field of the `context` gets the word at a place."""
        self.recipe.add(replay.acquire, Workspace.ready, "address")
        for name, at in context.items():
            self.recipe.add(replay.set_context, getattr(Context, name).offset, at)
        self.recipe.add(replay.run, entry, Workspace.release, partial(_report, refusals))

    def read(self, view: View, plane: int, is_final: Callable[[Any], bool] | None = None) -> int:
        """The place of what `view.read` gives.

        If that holds a NaN, the call is left to the general path unless the value `is_final`.
        """
        recipe = self.recipe
        if isinstance(view, Struct) and view.make in (dict, as_tuple):
            members = {name: self.read(inner, plane, is_final) for name, inner in view.members.items()}
            if view.make is as_tuple:
                return self.tuple(list(members.values()))
            made = recipe.make(replay.copy_dict, recipe.constant(dict.fromkeys(members)))
            for name, at in members.items():
                recipe.add(replay.set_item, made, name, at)
            return made
        if isinstance(view, Inert) and (view.__class__ is Inert or plane == SHADOW):
            return recipe.constant(view.read(plane))
        if not isinstance(view, Numbers) or view.steps or view.transposed:
            raise Unusual
        made, span = self._numbers(view, plane)
        if is_final and view.dtype.kind not in "iub":
            if view.dtype.char not in "fdFD":
                raise Unusual
            recipe.add(replay.scan, span, np.finfo(view.dtype).dtype.itemsize, made, is_final)
        return made

    def _numbers(self, view: Numbers, plane: int) -> tuple[int, int]:
        """The places of a number or an array, and of its span."""
        recipe, dtype = self.recipe, view.dtype
        if not view.block.owned:
            found = self._plane(view.block, plane)
            found = self._copy(found) if plane == PRIMAL else found
            return found.at, found.span
        start, shaped = self._start(view, plane), np.broadcast_to(np.zeros((), dtype), view.shape or ())
        span = self._locate(start, shaped.nbytes)
        if view.shape is not None:
            return self._copy(Plane(span, recipe.constant(shaped))).at, span
        if _is_real(dtype):
            return recipe.make(replay.box_real, start, dtype.itemsize), span
        if dtype.kind in "iub":
            return recipe.make(replay.box_integer, start, dtype.itemsize, ord(dtype.kind)), span
        raise Unusual

    def tuple(self, items: Sequence[int]) -> int:
        row = self.recipe.reserve(WORD.size * len(items))
        for index, at in enumerate(items):
            self.recipe.add(replay.move, row + WORD.size * index, at)
        return self.recipe.make(replay.box_tuple, row, len(items))

    def finish(self, result: int) -> Recipe:
        self.recipe.add(replay.finish, result)
        return self.recipe


def _is_real(dtype: np.dtype[Any]) -> bool:
    return dtype.char in "fd"


def _is_numpy_integer(value: object) -> bool:
    return isinstance(value, np.integer) and value.dtype.kind in "iu" and value.__class__ is value.dtype.type


def _blocks_of(view: View) -> list[Block]:
    if isinstance(view, Struct):
        return [*_blocks_of(inner) for inner in view.members.values()]
    return [view.block] if isinstance(view, Numbers) else []


def _report(refusals: Sequence[NotDifferentiable], workspace: Workspace) -> None:
    try:
        raise workspace.explain(refusals)
    finally:
        workspace.release()
