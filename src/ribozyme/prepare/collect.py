"""Outputs of run-time size, such as a vector that is returned or resized.

The entry point ends by copying their floats into one new array, and it is that array which is differentiated. So the
caller need not know how the shadows of the program's own allocations are kept. The floats are in the order of
`leaves`, and within one leaf in the order of memory.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count

import numpy as np

from ..errors import SignatureError
from ..frontend.signature import (
    Container,
    Count,
    FixedArray,
    Member,
    Number,
    Pointer,
    Record,
    SourceType,
    Storage,
    holds_floats,
    is_float,
)
from ..ir.types import FLOATS, Int, Scalar

_FLOAT_NAMES = {2: "half", 4: "float", 8: "double", 16: "x86_fp80"}
ALLOCATOR = "malloc"


def scalar(dtype: np.dtype[np.generic]) -> Scalar:
    return FLOATS[_FLOAT_NAMES[dtype.itemsize]] if dtype.kind == "f" else Int(8 * dtype.itemsize)


class Collected:
    def __init__(self, roots: Mapping[str, Member], paths: Sequence[str]) -> None:
        self.roots, self.paths = roots, paths
        self.leaves: dict[str, Number] = {}  # by path
        for path in paths:
            root, type = path.partition(".")[0], roots[path.partition(".")[0]].type
            leaves = _leaves(type.target if isinstance(type, Pointer) else type, root, ())
            if not (found := {leaf: number for leaf, number in leaves if f"{leaf}.".startswith(f"{path}.")}):
                raise SignatureError(f"the floats of `{path}` lie behind a pointer, so their number is unknown")
            self.leaves |= found
        self.dtype = np.result_type(*(number.parts[0][1] for number in self.leaves.values()))

    def around(self, call: list[str]) -> list[str]:
        """The lines of an entry point that makes this call, counts the floats, and then copies them."""
        code, wide = _Code(), scalar(self.dtype)
        position = code.variable()

        def advance(address: str, type: Scalar) -> None:
            code.lines.append(f"store i64 {code.value(f'add i64 {code.load(position)}, 1')}, ptr {position}")

        def copy(address: str, type: Scalar) -> None:
            value = code.value(f"load {type}, ptr {address}, align {min(type.align, 4)}")
            value = value if type == wide else code.value(f"fpext {type} {value} to {wide}")
            place = code.value(f"getelementptr inbounds {wide}, ptr {array}, i64 {code.load(position)}")
            code.lines.append(f"store {wide} {value}, ptr {place}")
            advance(address, type)

        self._for_each(code, position, advance)
        size = code.value(f"mul i64 {code.load(position)}, {wide.stride}")
        array = code.value(f"call noalias ptr @{ALLOCATOR}(i64 {size})")
        code.lines.append(f"store ptr {array}, ptr %frame")
        self._for_each(code, position, copy)
        return [*code.variables, *call, *code.lines]

    def _for_each(self, code: _Code, position: str, action: Callable[[str, Scalar], None]) -> None:
        def visit(type: SourceType, address: str, names: list[str]) -> None:
            if isinstance(type, Number):
                for offset, dtype in type.parts:
                    action(code.offset(address, offset), scalar(dtype))
            elif isinstance(type, Record):
                member = next(member for member in type.members if member.name == names[0])
                visit(member.type, code.offset(address, member.offset), names[1:])
            elif isinstance(type, Pointer):
                visit(type.target, code.load(address, "ptr"), names)
            elif isinstance(type, FixedArray | Container):
                data, length = (
                    (address, str(type.count)) if isinstance(type, FixedArray) else code.elements(type, address)
                )
                for index in code.loop(length):
                    visit(type.element, code.offset(data, code.value(f"mul i64 {index}, {type.element.size}")), names)

        code.lines.append(f"store i64 0, ptr {position}")
        for root, *names in (leaf.split(".") for leaf in self.leaves):
            visit(self.roots[root].type, code.offset("%frame", self.roots[root].offset), names)


def _leaves(type: SourceType, path: str, enclosing: tuple[Record, ...]) -> Iterator[tuple[str, Number]]:
    if isinstance(type, Number) and is_float(type):
        yield path, type
    elif isinstance(type, FixedArray | Container):
        yield from _leaves(type.element, path, enclosing)
    elif isinstance(type, Record) and holds_floats(type):
        if type in enclosing:
            raise SignatureError(f"a `{type.name}` holds others of its kind, so it cannot be a derivative's output")
        for name, _, member in type.members:
            yield from _leaves(member, f"{path}.{name}", (*enclosing, type))


class _Code:
    """Lines of LLVM, with counters in memory for the optimiser to promote."""

    def __init__(self) -> None:
        self.variables: list[str] = []
        self.lines: list[str] = []
        self._serial = count()

    def value(self, instruction: str) -> str:
        self.lines.append(f"{(name := f'%c{next(self._serial)}')} = {instruction}")
        return name

    def variable(self) -> str:
        self.variables.append(f"{(name := f'%c{next(self._serial)}')} = alloca i64")
        return name

    def load(self, address: str, type: str = "i64") -> str:
        return self.value(f"load {type}, ptr {address}")

    def offset(self, address: str, offset: int | str) -> str:
        return self.value(f"getelementptr inbounds i8, ptr {address}, i64 {offset}")

    def loop(self, length: str) -> Iterator[str]:
        counter, label = self.variable(), f"loop{next(self._serial)}"
        self.lines += [f"store i64 0, ptr {counter}", f"br label %{label}", f"{label}:"]
        more = self.value(f"icmp ult i64 {(index := self.load(counter))}, {length}")
        self.lines += [f"br i1 {more}, label %{label}.body, label %{label}.end", f"{label}.body:"]
        yield index
        following = self.value(f"add nuw i64 {index}, 1")
        self.lines += [f"store i64 {following}, ptr {counter}", f"br label %{label}", f"{label}.end:"]

    def elements(self, type: Container, address: str) -> tuple[str, str]:
        """The address of the first, and how many there are."""
        data, length = self.offset(address, type.data), "1"
        data = data if type.storage is Storage.INLINE else self.load(data, "ptr")
        if tag := type.tag:
            integer, test = f"i{8 * tag.size}", ("ne", tag.absent) if tag.present is None else ("eq", tag.present)
            found = self.load(self.offset(address, tag.offset), integer)
            length = self.value(f"zext i1 {self.value(f'icmp {test[0]} {integer} {found}, {test[1]}')} to i64")
        for axis in type.shape:
            if isinstance(axis, Count) and axis.is_end:
                end = self.load(self.offset(address, axis.offset), "ptr")
                last, first = (self.value(f"ptrtoint ptr {pointer} to i64") for pointer in (end, data))
                factor = self.value(f"udiv exact i64 {self.value(f'sub i64 {last}, {first}')}, {type.element.size}")
            else:
                factor = self.load(self.offset(address, axis.offset)) if isinstance(axis, Count) else str(axis)
            length = self.value(f"mul i64 {length}, {factor}")
        return data, length
