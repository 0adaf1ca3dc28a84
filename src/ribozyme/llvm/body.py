"""Writes small functions as LLVM's text, for stages that come before our own IR."""

from collections.abc import Sequence

from ..ir.types import I1, Int, Scalar, Struct, Type
from .text import Entity

PURE = "memory(none) nounwind willreturn nosync nofree nocallback"


class Body:
    """The text of a function, as it is being written."""

    def __init__(self, name: str, returns: str, params: Sequence[object], exported: bool = False) -> None:
        self.name, self.params = name, [f"%a{index}" for index in range(len(params))]
        listed = ", ".join(f"{param} {name}" for param, name in zip(params, self.params))
        self.lines = [f"define {'' if exported else 'internal'} {returns} @{name}({listed}) alwaysinline {{"]

    def let(self, text: str) -> str:
        self.do(f"{(name := f'%v{len(self.lines)}')} = {text}")
        return name

    def do(self, text: str) -> None:
        self.lines.append(f"  {text}")

    def call(self, returns: str, callee: str, args: Sequence[str]) -> str:
        text = f"call {returns} {callee}({', '.join(args)})"
        if not returns.endswith("void"):
            return self.let(text)
        self.do(text)
        return ""

    def pack(self, type: Struct, values: Sequence[str]) -> str:
        whole = "poison"
        for index, (field, value) in enumerate(zip(type.fields, values)):
            whole = self.let(f"insertvalue {type} {whole}, {field} {value}, {index}")
        return whole

    def unpack(self, type: Struct, whole: str) -> list[str]:
        return [self.let(f"extractvalue {type} {whole}, {index}") for index in range(len(type.fields))]

    def convert(self, value: str, source: Scalar, target: Scalar, signed: bool = True) -> str:
        sign = "s" if signed and I1 not in (source, target) else "u"
        how = "fpext" if source.bits < target.bits else "fptrunc"
        how = f"{sign}itofp" if isinstance(source, Int) else f"fpto{sign}i" if isinstance(target, Int) else how
        return value if source == target else self.let(f"{how} {source} {value} to {target}")

    def finish(self, type: Type, value: str) -> Entity:
        return Entity(self.name, "\n".join([*self.lines, f"  ret {type} {value}", "}"]))
