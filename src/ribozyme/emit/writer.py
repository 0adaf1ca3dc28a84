"""Writes lowered functions as LLVM's text.

Each access has a *space*, and accesses in different spaces never overlap: memory classes, their shadows, and each value
on the tape. LLVM is told so through alias tags of our own.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import count

from ..ir import I1, I32, I64, Const, Float, Function, Lanes, Op, Ptr, Region, Scalar, Symbol, Value, const, undef
from ..ir.nodes import FALSE, from_bits, integer
from ..ir.opcodes import ARITHMETIC, CASTS, INDIRECT, INTEGER
from ..ir.types import VOID, Struct, Type, Vector, members, overload
from ..llvm.syntax import Prototype, Typed
from . import maths

_PURE = "memory(none) nounwind willreturn"
_PAD, _PERSONALITY = "{ ptr, i32 }", "__gxx_personality_v0"
_FIRST_METADATA = 100_000_000  # beyond the numbers that any module's own text uses


class ModuleWriter:
    def __init__(self, declared: Collection[str] = ()) -> None:
        """`declared` are the symbols that the rest of the module has already."""
        self.declared, self.declarations = declared, dict[str, str]()
        self.ours: set[str] = set()
        self.spaces: dict[str, int] = {}
        self.nodes = [f'!{_FIRST_METADATA} = !{{!"ribozyme"}}']

    def write(self, functions: Sequence[Function]) -> str:
        self.ours = {function.name for function in functions if not function.exported}
        lines = [_FunctionWriter(self).write(function) for function in functions]
        lines += [text for name, text in self.declarations.items() if name not in self.declared]
        return "\n".join([*lines, *self.nodes, ""])

    def declare(self, name: str, abi: Prototype, attributes: str = "") -> None:
        self.declarations.setdefault(name, f"declare {abi.returns} @{name}({abi.param_types()}) {attributes}")

    def node(self, members: str, distinct: bool = False) -> int:
        """A new piece of metadata. One that is distinct begins with itself."""
        number = _FIRST_METADATA + len(self.nodes)
        self.nodes.append(
            f"!{number} = distinct !{{!{number}, {members}}}" if distinct else f"!{number} = !{{{members}}}"
        )
        return number

    def tag(self, op: Op) -> str:
        if not (space := op.attrs.get("space")):
            return ""
        if space not in self.spaces:
            type = self.node(f'!"space {len(self.spaces)}", !{_FIRST_METADATA}, i64 0')
            self.spaces[space] = self.node(f"!{type}, !{type}, i64 0")
        return f", !tbaa !{self.spaces[space]}"

    def finished_loop(self) -> int:
        """Tells LLVM to spend no time or code on making a loop faster."""
        return self.node('!{!"llvm.loop.isvectorized", i32 1}, !{!"llvm.loop.unroll.disable"}', distinct=True)


def _packed(types: Sequence[Scalar]) -> Type:
    return VOID if not types else types[0] if len(types) == 1 else Struct(tuple(types))


def _plain_abi(op: Op) -> Prototype:
    return Prototype(Typed(_packed([value.type for value in op.results])), tuple(Typed(arg.type) for arg in op.args))


class _FunctionWriter:
    def __init__(self, module: ModuleWriter) -> None:
        self.module, self.numbers = module, count()
        self.names: dict[Value, str] = {}
        self.allocas: list[str] = []
        self.lines: list[str] = []
        self.block, self.personality = "%entry", ""

    def write(self, function: Function) -> str:
        """A function that is not exported takes the context first.

        One that is may call `context` its first parameter.
        """
        body = function.body
        params = [self.typed(param) for param in body.params]
        self.context = "%context" if not function.exported else self.name(body.params[0]) if params else ""
        self.region(body)
        result = _packed([value.type for value in body.yields])
        self.lines.append(f"ret {result} {self.pack(result, iter(body.yields)) if body.yields else ''}")
        linkage, params = ("", params) if function.exported else ("internal", ["ptr %context", *params])
        heading = f"define {linkage} {result} @{function.name}({', '.join(params)}) {function.attributes}"
        heading += f" {self.personality} {{\nentry:"
        return "\n  ".join([heading, *self.allocas, *self.lines]) + "\n}"

    def name(self, value: Value) -> str:
        if isinstance(value, Symbol):
            return f"@{value.name}"
        if not isinstance(value, Const):
            return self.names.get(value) or self.names.setdefault(value, f"%v{next(self.numbers)}")
        if value.bits is None:
            return "undef"
        if isinstance(value.type, Lanes):
            return f"splat ({self.typed(from_bits(value.type.element, value.bits))})"
        if isinstance(value.type, Ptr):
            return f"inttoptr (i64 {value.signed} to {value.type})" if value.bits else "null"
        if isinstance(value.type, Float):
            return f"bitcast (i{value.type.bits} {value.signed} to {value.type})"
        return str(value.bits if value.type == I1 else value.signed)

    def typed(self, value: Value) -> str:
        return f"{value.type} {self.name(value)}"

    def temporary(self, text: str) -> str:
        self.lines.append(f"{(name := f'%t{next(self.numbers)}')} = {text}")
        return name

    def label(self) -> str:
        return f"%b{next(self.numbers)}"

    def start(self, label: str) -> None:
        self.lines.append(f"{label[1:]}:")
        self.block = label

    def region(self, region: Region) -> None:
        for op in region.ops:
            if op.regions:
                self.loop(op) if op.opcode == "loop" else self.branch(op)
            elif op.opcode == "unreachable":
                self.lines.append("unreachable")
                self.start(self.label())
            elif op.opcode == "context":
                self.names[op.result] = self.context
            elif op.opcode == "alloca":
                text = f"{self.name(op.result)} = alloca i8, {self.typed(op.args[0])}, align {op.attrs['align']}"
                (self.lines if op.attrs.get("dynamic") else self.allocas).append(text)
            elif "unwinds" in op.attrs or "catches" in op.attrs:
                self.invoke(op)
            elif (text := self.instruction(op)) and op.results:
                self.unpack(
                    op.attrs["abi"].result.type if "abi" in op.attrs else _plain_abi(op).result.type,
                    self.temporary(text),
                    iter(op.results),
                )
            else:
                self.lines.append(text)

    def branch(self, op: Op) -> None:
        labels, end, ends = [self.label() for _ in op.regions], self.label(), []
        self.lines.append(f"br {self.typed(op.args[0])}, label {labels[0]}, label {[*labels, end][1]}")
        for label, arm in zip(labels, op.regions):
            self.start(label)
            self.region(arm)
            self.lines.append("unreachable" if op.opcode == "guard" else f"br label {end}")
            ends.append(self.block)
        self.start(end)
        for index, result in enumerate(op.results):
            self.lines.append(
                self.phi(result, [(self.name(arm.yields[index]), at) for arm, at in zip(op.regions, ends)])
            )

    def invoke(self, op: Op) -> None:
        """After the callee's results comes the exception, and then the number of its type if some are listed."""
        catches, (returned, caught, end) = op.attrs.get("catches", ()), (self.label() for _ in range(3))
        plain = Op("call", op.args, [r.type for r in op.results[: -2 if catches else -1]], attrs=op.attrs)
        text = self.call(plain, op.attrs["callee"]).replace("call", "invoke", 1)
        text += f" to label {returned} unwind label {caught}"
        whole = f"%t{next(self.numbers)}"
        self.lines.append(f"{whole} = {text}" if plain.results else text)
        self.start(returned)
        if plain.results:
            self.unpack((op.attrs.get("abi") or _plain_abi(plain)).result.type, whole, iter(plain.results))
        self.lines.append(f"br label {end}")
        self.start(caught)
        pad = self.temporary(f"landingpad {_PAD} {''.join(f'catch ptr {type} ' for type, _ in catches)}catch ptr null")
        exception, selector, number = *(self.temporary(f"extractvalue {_PAD} {pad}, {i}") for i in (0, 1)), "0"
        for type, ours in catches:
            theirs = self.temporary(f"call i32 @llvm.eh.typeid.for.p0(ptr {type})")
            number = self.temporary(
                f"select i1 {self.temporary(f'icmp eq i32 {selector}, {theirs}')}, i32 {ours}, i32 {number}"
            )
        self.lines.append(f"br label {end}")
        self.start(end)
        outcomes = [*((self.name(value), "undef") for value in plain.results), ("null", exception), ("0", number)]
        for result, pair in zip(op.results, outcomes):
            self.lines.append(self.phi(result, zip(pair, (returned, caught))))
        self.module.declare(_PERSONALITY, Prototype(Typed(I32), (), fixed=0))
        self.personality = f"personality ptr @{_PERSONALITY}"

    def phi(self, value: Value, sources: Iterable[tuple[str, str]]) -> str:
        return f"{self.name(value)} = phi {value.type} " + ", ".join(f"[{name}, {block}]" for name, block in sources)

    def loop(self, op: Op) -> None:
        body, limit, before, head, end = op.body, self.name(op.args[0]), self.block, self.label(), self.label()
        entered = "true" if op.attrs.get("entered") else self.temporary(f"icmp ne i64 {limit}, 0")
        self.lines.append(f"br i1 {entered}, label {head}, label {end}")
        self.start(head)
        self.lines.append("")
        at, count = len(self.lines) - 1, Value(I64) if op.attrs.get("downward") else body.params[0]
        if count is not body.params[0]:
            self.names[body.params[0]] = self.temporary(
                f"sub i64 {self.temporary(f'add i64 {limit}, -1')}, {self.name(count)}"
            )
        self.region(body)
        following = [self.temporary(f"add nuw nsw {self.typed(count)}, 1"), *map(self.name, body.yields[1:])]
        more = "true" if integer(op.args[0]) == -1 else self.temporary(f"icmp ne i64 {following[0]}, {limit}")
        again = self.temporary(f"and {self.typed(body.yields[0])}, {more}")
        finished = integer(op.args[0]) is None and (op.attrs.get("cold") or op.attrs.get("wide"))
        hint = (
            f", !llvm.loop !{self.module.finished_loop()}"
            if finished or op.attrs.get("rare") or op.attrs.get("finished")
            else ""
        )
        self.lines.append(f"br i1 {again}, label {head}, label {end}{hint}")
        sources = [
            ((first, before), (then, self.block)) for first, then in zip(["0", *map(self.name, op.args[1:])], following)
        ]
        self.lines[at] = "\n  ".join(map(self.phi, [count, *body.params[1:]], sources))
        self.start(end)
        self.lines += map(self.phi, op.results, sources)

    def instruction(self, op: Op) -> str:
        opcode, args, flags = op.opcode, op.args, op.attrs.get("flags", "")
        if opcode in INTEGER or opcode in ARITHMETIC or opcode in ("icmp", "fcmp"):
            return f"{opcode} {op.attrs.get('predicate', flags)} {self.typed(args[0])}, {self.name(args[1])}"
        if opcode in CASTS:
            return f"{opcode} {flags} {self.typed(args[0])} to {op.result.type}"
        if lanewise := self.across_lanes(op):
            return lanewise
        match opcode:
            case "select" | "freeze" | "fneg":
                return f"{opcode} {', '.join(map(self.typed, args))}"
            case "ptradd":
                return f"getelementptr {flags} i8, {self.typed(args[0])}, {self.typed(args[1])}"
            case "load" | "store":
                value, ordering = op.result if opcode == "load" else args[1], op.attrs.get("atomic", "")
                manner = "atomic" if ordering else "volatile" * op.attrs.get("volatile", 0)
                what = value.type if opcode == "load" else self.typed(value)
                align = value.type.stride if ordering else op.attrs.get("align", value.type.align)
                return f"{opcode} {manner} {what}, {self.typed(args[0])} {ordering}, align {align}{self.module.tag(op)}"
            case "copy" | "fill":
                kind = (
                    "memset.p0" if opcode == "fill" else "memcpy.p0.p0" if op.attrs.get("disjoint") else "memmove.p0.p0"
                )
                return self.call(Op("call", [*args, FALSE]), f"llvm.{kind}.i64")
            case "verbatim":
                return str(op.attrs["template"].format(*map(self.name, args)))
            case "call" | "intrinsic":
                return self.call(op, op.attrs["callee"], _PURE * (opcode == "intrinsic"))
        return self.maths(op)

    def across_lanes(self, op: Op) -> str | None:
        args = ", ".join(map(self.typed, op.args))
        match op.opcode:
            case "splat":
                first = self.temporary(f"insertelement {op.result.type} poison, {args}, i64 0")
                picks = f"{op.result.type.of(I32)} zeroinitializer"
                return f"shufflevector {op.result.type} {first}, {op.result.type} poison, {picks}"
            case "steps":
                return self.call(op, f"llvm.stepvector.{overload(op.result.type)}")
            case "compress":
                whole = Op("call", [*op.args, undef(op.result.type)], [op.result.type])
                return self.call(whole, f"llvm.experimental.vector.compress.{overload(op.result.type)}")
            case "shuffle":
                picks = ", ".join(f"i32 {pick}" for pick in op.attrs["picks"])
                return f"shufflevector {args}, {op.result.type.of(I32)} <{picks}>"
            case "lane" | "with_lane":
                return f"{'extract' if op.opcode == 'lane' else 'insert'}element {args}"
            case "reduce":
                by = op.attrs["by"]
                start = [const(op.result.type, -0.0)] * (by == "fadd")
                name = f"llvm.vector.reduce.{by}.{overload(op.args[0].type)}"
                text = self.call(Op("call", [*start, *op.args], [op.result.type]), name)
                return text.replace("call", "call reassoc", 1) if start else text
            case "load" | "store" if len(op.args) > 1 + (op.opcode == "store"):
                return self.masked(op)
        return None

    def masked(self, op: Op) -> str:
        """The lanes that a load leaves out are zero."""
        address, *value, mask = op.args
        type = (value or op.results)[0].type
        scattered = isinstance(address.type, Lanes)
        kind = {"load": "gather", "store": "scatter"}[op.opcode] if scattered else op.opcode
        operands = [*value, address, mask, *[const(type, 0)] * (not value)]
        params = (Typed(v.type, (f"align {op.attrs.get('align', type.align)}",) * (v is address)) for v in operands)
        abi = Prototype(_plain_abi(op).result, tuple(params))
        name = f"llvm.masked.{kind}.{overload(type)}.{overload(address.type)}"
        return self.call(Op("call", operands, attrs={"abi": abi}), name) + self.module.tag(op)

    def maths(self, op: Op) -> str:
        return self.call(op, maths.function_name(op), _PURE).replace("call", f"call {op.attrs.get('flags', '')}", 1)

    def call(self, op: Op, name: str, attributes: str = "") -> str:
        abi, args = op.attrs.get("abi") or _plain_abi(op), iter(op.args)
        if name in self.module.ours:
            return f"call {abi.returns} @{name}({', '.join([f'ptr {self.context}', *map(self.typed, op.args)])})"
        callee = self.name(next(args)) if name == INDIRECT else op.attrs.get("asm") or f"@{name}"
        if callee[0] == "@" and name != INDIRECT:
            self.module.declare(name, abi)
        operands = ", ".join(f"{param} {self.pack(param.type, args)}" for param in abi.params)
        return f"call {abi.returns} ({abi.param_types()}) {callee}({operands}) {attributes}"

    def pack(self, type: Type, values: Iterator[Value]) -> str:
        """Puts scalars together again, for a call or a return."""
        if isinstance(type, Scalar):
            return self.name(next(values))
        whole = "poison"
        for index, (_, member) in enumerate(members(type)):
            how, place = ("insertelement", f"i32 {index}") if isinstance(type, Vector) else ("insertvalue", index)
            whole = self.temporary(f"{how} {type} {whole}, {member} {self.pack(member, values)}, {place}")
        return whole

    def unpack(self, type: Type, whole: str, values: Iterator[Value]) -> None:
        if isinstance(type, Scalar):
            self.names[next(values)] = whole
            return
        for index, (_, member) in enumerate(members(type)):
            how, place = ("extractelement", f"i32 {index}") if isinstance(type, Vector) else ("extractvalue", index)
            self.unpack(member, self.temporary(f"{how} {type} {whole}, {place}"), values)
