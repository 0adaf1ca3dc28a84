"""Reads signatures from DWARF metadata, or from the IR alone where that says enough."""

import re
from collections import defaultdict

import numpy as np

from .. import host
from ..ir import types as ir
from ..llvm.syntax import unquote
from ..llvm.text import Entity, ModuleText
from .signature import VOID, FixedArray, Member, Number, Opaque, Pointer, Record, Signature, SourceType

_KINDS = {
    "float": "f",
    "boolean": "b",
    "signed": "i",
    "signed_char": "i",
    "unsigned": "u",
    "unsigned_char": "u",
    "UTF": "u",
}
_POINTERS = ("DW_TAG_pointer_type", "DW_TAG_reference_type", "DW_TAG_rvalue_reference_type")
_ARGUMENT = re.compile(r'!DILocalVariable\(name: ("[^"]*"), arg: (\d+), scope: (!\d+)')


def signatures(module: ModuleText) -> dict[str, Signature | None]:
    """By symbol, for each function that a user wrote out of line. `None` stands for one that cannot be told."""
    reader = _Reader(module)
    return {
        name: reader.signature(entity)
        for name, entity in module.entities.items()
        if entity.is_function and entity.defined and "available_externally" not in entity.linkage
        if not (name.startswith("_Z") and "linkonce_odr" in entity.linkage)
    }


class _Reader:
    def __init__(self, module: ModuleText) -> None:
        self.module = module
        self.records: dict[str, Record] = {}
        self.names: dict[str, dict[int, str]] = defaultdict(dict)
        for line in module.tables.values():
            if "arg: " in line and (match := _ARGUMENT.search(line)):
                self.names[match[3]][int(match[2]) - 1] = unquote(match[1])

    def signature(self, entity: Entity) -> Signature | None:
        attached = re.search(r"!dbg (!\d+)", entity.heading)
        node = self.module.node(attached and attached[1])
        types = self.module.items(self.module.node(node.get("type")).get("types"))
        if not attached or not types:
            return self.from_ir(entity)
        names = self.names[attached[1]]
        params = {names.get(i, f"arg{i}"): self.type(t) for i, t in enumerate(types[1:]) if t != "null"}
        name = self.qualified(node) if "linkageName" in node else unquote(entity.name)
        return Signature(name, entity.name, params, self.type(types[0]), self.module.location(attached[1]))

    def from_ir(self, entity: Entity) -> Signature | None:
        def number(type: ir.Type) -> Number | None:
            if type in (ir.F32, ir.F64, ir.I32, ir.I64):
                return Number(str(type), np.dtype(f"{'f' if isinstance(type, ir.Float) else 'i'}{type.stride}"))
            return None

        prototype, names = self.module.cursor(entity.heading).prototype()
        result = VOID if prototype.result.type == ir.VOID else number(prototype.result.type)
        params: dict[str, SourceType] = {}
        for i, (name, param) in enumerate(zip(names, prototype.params)):
            if not (type := number(param.type)):
                return None
            params[name[1:] if name[1:].isidentifier() else f"arg{i}"] = type
        return (
            Signature(host.demangle(unquote(entity.name)).partition("(")[0], entity.name, params, result)
            if result
            else None
        )

    def qualified(self, node: dict[str, str]) -> str:
        scope = self.module.node(node.get("scope"))
        outer = self.qualified(scope) if scope.get("kind") in ("DINamespace", "DICompositeType") else ""
        return "::".join(filter(None, [outer, node.get("name")]))

    def type(self, reference: str | None, alias: str | None = None) -> SourceType:
        if not (node := self.module.node(reference)):
            return VOID
        tag, name, size = node.get("tag"), node.get("name", alias or "(anonymous)"), int(node.get("size", 0)) // 8
        if node["kind"] == "DIBasicType":
            kind = _KINDS.get(node.get("encoding", "").removeprefix("DW_ATE_"))
            if kind and (size in (1, 2, 4, 8) or name == "long double") and name != "__bf16":
                return Number(name, np.dtype(f"{kind}{size}"))
        elif tag in _POINTERS:
            return Pointer(self.type(node.get("baseType")), self.is_constant(node.get("baseType")), tag != _POINTERS[0])
        elif tag == "DW_TAG_array_type":
            type = self.type(node.get("baseType"))
            counts = [self.module.node(item).get("count", "") for item in self.module.items(node.get("elements"))]
            for count in reversed(counts):
                # A row of variable length is reached as if it were flat.
                type = FixedArray(type, int(count)) if count.isdigit() else type
            return type if size or not isinstance(type, FixedArray) else Opaque(type.name)
        elif tag in ("DW_TAG_structure_type", "DW_TAG_class_type") and size and reference:
            return self.record(reference, node, name, size)
        elif tag == "DW_TAG_enumeration_type":
            return self.type(node["baseType"]) if "baseType" in node else Number(name, np.dtype(f"i{size}"))
        elif node["kind"] == "DIDerivedType" and tag != "DW_TAG_ptr_to_member_type":
            return self.type(node.get("baseType"), node.get("name", alias))
        return Opaque("function" if node["kind"] == "DISubroutineType" else name, size)

    def is_constant(self, reference: str | None) -> bool:
        node = self.module.node(reference)
        if node.get("tag") in ("DW_TAG_typedef", "DW_TAG_array_type", "DW_TAG_volatile_type"):
            return self.is_constant(node.get("baseType"))
        return node.get("tag") == "DW_TAG_const_type"

    def record(self, reference: str, node: dict[str, str], name: str, size: int) -> SourceType:
        if reference in self.records:
            return self.records[reference]
        if "vtableHolder" in node or self.qualified(node).startswith(("std::", "Eigen::")):
            return Opaque(self.qualified(node), size)
        by_reference = "DIFlagTypePassByReference" in node.get("flags", "")
        record = self.records[reference] = Record(name, size, [], by_reference)
        for member in map(self.module.node, self.module.items(node.get("elements"))):
            if member.get("tag") not in ("DW_TAG_member", "DW_TAG_inheritance") or "Static" in member.get("flags", ""):
                continue
            offset, type = int(member.get("offset", 0)) // 8, self.type(member.get("baseType"))
            if "DIFlagBitField" in member.get("flags", ""):
                type = Opaque("bit field")
            elif member["tag"] == "DW_TAG_member" and "size" not in member and isinstance(type, Number | Record):
                type = Opaque("flexible array")
            if "name" not in member and isinstance(type, Record):
                record.members += [inner._replace(offset=offset + inner.offset) for inner in type.members]
            else:
                record.members.append(Member(member.get("name", f"field{offset}"), offset, type))
        return record
