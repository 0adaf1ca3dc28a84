"""Lays Python values out as the source's types ask. An array that fits as it is, is used in place."""

from __future__ import annotations

import ctypes
import dataclasses
import inspect
import struct
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from ..driver.request import FRAME, Areas, member_path
from ..errors import SignatureError
from ..frontend.signature import FixedArray, Number, Opaque, Pointer, Record, SourceType
from ..prepare.entry import RESULT, Frame
from .values import PRIMAL, Address, Block, Items, Numbers, Struct, View, as_array

_WORD = np.dtype(np.uintp)
BLANK: Any = object()  # in place of a value, for memory that the call will fill


class Packing:
    """The memory of one call."""

    def __init__(self, frame: Frame, areas: Areas, values: Sequence[Any]) -> None:
        self.areas, self.blocks = areas, list[Block]()
        self.foreign: set[str] = set()
        self.structs: list[tuple[Any, Block, Struct]] = []  # the Python objects that writes must be copied back to
        self.views: dict[str, View] = {}
        block = self._block(FRAME, frame.layout.size)
        try:
            for (name, offset, type), value in zip(frame.layout.members, [*values, BLANK]):
                if name in frame.indirect and isinstance(type, Pointer):
                    block.links.append((offset, copy := self._block(name, type.target.size)))
                    self.views[name] = self._place(type.target, value, copy, 0, name)
                else:
                    self.views[name] = self._place(type, value, block, offset, name)
        except RecursionError:
            raise SignatureError("an argument points back to itself, or is nested too deeply") from None

    def select(self, path: str) -> View:
        first, *names = path.split(".")
        view = self.views[first]
        for name in names:
            view = view.member(name)
        return view

    def result(self) -> Any:
        return self.views[RESULT].read(PRIMAL) if RESULT in self.views else None

    def _block(self, area: str, size: int, obstacle: str | None = None) -> Block:
        self.blocks.append(Block(area, np.zeros(size, np.uint8), True, obstacle))
        return self.blocks[-1]

    def _place(self, type: SourceType, value: Any, block: Block, offset: int, path: str) -> View:
        if isinstance(type, Pointer):
            return self._pointer(type, value, block, offset, path)
        if isinstance(type, Number) and (value is BLANK or _put_number(type.dtype, value, block, offset)):
            return Numbers(block, offset, type.dtype, None)
        if isinstance(type, Record):
            return self._record(type, value, block, offset, path)
        if isinstance(type, Opaque):
            raise SignatureError(
                f"`{path}` is a `{type.name}`, which cannot be passed to or from Python", "Wrap the function"
            )
        element, shape = _flatten(type)
        if isinstance(element, Number):
            view = Numbers(block, offset, element.dtype, shape or None)
            if value is not BLANK:
                if (given := as_array(value, element.dtype, f"`{path}`")).shape != shape:
                    raise SignatureError(f"`{path}` is a `{type.name}`, but was given an array of shape {given.shape}")
                view.view(PRIMAL)[...] = given
            return view
        assert isinstance(type, FixedArray)
        items = [BLANK] * type.count if value is BLANK else value
        if not _is_list(items) or len(items) != type.count:
            raise SignatureError(f"`{path}` must have {type.count} items")
        return Items(
            [self._place(type.element, v, block, offset + i * type.element.size, path) for i, v in enumerate(items)]
        )

    def _record(self, type: Record, value: Any, block: Block, offset: int, path: str) -> Struct:
        names = [member.name for member in type.members if not isinstance(member.type, Opaque) or value is not BLANK]
        given, make = (dict.fromkeys(names, BLANK), dict) if value is BLANK else _members(value, type, path)
        if set(given) != set(names):
            faults = [f"lacks `{n}`" for n in names if n not in given] + [
                f"has no use for `{n}`" for n in given if n not in names
            ]
            raise SignatureError(f"`{path}` {' and '.join(faults)}", f"A `{type.name}` has {', '.join(names)}")
        members = [member for member in type.members if member.name in given]
        return Struct(
            {n: self._place(t, given[n], block, offset + at, member_path(path, n)) for n, at, t in members}, make
        )

    def _pointer(self, type: Pointer, value: Any, block: Block, offset: int, path: str) -> View:
        area, target = self.areas.behind[block.area, path], type.target
        if value is BLANK or (value is None and not type.reference) or isinstance(value, ctypes.c_void_p):
            word = Numbers(block, offset, _WORD, None)
            if isinstance(value, ctypes.c_void_p) and value.value:
                word.view(PRIMAL)[...] = value.value
                self.foreign.add(area)
            return Address(word)
        element, shape = _flatten(target)
        first = len(self.blocks)
        if isinstance(value, str | bytes) and element.size == 1:
            text = np.frombuffer((value.encode() if isinstance(value, str) else value) + b"\0", np.uint8)
            view: View = self._array(area, text, True, "is a string")
        elif isinstance(element, Number):
            view = self._numbers(type, element.dtype, shape, value, area)
        elif isinstance(value, np.ndarray) and value.dtype == _dtype(element) and value.flags.c_contiguous:
            view = self._array(area, value)
        elif target.name == "void" and isinstance(value, np.ndarray) and not value.dtype.hasobject:
            view = self._array(area, np.ascontiguousarray(value), not value.flags.c_contiguous, "is not contiguous")
        elif isinstance(element, Opaque):
            raise SignatureError(
                f"`{path}` points to a `{element.name}`, which Python cannot make", "Pass None, or wrap the function"
            )
        else:
            view = self._items(type, value, area)
        block.links.append((offset, self.blocks[first]))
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
            reason = f"is a {value.__class__.__name__}"
            if isinstance(value, np.ndarray):
                reason = "is not contiguous" if value.dtype == dtype else f"is an array of {value.dtype}"
            view = self._array(area, as_array(value, dtype, f"`{area}`"), True, reason)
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
        """What a pointer to structs or to other pointers points to."""
        target, many = type.target, _is_list(value)
        items = list(value) if many else [value]
        if not many and not isinstance(target, Record):
            raise SignatureError(
                f"`{area}` is a `{type.name}`, but was given {value!r}", "Pass a list of arrays, or a matrix"
            )
        block = self._block(area, len(items) * target.size)
        views = [self._place(target, item, block, index * target.size, area) for index, item in enumerate(items)]
        for item, view in zip(items, views):
            if isinstance(view, Struct) and _is_mutable(item):
                self.structs.append((item, block, view))
            else:
                block.obstacle = f"is a {(item if isinstance(view, Struct) else value).__class__.__name__}"
        if not many:
            return views[0]
        return Items(views, _restack(value) if isinstance(value, np.ndarray) else list)

    def copy_back(self, written: frozenset[str] | None) -> None:
        for item, block, view in self.structs:
            if written is None or block.area in written:
                _update(item, view, block)


def _put_number(dtype: np.dtype[Any], value: Any, block: Block, offset: int) -> bool:
    """The quick way to store one of Python's own numbers. What it cannot do is left to NumPy, which explains."""
    if value.__class__ not in (int, float) or dtype.char in "g?":
        return False
    try:
        struct.pack_into(dtype.char, block.planes[PRIMAL], offset, value)
    except (struct.error, OverflowError):
        return False
    return True


def _update(item: Any, view: Struct, block: Block) -> None:
    """Stores in a dict or a dataclass whatever the call changed in the struct that was made from it."""
    for name, member in view.members.items():
        old = item[name] if isinstance(item, Mapping) else getattr(item, name)
        if isinstance(member, Struct) and _is_mutable(old) and _lies_in(member, block):
            _update(old, member, block)
        elif _lies_in(member, block) and not _same(member, old):
            new = member.read(PRIMAL)
            if isinstance(old, np.ndarray) and old.flags.writeable and old.dtype == getattr(new, "dtype", None):
                old[...] = new
            elif isinstance(item, dict):
                item[name] = new
            else:
                setattr(item, name, new)


def _lies_in(view: View, block: Block) -> bool:
    if isinstance(view, Numbers | Address):
        return (view.word if isinstance(view, Address) else view).block is block
    return any(_lies_in(inner, block) for inner in (view.items if isinstance(view, Items) else view.members.values()))


def _same(view: View, old: Any) -> bool:
    if isinstance(view, Address):
        return getattr(view.read(PRIMAL), "value", None) == getattr(old, "value", None)
    return isinstance(view, Numbers) and view.view(PRIMAL).tobytes() == np.asarray(old, view.dtype).tobytes()


def _is_mutable(item: Any) -> bool:
    return isinstance(item, dict) or (dataclasses.is_dataclass(item) and not item.__dataclass_params__.frozen)  # type: ignore[union-attr]


def _is_list(value: Any) -> bool:
    return (isinstance(value, list | tuple) and not hasattr(value, "_fields")) or (
        isinstance(value, np.ndarray) and value.ndim > 0
    )


def _restack(like: Any) -> Callable[[list[Any]], Any]:
    return lambda items: (
        np.array(items, like.dtype if like.dtype.names else None) if not like.dtype.hasobject else items
    )


def _members(value: Any, type: Record, path: str) -> tuple[Mapping[str, Any], Callable[..., Any]]:
    """A struct's members by name, and how to make another value of its kind."""
    if isinstance(value, Mapping):
        return value, dict
    if dataclasses.is_dataclass(value) and not inspect.isclass(value):

        def make(**members: Any) -> Any:  # a gradient need not pass the class's own checks
            made = object.__new__(value.__class__)
            for name, member in members.items():
                object.__setattr__(made, name, member)
            return made

        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}, make
    if hasattr(value, "_asdict"):
        return value._asdict(), value.__class__
    if isinstance(value, np.void | np.ndarray) and (names := value.dtype.names) and not value.ndim:
        floats = np.dtype([(name, value.dtype[name]) for name in names])
        return {name: value[name] for name in names}, lambda **members: np.array(
            tuple(members[n] for n in names), floats
        )[()]
    raise SignatureError(
        f"`{path}` is a `{type.name}`, but was given {value!r}",
        "Pass a dict, dataclass, named tuple or structured array",
    )


def _flatten(type: SourceType) -> tuple[SourceType, tuple[int, ...]]:
    if not isinstance(type, FixedArray):
        return type, ()
    element, shape = _flatten(type.element)
    return element, (type.count, *shape)


@cache
def _dtype(type: SourceType) -> np.dtype[Any] | str:
    """NumPy's name for a type that holds only numbers. For any other, a name that no array of ours has."""
    element, shape = _flatten(type)
    if isinstance(element, Number):
        return np.dtype((element.dtype, shape))
    if not isinstance(element, Record) or any(isinstance(_dtype(member.type), str) for member in element.members):
        return "V0"
    layout: Any = {
        "names": [member.name for member in element.members],
        "offsets": [member.offset for member in element.members],
        "formats": [_dtype(member.type) for member in element.members],
        "itemsize": element.size,
    }
    return np.dtype((np.dtype(layout), shape))
