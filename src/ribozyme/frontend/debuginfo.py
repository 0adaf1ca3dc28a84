"""Reads signatures from DWARF metadata, or from the IR alone where that says enough."""

import os
import re
from collections import defaultdict

import numpy as np

from ..llvm.syntax import unquote
from ..llvm.text import Entity, ModuleText, in_library
from . import annotations
from .debugtypes import TypeReader
from .dwarf import Dwarf, Node
from .signature import (
    SELF,
    VOID,
    Container,
    Number,
    Opaque,
    Pointer,
    Record,
    Role,
    Signature,
    SourceType,
    Storage,
    contents,
)

_ARGUMENT = re.compile(r'!DILocalVariable\(name: ("[^"]*"), arg: (\d+), scope: (!\d+)')
_ATTACHED = re.compile(r"!dbg (!\d+)")
_LIBRARIES = ("std", "__gnu_cxx", "Eigen", "boost")
_DESTROYED = {"object": Pointer(VOID)}
_DERIVED = ("clone", "eq", "fmt", "cmp", "partial_cmp", "hash", "drop", "assert_receiver_is_total_eq")


def signatures(module: ModuleText) -> dict[str, Signature | None]:
    """By symbol, for each function that a user wrote, and for the destructors of what those make.

    `None` stands for one that cannot be told.
    """
    return _Reader(module).signatures()


class _Reader:
    def __init__(self, module: ModuleText) -> None:
        self.module, dwarf = module, Dwarf(module)
        self.names: dict[Node, dict[int, str]] = defaultdict(dict)
        self.functions: dict[str, Node] = {}
        for symbol, entity in module.entities.items():
            if entity.is_function and entity.defined and "available_externally" not in entity.linkage:
                self.functions[symbol] = dwarf[(attached := _ATTACHED.search(entity.heading)) and attached[1]]
        self.functions = {symbol: node for symbol, node in self.functions.items() if not self._is_variant(symbol)}
        self.written = {symbol: node for symbol, node in self.functions.items() if self._is_users(symbol, node)}
        wanted = {match[1] for s in self.written if (match := _ATTACHED.search(module.entities[s].heading))}
        for line in module.tables.values():
            if "arg: " in line and (match := _ARGUMENT.search(line)) and match[3] in wanted:
                self.names[dwarf[match[3]]][int(match[2]) - 1] = unquote(match[1])
        destructors = {type: symbol for symbol, node in self.functions.items() if (type := _destroyed(node))}
        self.readers = {rust: TypeReader(rust, destructors, _eigen_storage(module)) for rust in (False, True)}

    def signatures(self) -> dict[str, Signature | None]:
        found = {symbol: self._signature(self.module.entities[symbol], node) for symbol, node in self.written.items()}
        types = [type for s in found.values() if s for type in (s.result, *s.params.values())]
        types += [t.tag.error.type for t in types if isinstance(t, Container) and t.tag and t.tag.error]
        for type in dict.fromkeys(inner for outer in types for inner in contents(outer, through_pointers=True)):
            if isinstance(type, Record | Opaque) and (symbol := type.destructor):
                found[symbol] = Signature(f"~{type.name}", symbol, dict(_DESTROYED), VOID, role=Role.DESTRUCTOR)
        return found

    def _is_variant(self, symbol: str) -> bool:
        """Whether it is a thunk, a destructor that also deletes, or the form of a constructor that is for bases."""
        if symbol.startswith(("_ZTh", "_ZTv", "_ZTc")):
            return True
        node = self.functions[symbol]
        if not (node.name.startswith("~") or _constructs(node)):
            return False
        whole = (f"{symbol[: digit.start()]}1{symbol[digit.end() :]}" for digit in re.finditer("(?<=[CD])2", symbol))
        return (node.name[0] == "~" and symbol.endswith("D0Ev")) or any(other in self.functions for other in whole)

    def _is_users(self, symbol: str, node: Node) -> bool:
        shared = symbol.lstrip('"').startswith(("_Z", "_R")) and "linkonce_odr" in self.module.entities[symbol].linkage
        if not node:
            return not shared and not symbol.startswith(("__clang_", "_GLOBAL__", "_ZL"))
        file, path = node["file"].fields, node.path or ["{"]
        library = in_library(os.path.join(file.get("directory", ""), file.get("filename", "")))
        if _destroyed(node) or any(re.match(r"\{(?!impl)|$", name) for name in path) or _is_local(node):
            return False
        if _is_rust(node):
            return not (shared or library or (node["scope"].name.startswith("{impl") and node.name in _DERIVED))
        if node.has("Artificial"):
            return _constructs(node) and not library
        return not (library and shared) and not (len(path) > 1 and path[0] in _LIBRARIES)

    def _signature(self, entity: Entity, node: Node) -> Signature | None:
        if not (types := node["type"].each("types")):
            return annotations.signature(self.module, entity)
        reader, names = self.readers[rust := _is_rust(node)], self.names[node]
        written = {names.get(index, f"arg{index}"): type for index, type in enumerate(types[1:]) if type}
        last = f"arg{len(written) - 1}"
        if tracks := rust and last in written and written[last].name == "&core::panic::location::Location":
            del written[last]
        is_method = SELF in written if rust else bool(written) and types[1].has("ObjectPointer")
        written = {SELF if is_method and not i else name: type for i, (name, type) in enumerate(written.items())}
        params, result = {name: reader.type(type) for name, type in written.items()}, reader.result(types[0])
        if not node.has("Prototyped") and re.fullmatch(r"DW_LANG_C\d*", node["unit"].fields.get("language", "")):
            params = {name: _promoted(type) for name, type in params.items()}
        role, scope = Role.METHOD if is_method else Role.FUNCTION, node["scope"]
        if scope.name.startswith("{impl"):  # a trait's function is known by the type that it is for
            receiver = written.get(SELF, types[0])
            scope = receiver["baseType"] if receiver.name.startswith("&") and receiver["baseType"] else receiver
            scope = scope if is_method or node.name == "default" else node["scope"]
        owner = reader.type(scope) if scope.kind == "DICompositeType" else None
        name = reader.name(node) if "linkageName" in node.fields or rust else unquote(entity.name)
        if isinstance(owner, Record):
            name = f"{owner.name}::{node.name}"
            owner.has_methods |= is_method
            if _constructs(node):
                del params[SELF], written[SELF]
                name, role, result = owner.name, Role.CONSTRUCTOR, owner
            elif is_method and isinstance(this := params[SELF], Pointer):
                params[SELF] = Pointer(this.target, this.constant, reference=True)
        location = self.module.location(_ATTACHED.findall(entity.heading)[0])
        declared = tuple(map(reader.spelling, written.values()))
        owner = owner if isinstance(owner, Record) else None
        return Signature(name, entity.name, params, result, location, role, owner, declared, rust, tracks)


def _promoted(type: SourceType) -> SourceType:
    """As C passes it to a function that is defined with no prototype."""
    if isinstance(type, Number) and type.dtype == np.float32:
        return Number("double", np.dtype(float))
    return (
        Number("int", np.dtype("i4"))
        if isinstance(type, Number) and type.dtype.kind in "iub" and type.size < 4
        else type
    )


def _is_rust(function: Node) -> bool:
    return function["unit"].fields.get("language") == "DW_LANG_Rust"


def _is_local(node: Node) -> bool:
    """Whether it belongs to a lambda, or to a class that is declared inside a function."""
    scope = node["scope"]
    unnamed = scope.kind == "DICompositeType" and not scope.name
    return bool(scope) and (unnamed or scope.kind in ("DISubprogram", "DILexicalBlock") or _is_local(scope))


def _constructs(function: Node) -> bool:
    scope = function["scope"]
    named_alike = scope.kind == "DICompositeType" and function.name.partition("<")[0] == scope.name.partition("<")[0]
    return named_alike and not _is_rust(function)


def _destroyed(function: Node) -> Node | None:
    if function.name.startswith("drop_in_place<") and function.arguments:
        return function.arguments[0]["type"]
    return function["scope"] if function.name.startswith("~") else None


def _eigen_storage(module: ModuleText) -> Storage | None:
    """Eigen aligns blocks by hand where `malloc` does too little.

    Since 3.4.1 it does so in a way that we do not know.
    """
    allocators = [name for name in module.entities if re.match(r"_ZN5Eigen8internal1[24]aligned_(free|malloc)E", name)]
    if not allocators:  # they are not needed, or were inlined
        return None if any('name: "handmade_aligned_' in line for line in module.tables.values()) else Storage.HEAP
    by_hand = [entity for name, entity in module.reachable(allocators).items() if "handmade_aligned_" in name]
    if not by_hand:
        return Storage.HEAP
    return None if any(re.search("(load|store) i8", entity.text) for entity in by_hand) else Storage.PREFIXED
