"""The memory that a caller hands to an entry point, and which derivative of it is wanted."""

from dataclasses import dataclass, field

from .spans import ZERO, Span
from .types import Scalar


@dataclass(frozen=True)
class Field:
    span: Span
    type: Scalar
    target: str | None = None  # the area that a pointer points to
    input: str | None = None  # its name, if the derivative is taken with respect to it
    output: bool = False
    offsets: Span = ZERO  # where in its target a pointer may point


@dataclass
class Area:
    """One or more blocks with the same layout, such as an array argument or all the rows of a matrix."""

    fields: list[Field] = field(default_factory=list)
    untyped: bool = False  # it may hold anything besides its fields
    temporary: bool = False  # it is made for one call, as a result or an argument that is passed by value is
    foreign: bool = False  # the caller has only an address, and does not know the extent
    exposed: bool = False  # foreign memory may hold its address


@dataclass
class Boundary:
    """The first area is the one that the entry point's parameter points to."""

    areas: dict[str, Area]
    overlaps: tuple[tuple[str, ...], ...] = ()
