"""An index of a module as LLVM prints it. Nothing is parsed until it is asked for."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

from ..errors import Location
from ..graphs import reachable
from ..ir.types import Struct, Type
from .syntax import Cursor, Prototype, unquote

NAME = r'(?:"[^"]*"|[-\w.$]+)'
_REFERENCE = re.compile(rf'@({NAME})|"[^"]*"')
_ENTITY = re.compile(
    rf"^(?:define [^@\n]*@(?P<function>{NAME})\((?:.*\n)+?\}}$"
    rf"|declare [^@\n]*@(?P<declared>{NAME})\(.*"
    rf"|@(?P<variable>{NAME}) = .*"
    rf"|(?P<type>%{NAME}) = type .*"
    r"|attributes (?P<group>#\d+) = .*"
    r"|(?P<node>![-\w.]+) = .*)",
    re.MULTILINE,
)
_LINKAGE = re.compile(
    r"^(define |declare |@" + NAME + r" = )(?:(?:private|internal|available_externally|linkonce(?:_odr)?|weak(?:_odr)?"
    r"|common|appending|extern_weak|external|dso_local|dso_preemptable|hidden|protected) )*"
)
_NODE = re.compile(r"!\d+")
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,()]+)')
_LIBRARY = re.compile(
    r"/usr/(local/)?(include|lib(64)?)/|/usr/share/cargo/|/usr/src/rustc-|/rustc/"
    r"|/rust/deps/|library/(core|alloc|std)/src/"
    r"|.*/(ziglang|Eigen/src|rustlib|(registry/src|git/checkouts)/[^/]+-[0-9a-f]{16})/"
)


@cache
def in_library(path: str) -> bool:
    """Whether a source file is installed, or fetched by a package manager, and so is not the user's own."""
    return bool(_LIBRARY.match(os.path.normpath(path)))


@dataclass
class Entity:
    """A global variable or a function."""

    name: str
    text: str

    @property
    def is_function(self) -> bool:
        return not self.text.startswith("@")

    @cached_property
    def heading(self) -> str:
        """A function's first line, or what stands before a variable's type."""
        if self.is_function:
            return self.text.partition("\n")[0]
        return self.text[: re.compile(r" (global|constant|alias|ifunc) ").search(self.text, len(self.name)).end()]  # type: ignore[union-attr]

    @cached_property
    def linkage(self) -> list[str]:
        return _LINKAGE.match(self.text).group().split()  # type: ignore[union-attr]

    @property
    def defined(self) -> bool:
        return {"declare", "external", "extern_weak"}.isdisjoint(self.linkage)

    @property
    def mutable(self) -> bool:
        return self.heading.endswith(" global ")

    @cached_property
    def references(self) -> list[str]:
        """The symbols that it mentions, with repeats."""
        return [name for name in _REFERENCE.findall(self.text) if name][1:]

    def with_linkage(self, linkage: str) -> Entity:
        return Entity(self.name, _LINKAGE.sub(lambda match: match[1] + (linkage and linkage + " "), self.text, 1))


class ModuleText:
    def __init__(self, text: str) -> None:
        self.entities: dict[str, Entity] = {}
        self.tables: dict[str, str] = {}  # the lines that define named types, attribute groups and metadata
        self._types: dict[str, Struct] = {}
        self._locations: dict[str, Location | None] = {}
        for match in _ENTITY.finditer(text):
            assert match.lastgroup
            name = match[match.lastgroup]
            if match.lastgroup in ("function", "declared", "variable"):
                self.entities[name] = Entity(name, match.group())
            else:
                self.tables[name] = match.group()

    def text(self, entities: Iterable[Entity] | None = None) -> str:
        """The module, less its target and unused metadata, and with other entities in place of its own if given."""
        tables = self.tables
        types = [line for name, line in tables.items() if name[0] == "%"]
        others = [line for name, line in tables.items() if name[0] != "%" and not _NODE.fullmatch(name)]
        text = "\n".join(
            [*types, *(e.text for e in (self.entities.values() if entities is None else entities)), *others]
        )
        used = reachable(_NODE.findall(text), lambda node: _NODE.findall(tables.get(node, ""), len(node)))
        return "\n".join([text, *(tables[node] for node in used if node in tables), ""])

    def reachable(self, roots: Iterable[str]) -> dict[str, Entity]:
        names = reachable(roots, lambda name: self.entities[name].references if name in self.entities else ())
        return {name: self.entities[name] for name in names if name in self.entities}

    def cursor(self, text: str) -> Cursor:
        return Cursor(text, self.named_type)

    def named_type(self, name: str) -> Struct:
        if name not in self._types:
            definition = self.tables[name].partition(" = type ")[2]
            body = Struct(()) if definition == "opaque" else self.cursor(definition).type()
            assert isinstance(body, Struct)
            self._types[name] = Struct(body.fields, body.packed, name)
        return self._types[name]

    def prototype(self, name: str) -> Prototype:
        return self.cursor(self.entities[name].heading).prototype()[0]

    def variable_type(self, name: str) -> Type:
        entity = self.entities[name]
        return self.cursor(entity.text[len(entity.heading) :][:10_000]).type()

    def attributes(self, text: str) -> str:
        """The function attributes in the groups that a heading or a call mentions."""
        return " ".join(self.tables.get(group, "") for group in re.findall(r" (#\d+)\b", text))

    def node(self, reference: str | None) -> dict[str, str]:
        """The fields of a debug-info node, with its `kind`. Strings are unquoted."""
        line = self.tables.get(reference or "", "")
        if not (kind := re.search(r"= (?:distinct )?!(\w+)\(", line)):
            return {}
        return {"kind": kind[1]} | {key: unquote(value) for key, value in _FIELD.findall(line, kind.end())}

    def items(self, reference: str | None) -> list[str]:
        """The members of a metadata tuple."""
        return re.findall(r'!"[^"]*"|!\d+|null', self.tables.get(reference or "", "").partition("!{")[2])

    def location(self, reference: str) -> Location | None:
        """The innermost line of the user's own files, or else the innermost line of all."""
        if reference not in self._locations:
            node = self.node(reference)
            file = self.node(node.get("file") or self.node(node.get("scope")).get("file"))
            path, line = os.path.join(file.get("directory", ""), file.get("filename", "")), int(node.get("line", 0))
            shown = path if in_library(path) else file.get("filename", path)
            here = Location(os.path.normpath(shown), line) if line else None
            outer = self.location(node["inlinedAt"]) if "inlinedAt" in node and (in_library(path) or not here) else None
            self._locations[reference] = outer or here
        return self._locations[reference]


def rename(text: str, names: dict[str, str]) -> str:
    return _REFERENCE.sub(lambda match: "@" + names[match[1]] if match[1] in names else match.group(), text)
