"""Reads one function, instruction by instruction."""

import builtins
import re
from collections.abc import Iterator
from itertools import chain

from ..errors import NotDifferentiable
from ..graphs import reachable
from ..ir import F32, F64, I1, I32, I64, PTR, Builder, Float, Int, Ptr, Region, Scalar, Value, const, undef
from ..ir.nodes import integer
from ..ir.opcodes import ARITHMETIC, CASTS, INTEGER
from ..ir.types import Struct, Type, Vector, leaves
from ..llvm.syntax import Cursor
from ..llvm.text import NAME, ModuleText
from .calls import Callees, Calls
from .exceptions import RAISE, successors
from .graph import Block, Edge, Graph
from .operands import Operands, scalars

_LABEL = re.compile(rf"^({NAME}):.*\n", re.MULTILINE)
_CONTINUED = re.compile(r"\n {10}(?=to label|cleanup|catch |filter )")
_KEPT_FLAGS = ("nsw", "nuw", "exact", "disjoint", "inbounds", "nusw", "nneg")
_ORDERINGS = ("unordered", "monotonic", "acquire", "release", "seq_cst")
_FLOAT_NAMES = ("float", "double", "long double")


def read_function(module: ModuleText, name: str, callees: Callees, unwinding: bool = False) -> Graph:
    """An `unwinding` function also returns the exception that leaves it, or null."""
    return _Reader(module, callees, unwinding).read(name)


class _Reader:
    def __init__(self, module: ModuleText, callees: Callees, unwinding: bool) -> None:
        self.module, self.b, self.unwinding = module, Builder(), unwinding
        self.operands = Operands(self.b)
        self.calls = Calls(module, self.operands, callees)
        self.blocks: dict[str, Block] = {}
        self.targets: list[Block] = []  # those of the block that is being read
        self.exit = Block()
        self.phis: dict[Block, list[tuple[Type, Cursor, dict[str, int]]]] = {}
        self.in_entry = True

    def read(self, name: str) -> Graph:
        entity = self.module.entities[name]
        prototype, names = self.module.cursor(entity.heading).prototype()
        for param, given in zip(prototype.params, names):
            self.operands.named[given] = [Value(type) for type in scalars(param.type)]
        params = [*self.operands.named[given] for given in names]
        self.exit.body.params = [Value(type) for type in scalars(prototype.result.type) + [PTR] * self.unwinding]

        first, *rest = _LABEL.split(_CONTINUED.sub(" ", entity.text[len(entity.heading) + 1 : -1]))
        texts = {f"%{sum(given[1:].isdigit() for given in names)}": first} if first.strip() else {}
        texts |= {f"%{label}": text for label, text in zip(rest[::2], rest[1::2])}
        following = successors(texts, self.unwinding)
        # Each block comes after one of its predecessors, and so after all the blocks that define its operands.
        for label in reachable(list(texts)[:1], following.__getitem__):
            self.blocks[label] = Block(Region([Value(PTR)] * (" = landingpad " in texts[label])))
        pieces: dict[str, list[Block]] = {}
        for label, block in self.blocks.items():
            self.targets = [self.blocks[target] for target in following[label]]
            pieces[label] = self.block(block, filter(None, texts[label].split("\n")))
            self.in_entry = False
        for label, (*_, last) in pieces.items():
            with self.b.inside(last.body):
                self.connect(label, last)
        return Graph(name, params, [*chain(*pieces.values()), self.exit], self.exit)

    def block(self, block: Block, lines: Iterator[str]) -> list[Block]:
        """Reads a block, which is cut after each call that may leave the function by an exception."""
        pieces = [block]
        for piece in pieces:
            with self.b.inside(piece.body):
                for text in lines:
                    if thrown := self.instruction(self.module.cursor(text), piece):
                        pieces.append(Block())
                        self.fork(piece, thrown, self.escape(thrown), pieces[-1])
                        break
        return pieces

    def fork(self, block: Block, thrown: Value, caught: Edge, otherwise: Block) -> None:
        block.condition, block.location = self.b.compare("ne", thrown, 0), self.b.location
        block.edges = [caught, Edge(otherwise, [])]

    def escape(self, thrown: Value) -> Edge:
        return Edge(self.exit, [*(undef(result.type) for result in self.exit.body.params[:-1]), thrown])

    def connect(self, label: str, block: Block) -> None:
        for target, values in block.edges:
            for type, line, positions in self.phis.get(target, ()):
                line.at = positions[label]
                values += self.operands.value(line, type)

    def instruction(self, line: Cursor, block: Block) -> Value | None:
        """Returns the exception, if this is a call that may throw one straight out of the function."""
        if place := line.after("!dbg"):
            self.b.location = self.module.location(place) or self.b.location
        name = line.next() if line.tokens[1] == "=" else None
        line.accept("=")
        opcode, thrown = line.next(), None
        if opcode in ("tail", "musttail", "notail"):
            opcode = line.next()
        if opcode in ("br", "ret", "resume", "unreachable"):
            self.terminator(opcode, line, block)
            return None
        if opcode == "phi":
            values = self.phi(line, block)
        elif opcode == "landingpad":
            values = self.landing_pad(line, block.body.params[0])
        elif opcode == "call":
            values, thrown = self.calls.read(line, catching=self.unwinding)
        elif opcode == "invoke":
            values, caught = self.calls.read(line, catching=len(self.targets) > 1)
            block.edges = [Edge(self.targets[0], [])]
            if len(self.targets) > 1:
                caught = caught or const(PTR, 0)
                self.fork(block, caught, Edge(self.targets[1], [caught]), self.targets[0])
        else:
            values = self.operation(opcode, line)
        if name:
            self.operands.named[name] = values
        return thrown

    def terminator(self, opcode: str, line: Cursor, block: Block) -> None:
        block.location = self.b.location
        if opcode == "ret":
            results = [] if line.peek() == "void" else self.operands.typed(line)
            block.edges = [Edge(self.exit, results + [const(PTR, 0)] * self.unwinding)]
        elif opcode == "resume" and self.unwinding:
            block.edges = [self.escape(self.operands.typed(line)[0])]
        elif opcode == "resume":
            self.b.call(RAISE, self.operands.typed(line)[:1], [I32])
        elif opcode == "br":
            block.condition = None if line.peek() == "label" else self.operands.typed(line)[0]
            block.edges = [Edge(target, []) for target in self.targets]

    def landing_pad(self, line: Cursor, exception: Value) -> list[Value]:
        """Only the unwinder knows which clause matches, so the exception is raised again, and caught at once."""
        clauses = [type for word, type in zip(line.tokens, line.tokens[2:]) if word == "catch"]
        if not (types := tuple((type, self.calls.type_id(type[1:])) for type in clauses if type != "null")):
            return [exception, const(I32, 0)]
        return [exception, self.b.emit("call", [exception], [I32, PTR, I32], callee=RAISE, catches=types)[-1]]

    def phi(self, line: Cursor, block: Block) -> list[Value]:
        line.words()
        type, positions = line.type(), {}
        while line.peek() == "[":
            start = line.at + 1
            positions[line.skip()[-2]] = start
            line.accept(",")
        self.phis.setdefault(block, []).append((type, line, positions))
        values = [Value(leaf) for leaf in scalars(type)]
        block.body.params += values
        return values

    def operation(self, opcode: str, line: Cursor) -> list[Value]:
        b, operands = self.b, self.operands
        if opcode in ("atomicrmw", "cmpxchg", "fence"):
            return self.atomic(opcode, line)
        words = line.words() if opcode not in ("indirectbr", "callbr") else []
        flags = " ".join(word for word in words if word in _KEPT_FLAGS)
        if opcode in INTEGER or opcode in ARITHMETIC or opcode in ("icmp", "fcmp"):
            type = line.type()
            pairs = zip(operands.value(line, type), (line.next(), operands.value(line, type))[1])
            if opcode.endswith("cmp"):
                return [b.compare(words[-1], x, y) for x, y in pairs]
            return [b.op(opcode, x, y, flags=flags) for x, y in pairs]
        if opcode in CASTS:
            return operands.cast(line, opcode, flags)
        match opcode:
            case "fneg" | "freeze":
                return [b.op(opcode, x) for x in operands.typed(line)]
            case "getelementptr":
                return operands.address(line, flags)
            case "select":
                conditions, yes, no = self.several(line, 3)
                return [b.select(conditions[i % len(conditions)], *pair) for i, pair in enumerate(zip(yes, no))]
            case "load" | "store":
                return self.access(opcode, line, words)
            case "alloca":
                size = line.type().stride
                count = b.resize(operands.typed(line)[0], I64) if line.accept(",") and line.at_type() else None
                dynamic = not self.in_entry or (count is not None and integer(count) is None)
                align = int(line.after("align") or 16)
                return [b.op("alloca", b.mul(count, size) if count else size, type=Ptr(), align=align, dynamic=dynamic)]
            case "extractvalue" | "insertvalue":
                return self.member(line, inserting=opcode == "insertvalue")
            case "extractelement" | "insertelement" | "shufflevector":
                return self.lanes(opcode, line)
        raise NotDifferentiable(f"the LLVM instruction `{opcode}` is not supported", location=b.location)

    def several(self, line: Cursor, count: int) -> list[list[Value]]:
        return [(self.operands.typed(line), line.accept(","))[0] for _ in range(count)]

    def access(self, opcode: str, line: Cursor, words: list[str]) -> list[Value]:
        b, type = self.b, line.type()
        values = self.operands.value(line, type) if opcode == "store" else []
        line.expect(",")
        (address,), align = self.operands.typed(line), int(line.after("align") or 1)
        if isinstance(type, Vector) and type.element.bits % 8:  # its lanes are packed into one integer
            whole = Int(type.bits)
            if values:
                b.store(address, self.operands.bits(values, 0, whole), align=1)
                return []
            packed = [b.load(whole, address, align=1)]
            return [self.operands.bits(packed, i * type.element.bits, type.element) for i in range(type.count)]
        declared, loaded = self.declared_kind(line, type), []
        ordering = next(word for word in line.tokens[line.at :] if word in _ORDERINGS) if "atomic" in words else None
        for index, (offset, leaf) in enumerate(leaves(type)):
            place = b.offset(address, offset, "inbounds")
            aligned = min(align, offset & -offset or align, leaf.align)
            attrs = {"align": aligned, "volatile": bool(words), "atomic": ordering, "typed": leaf.__class__ is declared}
            if values and declared is Float and leaf in (I32, I64):  # LLVM has folded a reinterpretation into it
                b.store(place, b.cast("bitcast", values[index], F32 if leaf == I32 else F64), **attrs)
            elif values:
                b.store(place, values[index], **attrs)
            else:
                loaded.append(b.load(leaf, place, **attrs))
        return loaded

    def declared_kind(self, line: Cursor, type: Type) -> builtins.type[Scalar] | None:
        """Whether the source accessed an integer, a float or a pointer. Unions and bytes are none of these."""
        if isinstance(type, Int) and ("!range" in line.tokens):
            return Int
        if isinstance(type, Float | Ptr) and "!noundef" in line.tokens and "!tbaa" not in line.tokens:
            return type.__class__  # only a typed access makes that promise
        tag = self.module.items(line.after("!tbaa"))
        names = [item[2:-1] for item in self.module.items(tag[1]) if item.startswith('!"')] if len(tag) > 1 else []
        if not names or names[0] == "omnipotent char":
            return None
        return Float if names[0] in _FLOAT_NAMES else Ptr if re.match(r"p\d+ |.* pointer$", names[0]) else Int

    def member(self, line: Cursor, inserting: bool) -> list[Value]:
        type = line.type()
        values = self.operands.value(line, type)
        new = self.operands.typed(line) if inserting and line.accept(",") else []
        start = 0
        while line.accept(",") and line.peek().isdigit():
            index = int(line.next())
            assert not isinstance(type, Scalar)
            before = type.fields[:index] if isinstance(type, Struct) else [type.element] * index
            start += sum(len(scalars(field)) for field in before)
            type = type.fields[index] if isinstance(type, Struct) else type.element
        end = start + len(scalars(type))
        return values[:start] + new + values[end:] if inserting else values[start:end]

    def lanes(self, opcode: str, line: Cursor) -> list[Value]:
        b = self.b
        if opcode == "shufflevector":
            first, second, mask = self.several(line, 3)
            both = first + second
            return [undef(both[0].type) if (i := integer(lane)) is None else both[i] for lane in mask]
        if opcode == "insertelement":
            vector, (new,), (index,) = self.several(line, 3)
            return [b.select(b.compare("eq", index, i), new, old) for i, old in enumerate(vector)]
        vector, (index,) = self.several(line, 2)
        chosen = vector[0]
        for i, lane in enumerate(vector[1:], 1):
            chosen = b.select(b.compare("eq", index, i), lane, chosen)
        return [chosen]

    def atomic(self, opcode: str, line: Cursor) -> list[Value]:
        """Keeps the instruction as a template. It is refused later if it can reach a derivative."""
        template, args, types = [opcode], list[Value](), list[Scalar]()
        while line.peek() and line.peek()[0] != "!":
            if not line.at_type():
                template.append(line.next())
                continue
            types += scalars(line.type())
            template.append(str(types[-1]))
            if line.peek() != ",":
                template.append(f"{{{len(args)}}}")
                args += self.operands.value(line, types[-1])
        results = {"atomicrmw": types[1:], "cmpxchg": [*types[2:], I1]}.get(opcode, [])
        return self.b.emit("verbatim", args, results, template=" ".join(template).rstrip(" ,"))
