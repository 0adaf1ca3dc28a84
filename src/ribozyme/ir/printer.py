"""Shows a function as indented text."""

from collections.abc import Callable, Iterable

from .nodes import Const, Function, Region, Symbol, Value
from .types import Float


def show(function: Function, describe: Callable[[Value], str] | None = None) -> str:
    """`describe` gives what to say of each value, after its type."""
    names: dict[Value, str] = {}
    lines: list[str] = []

    def name(value: Value) -> str:
        if isinstance(value, Const):
            if value.bits is None:
                return "undef"
            return str(
                value.real if isinstance(value.type.lane, Float) else value.signed if value.bits > 1 else value.bits
            )
        return f"@{value.name}" if isinstance(value, Symbol) else names.setdefault(value, f"%{len(names)}")

    def declare(values: Iterable[Value]) -> str:
        return ", ".join(f"{name(value)}: {value.type}{f' {describe(value)}' if describe else ''}" for value in values)

    def region(body: Region, indent: str) -> None:
        for op in body.ops:
            line = (f"{declare(op.results)} = " if op.results else "") + op.opcode
            line += f" {', '.join(map(name, op.args))}" if op.args else ""
            shown = [f"{key}={value}" for key, value in op.attrs.items() if key != "abi"]
            line += f" [{' '.join(shown)}]" if shown else ""
            lines.append(indent + line + (f"  ; line {op.location.line}" if op.location else ""))
            for label, inner in zip(("then", "else") if op.opcode == "if" else ("do",), op.regions):
                lines.append(f"{indent}  {label}({declare(inner.params)}):")
                region(inner, indent + "    ")
        if body.yields:
            lines.append(f"{indent}yield {', '.join(map(name, body.yields))}")

    lines.append(f"function {function.name}({declare(function.body.params)}):")
    region(function.body, "  ")
    return "\n".join(lines) + "\n"
