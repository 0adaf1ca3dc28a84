"""What is asked of a function, and how that and its signature become the boundary that the analyses start from.

A *path* names a parameter, the result, or a member of either: `x`, `p.rate`, `return.flow`. What a pointer or a
container points to is an area with its path, and `[]` is added for those that are in an area of that very name.
"""

from dataclasses import dataclass
from enum import Enum
from math import inf

from ..frontend.signature import Container, FixedArray, Number, Opaque, Pointer, Record, SourceType, Storage
from ..ir import I8, I64, PTR, Int
from ..ir.boundary import Area, Boundary, Field
from ..ir.spans import ZERO, Span, every, exactly
from ..ir.spans import span as span_of
from ..llvm.text import Entity
from ..prepare.collect import scalar
from ..prepare.entry import RESULT, Frame
from ..switches import Switches

FRAME, COLLECTED, ELSEWHERE = "", "(collected)", "(elsewhere)"
_LONGEST_LISTED = 16
PREFIX = 64  # the bytes before the elements of a prefixed block, at most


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
    live: tuple[str, ...] = ()  # those that are objects in the library's own memory
    exposed: bool = False  # pointers that we cannot follow may lead back into those objects
    overlaps: tuple[tuple[str, ...], ...] = ()
    all_tagged: bool = False  # slow and obvious, as an oracle for the analysis
    switches: Switches = Switches()  # noqa: RUF009
    memory: int | None = None  # the most bytes for the tape and the arena, if the user has said
    checkpointed: bool = False  # without checkpoints, it has needed more
    guarded: bool = False  # every product of a derivative and a partial must test for zero


def member_path(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


class Areas:
    """The areas that a frame can lead to.

    A pointer back to a struct that is being described joins that struct's area.
    """

    def __init__(self, frame: Frame, request: Request) -> None:
        self.frame, self.request = frame, request
        self.areas: dict[str, Area] = {FRAME: Area()}
        self.behind: dict[tuple[str, str], str] = {}  # for each pointer, by its area and path, the area of its target
        self.constant: set[str] = set()
        self.fleeting: set[str] = set()  # what may have changed or gone by the time of a pullback, with no copy kept
        self.alignments: dict[str, int] = {}  # of the areas that need more than NumPy is sure to give
        self._live = set(request.live)
        self.collected = frame.collected(request.of)
        self._outputs = tuple(path for path in request.of if not self.collected or path not in self.collected.paths)
        self._describe(frame.layout, FRAME, FRAME, ZERO, {})
        for name in (FRAME, *frame.indirect):
            self.areas[name].temporary = True
        if self.collected:
            type = scalar(self.collected.dtype)
            self.areas[COLLECTED] = Area([Field(every(type.stride), type, output=True)], temporary=True)
            self.areas[FRAME].fields.append(Field(ZERO, PTR, target=COLLECTED))
        for name in self._live:
            self.areas[name].exposed = request.exposed
            self.fleeting.add(name)

    def boundary(self) -> Boundary:
        return Boundary(self.areas, self.request.overlaps)

    @property
    def outputs_can_move(self) -> bool:
        """Whether an output lies behind a pointer that the function could change, other than one of its parameters."""
        fixed = {FRAME, *self.frame.indirect, *self.constant}
        targets = (target for (area, _), target in self.behind.items() if area not in fixed)
        return any(field.output for target in targets for field in self.areas[target].fields)

    def entry(self) -> Entity:
        shared = {name for group in self.request.overlaps for name in group}
        shared |= {name for name, area in self.areas.items() if area.foreign or area.untyped or area.exposed}
        shared |= {name for name, area in self.areas.items() for f in area.fields if f.target in (name, ELSEWHERE)}
        return self.frame.entry(self.areas.keys() - shared, self.collected)

    def _describe(self, type: SourceType, area: str, path: str, span: Span, enclosing: dict[SourceType, str]) -> None:
        fields = self.areas[area].fields
        if isinstance(type, Record | FixedArray) and type.align > self.alignments.get(area, PTR.size):
            self.alignments[area] = type.align
        match type:
            case Number():
                for offset, dtype in type.parts:
                    inputs, outputs = (
                        _covering(paths, path) if dtype.kind == "f" else None
                        for paths in (self.request.wrt, self._outputs)
                    )
                    fields.append(Field(span.plus(exactly(offset)), scalar(dtype), input=inputs, output=bool(outputs)))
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
                if type.size and not _covering((RESULT,), path):
                    fields.append(Field(span.plus(every(1, type.size)), I8))
                    if type.has_pointers and type.size >= PTR.size:
                        self._point_elsewhere(area, span.plus(every(PTR.size, type.size // PTR.size)))
            case Pointer() if area in self._live:
                self._point_elsewhere(area, span)
            case Pointer(target=target):
                name = enclosing.get(target, "")
                if not name:
                    name = self._add(area, path, type.constant)
                    inner = {**enclosing, target: name} if isinstance(target, Record) else enclosing
                    self._describe(target, name, name, every(target.size, 1 if type.reference else inf), inner)
                self.behind[area, path] = name
                fields.append(Field(span, PTR, target=name))
            case Container():
                self._container(type, area, path, span, enclosing)

    def _point_elsewhere(self, area: str, span: Span) -> None:
        self.areas.setdefault(ELSEWHERE, Area(foreign=True))
        self.areas[area].fields.append(Field(span, PTR, target=ELSEWHERE))

    def _add(self, area: str, path: str, constant: bool) -> str:
        name = path + "[]" * (path == area)
        self.areas.setdefault(name, Area(foreign=name in self.request.foreign))
        self.constant |= {name} if constant else set()
        return name

    def _container(self, type: Container, area: str, path: str, span: Span, enclosing: dict[SourceType, str]) -> None:
        fields, element = self.areas[area].fields, type.element
        numbers = [count.offset for count in type.counts if not count.is_end] + [offset for offset, _ in type.strides]
        fields += [Field(span.plus(exactly(offset)), I64) for offset in numbers]
        if type.tag and type.tag.present is not None:
            fields.append(Field(span.plus(exactly(type.tag.offset)), Int(8 * type.tag.size)))
        if type.short_text:
            fields.append(Field(span.plus(exactly(type.counts[-1].offset)).plus(every(1, type.short_text + 1)), I8))
        if type.storage is Storage.INLINE:
            inline = FixedArray(element, type.room)
            return self._describe(inline, area, path, span.plus(exactly(type.data)), enclosing)
        if area in self._live and (type.text or not type.owns):
            return self._point_elsewhere(area, span.plus(exactly(type.data)))

        # A struct's member may be `mutable`, so only a container that is itself constant is sure to stay as it is.
        constant = type.constant or (type.owns and path == area and area in self.constant)
        name = enclosing.get(type) or self._add(area, path, constant)
        prefixed = type.storage is Storage.PREFIXED and name not in self.constant
        first = span_of(16, PREFIX, 16, 0) if prefixed else ZERO
        if type not in enclosing:
            self.fleeting |= {name} if type.owns and not constant else set()
            self._live |= {name} if area in self._live else set()
            self._describe(element, name, name, first.plus(every(element.size)), {**enclosing, type: name})
            if prefixed:
                self.areas[name].fields.append(Field(first.minus(exactly(PTR.size)), PTR, target=name))
        self.behind[area, path] = name
        fields.append(Field(span.plus(exactly(type.data)), PTR, target=name, offsets=first))
        for end in (count for count in type.counts if count.is_end):
            fields.append(Field(span.plus(exactly(end.offset)), PTR, name, offsets=first.plus(every(element.size))))
        return None


def _covering(paths: tuple[str, ...], leaf: str) -> str | None:
    plain = leaf.replace("[]", "")
    return next((path for path in paths if plain == path or plain.startswith(path + ".")), None)
