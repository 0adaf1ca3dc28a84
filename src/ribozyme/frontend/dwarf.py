"""The nodes of debug info, with the searches that reading a type needs."""

import re
from collections.abc import Iterator

from ..llvm.syntax import unquote
from ..llvm.text import ModuleText

POINTERS = ("pointer_type", "reference_type", "rvalue_reference_type")
_TRANSPARENT = ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")
_IDENTIFIER = re.compile(r'DICompositeType\(.* size: .*identifier: ("[^"]*")')


class Dwarf:
    def __init__(self, module: ModuleText) -> None:
        self.module = module
        self._nodes: dict[str | None, Node] = {}
        # Each file has its own node for a class, and some only declare it. The first definition stands for them all.
        self._definitions: dict[str, str] = {}
        for reference, line in module.tables.items():
            if "identifier: " in line and (match := _IDENTIFIER.search(line)):
                self._definitions.setdefault(unquote(match[1]), reference)

    def __getitem__(self, reference: str | None) -> Node:
        if reference not in self._nodes:
            fields = self.module.node(reference)
            definition = self._definitions.get(fields.get("identifier", ""), reference)
            self._nodes[reference] = Node(self, fields) if definition == reference else self[definition]
        return self._nodes[reference]


class Node:
    """Compares by identity. One that is absent is false, and has no fields."""

    def __init__(self, dwarf: Dwarf, fields: dict[str, str]) -> None:
        self.dwarf, self.fields = dwarf, fields
        self.kind, self.name = fields.get("kind", ""), fields.get("name", "")
        self.tag = fields.get("tag", "").removeprefix("DW_TAG_")

    def __bool__(self) -> bool:
        return bool(self.fields)

    def __getitem__(self, field: str) -> Node:
        return self.dwarf[self.fields.get(field)]

    def each(self, field: str) -> list[Node]:
        return [self.dwarf[item] for item in self.dwarf.module.items(self.fields.get(field))]

    def bytes(self, field: str) -> int:
        return int(self.fields.get(field, 0)) // 8

    def has(self, flag: str) -> bool:
        return f"Flag{flag} " in f"{self.fields.get('flags')} {self.fields.get('spFlags')} "

    @property
    def path(self) -> list[str]:
        """Its name after those of the namespaces and classes around it, less any that the source leaves out."""
        scope = self["scope"]
        outer = scope.path if scope.kind in ("DINamespace", "DICompositeType") else []
        return outer + [self.name] * bool(self.name and "exportSymbols" not in self.fields)

    @property
    def qualified(self) -> str:
        return "::".join(self.path)

    @property
    def bare(self) -> Node:
        """The type, without its aliases and qualifiers."""
        return self["baseType"].bare if self.tag in _TRANSPARENT else self

    @property
    def is_constant(self) -> bool:
        through = self.tag in (*_TRANSPARENT, "array_type")
        return self.tag == "const_type" or (through and self["baseType"].is_constant)

    @property
    def members(self) -> list[Node]:
        """The data members and the bases."""
        return [m for m in self.each("elements") if m.tag in ("member", "inheritance") and not m.has("StaticMember")]

    @property
    def arguments(self) -> list[Node]:
        """Of a template."""
        return self.each("templateParams")

    @property
    def value(self) -> int:
        return int(self.fields["value"].split()[-1])

    def descendants(self, start: int = 0) -> Iterator[tuple[int, Node]]:
        """All the members within a type, however deep, each with its offset."""
        for member in self.members:
            yield (offset := start + member.bytes("offset")), member
            yield from member["baseType"].bare.descendants(offset)

    def find(self, *names: str) -> tuple[int, Node]:
        """The offset and the type of the first member within a type that has one of these names."""
        for offset, member in self.descendants():
            if member.name in names:
                return offset, member["baseType"].bare
        raise LookupError(names)

    @property
    def has_pointers(self) -> bool:
        """Bytes set aside in an array count, since anything may be built in them."""
        node = self.bare
        if node.tag == "array_type":
            return node["baseType"].has_pointers or (
                node["baseType"].bare.bytes("size") == 1 and node.bytes("size") >= 8
            )
        if node.tag in (*POINTERS, "ptr_to_member_type") or node.has("FwdDecl"):
            return True
        variants = [part for part in node.each("elements") if part.tag == "variant_part"]
        return any(inner.has_pointers for inner in [*variants, *(member["baseType"] for member in node.members)])
