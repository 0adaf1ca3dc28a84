"""The syntax of inline assembly: a template of instructions, and a constraint for each operand."""

import re
from itertools import count
from typing import NamedTuple

from .syntax import unquote


class Operand(NamedTuple):
    output: bool
    indirect: bool  # the call passes its address
    argument: int | None  # its place among the call's arguments; an output in a register has none
    tied: int | None  # the output whose register this input starts in


class Statement(NamedTuple):
    instructions: list[str]  # without comments
    operands: list[Operand]
    intel: bool  # the destination comes first

    @staticmethod
    def parse(text: str) -> Statement:
        """`text` is what stands between `call` and the arguments."""
        template, constraints = map(unquote, re.findall(r'"[^"]*"', text)[-2:])
        lines = re.split(r"[;\n]", re.sub(r"(?s:/\*.*?\*/)|(#|//).*", "", template))
        operands, arguments = [], count()
        for constraint in constraints.split(","):
            if constraint and constraint[0] not in "~!":
                output, indirect, tied = constraint[0] == "=", "*" in constraint, re.match(r"\d+", constraint)
                argument = next(arguments) if indirect or not output else None
                operands.append(Operand(output, indirect, argument, int(tied.group()) if tied else None))
        instructions = [" ".join(line.split()) for line in lines if line.strip()]
        return Statement(instructions, operands, "inteldialect" in text.partition('"')[0])
