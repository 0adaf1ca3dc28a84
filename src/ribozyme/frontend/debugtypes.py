"""Reads types from debug info."""

import re
from collections.abc import Mapping

import numpy as np

from . import containers
from .dwarf import POINTERS, Node
from .signature import (
    CODE,
    VOID,
    VTABLE,
    FixedArray,
    Member,
    Number,
    Opaque,
    Pointer,
    Record,
    SourceType,
    Storage,
    borrows,
    contents,
)

_KINDS = {"float": "f", "complex_float": "c", "boolean": "b", "signed": "i", "signed_char": "i"}
_KINDS |= dict.fromkeys(("unsigned", "unsigned_char", "UTF"), "u")
_NOT_IN_NUMPY = ("__bf16", "__float128", "f128")
# Their members keep invariants that Python would break.
_STANDARD = ("std", "__gnu_cxx", "core", "alloc", "hashbrown")
_SMART = re.compile(r"std::(shared_ptr<|unique_ptr<.*, std::default_delete<)")
_DEFAULT_ARGUMENTS = re.compile(
    r"(?<=std::)__1::|, alloc::alloc::Global|alloc::(?:vec|boxed|string)::|core::(?:option|result)::|(?<=>) (?=>)"
)


class TypeReader:
    """Reads the types of one language. `destructors` are symbols, by the class that each destroys."""

    def __init__(self, rust: bool, destructors: Mapping[Node, str], eigen_storage: Storage | None) -> None:
        self.rust, self.destructors, self.eigen_storage = rust, destructors, eigen_storage
        self._composites: dict[Node, SourceType] = {}

    def type(self, node: Node, alias: str = "") -> SourceType:
        tag, name, size = node.tag, node.name or alias or "(anonymous)", node.bytes("size")
        if not node or node.name in ("()", "!"):
            return VOID
        if node.kind == "DIBasicType":
            kind = _KINDS.get(node.fields.get("encoding", "").removeprefix("DW_ATE_"), "")
            if kind and (size <= 8 or kind in "fc") and name not in _NOT_IN_NUMPY:
                return Number(name, np.dtype(f"{kind}{size}"))
        elif tag in POINTERS and not name.startswith("alloc::boxed::"):
            target = node["baseType"]
            constant = (name.startswith(("&", "*const ")) and not name.startswith("&mut ")) or target.is_constant
            return Pointer(self.type(target), constant, tag != "pointer_type" or name[0] == "&")
        elif tag == "array_type":
            type = self.type(node["baseType"])
            for count in reversed([item.fields.get("count", "") for item in node.each("elements")]):
                # A row of variable length is reached as if it were flat.
                type = FixedArray(type, int(count), _alignment(node)) if count.isdigit() else type
            return type if size or not isinstance(type, FixedArray) else Opaque(type.name)
        elif tag in ("structure_type", "class_type", "pointer_type") and not node.has("FwdDecl"):
            if node not in self._composites:
                self._composites[node] = self._composite(node, self.name(node) or name)
            return self._composites[node]
        elif tag == "enumeration_type":
            base = self.type(node["baseType"]) if node["baseType"] else Number(name, np.dtype(f"i{size}"))
            variants = tuple((item.name, int(item.fields["value"])) for item in node.each("elements") if self.rust)
            return Number(name, base.dtype, variants) if variants and isinstance(base, Number) else base
        elif node.kind == "DIDerivedType" and tag != "ptr_to_member_type":
            type = self.type(node["baseType"], node.name or alias)
            if isinstance(type, Record):  # a typedef may ask for more
                type.align = max(type.align, node.bytes("align"))
            return type
        return CODE if node.kind == "DISubroutineType" else self._opaque(node, self.name(node) or name)

    def result(self, node: Node) -> SourceType:
        fallible = self.rust and node.qualified.startswith("core::result::Result<")
        return (containers.optional(self, node) if fallible else None) or self.type(node)

    def name(self, node: Node) -> str:
        path = node.path
        if self.rust and len(path) > 1 and path[0] not in _STANDARD:
            del path[0]  # the crate
        name = _DEFAULT_ARGUMENTS.sub("", "::".join(path))
        return re.sub(r", std::allocator<(.*)>>$", ">", name) if name.startswith("std::vector<") else name

    def spelling(self, node: Node) -> str:
        """A type as it was written."""
        if node.tag in POINTERS and not node.name:
            inner = self.spelling(node["baseType"])
            return inner + " " * (inner[-1] != "*") + ("*", "&", "&&")[POINTERS.index(node.tag)]
        if node.tag == "const_type" and node["baseType"].tag not in POINTERS:
            return f"const {self.spelling(node['baseType'])}"
        if node.kind == "DIDerivedType" and not node.name:
            return self.spelling(node["baseType"])
        return self.name(node) or self.type(node).name

    def by_reference(self, node: Node) -> bool:
        """Rust passes in registers what fits in one, and any pair of scalars."""
        return node.bytes("size") > 8 and _scalars(node) > 2 if self.rust else node.has("TypePassByReference")

    def _opaque(self, node: Node, name: str) -> Opaque:
        target = self.type(node.arguments[0]["type"]) if _SMART.match(name) and node.arguments else None
        owned = target if isinstance(target, Record) else None
        return Opaque(name, node.bytes("size"), node.has_pointers, self.destructors.get(node), owned)

    def _composite(self, node: Node, name: str) -> SourceType:
        if known := containers.recognise(self, node):
            # An element may hold this very container, which has then been read already.
            return self._composites.get(node, known)
        library, is_enum = next(iter(node.path), ""), any(e.tag == "variant_part" for e in node.each("elements"))
        is_wide_pointer = node.name.startswith(("&", "*", "alloc::"))
        if node.bytes("size") and (library in _STANDARD or is_enum or is_wide_pointer):
            return self._opaque(node, name) if node.members or is_enum else Record(name, node.bytes("size"))
        record = self._composites[node] = Record(name, node.bytes("size"), [], self.by_reference(node))
        record.destructor, record.needs_constructor = self.destructors.get(node), node.has("NonTrivial")
        record.positional = self.rust and bool(node.members) and node.members[0].name == "__0"
        record.abstract, record.align = bool(_unimplemented(node)), _alignment(node)
        for member in node.members:
            self._add(record, member)
        if library == "Eigen" and any(_points_outside(inner) for inner in contents(record)):
            return self._opaque(node, name)
        return record

    def _add(self, record: Record, member: Node) -> None:
        offset, type, name = member.bytes("offset"), self.type(member["baseType"]), member.name
        if member.has("BitField"):
            type = Opaque("bit field")
        elif name.startswith("_vptr"):
            name, type = f"(vtable {offset})", VTABLE
        elif member.has("Virtual"):  # where it lies depends on the object
            offset, name, type = 0, type.name, Opaque(f"virtual base {type.name}", record.size, True)
        elif member.tag == "member" and not member.bytes("size") and type.size and not _is_empty(type):
            type = Opaque("flexible array")
        if not name and isinstance(type, Record):
            if member.tag == "inheritance":
                type.is_base = True
                record.bases.append((offset, type))
            added = [inner._replace(offset=offset + inner.offset) for inner in type.members]
            added = [m._replace(name=f"(vtable {m.offset})") if m.type == VTABLE else m for m in added]
        else:
            name = name.removeprefix("__") if record.positional else name or f"field{offset}"
            added = [Member(name, offset, type)] * (not _is_empty(type) or record.positional)
        for new in added:
            for index, old in enumerate(record.members):
                if old.name == new.name:  # a base's member is hidden
                    base = next(base for at, base in record.bases if at <= old.offset < at + base.size)
                    record.members[index] = old._replace(name=f"{base.name}::{old.name}")
            record.members.append(new)


def _alignment(node: Node) -> int:
    """The most that a type, or anything within it, declares."""
    if not node or node.tag in POINTERS:
        return 1
    own = node.bytes("size" if node.has("Vector") else "align")
    return max(own, _alignment(node["baseType"]), *map(_alignment, node.members))


def _is_empty(type: SourceType) -> bool:
    return type == VOID or (isinstance(type, Record) and type.size <= 1 and not type.members)


def _points_outside(type: SourceType) -> bool:
    return borrows(type) or (isinstance(type, Opaque) and type.has_pointers)


def _scalars(node: Node) -> int:
    """How many a Rust value is made of. An array is never taken apart."""
    if not node.bytes("size"):
        return 0
    if node.tag == "array_type":
        return 3
    return sum(_scalars(member["baseType"]) for member in node.members) or 1


def _unimplemented(node: Node) -> set[str]:
    """The pure virtual functions that nothing overrides."""
    methods = [method for method in node.each("elements") if method.kind == "DISubprogram"]
    inherited = [_unimplemented(m["baseType"].bare) for m in node.members if m.tag == "inheritance"]
    own = {method.name for method in methods if method.has("PureVirtual") and method.name[0] != "~"}
    return own | set().union(*inherited) - {method.name for method in methods}
