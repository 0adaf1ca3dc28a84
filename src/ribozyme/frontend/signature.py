"""Source-level types: how the values that a function takes and returns lie in memory."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from math import prod
from typing import NamedTuple, TypeGuard

import numpy as np

from ..errors import Location
from ..graphs import reachable


@dataclass(frozen=True)
class Number:
    name: str
    dtype: np.dtype[np.generic]
    variants: tuple[tuple[str, int], ...] = ()  # if it is an enumeration that may hold nothing else

    @property
    def size(self) -> int:
        return self.dtype.itemsize

    @property
    def parts(self) -> list[tuple[int, np.dtype[np.generic]]]:
        """The real numbers in it, by offset."""
        if self.dtype.kind != "c":
            return [(0, self.dtype)]
        return [(offset, np.dtype(f"f{self.size // 2}")) for offset in (0, self.size // 2)]


@dataclass(frozen=True)
class Pointer:
    target: SourceType
    constant: bool = False
    reference: bool = False  # it points to exactly one value
    offset: int = 0  # where in the target it points, if it is declared to point to a base class
    size = 8

    @property
    def name(self) -> str:
        return f"{self.target.name} {'&' if self.reference else '*'}"


@dataclass(frozen=True)
class FixedArray:
    element: SourceType
    count: int
    align: int = 1  # as for a record: a SIMD vector needs more than its elements do

    @property
    def size(self) -> int:
        return self.count * self.element.size

    @property
    def name(self) -> str:
        return f"{self.element.name}[{self.count}]"


class Member(NamedTuple):
    name: str
    offset: int
    type: SourceType


@dataclass(eq=False)
class Record:
    """Compares by identity, since its members may point back to it. Those of its bases are among them."""

    name: str
    size: int
    members: list[Member] = field(default_factory=list, repr=False)
    by_reference: bool = False  # it is never passed in registers
    positional: bool = False  # a tuple, whose members are named by their positions
    bases: list[tuple[int, Record]] = field(default_factory=list, repr=False)
    is_base: bool = False
    has_methods: bool = False
    abstract: bool = False
    needs_constructor: bool = False  # zeros are not what the default constructor would make
    destructor: str | None = None
    align: int = 1  # what it needs, if that is more than its numbers do

    def ancestors(self, offset: int = 0) -> Iterator[tuple[int, Record]]:
        """Itself and all its bases, each with its offset."""
        yield offset, self
        for at, base in self.bases:
            yield from base.ancestors(offset + at)


class Storage(Enum):
    INLINE = auto()  # the elements lie in the container itself
    BORROWED = auto()  # it points to elements that are another's
    HEAP = auto()  # it owns a block from `malloc`
    PREFIXED = auto()  # it owns a block whose true address is in the word before the elements


class Count(NamedTuple):
    """A word of a container that says how many elements it has, or has room for."""

    offset: int
    is_end: bool = False  # it is the address after the last one


class Tag(NamedTuple):
    """The integer that says whether an optional value is there. It may borrow a pattern that no value has."""

    offset: int
    size: int
    present: int | None  # or else any but `absent`
    absent: int | None
    error: Member | None = None  # what is there instead


@dataclass(eq=False)
class Container:
    """Contiguous elements whose number the value itself knows: a slice, a vector, a matrix, a string or a box.

    One with no axes has a single element, or perhaps none if it has a `tag`.
    """

    name: str
    size: int
    element: SourceType = field(repr=False)
    storage: Storage
    data: int  # the offset of the elements, or of the pointer to them
    shape: tuple[int | Count, ...]  # from the axis that varies most slowly in memory
    capacity: int | Count | None = None
    transposed: bool = False  # NumPy's axes are in the opposite order
    strides: tuple[tuple[int, int], ...] = ()  # the offsets of words that hold a stride, each with its axis
    constant: bool = False
    text: bool = False
    short_text: int = 0  # how many characters fit inside it. If any do, a zero follows the text
    empty: int = 0  # what it points to when it owns nothing
    tag: Tag | None = None
    by_reference: bool = False

    @property
    def owns(self) -> bool:
        return self.storage in (Storage.HEAP, Storage.PREFIXED)

    @property
    def is_fixed(self) -> bool:
        return self.storage is Storage.INLINE and not (self.counts or self.tag)

    @property
    def room(self) -> int:
        """How many elements fit in one whose storage is inline."""
        return self.capacity if isinstance(self.capacity, int) else prod(n for n in self.shape if isinstance(n, int))

    @property
    def counts(self) -> list[Count]:
        return [count for count in (*self.shape, self.capacity) if isinstance(count, Count)]


@dataclass(frozen=True)
class Opaque:
    """Something that Python cannot make, such as a union, a map or a function, or `void`."""

    name: str
    size: int = 0
    has_pointers: bool = False
    destructor: str | None = None
    owned: Record | None = None  # a smart pointer's first word points to one of these


SourceType = Number | Pointer | FixedArray | Record | Container | Opaque
VOID, CODE, VTABLE = Opaque("void"), Opaque("function"), Opaque("pointer to a virtual table", 8, True)
SELF = "self"


class Role(Enum):
    FUNCTION = auto()  # static members too
    METHOD = auto()  # its first parameter is the object
    CONSTRUCTOR = auto()  # its result is the object, whose address the IR takes first
    DESTRUCTOR = auto()


@dataclass(frozen=True)
class Signature:
    name: str
    symbol: str
    params: dict[str, SourceType]
    result: SourceType
    location: Location | None = None
    role: Role = Role.FUNCTION
    owner: Record | None = None
    declared: tuple[str, ...] = ()  # the types of the parameters as they were written
    consumes: bool = False  # the function destroys what is passed by value, rather than its caller
    tracks_caller: bool = False  # the IR ends with a pointer to the place of the call

    def __str__(self) -> str:
        types = self.declared or [type.name for type in self.params.values()]
        params = ", ".join(
            name if name == SELF else f"{type}{' ' * (type[-1] not in '*&')}{name}"
            for name, type in zip(self.params, types)
        )
        return f"{self.result.name} " * (self.role is not Role.CONSTRUCTOR) + f"{self.name}({params})"


def inner_types(type: SourceType) -> list[SourceType]:
    match type:
        case Pointer(target=inner) | FixedArray(element=inner) | Container(element=inner):
            return [inner]
        case Record():
            return [member.type for member in type.members]
    return []


def contents(type: SourceType, through_pointers: bool = False) -> list[SourceType]:
    """A type and all that are within it, the elements of containers included."""
    return reachable([type], lambda outer: inner_types(outer) * (through_pointers or not isinstance(outer, Pointer)))


def borrows(type: SourceType) -> TypeGuard[Pointer | Container]:
    return isinstance(type, Pointer) or (isinstance(type, Container) and type.storage is Storage.BORROWED)


def is_float(type: SourceType) -> bool:
    return isinstance(type, Number) and type.dtype.kind in "fc"


def holds_floats(type: SourceType) -> bool:
    return any(map(is_float, contents(type, through_pointers=True)))


@cache
def varies_in_size(type: SourceType) -> bool:
    """Whether a function that is given such a value could change how many numbers it holds, or where they lie."""
    return any(
        isinstance(inner, Container) and inner.storage is not Storage.BORROWED and not inner.is_fixed
        for inner in contents(type)
    )


def is_class(type: SourceType) -> bool:
    """Whether a value is more than its members, so that it must stay in the memory where it was made."""
    if not isinstance(type, Record):
        return False
    hides = any(isinstance(inner, Opaque) and inner.has_pointers for inner in contents(type))
    return hides or any(ancestor.has_methods for _, ancestor in type.ancestors())
