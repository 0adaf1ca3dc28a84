"""How each library lays out its containers. Offsets come from the debug info, so only members' names are assumed."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from .dwarf import Node
from .signature import Container, Count, Member, Number, Record, SourceType, Storage, Tag


class Reader(Protocol):
    eigen_storage: Storage | None

    def type(self, node: Node) -> SourceType: ...

    def name(self, node: Node) -> str: ...

    def by_reference(self, node: Node) -> bool: ...


Recogniser = Callable[[Reader, Node], SourceType | None]
_RECOGNISERS: list[tuple[re.Pattern[str], Recogniser]] = []
_DYNAMIC, _ROW_MAJOR, _DONT_ALIGN = -1, 1, 2
_EIGEN_SHAPE = re.compile(r"(?:Matrix|Array)<.*?, (-?\d+), (-?\d+), (\d+), (-?\d+), (-?\d+)>")
_BYTE = Number("char", np.dtype(np.uint8))


def recognise(reader: Reader, node: Node) -> SourceType | None:
    """`None` if no library that we know has this type, or if it is laid out in a way that we do not know."""
    name = node.qualified
    try:
        return next((read(reader, node) for pattern, read in _RECOGNISERS if pattern.match(name)), None)
    except LookupError:
        return None


def _named(pattern: str) -> Callable[[Recogniser], Recogniser]:
    def register(recogniser: Recogniser) -> Recogniser:
        _RECOGNISERS.append((re.compile(pattern), recogniser))
        return recogniser

    return register


def _container(reader: Reader, node: Node, element: Node | None, *layout: Any, **more: Any) -> Container:
    """One with no type of `element` holds text."""
    held = _BYTE if element is None else reader.type(element)
    more |= {"text": element is None, "by_reference": reader.by_reference(node)}
    return Container(reader.name(node), node.bytes("size"), held, *layout, **more)


def _count(node: Node, *names: str, is_end: bool = False) -> Count:
    return Count(node.find(*names)[0], is_end)


@_named(r"std::vector<(?!bool,)")
def _vector(reader: Reader, node: Node) -> Container | None:
    element, allocator = (argument["type"].bare for argument in node.arguments)
    storages = {"std::allocator": Storage.HEAP, "Eigen::aligned_allocator": reader.eigen_storage}
    if not (storage := storages[allocator.qualified.partition("<")[0]]):
        return None
    start, end = node.find("_M_start", "__begin_")[0], _count(node, "_M_finish", "__end_", is_end=True)
    capacity = _count(node, "_M_end_of_storage", "__cap_", "__end_cap_", is_end=True)
    return _container(reader, node, element, storage, start, (end,), capacity)


@_named(r"std::array<")
def _array(reader: Reader, node: Node) -> Container:
    element, count = node.arguments
    return _container(reader, node, element["type"], Storage.INLINE, 0, (count.value,))


@_named(r"std::span<")
def _span(reader: Reader, node: Node) -> Container:
    element, extent = node.arguments[0]["type"], node.arguments[1].value
    count = _count(node, "_M_extent", "__size_") if extent == _DYNAMIC else extent
    data = node.find("_M_ptr", "__data_")[0]
    return _container(reader, node, element, Storage.BORROWED, data, (count,), constant=element.is_constant)


@_named(r"std::valarray<")
def _valarray(reader: Reader, node: Node) -> Container:
    element, count = node.arguments[0]["type"], _count(node, "_M_size")
    return _container(reader, node, element, Storage.HEAP, node.find("_M_data")[0], (count,))


@_named(r"std::basic_string_view<char,")
def _string_view(reader: Reader, node: Node) -> Container:
    data, count = node.find("_M_str", "__data_")[0], _count(node, "_M_len", "__size_")
    return _container(reader, node, None, Storage.BORROWED, data, (count,), constant=True)


@_named(r"std::basic_string<char, std::char_traits<char>, std::allocator<char>")
def _string(reader: Reader, node: Node) -> Container:
    shape, capacity = (_count(node, "_M_string_length"),), _count(node, "_M_allocated_capacity")
    short = node.find("_M_local_buf")[1].bytes("size") - 1
    return _container(reader, node, None, Storage.HEAP, node.find("_M_p")[0], shape, capacity, short_text=short)


@_named(r"std::complex<(float|double|long double)>$")
def _complex(reader: Reader, node: Node) -> Number:
    return Number(node.qualified, np.dtype(f"c{node.bytes('size')}"))


@_named(r"std::pair<")
def _pair(reader: Reader, node: Node) -> Record:
    return _positional(reader, node, [m for m in node.members if m.name], lambda m: (m.bytes("offset"), m["baseType"]))


@_named(r"std::tuple<")
def _tuple(reader: Reader, node: Node) -> Record:
    def leaves(outer: Node, start: int) -> list[tuple[int, int, Node]]:
        if outer.name.startswith(("_Head_base<", "__tuple_leaf<")):
            return [(outer.arguments[0].value, start, outer.arguments[1]["type"])]
        return [*leaves(m["baseType"].bare, start + m.bytes("offset")) for m in outer.members]

    return _positional(reader, node, sorted(leaves(node, 0), key=lambda leaf: leaf[0]), lambda leaf: leaf[1:])


def _positional(reader: Reader, node: Node, items: list[Any], place: Callable[[Any], tuple[int, Node]]) -> Record:
    members = [Member(str(i), offset, reader.type(type)) for i, (offset, type) in enumerate(map(place, items))]
    return Record(reader.name(node), node.bytes("size"), members, reader.by_reference(node), positional=True)


def _eigen_axes(node: Node) -> tuple[dict[str, Any], int, int | None]:
    """The shape and order of the matrix that a type's name mentions, its options, and its greatest size."""
    rows, columns, options, *most = map(int, _EIGEN_SHAPE.findall(node.name)[0])
    axes = [_count(node, name) if n == _DYNAMIC else n for n, name in ((rows, "m_rows"), (columns, "m_cols"))]
    if 1 in (rows, columns):
        del axes[columns == 1]
    transposed = len(axes) == 2 and not options & _ROW_MAJOR
    order = {"shape": tuple(axes[::-1] if transposed else axes), "transposed": transposed}
    return order, options, None if _DYNAMIC in most else most[0] * most[1]


@_named(r"Eigen::(Matrix|Array)<")
def _eigen_matrix(reader: Reader, node: Node) -> Container | None:
    order, options, most = _eigen_axes(node)
    storage = Storage.INLINE if most is not None else Storage.HEAP if options & _DONT_ALIGN else reader.eigen_storage
    element, data = node.arguments[0]["type"], node.find("m_data")[0]
    return storage and _container(reader, node, element, storage, data, capacity=most, **order)


@_named(r"Eigen::(Map|Ref)<(const )?Eigen::(Matrix|Array)<")
def _eigen_view(reader: Reader, node: Node) -> Container | None:
    order, (data, pointer), (start, stride) = _eigen_axes(node)[0], node.find("m_data"), node.find("m_stride")
    strides = []
    for name, axis, natural in (
        ("m_outer", len(order["shape"]) - 2, (0,)),
        ("m_inner", len(order["shape"]) - 1, (0, 1)),
    ):
        offset, variable = stride.find(name)
        if (fixed := variable.arguments[1].value) == _DYNAMIC:
            strides.append((start + offset, axis))
        elif fixed not in natural:
            return None
    if node.arguments[1].value:  # it promises an alignment that NumPy does not
        return None
    element, constant = pointer["baseType"], "<const " in node.name[:10]
    return _container(reader, node, element, Storage.BORROWED, data, strides=tuple(strides), constant=constant, **order)


@_named(r"(&|&mut |alloc::boxed::Box<)(\[|str\b)")
def _slice(reader: Reader, node: Node) -> Container:
    data, pointer = node.find("data_ptr")
    element = None if re.match(r"[^[]*\bstr\b", node.name) else pointer["baseType"]
    storage = Storage.BORROWED if node.name[0] == "&" else Storage.HEAP
    constant = storage is Storage.BORROWED and not node.name.startswith("&mut ")
    shape = (_count(node, "length"),)
    return _container(reader, node, element, storage, data, shape, constant=constant, empty=_dangling(element))


@_named(r"alloc::vec::Vec<.*, alloc::alloc::Global>$")
def _vec(reader: Reader, node: Node) -> Container:
    element, layout = node.arguments[0]["type"], (node.find("ptr")[0], (_count(node, "len"),), _count(node, "cap"))
    return _container(reader, node, element, Storage.HEAP, *layout, empty=_dangling(element))


@_named(r"alloc::string::String$")
def _rust_string(reader: Reader, node: Node) -> Container:
    return replace(_vec(reader, node.find("vec")[1]), name="String", text=True)  # type: ignore[type-var, return-value]


@_named(r"alloc::boxed::Box<(?!dyn ).*, alloc::alloc::Global>$")
def _box(reader: Reader, node: Node) -> Container | None:
    return _container(reader, node, node["baseType"], Storage.HEAP, 0, ()) if node["baseType"] else None


@_named(r"core::option::Option<")
def optional(reader: Reader, node: Node) -> Container | None:
    """An `Option`, or a `Result` that a function returns."""
    part = next(element for element in node.each("elements") if element.tag == "variant_part")
    variants, tag = {variant.name: variant for variant in part.members}, part["discriminator"]
    good, bad = variants.get("Some") or variants["Ok"], variants.get("None") or variants["Err"]
    if not (size := tag["baseType"].bytes("size")) or size > 8:
        return None
    values = [
        int(v.fields["extraData"].split()[-1]) % 256**size if "extraData" in v.fields else None for v in (good, bad)
    ]
    errors = [Member("error", m.bytes("offset"), reader.type(m["baseType"])) for m in bad["baseType"].members]
    held, described = good["baseType"].members[0], Tag(tag.bytes("offset"), size, values[0], values[1], *errors)
    found = _container(reader, node, held["baseType"], Storage.INLINE, held.bytes("offset"), (), tag=described)
    found.by_reference = reader.by_reference(held["baseType"]) or (found.size > 8 and not node.has_pointers)
    return found


def _dangling(element: Node | None) -> int:
    """Rust's pointers are never null, and are always aligned."""
    return max(element.bytes("align") if element else 0, 16)
