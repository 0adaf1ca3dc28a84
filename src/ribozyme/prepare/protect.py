"""Keeps LLVM's passes from changing a derivative.

LLVM preserves values, not derivatives: where `w == 1.0` holds it replaces `w` by the constant. It can also join two
inequalities into such an equality. So every comparison of floats hides behind a call until the derivative is taken.
Fast-math flags go too, since they would let `(x + 0x1.8p52) - 0x1.8p52` become `x`.
"""

import re

from ..llvm import masked_loads
from ..llvm.text import NAME, Entity, ModuleText

HIDDEN = "rz.fcmp."
_FAST_MATH = re.compile(
    r"\b(fadd|fsub|fmul|fdiv|frem|fneg|fcmp|fpext|fptrunc|call|phi|select)"
    r"(?: (?:fast|nnan|ninf|nsz|arcp|contract|afn|reassoc))+ "
)
_OPERAND = rf"%{NAME}|<[^>]*>|splat \([^)]*\)|[-+\w.]+"
_COMPARISON = re.compile(rf"= fcmp (\w+) (<\d+ x \w+>|\w+) ({_OPERAND}), ({_OPERAND})")
_LOCAL = re.compile(rf"^  (%{NAME}) = alloca ", re.MULTILINE)
_VOLATILE = re.compile(rf"\b(load|store) volatile (.*, ptr (%{NAME}),)")


def protect(module: ModuleText) -> None:
    declarations: dict[str, Entity] = {}

    def hide(match: re.Match[str]) -> str:
        predicate, type, left, right = match.groups()
        name, result = f"{HIDDEN}{predicate}.{re.sub(r'[<> ]', '', type)}", re.sub(r"\w+(?=>|$)", "i1", type)
        attributes = "memory(none) nounwind willreturn speculatable nosync nofree nocallback"
        declarations[name] = Entity(name, f"declare {result} @{name}({type}, {type}) {attributes}")
        return f"= call {result} @{name}({type} {left}, {type} {right})"

    for name, entity in module.entities.items():
        if entity.is_function and entity.defined:
            text = _COMPARISON.sub(hide, _FAST_MATH.sub(r"\1 ", entity.text))
            module.entities[name] = Entity(name, masked_loads.shield(_relax_volatile_locals(text)))
    module.entities |= declarations


def _relax_volatile_locals(text: str) -> str:
    """A volatile local only guards against fast-math, which is gone, and would hide rounding by a magic constant."""
    if " volatile " not in text or "setjmp" in text:
        return text
    local = set(_LOCAL.findall(text))
    return _VOLATILE.sub(lambda match: f"{match[1]} {match[2]}" if match[3] in local else match.group(), text)


def reveal(entity: Entity) -> Entity:
    """Gives a hidden comparison its body. Any other entity is returned as it is."""
    if not entity.name.startswith(HIDDEN):
        return entity
    predicate, *_, type = entity.name.removeprefix(HIDDEN).split(".")
    type = re.sub(r"^(\d+)x(\w+)", r"<\1 x \2>", type)
    result = re.sub(r"\w+(?=>|$)", "i1", type)
    body = f"%c = fcmp {predicate} {type} %x, %y\n  ret {result} %c"
    return Entity(
        entity.name, f"define internal {result} @{entity.name}({type} %x, {type} %y) alwaysinline {{\n  {body}\n}}"
    )
