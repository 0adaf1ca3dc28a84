"""Python values as they lie in the memory of a call.

Each argument becomes a tree of *views* on *blocks*. A block has planes with one layout, such as the primal and its
shadow, so the tree that laid an argument out also reads its gradient back in the same shape, or writes its tangent.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import SignatureError

Array = NDArray[Any]
PRIMAL, SHADOW = range(2)


class Handle(ctypes.c_void_p):
    """An address that compiled code returned. It can be passed back for a pointer."""


class Block:
    __slots__ = ("area", "links", "obstacle", "owned", "planes")

    def __init__(self, area: str, data: Array, owned: bool, obstacle: str | None = None) -> None:
        """`obstacle` says why the caller would not see what is written here, or must not."""
        self.area, self.owned, self.obstacle = area, owned, obstacle
        self.planes: list[Any] = [data, None]
        self.links: list[tuple[int, Block]] = []  # the pointers in it, by offset


def address(array: Any) -> int:
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # several times as fast as the line below
    except (TypeError, ValueError):
        return int(array.ctypes.data)


def has_nan(array: Array) -> bool:
    return bool(array.size) and (largest := np.maximum.reduce(array, None)) != largest


@dataclass(slots=True)
class Numbers:
    """A scalar, if it has no shape, or an array. Its elements may be structs."""

    block: Block
    offset: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...] | None
    names: tuple[str, ...] = ()  # the member of each element that is meant

    def view(self, plane: int) -> Array:
        if (data := self.block.planes[plane]) is None:  # no derivative can reach it
            array = np.zeros(self.shape or (), self.dtype)
        elif data.dtype is self.dtype and data.shape == self.shape:
            array = data
        else:
            array = np.ndarray(self.shape or (), self.dtype, data, self.offset)
        for name in self.names:
            array = array[name]
        return array

    def read(self, plane: int, copy: bool = True) -> Any:
        array = self.view(plane)
        return array.item() if self.shape is None else array.copy() if copy else array

    def add(self, plane: int, value: Any, label: str) -> None:
        view = self.view(plane)
        if view.dtype.names:
            for name in view.dtype.names:
                if (member := self.member(name)).floats(plane):
                    member.add(plane, _member(value, name, label), f"{label}.{name}")
        elif view.dtype.kind == "f":
            given = as_array(value, view.dtype, label)
            if given.shape != view.shape and not given.size == view.size == 1:
                raise SignatureError(f"{label} has shape {given.shape}, where {view.shape} is needed")
            view += given.reshape(view.shape)

    def floats(self, plane: int) -> list[Array]:
        view = self.view(plane)
        if view.dtype.names:
            return [array for name in view.dtype.names for array in self.member(name).floats(plane)]
        return [view] if view.dtype.kind == "f" else []

    def member(self, name: str) -> Numbers:
        return Numbers(self.block, self.offset, self.dtype, self.shape, (*self.names, name))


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
        return [array for view in self.members.values() for array in view.floats(plane)]

    def member(self, name: str) -> View:
        return self.members[name]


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
        return [array for view in self.items for array in view.floats(plane)]

    def member(self, name: str) -> View:
        return Items([view.member(name) for view in self.items])


@dataclass(slots=True)
class Address:
    """A pointer with nothing of ours behind it."""

    word: Numbers

    def read(self, plane: int, copy: bool = True) -> Handle | None:
        return Handle(found) if plane == PRIMAL and (found := self.word.read(plane)) else None

    def add(self, plane: int, value: Any, label: str) -> None:
        pass

    def floats(self, plane: int) -> list[Array]:
        return []

    def member(self, name: str) -> View:
        return self


View = Numbers | Struct | Items | Address


def _member(value: Any, name: str, label: str) -> Any:
    try:
        return value[name] if isinstance(value, Mapping | np.ndarray | np.void) else getattr(value, name)
    except (KeyError, AttributeError, IndexError, ValueError):
        raise SignatureError(f"{label} has no member `{name}`") from None


def as_array(value: Any, dtype: np.dtype[Any], label: str) -> Array:
    """Converts numbers, unless that would change what they mean."""
    try:
        given = np.asarray(value)
    except (ValueError, TypeError):
        raise SignatureError(f"{label} is ragged, or is not made of numbers") from None
    if np.ma.is_masked(value):
        raise SignatureError(f"{label} has masked entries", "Fill or drop them first")
    if given.size and given.dtype.kind not in ("fiub" if dtype.kind == "f" else "iub"):
        what = f"an array of {given.dtype}" if given.ndim else repr(value)
        raise SignatureError(f"{label} must hold {'real numbers' if dtype.kind == 'f' else 'integers'}, but is {what}")
    converted = given.astype(dtype, order="C")
    if dtype.kind != "f" and not np.array_equal(converted, given):
        raise SignatureError(f"{label} does not fit in {dtype}")
    return converted
