"""Splits a library into what it has one instance of, and what each entry point may copy.

The *core* holds the variables, and the functions whose address is taken. Plain calls and derivatives are separate
modules that import those, so a value that one function leaves in a global is seen by all the others.
"""

import re
from functools import cached_property

from ..llvm import binding
from ..llvm.text import NAME, Entity, ModuleText, rename
from ..symbols import ADDRESSES, AT_EXIT, CONSTRUCTORS, UNCAUGHT
from .collect import ALLOCATOR
from .protect import protect
from .thread_locals import replace_thread_locals

_TAKEN_BY_THE_JIT = {"atexit": AT_EXIT, "__dso_handle": "rz.dso_handle"}
_UNWANTED_ATTRIBUTES = re.compile(
    r' (?:optnone|noinline|optsize|minsize|ssp\w*|"(?:target-cpu|target-features|tune-cpu|min-legal-vector-width'
    r"|frame-pointer|probe-stack|alloc-variant-zeroed"
    r'|denormal-fp-math[-\w]*|[-\w]+-fp-math|prefer-vector-width)"="[^"]*")(?= )'
)
_COMDAT = re.compile(rf",? comdat(?:\(\${NAME}\))?(?=[ ,]|$)")
_HINTS = re.compile(r", !callees !\d+")
_TRAP = re.compile(r"@llvm\.(?:ubsan|debug)?trap\([^)]*\)")
_DIRECT_CALL = re.compile(rf"^  (?:%{NAME} = )?(?:\w+ )?(?:call|invoke) [^@\n]*@({NAME})\(", re.MULTILINE)
_INDIRECT_CALL = re.compile(rf"\b(?:call|invoke) [^@\n]*%{NAME}\(")
_DEAD_END = re.compile(
    rf"^  (%{NAME}) = landingpad {{ ptr, i32 }}\n(?: +cleanup\n)? +filter \[0 x ptr\] zeroinitializer(.*)", re.MULTILINE
)
_PERSONALITY = re.compile(rf" personality ptr @({NAME})")


def normalise(module: ModuleText) -> str:
    """Returns the text that every later module of this library is cut from."""
    protect(module)
    replace_thread_locals(module)
    for name, line in module.tables.items():
        if name[0] == "#":
            line = line.replace(" noreturn ", " nomerge noreturn ")  # so that each failure keeps its own source line
            module.tables[name] = _UNWANTED_ATTRIBUTES.sub("", line).replace("{ }", '{ "plain" }')
        elif name[0] == "!" and "ptr @" in line:  # it would keep a symbol that an entry point has no use for
            module.tables[name] = re.sub(rf"\bptr @{NAME}(?=[,}}])", "null", line)
    entities = {name: _tidy(entity) for name, entity in module.entities.items()}
    names = {name: f"rz.unnamed.{name}" for name in entities if name.isdigit()}
    names |= {name: ours for name, ours in _TAKEN_BY_THE_JIT.items() if name in entities}
    for name, entity in list(entities.items()):
        if entity.heading.endswith(" alias ") and entity.text.endswith(f"ptr @{entity.references[0]}"):
            names[name] = entities.pop(name).references[0]
    for name in names:
        while names[name] in names:  # an alias of an alias
            names[name] = names[names[name]]
    for name in ("llvm.used", "llvm.compiler.used", "llvm.global_dtors", "llvm.global.annotations"):
        entities.pop(name, None)
    entities.setdefault("abort", Entity("abort", "declare void @abort() nomerge noreturn"))  # in place of a trap
    entities[UNCAUGHT] = Entity(UNCAUGHT, f"declare void @{UNCAUGHT}(ptr) cold nounwind")
    if "__dso_handle" in entities:
        entities["__dso_handle"] = Entity("__dso_handle", "@__dso_handle = internal global i8 0")

    # With every function kept and unchanged, LLVM can still tell which static variables are never written.
    needed = [e.name for e in entities.values() if (e.is_function and e.defined) or _lists_constructors(e)]
    kept = _table("llvm.compiler.used", needed, "appending")
    text = module.text([*entities.values(), *[kept] * bool(needed)])
    whole = binding.parse(binding.header() + (rename(text, names) if names else text))
    binding.run_passes(whole, "sroa", "global_opt")
    return re.sub(r"^@llvm\.compiler\.used = .*\n", "", str(whole), flags=re.MULTILINE)


def _lists_constructors(entity: Entity) -> bool:
    return not entity.is_function and 'section ".init_array' in entity.text


def _tidy(entity: Entity) -> Entity:
    heading, newline, body = entity.text.partition("\n")
    if entity.is_function:
        return Entity(
            entity.name,
            _COMDAT.sub("", _UNWANTED_ATTRIBUTES.sub("", heading))
            + newline
            + _TRAP.sub("@abort()", _report_dead_ends(_HINTS.sub("", body))),
        )
    initialiser, quote, rest = heading.rpartition('"') if ' c"' in heading else ("", "", heading)
    return Entity(entity.name, initialiser + quote + _COMDAT.sub("", rest))


def _report_dead_ends(body: str) -> str:
    """Hands over an exception that may not leave a function, before the code that would abort can lose it."""

    def report(pad: re.Match[str]) -> str:
        exception = f"%rz.exception.{pad.start()}"
        lines = [
            f"{exception} = extractvalue {{ ptr, i32 }} {pad[1]}, 0",
            f"call void @{UNCAUGHT}(ptr {exception}){pad[2]}",
        ]
        return "\n  ".join([pad.group(), *lines])

    return _DEAD_END.sub(report, body) if " filter " in body else body


def _table(name: str, symbols: list[str], linkage: str = "") -> Entity:
    members = ", ".join(f"ptr @{symbol}" for symbol in symbols)
    section = ', section "llvm.metadata"' if name.startswith("llvm.") else ""
    return Entity(name, f"@{name} = {linkage} constant [{len(symbols)} x ptr] [{members}]{section}")


class Library:
    def __init__(self, text: str) -> None:
        self.module = ModuleText(text)
        listed = self.module.entities.pop("llvm.global_ctors", None)
        ordered = sorted(
            re.findall(rf"i32 (\d+), ptr @({NAME})", listed.text if listed else ""), key=lambda c: int(c[0])
        )
        arrays = filter(_lists_constructors, self.module.entities.values())
        self.constructors = [name for _, name in ordered] + [*array.references for array in arrays]

    @cached_property
    def address_taken(self) -> list[str]:
        """The functions that something refers to other than by calling them."""
        taken: dict[str, None] = {}
        for entity in self.module.entities.values():
            others = dict.fromkeys(entity.references, 0)
            for name in entity.references:
                others[name] += 1
            for name in _DIRECT_CALL.findall(entity.text) + _PERSONALITY.findall(entity.heading):
                others[name] -= 1
            taken |= {name: None for name, count in others.items() if count > 0}
        return [name for name in taken if name in self.module.entities and self.module.entities[name].is_function]

    @cached_property
    def shared(self) -> list[str]:
        """The symbols that the core defines, in the order of its table of addresses."""
        variables = [
            e.name for e in self.module.entities.values() if not e.is_function
            if e.mutable or " unnamed_addr " not in e.heading or e.references
        ]  # fmt: skip
        ours = (self.module.entities[name] for name in variables + self.address_taken)
        return [e.name for e in ours if e.defined and (e.is_function or "available_externally" not in e.linkage)]

    def core(self) -> ModuleText:
        tables = [_table(ADDRESSES, self.shared), _table(CONSTRUCTORS, self.constructors)]
        reached = self.module.reachable(self.shared + self.constructors).values()
        return ModuleText(self.module.text([*(self._copy(entity) for entity in reached), *tables]))

    def extract(self, entry: Entity) -> ModuleText:
        """What a new entry point needs. Shared functions and constants keep their bodies until emission."""
        reached = self.module.reachable(entry.references)
        if any(_INDIRECT_CALL.search(entity.text) for entity in reached.values()):
            reached = self.module.reachable([*reached, *self.address_taken])
        shared = set(self.shared)
        entities = [self._import(entity) if name in shared else self._copy(entity) for name, entity in reached.items()]
        if ALLOCATOR in entry.references and ALLOCATOR not in reached:
            entities.append(Entity(ALLOCATOR, f"declare noalias ptr @{ALLOCATOR}(i64)"))
        return ModuleText(self.module.text([*entities, entry]))

    def _copy(self, entity: Entity) -> Entity:
        if not entity.defined:
            weak = "extern_weak" in entity.linkage
            return entity.with_linkage("extern_weak" if weak else "" if entity.is_function else "external")
        if not entity.is_function and "available_externally" in entity.linkage:
            return entity.with_linkage("available_externally")
        return entity.with_linkage("internal")

    def _import(self, entity: Entity) -> Entity:
        if not entity.mutable:
            return entity.with_linkage("")
        alignment = re.findall(r", align \d+", entity.text)[-1:]
        type = self.module.variable_type(entity.name)
        return Entity(entity.name, f"@{entity.name} = external global {type}{''.join(alignment)}")
