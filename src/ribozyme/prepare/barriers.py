"""Removes inline assembly that has no instruction in it: comments, and barriers against the optimiser.

A barrier hands its operands back unchanged. It goes before LLVM's passes run, since it pins its operands in memory,
where `(x + 0x1p52) - 0x1p52` would no longer be seen as rounding.
"""

import re

from ..ir.types import VOID, Struct
from ..llvm.assembly import Statement
from ..llvm.syntax import Cursor
from ..llvm.text import Entity, ModuleText

_ASSEMBLY = re.compile(r'\bcall ([^"\n]*?) (asm [^"\n]*"[^"]*", "[^"]*")(\(.*)')
_ELEMENT_TYPE = re.compile(r" elementtype\((?:[^()]|\([^()]*\))*\)")


def remove_barriers(module: ModuleText) -> None:
    names: dict[str, str] = {}

    def replace(match: re.Match[str]) -> str:
        statement = Statement.parse(match[2])
        if statement.instructions or not (text := _stand_in(statement, module.cursor(f"{match[1]} {match[3]}"))):
            return match.group()
        name = names.setdefault(text, f"rz.barrier.{len(names)}")
        return f"call {match[1]} @{name}{_ELEMENT_TYPE.sub('', match[3])}"

    for name, entity in module.entities.items():
        if entity.is_function and " asm " in entity.text:
            module.entities[name] = Entity(name, _ASSEMBLY.sub(replace, entity.text))
    module.entities |= {name: Entity(name, text.replace("@", f"@{name}")) for text, name in names.items()}


def _stand_in(statement: Statement, call: Cursor) -> str | None:
    """A function, as yet without a name, that moves each tied input to its output."""
    result, types = call.result()[1].type, []
    call.expect("(")
    for _ in call.until(")"):
        types.append(call.parameter().type)
        while call.peek() not in (",", ")"):
            call.skip()
    inputs = {operand.tied: operand.argument for operand in statement.operands}
    in_registers = [number for number, operand in enumerate(statement.operands) if operand.argument is None]
    lines, returned = [], "" if result == VOID else "poison"
    for number, operand in enumerate(statement.operands):
        if (source := inputs.get(number)) is None:
            if number in in_registers:  # it reads whatever a register happens to hold
                return None
        elif operand.indirect:
            lines.append(f"store {types[source]} %a{source}, ptr %a{operand.argument}, align 1")
        else:  # through memory, since the two may differ in type
            field = in_registers.index(number)
            type = result.fields[field] if isinstance(result, Struct) else result
            lines += [f"%p{field} = alloca {{ {type}, {types[source]} }}"]
            lines += [f"store {types[source]} %a{source}, ptr %p{field}, align 1"]
            lines += [f"%v{field} = load {type}, ptr %p{field}, align 1"]
            if isinstance(result, Struct):
                lines.append(f"%r{field} = insertvalue {result} {returned}, {type} %v{field}, {field}")
            returned = f"%r{field}" if isinstance(result, Struct) else f"%v{field}"
    params = ", ".join(f"{type} %a{index}" for index, type in enumerate(types))
    body = "".join(f"  {line}\n" for line in [*lines, f"ret {result} {returned}"])
    return f"define internal {result} @({params}) alwaysinline {{\n{body}}}"
