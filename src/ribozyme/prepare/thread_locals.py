"""The JIT has no thread-local storage, so each function asks for the address of such a variable as it begins."""

import re

from ..llvm.syntax import quote, unquote
from ..llvm.text import NAME, Entity, ModuleText
from ..symbols import THREAD_LOCAL

EMULATED = "__emutls_get_address"
_ADDRESS = "llvm.threadlocal.address.p0"
_INTRINSIC = re.compile(rf"(?:tail )?call [^@\n]*@{re.escape(_ADDRESS)}\(ptr [^@\n]*(@{NAME})\)(?: #\d+)?")
_INSIDE = r'(?:"[^"]*"|[^()"\n])*'
_EXPRESSION = re.compile(rf"\b(getelementptr(?: \w+)*|ptrtoint) \(({_INSIDE}%rz\.local\.{_INSIDE})\)")
_START = re.compile(rf".*\n(?:{NAME}:.*\n)?")


def replace_thread_locals(module: ModuleText) -> None:
    variables = [e for e in module.entities.values() if not e.is_function and " thread_local" in e.heading]
    lookups = {e.name: (_emulate if e.defined else _import)(module, e) for e in variables}
    for name, entity in module.entities.items() if lookups else ():
        if entity.is_function and (used := {r: lookups[r] for r in entity.references if r in lookups}):
            module.entities[name] = Entity(name, _look_up(entity.text, used))


def _emulate(module: ModuleText, variable: Entity) -> str:
    """One of ours becomes a control block for libgcc's emulation."""
    size, template = module.variable_type(variable.name).stride, f"rz.initial.{len(module.entities)}"
    block = f"{{ i64, i64, ptr, ptr }} {{ i64 {size}, i64 64, ptr null, ptr @{template} }}"
    module.entities[template] = Entity(
        template, f"@{template} = internal constant {variable.text[len(variable.heading) :]}"
    )
    module.entities[variable.name] = Entity(variable.name, f"@{variable.name} = global {block}")
    return _call(module, EMULATED, variable.name)


def _import(module: ModuleText, variable: Entity) -> str:
    """One that a shared library defines is looked up by name, which gives its address on the calling thread."""
    spelt, label = unquote(variable.name) + "\0", f"rz.name.{len(module.entities)}"
    constant = f"[{len(spelt.encode())} x i8] c{quote(spelt)}"
    module.entities[label] = Entity(label, f"@{label} = private unnamed_addr constant {constant}")
    return _call(module, THREAD_LOCAL, label)


def _call(module: ModuleText, getter: str, argument: str) -> str:
    module.entities[getter] = Entity(getter, f"declare ptr @{getter}(ptr) nounwind willreturn memory(none)")
    return f"call ptr @{getter}(ptr @{argument})"


def _look_up(function: str, lookups: dict[str, str]) -> str:
    """Clang reaches most variables through an intrinsic, but names them directly while it initialises them."""
    prologue: list[str] = []

    def computed(instruction: str) -> str:
        prologue.append(f"  %rz.local.{len(prologue)} = {instruction}\n")
        return f"%rz.local.{len(prologue) - 1}"

    addresses = {f"@{name}": computed(call) for name, call in lookups.items()}
    start = _START.match(function).end()  # type: ignore[union-attr]
    body = _INTRINSIC.sub(r"getelementptr i8, ptr \1, i64 0", function[start:])
    body, found = re.sub(f"@{NAME}", lambda match: addresses.get(match.group(), match.group()), body), 1
    while found:  # a constant expression of such an address is no longer constant
        body, found = _EXPRESSION.subn(lambda match: computed(f"{match[1]} {match[2]}"), body)
    return function[:start] + "".join(prologue) + body
