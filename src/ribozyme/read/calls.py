"""Reads calls. Those whose meaning is known become operations, and an indirect call becomes a choice of direct ones."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..allocator import Allocator
from ..errors import NotDifferentiable, SignatureError
from ..ir import I32, PTR, Const, Int, Ptr, Value, const
from ..ir.nodes import Symbol, symbol
from ..ir.opcodes import INDIRECT
from ..llvm.syntax import Cursor, Prototype, Typed, unquote
from ..llvm.text import ModuleText
from ..llvm.typetrees import annotation, behind
from .allocators import allocator
from .assembly import expand_assembly
from .exceptions import TYPE_ID
from .integers import expand_integers
from .intrinsics import Call, expand
from .memory import expand_allocator
from .operands import Operands, scalars

ASSEMBLY = "inline assembly"  # stands for the callee
_SWITCHES_STACKS = re.compile(r"_*(sig)?setjmp|llvm\.eh\.sjlj\.setjmp|(get|swap)context|vfork")


class Callees(NamedTuple):
    """What a library's calls may reach, besides what they name and what is known of every library."""

    targets: Sequence[str] = ()  # the functions whose address is taken
    allocators: Sequence[Allocator] = ()  # the user's own


class Calls:
    def __init__(self, module: ModuleText, operands: Operands, callees: Callees) -> None:
        self.module, self.operands, self.b, self.allocators = module, operands, operands.b, callees.allocators
        self.targets = [name for name in callees.targets if name in module.entities]
        self.type_ids: dict[str, int] = {}

    def type_id(self, name: str) -> int:
        """The number by which this function's handlers know a type of exception."""
        return self.type_ids.setdefault(name, len(self.type_ids) + 1)

    def read(self, line: Cursor, catching: bool) -> tuple[list[Value], Value | None]:
        """The results, and the exception if the call may throw one and that is wanted."""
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
        if callee is None:
            expanded = expand_assembly(self.b, assembly, args, abi)
            if expanded is None:
                expanded = self.b.emit(
                    "call", _flat(args), scalars(result.type), callee=ASSEMBLY, abi=abi, asm=assembly
                )
            return expanded, None
        if catching and "nounwind" not in self.module.attributes(line.text):
            *values, thrown = self.through(callee, args, abi, strings, catching=True)
            return values, None if isinstance(thrown, Const) else thrown
        values = self.through(callee, args, abi, strings)
        if isinstance(callee, Symbol) and callee.name.startswith(("llvm.memcpy", "llvm.memmove", "llvm.memset")):
            self.b.region.ops[-1].attrs |= _copy_evidence(line.text, self.module)
        return values, None

    def through(
        self,
        callee: Value,
        args: list[list[Value]],
        abi: Prototype,
        strings: Sequence[str] = (),
        catching: bool = False,
    ) -> list[Value]:
        """Calls whatever function an address holds. If it is `catching`, the exception or null is a last result."""
        if isinstance(callee, Symbol):
            return self.direct(Call(callee.name, args, abi, strings, self.through), catching)

        def choose(candidates: list[str]) -> list[Value]:
            if not candidates:
                return self.emit(INDIRECT, [callee, *_flat(args)], abi, catching)
            first = symbol(candidates[0])
            return self.b.branch(
                self.b.compare("eq", callee, first),
                lambda: self.through(first, args, abi, strings, catching),
                lambda: choose(candidates[1:]),
            )

        return choose([name for name in self.targets if self.module.prototype(name).shape == abi.shape])

    def direct(self, call: Call, catching: bool) -> list[Value]:
        b, entity, no_exception = self.b, self.module.entities[call.name], [const(PTR, 0)] * catching
        if call.name.startswith(TYPE_ID):
            return [const(I32, self.type_id(getattr(call.args[0][0], "name", ""))), *no_exception]
        if not entity.defined and (expanded := self.expand(call)) is not None:
            return expanded + no_exception
        if _SWITCHES_STACKS.fullmatch(call.name):
            raise NotDifferentiable(f"`{call.name}` is not supported", "Return an error code instead", b.location)
        args = list(call.args)
        for index, param in enumerate(call.abi.params):
            if param.has("byval"):  # the callee's own copy, made where a derivative can see it
                text = next(attribute for attribute in param.attributes if attribute.startswith("byval"))
                size = self.module.cursor(text[6:-1]).type().stride
                args[index] = [b.op("alloca", size, type=PTR, align=64, argument=True)]
                b.emit("copy", [*args[index], *call.args[index], b.add(size, 0)], disjoint=True)
        attributes, name = self.module.attributes(entity.heading) + entity.heading, unquote(call.name)
        own = () if entity.defined else self.allocators  # one with a body is differentiated like any other function
        attrs: dict[str, Any] = {
            "reads_only": bool(re.search(r"memory\((none|read|argmem: read)\)", attributes)),
            "readonly": () if entity.defined else _readonly(entity.heading),
            "allocator": next((known._replace(opaque=True) for known in own if known.name == name), None),
            "deallocator": next((known for known in own if known.free == name), None),
        }
        self.check_allocator(call, attrs["allocator"], attrs["deallocator"])
        # A derivative needs more memory than its function, so running out of it is never the program's to handle.
        throws = "nounwind" not in attributes and not (attrs["allocator"] or attrs["deallocator"] or allocator(name))
        return self.emit(call.name, _flat(args), call.abi, catching and throws, **attrs) + no_exception * (not throws)

    def check_allocator(self, call: Call, gives: Allocator | None, takes: Allocator | None) -> None:
        kinds = dict(enumerate(type(param.type) for param in call.abi.params))
        sized = not gives or (call.abi.result.type == PTR and all(kinds.get(index) is Int for index in gives.factors))
        if not sized or (takes and kinds.get(takes.block) is not Ptr):
            cause = f"`{unquote(call.name)}` does not take the arguments that `{gives or takes}` says"
            raise SignatureError(cause, "Count its arguments from 0", self.b.location)

    def expand(self, call: Call) -> list[Value] | None:
        known = expand_integers(self.b, call) or expand_allocator(self.b, call.name, _flat(call.args))
        return known or expand(self.b, call)

    def emit(self, callee: str, args: list[Value], abi: Prototype, catching: bool, **attrs: Any) -> list[Value]:
        types = scalars(abi.result.type) + [PTR] * catching
        return self.b.emit("call", args, types, callee=callee, abi=abi, unwinds=catching, **attrs)


def _copy_evidence(text: str, module: ModuleText) -> dict[str, Any]:
    """How the two ends of a copy are aligned, and what an `enzyme_type` attribute says that it moves."""
    operands = text.partition("(")[2].partition(", i")[0].split(", ptr")
    aligns = tuple(int(found[1]) if (found := re.search(r"\balign (\d+)", operand)) else 1 for operand in operands)
    declared = behind(annotation(text + module.attributes(text)))
    return {"aligns": aligns} | ({"declared": declared} if declared else {})


def _readonly(heading: str) -> tuple[int, ...]:
    """The positions of the pointers that a declaration promises not to write through."""
    params = re.sub(r"\([^()]*\)(?=.*\))", "", heading.partition("@")[2].partition("(")[2]).split(",")
    return tuple(index for index, param in enumerate(params) if " readonly" in param)


def _flat(args: list[list[Value]]) -> list[Value]:
    return [*arg for arg in args]
