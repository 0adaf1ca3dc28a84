"""The entry point: a function of one pointer, to a *frame* that holds the arguments and receives the result.

This is the only place that knows how source-level values are passed in registers. After it everything that goes in or
comes out is memory, so one mechanism serves scalars, structs and arrays, in every mode.
"""

from collections.abc import Collection
from dataclasses import dataclass

from ..errors import SignatureError
from ..frontend.signature import VOID, Member, Number, Pointer, Record, Signature, SourceType
from ..ir import types as ir
from ..llvm.syntax import Prototype, Typed
from ..llvm.text import Entity

ENTRY, RESULT = "rz.entry", "return"
_LARGEST_IN_REGISTERS = 16


@dataclass(frozen=True)
class Frame:
    """A member that is a struct passed in memory is a pointer here, and is named in `indirect`."""

    layout: Record
    indirect: frozenset[str]
    arguments: tuple[tuple[str, int, Typed], ...]  # for each argument in IR: its member, its offset and its type
    prototype: Prototype
    symbol: str

    def entry(self, distinct: Collection[str] = ()) -> Entity:
        """`distinct` names the pointers whose memory nothing else reaches."""
        lines, operands = [], []
        for index, (member, offset, param) in enumerate(self.arguments):
            lines += [f"%p{index} = getelementptr inbounds i8, ptr %frame, i64 {offset}"]
            lines += [f"%a{index} = load {param.type}, ptr %p{index}, align 8"]
            operands.append(f"{param}{' noalias' if member in distinct else ''} %a{index}")
        result = self.prototype.result.type
        call = f"call {self.prototype.returns} ({self.prototype.param_types()}) @{self.symbol}({', '.join(operands)})"
        if result == ir.VOID or RESULT in self.indirect:
            lines.append(call)
        else:
            lines += [
                f"%r = {call}",
                f"%p = getelementptr inbounds i8, ptr %frame, i64 {self.layout.members[-1].offset}",
            ]
            lines.append(f"store {result} %r, ptr %p, align 8")
        body = "".join(f"  {line}\n" for line in lines)
        return Entity(ENTRY, f"define void @{ENTRY}(ptr noalias %frame) {{\n{body}  ret void\n}}")


def frame(signature: Signature, prototype: Prototype) -> Frame:
    """Walks the source's parameters and the IR's together. A small struct takes one IR argument for each 8 bytes."""
    layout, indirect, arguments = Record("frame", 0), set(), []
    params = list(prototype.params)
    mismatch = SignatureError(
        f"the IR of `{signature.name}` does not take the arguments of `{signature}`",
        "Check `signature=`, or give the function external linkage so that the optimiser leaves its arguments alone",
        signature.location,
    )

    def add(name: str, type: SourceType, in_memory: bool) -> int:
        if in_memory:
            indirect.add(name)
        layout.members.append(Member(name, layout.size, Pointer(type, reference=True) if in_memory else type))
        layout.size += ir.round_up(max(layout.members[-1].type.size, 1), 16)
        return layout.members[-1].offset

    hidden = params.pop(0) if params and params[0].has("sret") else None
    for name, type in signature.params.items():
        if not params:
            raise mismatch
        by_reference = isinstance(type, Record) and (type.by_reference or type.size > _LARGEST_IN_REGISTERS)
        in_memory = params[0].has("byval") or (by_reference and params[0].type == ir.PTR)
        start, covered = add(name, type, in_memory), 0
        if not in_memory and not _agrees(type, params[0].type):
            raise mismatch
        while covered < layout.members[-1].type.size and params:
            arguments.append((name, start + covered, params[0]))
            covered += ir.round_up(params.pop(0).type.stride, 8)
    if params or not (hidden or _agrees(signature.result, prototype.result.type)):
        raise mismatch
    if signature.result != VOID:
        start = add(RESULT, signature.result, bool(hidden))
        arguments[:0] = [(RESULT, start, hidden)] if hidden else []
    return Frame(layout, frozenset(indirect), tuple(arguments), prototype, signature.symbol)


def _agrees(source: SourceType, type: ir.Type) -> bool:
    if isinstance(source, Number):
        return isinstance(type, ir.Float if source.dtype.kind == "f" else ir.Int) and type.stride == source.size
    return type == ir.PTR if isinstance(source, Pointer) else (source == VOID) == (type == ir.VOID)
