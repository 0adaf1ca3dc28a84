"""What is asked of a function, and how that and its signature become the boundary that the analyses start from.

A *path* names a parameter, the result, or a member of either: `x`, `p.rate`, `return.flow`. What a pointer points to is
an area with the pointer's path, and `[]` is added for the pointers in an array.
"""

from dataclasses import dataclass
from enum import Enum
from math import inf

from ..analyse import Area, Boundary, Field, Span
from ..analyse.spans import ZERO, every, exactly
from ..frontend.signature import FixedArray, Number, Opaque, Pointer, Record, SourceType
from ..ir import PTR, Int, Scalar
from ..ir.types import FLOATS
from ..prepare.entry import Frame

FRAME = ""
_LONGEST_LISTED = 16
_FLOAT_NAMES = {2: "half", 4: "float", 8: "double", 16: "x86_fp80"}


class Mode(Enum):
    PLAIN = "plain"
    TANGENT = "tangent"
    GRADIENT = "gradient"  # both sweeps at once, for a scalar whose value is not wanted
    VALUE_AND_GRADIENT = "value and gradient"
    PULLBACK = "pullback"  # the backward sweep runs later


@dataclass(frozen=True)
class Request:
    mode: Mode
    wrt: tuple[str, ...] = ()
    of: tuple[str, ...] = ()
    foreign: tuple[str, ...] = ()  # the areas for which the caller gave only an address
    overlaps: tuple[tuple[str, ...], ...] = ()
    all_tagged: bool = False  # slow and obvious, as an oracle for the analysis
    guarded: bool = False  # every product of a derivative and a partial must test for zero


def member_path(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def scalar(number: Number) -> Scalar:
    return FLOATS[_FLOAT_NAMES[number.size]] if number.dtype.kind == "f" else Int(8 * number.size)


class Areas:
    """The areas that a frame can lead to.

    A pointer back to a struct that is being described joins that struct's area.
    """

    def __init__(self, frame: Frame, request: Request) -> None:
        self.request = request
        self.areas: dict[str, Area] = {FRAME: Area()}
        self.behind: dict[tuple[str, str], str] = {}  # for each pointer, by its area and path, the area of its target
        self.constant: set[str] = set()
        self._describe(frame.layout, FRAME, FRAME, ZERO, {})
        for name in (FRAME, *frame.indirect):
            self.areas[name].temporary = True

    def boundary(self) -> Boundary:
        return Boundary(self.areas, self.request.overlaps)

    def _describe(self, type: SourceType, area: str, path: str, span: Span, enclosing: dict[Record, str]) -> None:
        fields = self.areas[area].fields
        match type:
            case Number():
                inputs, outputs = (
                    _covering(paths, path) if type.dtype.kind == "f" else None
                    for paths in (self.request.wrt, self.request.of)
                )
                fields.append(Field(span, scalar(type), input=inputs, output=bool(outputs)))
            case FixedArray(element=element, count=count):
                # One span for both the outer array and this one would cover the members in between too.
                apart = span.stride and count <= _LONGEST_LISTED
                for offsets in (
                    [exactly(i * element.size) for i in range(count)] if apart else [every(element.size, count)]
                ):
                    self._describe(element, area, path, span.plus(offsets), enclosing)
            case Record():
                for member in type.members:
                    self._describe(
                        member.type, area, member_path(path, member.name), span.plus(exactly(member.offset)), enclosing
                    )
            case Opaque():
                self.areas[area].untyped |= not type.size and path == area
            case Pointer(target=target):
                name = enclosing.get(target, "") if isinstance(target, Record) else ""
                if not name:
                    name = path + "[]" * (path == area)
                    self.areas.setdefault(name, Area(foreign=name in self.request.foreign))
                    self.constant |= {name} if type.constant else set()
                    inner = {**enclosing, target: name} if isinstance(target, Record) else enclosing
                    self._describe(target, name, name, every(target.size, 1 if type.reference else inf), inner)
                self.behind[area, path] = name
                fields.append(Field(span, PTR, target=name))


def _covering(paths: tuple[str, ...], leaf: str) -> str | None:
    plain = leaf.replace("[]", "")
    return next((path for path in paths if plain == path or plain.startswith(path + ".")), None)
