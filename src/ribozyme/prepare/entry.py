"""The entry point: a function of one pointer, to a *frame* that holds the arguments and receives the result.

This is the only place that knows how source-level values are passed in registers. After it everything that goes in or
comes out is memory, so one mechanism serves scalars, structs and arrays, in every mode.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..errors import SignatureError
from ..frontend.signature import (
    VOID,
    Container,
    FixedArray,
    Member,
    Number,
    Opaque,
    Pointer,
    Record,
    Role,
    Signature,
    SourceType,
    contents,
    is_class,
    varies_in_size,
)
from ..ir import types as ir
from ..llvm.accesses import accesses
from ..llvm.syntax import Prototype, Typed
from ..llvm.text import Entity, ModuleText
from .collect import Collected

ENTRY, RESULT = "rz.entry", "return"
_LARGEST_IN_REGISTERS = 16
_CALLER = [
    "%caller = alloca [3 x ptr]",
    "store [3 x ptr] zeroinitializer, ptr %caller",
    "store ptr %frame, ptr %caller",
]


@dataclass(frozen=True)
class Frame:
    """A member that is a struct passed in memory is a pointer here, and is named in `indirect`.

    The first word is for the address of the collected outputs.
    """

    layout: Record
    indirect: frozenset[str]
    arguments: tuple[tuple[str, int, Typed], ...]  # for each argument in IR: its member, its offset and its type
    prototype: Prototype
    signature: Signature

    @staticmethod
    def holding(layout: Record) -> Frame:
        """One that only lays values out, for no function."""
        return Frame(layout, frozenset(), (), Prototype(Typed(ir.VOID), ()), Signature("", "", {}, VOID))

    @property
    def key(self) -> tuple[str, ...]:
        """One function has several frames if it is given objects of derived classes."""
        return self.signature.symbol, *(type.name for type in self.signature.params.values())

    @cached_property
    def members(self) -> dict[str, Member]:
        return {member.name: member for member in self.layout.members}

    @cached_property
    def has_simple_result(self) -> bool:
        """Whether the result is all there in the memory that is set aside for it."""
        result = self.signature.result
        points = any(isinstance(inner, Container) and not inner.is_fixed for inner in contents(result))
        points |= isinstance(result, Opaque) and result.has_pointers
        return not (points or is_class(result) or (isinstance(result, Pointer) and result.reference))

    @cached_property
    def unreadable(self) -> Opaque | None:
        """What the result is made of, if Python can see nothing of it."""
        type = self.signature.result
        while isinstance(type, Container | FixedArray):
            type = type.element
        return type if isinstance(type, Opaque) and type.size else None

    def collected(self, outputs: Sequence[str]) -> Collected | None:
        """The outputs whose place in memory is not known until the call has returned."""

        def moves(root: str) -> bool:
            type = self.members[root].type
            if root == RESULT:
                return not self.has_simple_result
            return varies_in_size(type.target if isinstance(type, Pointer) else type)

        chosen = [path for path in outputs if moves(path.partition(".")[0])]
        return Collected(self.members, chosen) if chosen else None

    def dereferenced(self, module: ModuleText) -> frozenset[str]:
        """The parameters that the function reads or writes through before it decides anything."""
        function = module.entities[self.signature.symbol]
        pairs = zip(self.arguments, module.cursor(function.heading).prototype()[1])
        pointers = [
            (name, local) for (name, _, _), local in pairs if isinstance(self.signature.params.get(name), Pointer)
        ]
        return frozenset(name for name, local in pointers if any(accesses(function, local, surely=True)))

    def entry(self, distinct: Collection[str] = (), collected: Collected | None = None) -> Entity:
        """`distinct` names the pointers whose memory nothing else reaches."""
        lines, operands = [], []
        for index, (name, offset, param) in enumerate(self.arguments):
            lines += [f"%p{index} = getelementptr inbounds i8, ptr %frame, i64 {offset}"]
            lines += [f"%a{index} = load {param.type}, ptr %p{index}, align {min(offset & -offset, 8)}"]
            value, type = f"%a{index}", self.members[name].type
            if isinstance(type, Pointer) and type.offset:
                lines += [f"%b{index} = getelementptr inbounds i8, ptr {value}, i64 {type.offset}"]
                value = f"%b{index}"
            operands.append(f"{param}{' noalias' * (name in distinct and param.type == ir.PTR)} {value}")
        if len(operands) < len(self.prototype.params):  # a place with no file and no line
            lines += _CALLER
            operands.append("ptr %caller")
        result, callee = self.prototype.result.type, self.signature.symbol
        call = f"call {self.prototype.returns} ({self.prototype.param_types()}) @{callee}({', '.join(operands)})"
        if result == ir.VOID or RESULT in self.indirect:
            lines.append(call)
        else:
            _, offset, type = self.members[RESULT]
            lines += [f"%r = {call}", f"%p = getelementptr inbounds i8, ptr %frame, i64 {offset + _extent(type)[0]}"]
            # Or LLVM would store a float that was made from bits as those bits, and it would pass for an integer.
            lines.append(f"store {'volatile ' * isinstance(result, ir.Float)}{result} %r, ptr %p, align 8")
        body = "".join(f"  {line}\n" for line in (collected.around(lines) if collected else lines))
        return Entity(ENTRY, f"define void @{ENTRY}(ptr noalias %frame) {{\n{body}  ret void\n}}")


def frame(signature: Signature, prototype: Prototype) -> Frame:
    """Walks the source's parameters and the IR's together.

    A value in registers is up to two arguments, which lie one after the other at their natural alignment.
    """
    layout, indirect, arguments = Record("frame", 16), set(), []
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

    hidden = params.pop(0) if params and (params[0].has("sret") or signature.role is Role.CONSTRUCTOR) else None
    for name, type in signature.params.items():
        in_memory = bool(params) and _is_in_memory(type, params[0])
        start, (covered, end) = add(name, type, in_memory), (0, 8) if in_memory else _extent(type)
        if end and not (params and (in_memory or _agrees(type, params[0].type))):
            raise mismatch
        for _ in range(2):
            if covered < end and params:
                covered = ir.round_up(covered, (param := params.pop(0)).type.align)
                arguments.append((name, start + covered, param))
                covered += param.type.stride
    if signature.tracks_caller and [param.type for param in params] == [ir.PTR]:
        params.pop()
    if params or not (hidden or _agrees(signature.result, prototype.result.type)):
        raise mismatch
    if signature.result != VOID:
        start = add(RESULT, signature.result, bool(hidden))
        arguments[:0] = [(RESULT, start, hidden)] if hidden else []
    return Frame(layout, frozenset(indirect), tuple(arguments), prototype, signature)


def _is_in_memory(type: SourceType, param: Typed) -> bool:
    by_reference = isinstance(type, Record | Container) and type.by_reference
    if not by_reference and not _extent(type)[1]:
        return False
    too_large = type.size > (ir.PTR.size if isinstance(type, FixedArray) else _LARGEST_IN_REGISTERS)
    return param.has("byval") or (param.type == ir.PTR and (by_reference or too_large))


def _extent(type: SourceType) -> tuple[int, int]:
    """From the first word that holds anything, to the last byte that does. Padding takes no register."""
    if not isinstance(type, Record):
        return 0, type.size
    inner = [(offset, *_extent(member)) for _, offset, member in type.members]
    if any(not member.size and member != VOID and not isinstance(member, Record) for *_, member in type.members):
        return 0, type.size
    filled = [(offset + start, offset + end) for offset, start, end in inner if end] or [(0, 0)]
    return min(start for start, _ in filled) // 8 * 8, max(end for _, end in filled)


def _agrees(source: SourceType, type: ir.Type) -> bool:
    if isinstance(source, Number) and source.dtype.kind != "c":
        return isinstance(type, ir.Float if source.dtype.kind == "f" else ir.Int) and type.stride == source.size
    return type == ir.PTR if isinstance(source, Pointer) else (not _extent(source)[1]) == (type == ir.VOID)
