"""Lays Python values out as the source's types ask. An array that fits as it is, is used in place."""

import ctypes
import sys
from collections.abc import Collection
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ..driver.request import FRAME, PREFIX, Areas, member_path
from ..errors import SignatureError
from ..frontend.signature import (
    CODE,
    VOID,
    VTABLE,
    Container,
    Count,
    FixedArray,
    Number,
    Opaque,
    Pointer,
    Record,
    SourceType,
    Storage,
    Tag,
    borrows,
    contents,
)
from . import conversions
from .layouts import dtype_of, flatten, zeros
from .native import Extent, Walk, memory_at
from .objects import Native, Object
from .pointers import Slot
from .sharing import Occurrence
from .updates import is_mutable
from .values import (
    PRIMAL,
    WORD,
    Address,
    Array,
    Block,
    Inert,
    Items,
    Numbers,
    Struct,
    View,
    address,
    as_array,
    word,
)

BLANK: Any = object()  # in place of a value, for memory that the call will fill
ANYWHERE = -1  # in place of the address in a pointer that we cannot see


class Placed(NamedTuple):
    """A copy of a Python value."""

    type: SourceType
    block: Block
    offset: int
    view: View
    original: Any = None


class Packing:
    """Objects are `walked` if their members are wanted. A `private` call gets copies of them, where it can."""

    def __init__(self, areas: Areas, walked: bool = False, private: bool = False) -> None:
        self.areas, self.walked, self.private = areas, walked, private
        self.blocks: list[Block] = []
        self.foreign: set[str] = set()
        self.strays: list[int] = []  # the addresses in objects that lead to memory of unknown extent
        self.objects: list[tuple[str, Object]] = []  # those that are passed by address, each with its area
        self.owners: list[Placed] = []  # the outermost containers that own a block
        self.copies: list[Placed] = []  # what the code may change, and the caller must see changed
        self.nulls: list[str] = []  # the paths that were given None
        self.slots: list[Slot] = []
        self.repeated: dict[int, list[Occurrence]] = {}  # by the identity of a value that is copied back to
        self._first: dict[int, tuple[Any, Occurrence]] = {}  # the value is kept so that its identity stays its own
        self._depth = 0  # how many pointers lead to what is being placed

    @property
    def identities(self) -> Collection[int]:
        """Of the values for which it matters whether they are given twice."""
        return self._first.keys()

    def block(self, area: str, size: int) -> Block:
        self.blocks.append(block := Block(area, zeros(size), True))
        return block

    def place(self, type: SourceType, value: Any, block: Block, offset: int, path: str) -> View:
        if isinstance(type, Pointer):
            return self._pointer(type, value, block, offset, path)
        if isinstance(type, Number) and type.variants and value is not BLANK:
            value = conversions.variant(type, value, path)
        if isinstance(type, Number) and (value is BLANK or conversions.put_number(type.dtype, value, block, offset)):
            return Numbers(block, offset, type.dtype, None)
        if value is BLANK and (type.size or not isinstance(type, Opaque)):
            return Walk().view(type, block, offset, path)
        if isinstance(type, Record):
            return self._record(type, value, block, offset, path)
        if isinstance(type, Container) and type.tag:
            return self._optional(type, type.tag, value, block, offset, path)
        if isinstance(type, Container):
            return self._container(type, value, block, offset, path)
        if isinstance(type, Opaque):
            return Inert() if type == VOID else refuse(type, path)
        element, shape = flatten(type)
        if isinstance(element, Number):
            if (given := as_array(value, element.dtype, f"`{path}`")).shape != shape:
                raise SignatureError(f"`{path}` is a `{type.name}`, but was given an array of shape {given.shape}")
            (view := Numbers(block, offset, element.dtype, shape or None)).view(PRIMAL)[...] = given
            return view
        assert isinstance(type, FixedArray)
        if not conversions.is_list(value) or len(value) != type.count:
            raise SignatureError(f"`{path}` must have {type.count} items")
        return self._each(type.element, value, block, offset, path)

    def _each(self, element: SourceType, items: Any, block: Block, offset: int, path: str) -> Items:
        views = [
            self.part(element, item, block, offset + i * element.size, path, items, i) for i, item in enumerate(items)
        ]
        return Items(views, conversions.restack(items) if isinstance(items, np.ndarray) else list)

    def part(
        self, type: SourceType, value: Any, block: Block, offset: int, path: str, holder: Any, key: str | int
    ) -> View:
        """Places an item of `holder`, and notes it if it is a pointer."""
        view = self.place(type, value, block, offset, path)
        if borrows(type):
            by_value = block.area == FRAME or block.area in self.areas.frame.indirect
            self.slots.append(Slot(type, block, offset, path, view, value, None if by_value else holder, str(key)))
        return view

    def _occurs(self, value: Any, *where: Any) -> None:
        here = Occurrence(*where)
        if (first := self._first.setdefault(id(value), (value, here))[1]) is not here:
            self.repeated.setdefault(id(value), [first]).append(here)

    def _record(self, type: Record, value: Any, block: Block, offset: int, path: str) -> View:
        if self._depth and type.members and is_mutable(value):
            self._occurs(value, type, block, offset, path)
        if isinstance(value, Object):
            return self._copy_of(type, value.__native__, block, offset, path)
        if any(member.type == VTABLE for member in type.members):
            raise SignatureError(f"`{path}` is a `{type.name}`, but was given {value!r}", "Construct one")
        names, (given, make) = [member.name for member in type.members], conversions.members_of(value, type, path)
        if set(given) != set(names):
            faults = [f"lacks `{n}`" for n in names if n not in given] + [
                f"has no use for `{n}`" for n in given if n not in names
            ]
            raise SignatureError(f"`{path}` {' and '.join(faults)}", f"A `{type.name}` has {', '.join(names)}")
        views = {
            n: self.part(t, given[n], block, offset + at, member_path(path, n), value, n) for n, at, t in type.members
        }
        return Struct(views, make)

    def _pointer(self, type: Pointer, value: Any, block: Block, offset: int, path: str) -> View:
        area, target = self.areas.behind[block.area, path], type.target
        is_array = value.__class__ is np.ndarray and isinstance(target, Number) and value.dtype == target.dtype
        if is_array and value.flags.carray and value.size:  # by far the commonest case
            self.blocks.append(held := Block(area, value, False))
            block.links.append((offset, held, 0))
            return Numbers(held, 0, value.dtype, value.shape)
        if value is BLANK or (value is None and not type.reference) or isinstance(value, ctypes.c_void_p):
            if isinstance(value, ctypes.c_void_p) and value.value:
                WORD.pack_into(block.planes[PRIMAL], offset, value.value)
                self.foreign.add(area)
                self.strays.append(ANYWHERE if dtype_of(target) is None else value.value)
            self.nulls += [path] * (value is None)
            return Address(block, offset)
        if isinstance(value, Object):
            actual = value.__native__.type
            if not (self.private and actual is target and is_self_contained(actual)):
                return self._object(type, value, block, offset, area)
        element, shape = (target, ()) if isinstance(target, Container) else flatten(target)
        first = len(self.blocks)
        if isinstance(value, str | bytes) and element.size == 1:
            view: View = self._array(area, conversions.encoded(value, b"\0"), True, "is a string")
        elif isinstance(element, Number):
            view = self._numbers(type, element.dtype, shape, value, area)
        elif isinstance(element, Record) and conversions.fits(value, dtype_of(element)):
            view = self._array(area, value)
        elif target.name == "void" and isinstance(value, np.ndarray) and not value.dtype.hasobject:
            view = self._array(area, np.ascontiguousarray(value), not value.flags.c_contiguous, "is not contiguous")
        elif isinstance(element, Opaque):
            raise SignatureError(
                f"`{path}` points to a `{element.name}`, which Python cannot make", "Pass None, or wrap the function"
            )
        else:
            view = self._items(type, value, area)
        block.links.append((offset, self.blocks[first], 0))
        return view

    def _array(self, area: str, array: Any, copied: bool = False, reason: str = "") -> Numbers:
        self.blocks.append(
            Block(area, array, copied, reason if copied else None if array.flags.writeable else "is read-only")
        )
        return Numbers(self.blocks[-1], 0, array.dtype, array.shape)

    def _numbers(self, type: Pointer, dtype: np.dtype[Any], row: tuple[int, ...], value: Any, area: str) -> Numbers:
        if value.__class__ is not np.ndarray and isinstance(value, np.ndarray) and not np.ma.is_masked(value):
            value = np.asarray(value)
        if value.__class__ is np.ndarray and value.dtype == dtype and value.flags.c_contiguous and value.flags.aligned:
            view = self._array(area, value)
        else:
            view = self._array(area, as_array(value, dtype, f"`{area}`"), True, conversions.obstacle(value, dtype))
            if not view.shape and not type.reference and not isinstance(value, np.ndarray):
                raise SignatureError(
                    f"`{area}` is a `{type.name}`, but was given the single number {value!r}", "Pass an array"
                )
            view.shape = view.shape or None
        shape = view.shape or ()
        if (row and shape[-len(row) :] != row and (len(shape) != 1 or shape[0] % np.prod(row))) or (
            type.reference and 0 in shape
        ):
            raise SignatureError(f"`{area}` is a `{type.name}`, but was given an array of shape {shape}")
        return view

    def _items(self, type: Pointer, value: Any, area: str) -> View:
        """What a pointer to structs, to a container or to other pointers points to."""
        target = type.target
        single = isinstance(target, Container) or (isinstance(target, Record) and (type.reference or target.positional))
        items = list(value) if (many := conversions.is_list(value) and not single) else [value]
        if not many and not isinstance(target, Record | Container):
            raise SignatureError(
                f"`{area}` is a `{type.name}`, but was given {value!r}", "Pass a list of arrays, or a matrix"
            )
        block = self.block(area, len(items) * target.size)
        if isinstance(target, Container) and isinstance(value, list | np.ndarray):
            self._occurs(value, target, block, 0, area)
        self._depth += 1
        views = self._each(target, value if many else items, block, 0, area)
        self._depth -= 1
        if isinstance(target, Container) and borrows(target):  # there is nothing to put another slice in
            self.slots[-1] = self.slots[-1]._replace(holder=tuple(items))
        for index, (item, view) in enumerate(zip(items, views.items)):
            if (isinstance(target, Record) and is_mutable(item)) or (single and not type.constant):
                self.copies.append(Placed(target, block, index * target.size, view, item))
            elif not isinstance(target, Container):
                block.obstacle = f"is a {(item if isinstance(view, Struct) else value).__class__.__name__}"
        return views if many else views.items[0]

    def _optional(self, type: Container, tag: Tag, value: Any, block: Block, offset: int, path: str) -> View:
        if (number := tag.absent if value is None else tag.present) is not None:
            block.planes[PRIMAL][offset + tag.offset :][: tag.size] = list(number.to_bytes(tag.size, sys.byteorder))
        view = Inert() if value is None else self.place(type.element, value, block, offset + type.data, path)
        self._own(type, block, offset)
        return view

    def _container(self, type: Container, value: Any, block: Block, offset: int, path: str) -> View:
        element = type.element
        data: Array | None
        if type.text and not isinstance(value, str | bytes):
            raise SignatureError(f"`{path}` is a `{type.name}`, but was given {value!r}", "Pass a string")
        if isinstance(value, str | bytes) and element.size == 1:
            data, view = conversions.encoded(value), Inert(value)
        elif (data := conversions.numeric(type, value, path)) is None and type.shape and not conversions.is_list(value):
            raise SignatureError(f"`{path}` is a `{type.name}`, but was given {value!r}", "Pass an array or a list")
        row = dtype.shape if (dtype := dtype_of(element)) is not None and data is not None else ()
        axes = data.shape[: data.ndim - len(row)] if data is not None else (len(value),) if type.shape else ()
        shape = conversions.fitting_shape(type, axes, path)

        if type.storage is Storage.INLINE:
            self._describe(type, block, offset, Extent(0, shape, 0))
            held, start, area = block, offset + type.data, path
        else:
            held, start = self._storage(type, value, data, shape, block, offset, path)
            area = held.area
        if data is None:
            items = self._each(element, value if type.shape else [value], held, start, area)
            found: View = items if type.shape else items.items[0]
        else:
            found = Numbers(held, start, data.dtype, data.shape, type.transposed)
            if held.planes[PRIMAL] is not data:
                found.view(PRIMAL)[...] = data
        if type.storage is Storage.BORROWED and not type.constant and held.owned and not held.obstacle:
            self.copies.append(Placed(FixedArray(element, prod(shape)), held, 0, found, value))
        return view if type.text else found

    def _storage(
        self,
        type: Container,
        value: Any,
        data: Array | None,
        shape: tuple[int, ...],
        block: Block,
        offset: int,
        path: str,
    ) -> tuple[Block, int]:
        """The block that a container points to, and where in it the elements start."""
        area, count = self.areas.behind[block.area, path], prod(shape)
        owns = type.owns and area not in self.areas.constant
        capacity, start = max(count, type.short_text), PREFIX * (owns and type.storage is Storage.PREFIXED)
        needed, wide = alignment_of_elements(type), type.storage is Storage.PREFIXED
        wide |= type.element.size % 32 == 0 and isinstance(type.element, Container)
        if data is not None and not (owns or wide or type.short_text) and address(data) % needed == 0:
            in_place = isinstance(value, np.ndarray) and (not count or np.may_share_memory(data, value))
            rearranged = isinstance(value, np.ndarray) and (
                (value.dtype == data.dtype and len(shape) > 1) or data.dtype.names
            )
            reason = "" if in_place or rearranged else conversions.obstacle(value, data.dtype)
            held = self._array(area, data, not in_place, reason).block
        else:
            size = start + capacity * type.element.size + bool(type.short_text)
            held = self.block(area, size + -size % 32 * wide)
        if owns:
            self._own(type, block, offset)
        if owns and not capacity:
            WORD.pack_into(block.planes[PRIMAL], offset + type.data, type.empty)
        else:
            self._describe(type, block, offset, Extent(start, shape, capacity), held, owns)
        if not capacity:
            self._describe(type, block, offset, Extent(start, shape, capacity))
        return held, start

    def _describe(
        self, type: Container, block: Block, offset: int, extent: Extent, held: Block | None = None, owns: bool = False
    ) -> None:
        """Fills a container in. The elements are at `extent.start` in the block `held`."""
        numbers = [(count, n) for count, n in zip((*type.shape, type.capacity), (*extent.shape, extent.capacity))]
        numbers += [(Count(at), prod(extent.shape[axis + 1 :])) for at, axis in type.strides]
        for count, number in numbers:
            if isinstance(count, Count) and not count.is_end:
                WORD.pack_into(block.planes[PRIMAL], offset + count.offset, number)
            elif isinstance(count, Count) and held:
                block.links.append((offset + count.offset, held, extent.start + number * type.element.size))
        if held:
            held.freeable = owns
            block.links.append((offset + type.data, held, extent.start))
            held.links += [(extent.start - WORD.size, held, 0)] * bool(extent.start)

    def _own(self, type: Container, block: Block, offset: int) -> None:
        if type.tag:  # the code may take its value away, and with it what that owns
            self.owners = [o for o in self.owners if o.block is not block or not 0 <= o.offset - offset < type.size]
        if not block.freeable:
            self.owners.append(Placed(type, block, offset, Inert()))

    def _object(self, type: Pointer, value: Object, block: Block, offset: int, area: str) -> View:
        native = value.__native__
        bases = [at for at, ancestor in native.type.ancestors() if ancestor is type.target] + [0] * (
            type.target == VOID
        )
        if not bases:
            raise _wrong_class(area, type.target, native)
        if native.type is not type.target:  # only a parameter itself is described by the class of its argument
            WORD.pack_into(block.planes[PRIMAL], offset, address(native.memory) + bases[0])
            self.foreign.add(area)
            self.strays.append(ANYWHERE)
            self.objects.append(("", value))
            return Address(block, offset)
        self.objects.append((area, value))
        self.blocks.append(held := Block(area, native.memory, False))
        held.native = True
        block.links.append((offset, held, 0))
        return _Members(self, in_place=True).view(native.type, held, 0, area) if self.walked else Inert()

    def _copy_of(self, type: Record, native: Native, block: Block, offset: int, path: str) -> View:
        if native.type is not type:
            raise _wrong_class(path, type, native)
        parts = contents(type)
        manages = any(isinstance(part, Record) and part.destructor for part in parts)
        if any(_hides_pointers(part) or (manages and isinstance(part, Pointer)) for part in parts):
            raise SignatureError(
                f"`{path}` needs a copy of a `{type.name}`, which has pointers that Python cannot follow",
                "Pass it by reference",
            )
        block.planes[PRIMAL][offset : offset + type.size] = native.memory
        return _Members(self, in_place=False).view(type, block, offset, path)


class _Members(Walk):
    """Makes blocks of what an object owns, which are that very memory or else copies of it."""

    def __init__(self, packing: Packing, in_place: bool) -> None:
        self.packing, self.blocks, self.in_place = packing, packing.blocks, in_place

    def view(self, type: SourceType, block: Block, offset: int, path: str) -> View:
        view = super().view(type, block, offset, path)
        if isinstance(type, Container) and type.tag and not self.in_place:
            self.packing._own(type, block, offset)
        return view

    def stray(self, type: Pointer | Opaque, block: Block, offset: int, path: str) -> View:
        if isinstance(type, Pointer) and (found := word(block.planes[PRIMAL], offset)):
            self._note(type.target, found, block, path)
        elif _hides_pointers(type):
            self.packing.strays.append(ANYWHERE)
        return super().stray(type, block, offset, path)

    def _note(self, target: SourceType, start: int, block: Block, path: str) -> None:
        if target != CODE:
            self.packing.strays.append(ANYWHERE if dtype_of(target) is None else start)
        if not self.in_place:
            self.packing.foreign.add(self.packing.areas.behind[block.area, path])

    def container(self, type: Container, extent: Extent, block: Block, offset: int, path: str) -> View:
        packing = self.packing
        if type.text:
            text = super().container(type, extent, block, offset, path)
            return text if self.in_place else packing.place(type, text.read(PRIMAL), block, offset, path)
        if not type.owns:
            self._note(type.element, extent.start, block, path)
            return Inert()
        base = extent.block(type) or extent.start
        memory = memory_at(base, extent.start - base + extent.capacity * type.element.size)
        area = packing.areas.behind[block.area, path]
        self.blocks.append(held := Block(area, memory if self.in_place else memory.copy(), not self.in_place))
        held.native, start = self.in_place, extent.start - base
        if not self.in_place:
            packing._own(type, block, offset)
            if start:  # the copy is aligned afresh
                held.planes[PRIMAL], start = np.concatenate([np.zeros(PREFIX, np.uint8), memory[start:]]), PREFIX
        if extent.block(type) and memory.size:
            packing._describe(type, block, offset, extent._replace(start=start), held, owns=True)
        elif not self.in_place:
            for at in (type.data, *(count.offset for count in type.counts if count.is_end)):
                WORD.pack_into(block.planes[PRIMAL], offset + at, type.empty)
        elif extent.block(type):  # a block of no bytes is freed like any other
            packing._describe(type, block, offset, extent._replace(start=start), held, owns=True)
        return self.elements(type.element, extent.shape, type.transposed, held, start, area)


def alignment_of_elements(type: Container) -> int:
    """The library may count on the alignment that its own allocator gives."""
    return 16 if type.owns and type.capacity is None else 1


def refuse(type: SourceType, path: str) -> View:
    raise SignatureError(f"`{path}` is a `{type.name}`, which cannot be passed to or from Python", "Wrap the function")


def _wrong_class(path: str, wanted: SourceType, given: Native) -> SignatureError:
    whose = " of another library" * (wanted.name == given.type.name)
    return SignatureError(f"`{path}` is a `{wanted.name}`, but was given a `{given.type.name}`{whose}")


def _hides_pointers(type: SourceType) -> bool:
    return isinstance(type, Opaque) and type.has_pointers and type != VTABLE


def is_self_contained(type: Record) -> bool:
    return not any(
        isinstance(part, Pointer)
        or _hides_pointers(part)
        or (isinstance(part, Container) and part.storage is Storage.BORROWED)
        for part in contents(type)
    )
