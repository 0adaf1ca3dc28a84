"""Reads calls. Those whose meaning is known become operations, and an indirect call becomes a choice of direct ones."""

import re
from collections.abc import Sequence

from ..errors import NotDifferentiable
from ..ir import PTR, Value, undef
from ..ir.nodes import Symbol, symbol
from ..llvm.syntax import Cursor, Prototype, Typed
from ..llvm.text import ModuleText
from .assembly import expand_assembly
from .intrinsics import Call, expand
from .operands import Operands, scalars

# These stand for the callee where it has no name. An indirect call's first argument is its target.
ASSEMBLY, INDIRECT = "inline assembly", "a function pointer"
_SWITCHES_STACKS = re.compile(r"_*(sig)?setjmp|llvm\.eh\.sjlj\.setjmp|(get|swap)context|vfork")


class Calls:
    def __init__(self, module: ModuleText, operands: Operands, targets: Sequence[str]) -> None:
        self.module, self.operands, self.b = module, operands, operands.b
        self.targets = [name for name in targets if name in module.entities]

    def read(self, line: Cursor) -> list[Value]:
        convention, result = line.result()
        fixed = None
        if line.accept("("):
            listed = [line.accept("...") or line.type() for _ in line.until(")")]
            fixed = len(listed) - 1 if listed[-1:] == [True] else None
        start, callee = line.at, None
        if line.accept("asm"):
            while line.peek() != "(":
                line.next()
        else:
            (callee,) = self.operands.value(line, PTR)
        assembly = " ".join(line.tokens[start : line.at])

        line.expect("(")
        params, args, strings = list[Typed](), list[list[Value]](), list[str]()
        for _ in line.until(")"):
            if line.accept("metadata"):
                strings.append(line.next()[2:-1])
                continue
            params.append(line.parameter())
            args.append(self.operands.value(line, params[-1].type))
        abi = Prototype(result, tuple(params), convention, fixed)
        if callee is not None:
            return self.through(callee, args, abi, strings)
        if (expanded := expand_assembly(self.b, assembly, args, abi)) is not None:
            return expanded
        return self.b.emit("call", _flat(args), scalars(result.type), callee=ASSEMBLY, abi=abi, asm=assembly)

    def through(
        self, callee: Value, args: list[list[Value]], abi: Prototype, strings: Sequence[str] = ()
    ) -> list[Value]:
        """Calls whatever function an address holds."""
        if isinstance(callee, Symbol):
            return self.direct(Call(callee.name, args, abi, strings, self.through))
        matching = [name for name in self.targets if self.module.prototype(name).shape == abi.shape]
        if not matching:
            return self.b.emit("call", [callee, *_flat(args)], scalars(abi.result.type), callee=INDIRECT, abi=abi)
        return self.indirect(callee, [Call(name, args, abi, strings, self.through) for name in matching], abi)

    def direct(self, call: Call) -> list[Value]:
        b, entity = self.b, self.module.entities[call.name]
        if not entity.defined and (expanded := expand(b, call)) is not None:
            return expanded
        if _SWITCHES_STACKS.fullmatch(call.name):
            raise NotDifferentiable(f"`{call.name}` is not supported", "Return an error code instead", b.location)
        args = list(call.args)
        for index, param in enumerate(call.abi.params):
            if param.has("byval"):  # the callee's own copy, made where a derivative can see it
                text = next(attribute for attribute in param.attributes if attribute.startswith("byval"))
                size = self.module.cursor(text[6:-1]).type().stride
                args[index] = [b.op("alloca", size, type=PTR, align=64, argument=True)]
                b.emit("copy", [*args[index], *call.args[index], b.add(size, 0)], disjoint=True)
        effects = re.search(
            r"memory\((none|read|argmem: read)\)", self.module.attributes(entity.heading) + entity.heading
        )
        return b.emit(
            "call", _flat(args), scalars(call.abi.result.type), callee=call.name, abi=call.abi, reads_only=bool(effects)
        )

    def indirect(self, pointer: Value, candidates: list[Call], abi: Prototype) -> list[Value]:
        b = self.b
        if not candidates:
            cause = "a call through a pointer reaches a function that is not part of the library"
            b.emit("refuse", cause=cause, remedy="Load the source of that function too")
            return [undef(type) for type in scalars(abi.result.type)]
        first, *rest = candidates
        taken = b.compare("eq", pointer, symbol(first.name))
        return b.branch(taken, lambda: self.direct(first), lambda: self.indirect(pointer, rest, abi))


def _flat(args: list[list[Value]]) -> list[Value]:
    return [value for arg in args for value in arg]
