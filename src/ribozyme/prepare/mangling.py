"""What a mangled name tells: the function's qualified name, and where its C++ parameters hold numbers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from .. import host
from ..ir.types import F32, F64, F80, FLOATS, PTR, Float, Int, Scalar
from ..rules.table import RECORDS

_START = re.compile(r'"?(?:_ZN?|_R(?:N\w)+C(?:s[0-9A-Za-z]*_)?)(St)?')
_SOURCE_FLOATS = {"float": F32, "double": F64, "long double": F80, "__float128": FLOATS["fp128"]}
_SOURCE_INTEGERS = {"bool": 1, "char": 8, "short": 16, "int": 32, "long": 64, "long long": 64}
_STATELESS = re.compile(
    r"char const\*|[\w:]*::(policy|integral_constant|bool_constant|int_)<.*|[\w:]*(lanczos\w*|_tag).*"
)


def qualified_name(symbol: str) -> str:
    """As C++ or Rust spells it, up to the first template argument."""
    if not (start := _START.match(symbol)):
        return ""
    parts, at = ["std"] * bool(start[1]), start.end()
    while length := re.compile(r"\d+").match(symbol, at):
        at = length.end() + int(length.group())
        parts.append(symbol[length.end() : at])
    return "::".join(part for part in parts if not re.fullmatch(r"h[0-9a-f]{16}", part))


@dataclass(frozen=True)
class Number:
    type: Int | Float
    signed: bool = True


@dataclass(frozen=True)
class Output:
    """A pointer, perhaps null, to a number that the function only writes."""

    type: Int | Float


@dataclass(frozen=True)
class Reference:
    """The address of these fields, which are all of one size."""

    fields: tuple[Number | Reference, ...] = ()
    record: str = ""


Shape = Number | Output | Reference


def _split(text: str) -> list[str]:
    """The items of a list of C++ types."""
    items, depth = [""], 0
    for character in text:
        depth += (character in "<(") - (character in ">)")
        if character == "," and not depth:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items]


def source_params(symbol: str) -> list[str]:
    text, depth = host.demangle(symbol), 0
    for at in reversed(range(len(text))):
        if not (depth := depth + (text[at] == ")") - (text[at] == "(")):
            return _split(text[at + 1 : -1])
    return []


def shape_of(text: str) -> Shape | None:
    """What a parameter of this C++ type holds, if that is only numbers."""
    if text in _SOURCE_FLOATS:
        return Number(_SOURCE_FLOATS[text])
    if bits := _SOURCE_INTEGERS.get(text.removeprefix("unsigned ")):
        return Number(Int(bits), not text.startswith("unsigned"))
    if _STATELESS.fullmatch(text):
        return Reference()
    if text.endswith("*"):
        return Output(target.type) if isinstance(target := shape_of(text[:-1]), Number) else None
    if not text.endswith(" const&"):
        return None
    name, _, rest = text.removesuffix(" const&").partition("<")
    arguments = _split(rest[:-1])
    if name.endswith("::complemented2_type"):  # a pair of references
        fields = [shape_of(f"{argument} const&") for argument in arguments]
    else:
        fields = [shape_of(arguments[0])] * RECORDS[name] if name in RECORDS else [None if rest else shape_of(name)]
    known = tuple(field for field in fields if isinstance(field, Number | Reference))
    return Reference(known, f"({name.rpartition('::')[2]})" if rest else "") if len(known) == len(fields) else None


def parts_of(shape: Shape) -> Iterator[Shape]:
    yield shape
    for field in shape.fields if isinstance(shape, Reference) else ():
        yield from parts_of(field)


def passed_as(shape: Shape) -> Scalar:
    return shape.type if isinstance(shape, Number) else PTR


def parameter_shapes(symbol: str) -> list[Shape] | None:
    """One for each argument in IR, where a class without members takes none if it is passed by value."""
    params = [text for text in source_params(symbol) if text.endswith(("&", "*")) or not _STATELESS.fullmatch(text)]
    shapes = [shape for shape in map(shape_of, params) if shape]
    return shapes if len(shapes) == len(params) else None
