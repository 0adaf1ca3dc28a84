"""Python values as they lie in the memory of a call.

Each argument becomes a tree of *views* on *blocks*. A block has planes with one layout, such as the primal and its
shadow, so the tree that laid an argument out also reads its gradient back in the same shape, or writes its tangent.
"""

import ctypes
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import SignatureError

Array = NDArray[Any]
PRIMAL, SHADOW = range(2)
WORD = struct.Struct("P")
_ACCEPTED = {"f": ("fiub", "real numbers"), "c": ("cfiub", "numbers")}


class Handle(ctypes.c_void_p):
    """An address that compiled code returned. It can be passed back for a pointer."""


class Block:
    freeable = False  # the code may free it, and its shadow with it
    native = False  # it is part of an object in the library's own memory, so it cannot be moved or copied
    alignment = 0  # if it needs more than NumPy is sure to give

    def __init__(self, area: str, data: Array, owned: bool, obstacle: str | None = None) -> None:
        """`obstacle` says why the caller would not see what is written here, or must not."""
        self.area, self.owned, self.obstacle = area, owned, obstacle
        self.planes: list[Any] = [data, None]
        self.links: list[tuple[int, Block, int]] = []  # for each pointer in it: its offset, and where it points


def address(array: Any) -> int:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # several times as fast as the line below
    except TypeError, ValueError:
        return int(array.ctypes.data)


def word(memory: Any, offset: int) -> int:
    return WORD.unpack_from(memory, offset)[0]  # type: ignore[no-any-return]


def floats_in(array: Array) -> Array:
    """Complex numbers as their parts, in place."""
    return array[..., None].view(array.real.dtype) if array.dtype.kind == "c" else array


def has_nan(array: Array) -> bool:
    return bool(array.size) and (largest := np.maximum.reduce(array, None)) != largest


@dataclass(slots=True)
class Numbers:
    """A scalar, if it has no shape, or an array. Its elements may be structs."""

    block: Block
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...] | None
    transposed: bool = False  # the first two axes are swapped in Python
    steps: tuple[Any, ...] = ()  # the subscripts that lead to the part which is meant

    def view(self, plane: int) -> Array:
        """With its axes in the order of memory."""
        if (data := self.block.planes[plane]) is None:  # no derivative can reach it
            array = np.zeros(self.shape or (), self.dtype)
        elif data.dtype is self.dtype and data.shape == self.shape:
            array = data
        else:
            array = np.ndarray(self.shape or (), self.dtype, data, self.offset)
        for step in self.steps:
            array = array[step]
        return array

    def read(self, plane: int, copy: bool = True) -> Any:
        array = self.view(plane)
        if self.shape is None or (self.steps and not array.ndim and not array.dtype.names):
            return array.item()
        array = array.copy() if copy else array
        return array.swapaxes(0, 1) if self.transposed else array

    def add(self, plane: int, value: Any, label: str) -> None:
        view = self.view(plane)
        if view.dtype.names:
            for name in view.dtype.names:
                if (member := self.member(name)).floats(plane):
                    member.add(plane, _member(value, name, label), f"{label}.{name}")
        elif view.dtype.kind in "fc":
            view = view.swapaxes(0, 1) if self.transposed else view
            given = as_array(value, view.dtype, label)
            if given.shape != view.shape and not given.size == view.size == 1:
                raise SignatureError(f"{label} has shape {given.shape}, where {view.shape} is needed")
            view += given.reshape(view.shape)

    def floats(self, plane: int) -> list[Array]:
        view = self.view(plane)
        if view.dtype.names:
            return [*self.member(name).floats(plane) for name in view.dtype.names]
        return [floats_in(view)] if view.dtype.kind in "fc" else []

    def member(self, name: str) -> Numbers:
        return replace(self, steps=(*self.steps, name))

    def item(self, index: int) -> Numbers:
        _require_index(index, (*self.view(PRIMAL).shape, 0)[self.transposed])
        return replace(self, transposed=False, steps=(*self.steps, (slice(None),) * self.transposed + (index, ...)))


@dataclass(slots=True)
class Struct:
    members: dict[str, View]
    make: Callable[..., Any] = dict

    def read(self, plane: int, copy: bool = True) -> Any:
        return self.make(**{name: view.read(plane, copy) for name, view in self.members.items()})

    def add(self, plane: int, value: Any, label: str) -> None:
        for name, view in self.members.items():
            if view.floats(plane):
                view.add(plane, _member(value, name, label), f"{label}.{name}")

    def floats(self, plane: int) -> list[Array]:
        return [*view.floats(plane) for view in self.members.values()]

    def member(self, name: str) -> View:
        return self.members[name]

    def item(self, index: int) -> View:
        """Of a tuple, or else of an array that was given as its only struct."""
        if str(index) in self.members:
            return self.members[str(index)]
        _require_index(index, 1)
        return self


@dataclass(slots=True)
class Items:
    items: list[View]
    make: Callable[[list[Any]], Any] = list

    def read(self, plane: int, copy: bool = True) -> Any:
        return self.make([view.read(plane, copy) for view in self.items])

    def add(self, plane: int, value: Any, label: str) -> None:
        if not hasattr(value, "__len__") or len(value) != len(self.items):
            raise SignatureError(f"{label} must have {len(self.items)} items")
        for index, view in enumerate(self.items):
            view.add(plane, value[index], f"{label}[{index}]")

    def floats(self, plane: int) -> list[Array]:
        return [*view.floats(plane) for view in self.items]

    def member(self, name: str) -> View:
        return Items([view.member(name) for view in self.items])

    def item(self, index: int) -> View:
        _require_index(index, len(self.items))
        return self.items[index]


@dataclass(slots=True)
class Inert:
    """A value that has no derivative."""

    value: Any = None

    def read(self, plane: int, copy: bool = True) -> Any:
        return self.value if plane == PRIMAL else None

    def add(self, plane: int, value: Any, label: str) -> None:
        pass

    def floats(self, plane: int) -> list[Array]:
        return []

    def member(self, name: str) -> View:
        return self

    def item(self, index: int) -> View:
        return self


class Address(Inert):
    """A pointer with nothing of ours behind it."""

    def __init__(self, block: Block, offset: int) -> None:
        self.block, self.offset = block, offset

    def read(self, plane: int, copy: bool = True) -> Handle | None:
        return Handle(found) if plane == PRIMAL and (found := word(self.block.planes[PRIMAL], self.offset)) else None


View = Numbers | Struct | Items | Inert


def as_tuple(**members: Any) -> tuple[Any, ...]:
    return tuple(members.values())


def _require_index(index: int, length: int) -> None:
    if index >= length:
        raise SignatureError(f"the index {index} is out of range for a length of {length}")


def _member(value: Any, name: str, label: str) -> Any:
    try:
        if name.isdigit() and isinstance(value, tuple | list | np.ndarray):
            return value[int(name)]
        return value[name] if isinstance(value, Mapping | np.ndarray | np.void) else getattr(value, name)
    except KeyError, AttributeError, IndexError, ValueError:
        raise SignatureError(f"{label} has no member `{name}`") from None


def as_array(value: Any, dtype: np.dtype[Any], label: str) -> Array:
    """Converts numbers, unless that would change what they mean."""
    try:
        given = np.asarray(value)
    except ValueError, TypeError:
        raise SignatureError(f"{label} is ragged, or is not made of numbers") from None
    if np.ma.is_masked(value):
        raise SignatureError(f"{label} has masked entries", "Fill or drop them first")
    kinds, wanted = _ACCEPTED.get(dtype.kind, ("iub", "integers"))
    if given.size and given.dtype.kind not in kinds:
        what = f"an array of {given.dtype}" if given.ndim else repr(value)
        raise SignatureError(f"{label} must hold {wanted}, but is {what}")
    converted = given.astype(dtype, order="C")
    if dtype.kind not in _ACCEPTED and not np.array_equal(converted, given):
        raise SignatureError(f"{label} does not fit in {dtype}")
    return converted
