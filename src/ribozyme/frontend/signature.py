"""Source-level types: how the values that a function takes and returns lie in memory."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..errors import Location


@dataclass(frozen=True)
class Number:
    name: str
    dtype: np.dtype[np.generic]

    @property
    def size(self) -> int:
        return self.dtype.itemsize


@dataclass(frozen=True)
class Pointer:
    target: SourceType
    constant: bool = False
    reference: bool = False  # it points to exactly one value
    size = 8

    @property
    def name(self) -> str:
        return f"{self.target.name} *"


@dataclass(frozen=True)
class FixedArray:
    element: SourceType
    count: int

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
    """Compares by identity, since its members may point back to it."""

    name: str
    size: int
    members: list[Member] = field(default_factory=list, repr=False)
    by_reference: bool = False  # a C++ class that is never passed in registers


@dataclass(frozen=True)
class Opaque:
    """Something that Python cannot make, such as a union or a function, or `void`."""

    name: str
    size: int = 0


SourceType = Number | Pointer | FixedArray | Record | Opaque
VOID = Opaque("void")


@dataclass(frozen=True)
class Signature:
    name: str
    symbol: str
    params: dict[str, SourceType]
    result: SourceType
    location: Location | None = None

    def __str__(self) -> str:
        params = ", ".join(f"{type.name} {name}".replace("* ", "*") for name, type in self.params.items())
        return f"{self.result.name} {self.name}({params})"


def holds_floats(type: SourceType, seen: tuple[Record, ...] = ()) -> bool:
    match type:
        case Number(dtype=dtype):
            return dtype.kind == "f"
        case Pointer(target=inner) | FixedArray(element=inner):
            return holds_floats(inner, seen)
        case Record() if type not in seen:
            return any(holds_floats(member.type, (*seen, type)) for member in type.members)
    return False
