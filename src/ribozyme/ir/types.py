"""Types, which compare by content and print as LLVM spells them.

Values are scalars, or `Lanes` of them once a loop has been widened. Vectors, arrays and structs only describe memory
and the boundary with code that was not read.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


class _Interned(type):
    """Equal instances are one object, which makes comparing and hashing them as fast as it can be."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        made = super().__call__(*args, **kwargs)
        return _instances.setdefault(made.__reduce__(), made)


_instances: dict[object, object] = {}


class _Sized(metaclass=_Interned):
    bits: int

    @property
    def lanes(self) -> int:
        return 1

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), tuple(getattr(self, name) for name in type(self).__annotations__)

    @cached_property
    def size(self) -> int:
        """The bytes that a load or store touches."""
        return (self.bits + 7) // 8

    @cached_property
    def align(self) -> int:
        return min(1 << (self.size - 1).bit_length(), 16)

    @property
    def stride(self) -> int:
        """The distance between neighbours in an array."""
        return round_up(self.size, self.align)

    @property
    def lane(self) -> Int | Float | Ptr:
        """The type of each lane. A scalar is its own."""
        return cast("Int | Float | Ptr", self)

    def of(self, lane: Scalar) -> Scalar:
        """A type of this one's shape, with other contents."""
        return lane


@dataclass(frozen=True, eq=False)
class Int(_Sized):
    bits: int

    def __str__(self) -> str:
        return f"i{self.bits}"


@dataclass(frozen=True, eq=False)
class Float(_Sized):
    name: str
    bits: int
    fraction: int  # the bits below the binary point

    @property
    def exponent_bits(self) -> int:
        return min(self.bits - 1 - self.fraction, 15)  # x87 spends one bit on the leading 1

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Ptr(_Sized):
    space: int = 0
    bits: int = 64

    def __str__(self) -> str:
        return f"ptr addrspace({self.space})" if self.space else "ptr"


@dataclass(frozen=True, eq=False)
class Lanes(_Sized):
    """One value for each of several trips. Operations work lane by lane, and a constant is the same in all."""

    count: int
    element: Int | Float | Ptr

    def __post_init__(self) -> None:
        object.__setattr__(self, "bits", self.element.bits)

    @cached_property
    def size(self) -> int:
        return self.count * self.element.size

    @cached_property
    def align(self) -> int:
        return self.element.align

    @property
    def lane(self) -> Int | Float | Ptr:
        return self.element

    @property
    def lanes(self) -> int:
        return self.count

    def of(self, lane: Scalar) -> Scalar:
        return Lanes(self.count, lane.lane)

    def __str__(self) -> str:
        return f"<{self.count} x {self.element}>"


@dataclass(frozen=True)
class Vector:
    count: int
    element: Scalar

    @property
    def bits(self) -> int:
        return self.count * self.element.bits

    @property
    def align(self) -> int:
        return 1 << ((self.bits + 7) // 8 - 1).bit_length()

    @property
    def stride(self) -> int:
        return self.align

    def __str__(self) -> str:
        return f"<{self.count} x {self.element}>"


@dataclass(frozen=True)
class Array:
    count: int
    element: Type

    @property
    def align(self) -> int:
        return self.element.align

    @property
    def stride(self) -> int:
        return self.count * self.element.stride

    def __str__(self) -> str:
        return f"[{self.count} x {self.element}]"


@dataclass(frozen=True)
class Struct:
    fields: tuple[Type, ...]
    packed: bool = False
    name: str | None = None

    @cached_property
    def align(self) -> int:
        return 1 if self.packed else max((field.align for field in self.fields), default=1)

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        offsets, end = [], 0
        for field in self.fields:
            offsets.append(end if self.packed else round_up(end, field.align))
            end = offsets[-1] + field.stride
        return tuple(offsets)

    @cached_property
    def stride(self) -> int:
        return round_up(self.offsets[-1] + self.fields[-1].stride, self.align) if self.fields else 0

    def __str__(self) -> str:
        body = "{ " + ", ".join(map(str, self.fields)) + " }"
        return self.name or (f"<{body}>" if self.packed else body)


Scalar = Int | Float | Ptr | Lanes
Type = Scalar | Vector | Array | Struct

I1, I8, I32, I64 = Int(1), Int(8), Int(32), Int(64)
F32, F64, F80 = Float("float", 32, 23), Float("double", 64, 52), Float("x86_fp80", 80, 63)
FLOATS = {t.name: t for t in (Float("half", 16, 10), Float("bfloat", 16, 7), F32, F64, F80, Float("fp128", 128, 112))}
PTR = Ptr()
VOID = Struct((), name="void")


def members(type: Vector | Array | Struct) -> Iterator[tuple[int, Type]]:
    """The immediate members of an aggregate, each with its offset in bytes."""
    if isinstance(type, Struct):
        return zip(type.offsets, type.fields)
    step = type.element.size if isinstance(type, Vector) else type.element.stride
    return ((index * step, type.element) for index in range(type.count))


def leaves(type: Type, offset: int = 0) -> list[tuple[int, Scalar]]:
    """The scalars that a value of this type is split into, each with its offset in bytes."""
    if isinstance(type, Scalar):
        return [(offset, type)]
    return [*leaves(member, offset + at) for at, member in members(type)]


def overload(type: Scalar) -> str:
    """How the name of an LLVM intrinsic spells the type."""
    if isinstance(type, Lanes):
        return f"v{type.count}{overload(type.element)}"
    if isinstance(type, Ptr):
        return f"p{type.space}"
    return str(type) if isinstance(type, Int) else "bf16" if str(type) == "bfloat" else f"f{type.bits}"
