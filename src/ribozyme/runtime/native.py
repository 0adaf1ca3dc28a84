"""Values that lie in the library's own memory: reading them, and destroying them."""

import ctypes
import sys
from collections.abc import Callable
from functools import cache
from math import prod
from typing import Any, NamedTuple

import numpy as np

from .. import host
from ..driver.request import PREFIX, member_path
from ..errors import NativeError, SignatureError
from ..frontend.signature import (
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
    contents,
)
from ..ir.types import round_up
from .layouts import alignment_for, dtype_of
from .values import PRIMAL, WORD, Address, Array, Block, Inert, Items, Numbers, Struct, View, address, as_tuple, word

Destructors = Callable[[str], Callable[[int], object]]  # by symbol, a function of the object's address
_ANY_LENGTH: Any = ctypes.c_uint8 * (1 << 46)
_FIRST_PAGE = 4096  # a pointer below this stands for no block at all


def memory_at(start: int, size: int) -> Array:
    return np.frombuffer(_ANY_LENGTH.from_address(start), np.uint8, size) if size else np.zeros(0, np.uint8)


def text_at(start: int) -> str:
    return ctypes.string_at(start).decode(errors="replace")


@cache
def _heap() -> tuple[Callable[[int, int], int], Callable[[int], None]]:
    size, process = ctypes.c_size_t, host.process()
    return ctypes.PYFUNCTYPE(size, size, size)(("aligned_alloc", process)), ctypes.PYFUNCTYPE(None, size)(
        ("free", process)
    )


def on_heap(data: Array) -> Array:
    """A copy that the library may free."""
    alignment = max(alignment_for(data.nbytes), PREFIX)
    if not (start := _heap()[0](alignment, round_up(data.nbytes, alignment))):
        raise NativeError("there is no memory left for an argument")
    (copy := np.ndarray(data.shape, data.dtype, memory_at(start, data.nbytes)))[...] = data
    return copy


def free(start: int) -> None:
    _heap()[1](start)


def is_absent(tag: Tag, memory: Array, offset: int) -> bool:
    found = int.from_bytes(memory[offset + tag.offset :][: tag.size].tobytes(), sys.byteorder)
    return found == tag.absent if tag.present is None else found != tag.present


class Extent(NamedTuple):
    """What a container says of its elements."""

    start: int
    shape: tuple[int, ...]
    capacity: int

    @staticmethod
    def read(type: Container, memory: Array, offset: int) -> Extent:
        def number(count: int | Count) -> int:
            if isinstance(count, int):
                return count
            found = word(memory, offset + count.offset)
            return (found - start) // type.element.size if count.is_end else found

        at = offset + type.data
        start = address(memory) + at if type.storage is Storage.INLINE else word(memory, at)
        shape = tuple(map(number, type.shape))
        return Extent(start, shape, prod(shape) if type.capacity is None or type.text else number(type.capacity))

    def block(self, type: Container) -> int:
        """The address to free, if there is one."""
        if not type.owns or self.start < _FIRST_PAGE:
            return 0
        return word(memory_at(self.start - WORD.size, WORD.size), 0) if type.storage is Storage.PREFIXED else self.start


class Walk:
    """Makes the views of a value that is in memory already. What its containers point to is copied."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []

    def snapshot(self, type: SourceType, memory: Array, offset: int = 0) -> View:
        return self.view(type, self.copied(memory[offset : offset + type.size]), 0, "")

    def copied(self, memory: Array, area: str = "") -> Block:
        self.blocks.append(Block(area, memory.copy(), True))
        return self.blocks[-1]

    def view(self, type: SourceType, block: Block, offset: int, path: str) -> View:
        match type:
            case Number():
                return Numbers(block, offset, type.dtype, None)
            case Record():
                views = {n: self.view(t, block, offset + at, member_path(path, n)) for n, at, t in type.members}
                shown = {
                    name: views[name]
                    for name, _, inner in type.members
                    if type.positional or not isinstance(inner, Opaque)
                }
                return Struct(shown, as_tuple if type.positional else dict)
            case FixedArray():
                return self.elements(type.element, (type.count,), False, block, offset, path)
            case Container(tag=Tag() as tag) if is_absent(tag, block.planes[PRIMAL], offset):
                if tag.error:
                    error = value_at(tag.error.type, block.planes[PRIMAL], offset + tag.error.offset)
                    raise NativeError("the function returned an error" + f": {error}" * (error is not None))
                return Inert()
            case Container():
                extent = Extent.read(type, block.planes[PRIMAL], offset)
                if type.storage is Storage.INLINE:
                    return self.elements(type.element, extent.shape, type.transposed, block, offset + type.data, path)
                return self.container(type, extent, block, offset, path)
        return self.stray(type, block, offset, path)

    def stray(self, type: Pointer | Opaque, block: Block, offset: int, path: str) -> View:
        """What cannot be followed."""
        return Address(block, offset) if isinstance(type, Pointer) else Inert()

    def container(self, type: Container, extent: Extent, block: Block, offset: int, path: str) -> View:
        memory = memory_at(extent.start, prod(extent.shape) * type.element.size)
        if type.text:
            return Inert(memory.tobytes().decode(errors="surrogateescape"))
        for at, axis in type.strides:
            apart = word(block.planes[PRIMAL], offset + at) != prod(extent.shape[axis + 1 :])
            if apart and axis >= 0 and extent.shape[axis] > 1:
                raise SignatureError(f"a `{type.name}` has gaps between its elements", "Return a copy of it")
        return self.elements(type.element, extent.shape, type.transposed, self.copied(memory), 0, path)

    def elements(
        self, element: SourceType, shape: tuple[int, ...], transposed: bool, block: Block, offset: int, path: str
    ) -> View:
        if not shape:
            return self.view(element, block, offset, path)
        if (dtype := dtype_of(element)) is not None:
            return Numbers(block, offset, dtype.base, shape + dtype.shape, transposed)
        return Items([self.view(element, block, offset + i * element.size, path) for i in range(prod(shape))])


@cache
def destructors_in(type: SourceType) -> list[str]:
    return [inner.destructor for inner in contents(type) if isinstance(inner, Record | Opaque) and inner.destructor]


@cache
def _needs_destroying(type: SourceType) -> bool:
    return bool(destructors_in(type)) or any(isinstance(inner, Container) and inner.owns for inner in contents(type))


def destroy(type: SourceType, memory: Array, offset: int, destructors: Destructors | None = None) -> None:
    """Runs the library's destructor where it has one, and otherwise frees what the containers own.

    A value that no constructor made is given no `destructors`.
    """

    def destroy_each(element: SourceType, start: int, count: int) -> None:
        for index in range(count if _needs_destroying(element) else 0):
            destroy(element, memory_at(start + index * element.size, element.size), 0, destructors)

    match type:
        case Record(destructor=str(symbol)) | Opaque(destructor=str(symbol)) if destructors:
            destructors(symbol)(address(memory) + offset)
        case Record():
            for member in reversed(type.members):
                destroy(member.type, memory, offset + member.offset, destructors)
        case FixedArray():
            destroy_each(type.element, address(memory) + offset, type.count)
        case Container(tag=Tag() as tag) if is_absent(tag, memory, offset):
            if tag.error:
                destroy(tag.error.type, memory, offset + tag.error.offset, destructors)
        case Container() if type.storage is not Storage.BORROWED:
            extent = Extent.read(type, memory, offset)
            destroy_each(type.element, extent.start, prod(extent.shape) if extent.start >= _FIRST_PAGE else 0)
            if not 0 <= extent.start - address(memory) - offset < type.size:  # short text lies within
                free(extent.block(type))


def value_at(type: SourceType, memory: Array, offset: int = 0) -> Any:
    return Walk().snapshot(type, memory, offset).read(PRIMAL, copy=False)
