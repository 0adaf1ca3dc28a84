"""Inline assembly that does floating-point arithmetic in registers, as Eigen's does, and `cpuid`.

Statements with no instruction in them were removed earlier, by `prepare.barriers`.
"""

import re

from ..ir import F32, F64, Builder, Value
from ..ir.terms import Term
from ..llvm.assembly import Statement
from ..llvm.syntax import Prototype
from .operands import scalars
from .x86 import EXACT

_MNEMONIC = re.compile(
    r"v?(?:(?P<name>add|sub|mul|div|min|max|sqrt|mov[au])|f(?P<negated>n?)m(?P<sign>add|sub)(?P<order>132|213|231))"
    r"(?P<form>[ps])(?P<width>[sd])"
)
_OPERAND = re.compile(r"\$(\d+)|\$\{(\d+)(?::\w)?\}")
_CPUID = re.compile(r"((xchg|mov|push|pop)[^;]*;)*cpuid(;(xchg|mov|push|pop)[^;]*)*")  # it may save rbx


def expand_assembly(b: Builder, text: str, args: list[list[Value]], abi: Prototype) -> list[Value] | None:
    """The results of the statement whose keywords, template and constraints are `text`, or `None` if it stays."""
    statement, types = Statement.parse(text), scalars(abi.result.type)
    if not types or any(operand.indirect for operand in statement.operands):
        return None
    if _CPUID.fullmatch(";".join(statement.instructions)) and args:
        return b.emit("intrinsic", [*arg for arg in args], types, callee="cpuid", abi=abi, asm=text)
    registers = {
        number if operand.tied is None else operand.tied: [Term(b, value) for value in args[operand.argument]]
        for number, operand in enumerate(statement.operands)
        if operand.argument is not None
    }
    if not all(_execute(instruction, registers, statement.intel) for instruction in statement.instructions):
        return None
    outputs = [registers.get(number, []) for number, operand in enumerate(statement.operands) if operand.output]
    results = [term.value for output in outputs for term in output]
    return results if [value.type for value in results] == types else None


def _execute(instruction: str, registers: dict[int, list[Term]], intel: bool) -> bool:
    """Applies one instruction to the registers, which are known by operand number, if it is understood."""
    mnemonic, _, rest = instruction.partition(" ")
    operands = [_OPERAND.fullmatch(operand.strip()) for operand in rest.split(",")]
    if not (match := _MNEMONIC.fullmatch(mnemonic)) or not all(operands):
        return False
    numbers = [int(operand[1] or operand[2]) for operand in operands if operand][:: 1 if intel else -1]
    if match["order"]:
        # Its digits say which operands are multiplied, and which is added.
        sources = [numbers[int(digit) - 1] for digit in match["order"]] if len(numbers) == 3 else []
        arity, compute = (
            3,
            lambda x, y, z: (-x if match["negated"] else x)("fma", y, z if match["sign"] == "add" else -z),
        )
    else:
        arity, compute = EXACT.get(match["name"], (1, lambda x: x))
        sources = numbers[-arity:]
    vectors = [registers.get(number, []) for number in sources]
    type = F32 if match["width"] == "s" else F64
    if len(vectors) != arity or any(not v or v[0].value.type != type or len(v) != len(vectors[0]) for v in vectors):
        return False
    result = list(map(compute, *vectors))
    if match["form"] == "s" and len(result) > 1:
        result[1:] = registers.get(numbers[len(numbers) == 3 and not match["order"]], [])[1:]
    registers[numbers[0]] = result
    return True
