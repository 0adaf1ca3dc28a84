"""Reads operands, each as the list of its scalars."""

import re
import struct

from ..errors import NotDifferentiable
from ..ir import F32, F64, I64, Builder, Float, Int, Scalar, Symbol, Value, const, undef
from ..ir.nodes import from_bits, integer, symbol
from ..ir.opcodes import CASTS
from ..ir.types import Array, Struct, Type, Vector, leaves, members
from ..llvm.syntax import Cursor
from ..llvm.text import ModuleText


def scalars(type: Type) -> list[Scalar]:
    return [type] if isinstance(type, Scalar) else [leaf for _, leaf in leaves(type)]


class Operands:
    def __init__(self, builder: Builder) -> None:
        self.b = builder
        self.named: dict[str, list[Value]] = {}

    def typed(self, line: Cursor) -> list[Value]:
        return self.value(line, line.type())

    def value(self, line: Cursor, type: Type) -> list[Value]:
        token = line.next()
        if token[0] == "%":
            return self.named[token]
        if token[0] == "@":
            return [symbol(token[1:])]
        if token in ("undef", "poison"):
            return [undef(leaf) for leaf in scalars(type)]
        if token in ("zeroinitializer", "null", "false", "true"):
            return [const(leaf, token == "true") for leaf in scalars(type)]
        if token[0] in "-0123456789" and isinstance(type, Int | Float):
            return [_number(token, type)]
        if token in ("<", "[", "{"):
            packed = token == "<" and line.accept("{")
            items = [self.typed(line) for _ in line.until("}" if packed else {"<": ">", "[": "]", "{": "}"}[token])]
            line.at += packed
            return [*item for item in items]
        if token.startswith('c"'):
            codes = re.findall(r"\\\\|\\\w\w|.", token[2:-1])
            return [const(Int(8), int(code[1:], 16) if len(code) == 3 else ord(code[0])) for code in codes]
        return self.expression(line, token, type)

    def expression(self, line: Cursor, opcode: str, type: Type) -> list[Value]:
        if opcode not in ("splat", "getelementptr", "add", "sub", "xor", *CASTS):
            raise NotDifferentiable(f"the LLVM constant `{opcode}` is not supported", location=self.b.location)
        while not line.accept("("):
            if line.next() == "inrange":
                line.skip()
        if opcode == "splat":
            values = self.typed(line) * len(scalars(type))
        elif opcode == "getelementptr":
            values = self.address(line, "")
        elif opcode in CASTS:
            values = self.cast(line, opcode, "")
        else:
            left, _, right = self.typed(line), line.next(), self.typed(line)
            values = [self.b.op(opcode, x, y) for x, y in zip(left, right)]
        line.expect(")")
        return values

    def address(self, line: Cursor, flags: str) -> list[Value]:
        """Turns `getelementptr` into byte offsets, for each lane."""
        b = self.b
        type, _, pointers = line.type(), line.next(), self.typed(line)
        type, exact = Array(0, type), "nsw" if "inbounds" in flags or "nusw" in flags else ""
        while line.accept(",") and line.peek()[0] != "!":
            indices = self.typed(line)
            if isinstance(type, Struct):
                field = integer(indices[0]) or 0
                offsets, type = [const(I64, type.offsets[field])], type.fields[field]
            else:
                assert isinstance(type, Array | Vector)
                type = type.element
                offsets = [b.op("mul", b.resize(i, I64, signed=True), type.stride, flags=exact) for i in indices]  # type: ignore[misc]
            lanes = range(max(len(pointers), len(indices)))
            pointers = [b.offset(pointers[i % len(pointers)], offsets[i % len(offsets)], flags) for i in lanes]
        return pointers

    def cast(self, line: Cursor, opcode: str, flags: str) -> list[Value]:
        values, _, types = self.typed(line), line.expect("to"), scalars(line.type())  # type: ignore[func-returns-value]
        if len(values) == len(types):
            return [self.b.cast(opcode, value, type, flags=flags) for value, type in zip(values, types)]
        return [self.bits(values, index * type.bits, type) for index, type in enumerate(types)]

    def bits(self, lanes: list[Value], start: int, type: Scalar) -> Value:
        """The value of this type that begins `start` bits into a vector."""
        b, width, whole = self.b, lanes[0].type.bits, Int(type.bits)
        result: Value = const(whole, 0)
        for index in range(start // width, (start + type.bits - 1) // width + 1):
            piece, shift = b.as_integer(lanes[index]), index * width - start
            piece = b.resize(b.op("lshr", piece, max(-shift, 0)), whole)
            result = b.op("or", result, b.op("shl", piece, max(shift, 0)))
        return b.cast("bitcast", result, type)


def _number(token: str, type: Int | Float) -> Value:
    if isinstance(type, Int):
        return const(type, int(token))
    if not token.startswith("0x"):
        return const(type, float(token))
    if token[2] == "L":  # the low half comes first
        return from_bits(type, int(token[19:] + token[3:19], 16))
    if type not in (F32, F64):
        return from_bits(type, int(token[3:], 16))
    bits = int(token, 16)  # a float is spelt as the double that equals it
    if type == F64:
        return from_bits(type, bits)
    if bits >> 52 & 0x7FF == 0x7FF:
        return from_bits(type, bits >> 63 << 31 | 0xFF << 23 | (bits >> 29) % (1 << 23))
    return const(type, struct.unpack("<d", bits.to_bytes(8, "little"))[0])


def initial_pointers(module: ModuleText, name: str) -> list[tuple[int, Symbol, int]]:
    """Where a variable's initial value holds the address of a symbol: its offset, the symbol, and what is added."""
    entity = module.entities[name]
    if not entity.references:
        return []
    line, operands = module.cursor(entity.text[len(entity.heading) :]), Operands(Builder())
    found = []

    def visit(offset: int) -> None:
        type = line.type()
        if isinstance(type, Scalar):
            value, addend = operands.value(line, type)[0], 0
            while value.op:
                addend += (integer(value.op.args[1]) or 0) if value.op.opcode in ("ptradd", "add") else 0
                value = value.op.args[0]
            if isinstance(value, Symbol):
                found.append((offset, value, addend))
        elif line.peek() in ("<", "[", "{"):
            brackets = 1 + (isinstance(type, Struct) and type.packed)
            line.at += brackets
            for at, _ in members(type):
                visit(offset + at)
                line.accept(",")
            line.at += brackets
        elif line.next() == "splat":
            line.skip()

    visit(0)
    return found
