"""Appends operations to a region, folding what it can and sharing pure operations that are already in scope."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..errors import Location
from .fold import fold
from .nodes import TRUE, Const, Op, Region, Value, const, from_bits
from .opcodes import OPCODES, Effect
from .types import I1, I8, I64, PTR, Float, Int, Lanes, Scalar

Operand = Value | int | float


class Builder:
    def __init__(self, region: Region | None = None, location: Location | None = None) -> None:
        self.region, self.location = region or Region(), location
        self._shared: dict[Hashable, list[Value]] = {}

    def insert(self, op: Op) -> list[Value]:
        """Appends the operation unless something simpler will do, and returns what stands for its results."""
        if OPCODES[op.opcode].effect is Effect.PURE:
            if (simpler := fold(op, self)) is not None:
                return [simpler]
            if (results := self._share(op)) is not op.results:
                return results
        self.region.ops.append(op)
        return op.results

    def keep(self, op: Op) -> None:
        """Appends the operation as it is."""
        if OPCODES[op.opcode].effect is Effect.PURE:
            self._share(op)
        self.region.ops.append(op)

    def _share(self, op: Op) -> list[Value]:
        return self._shared.setdefault((op.opcode, op.result.type, *op.args, *op.attrs.items()), op.results)

    def emit(self, opcode: str, args: Sequence[Value] = (), types: Sequence[Scalar] = (), **attrs: Any) -> list[Value]:
        attrs = {name: value for name, value in attrs.items() if value}
        return self.insert(Op(opcode, args, types, (), attrs, self.location))

    def op(self, opcode: str, *args: Operand, type: Scalar | None = None, **attrs: Any) -> Value:
        """An operation with one result. Numbers, and by default the result, take the first value's type."""
        like = next((arg.type for arg in args if isinstance(arg, Value)), I64)
        return self.emit(opcode, [_coerce(arg, like) for arg in args], [type or like], **attrs)[0]

    @contextmanager
    def inside(self, region: Region) -> Iterator[Region]:
        """Appends to a region that is nested in the current one."""
        outer, known = self.region, len(self._shared)
        self.region = region
        yield region
        self.region = outer
        while len(self._shared) > known:
            self._shared.popitem()

    def add(self, x: Operand, y: Operand) -> Value:
        return self.op("add", x, y)

    def sub(self, x: Operand, y: Operand) -> Value:
        return self.op("sub", x, y)

    def mul(self, x: Operand, y: Operand) -> Value:
        return self.op("mul", x, y)

    def invert(self, condition: Value) -> Value:
        return self.op("xor", condition, 1)

    def compare(self, predicate: str, x: Value, y: Operand) -> Value:
        opcode = "fcmp" if isinstance(x.type.lane, Float) else "icmp"
        return self.op(opcode, x, y, type=x.type.of(I1), predicate=predicate)

    def select(self, condition: Value, yes: Operand, no: Operand) -> Value:
        type = next((arm.type for arm in (yes, no) if isinstance(arm, Value)), I64)
        return self.emit("select", [condition, _coerce(yes, type), _coerce(no, type)], [type])[0]

    def cast(self, opcode: str, value: Value, type: Scalar, **attrs: Any) -> Value:
        return self.op(opcode, value, type=type, **attrs)

    def resize(self, value: Value, type: Scalar, signed: bool = False) -> Value:
        """Converts between two widths of integer, or two of float."""
        if value.type == type:
            return value
        if isinstance(type.lane, Float):
            return self.cast("fptrunc" if type.bits < value.type.bits else "fpext", value, type)
        return self.cast("trunc" if type.bits < value.type.bits else "sext" if signed else "zext", value, type)

    def as_integer(self, value: Value) -> Value:
        opcode = "bitcast" if isinstance(value.type.lane, Float) else "ptrtoint"
        return self.cast(opcode, value, value.type.of(Int(value.type.bits)))

    def offset(self, pointer: Value, bytes: Operand, flags: str = "") -> Value:
        return self.emit("ptradd", [pointer, _coerce(bytes, pointer.type.of(I64))], [pointer.type], flags=flags)[0]

    def load(self, type: Scalar, address: Value, **attrs: Any) -> Value:
        return self.emit("load", [address], [type], **attrs)[0]

    def store(self, address: Value, value: Operand, **attrs: Any) -> None:
        self.emit("store", [address, _coerce(value, I64)], **attrs)

    def zero(self, address: Value, bytes: Operand, **attrs: Any) -> None:
        self.emit("fill", [address, const(I8, 0), _coerce(bytes, I64)], **attrs)

    def alloca(self, bytes: Operand, align: int = 16) -> Value:
        return self.op("alloca", bytes, type=PTR, align=align)

    def splat(self, value: Value, count: int) -> Value:
        """The value in each of so many lanes, unless it has lanes already."""
        if isinstance(value.type, Lanes):
            return value
        type = Lanes(count, value.type)
        return from_bits(type, value.bits) if isinstance(value, Const) else self.op("splat", value, type=type)

    def shuffle(self, first: Value, second: Value | None, picks: Iterable[int]) -> Value:
        """Picks lanes by number from two values of one type, as if they were joined."""
        picks, second = tuple(picks), second or const(first.type, 0)
        return self.op("shuffle", first, second, type=Lanes(len(picks), first.type.lane), picks=picks)

    def lane(self, lanes: Value, number: Operand) -> Value:
        if isinstance(lanes, Const):
            return from_bits(lanes.type.lane, lanes.bits)
        return self.op("lane", lanes, _coerce(number, I64), type=lanes.type.lane)

    def reduce(self, opcode: str, lanes: Value) -> Value:
        """Combines the lanes, in any order."""
        return self.op("reduce", lanes, type=lanes.type.lane, by=opcode)

    def call(self, callee: str, args: Sequence[Operand], types: Sequence[Scalar] = ()) -> list[Value]:
        return self.emit("call", [_coerce(arg, I64) for arg in args], types, callee=callee)

    def structured(self, opcode: str, args: Sequence[Value], types: Sequence[Scalar], *regions: Region) -> Op:
        op = Op(opcode, args, types, regions, location=self.location)
        self.region.ops.append(op)
        return op

    def branch(
        self, condition: Value, then: Callable[[], Sequence[Value]], otherwise: Callable[[], Sequence[Value]]
    ) -> list[Value]:
        arms = Region(), Region()
        for arm, fill in zip(arms, (then, otherwise)):
            with self.inside(arm):
                arm.yields = list(fill())
        return self.structured("if", [condition], [value.type for value in arms[0].yields], *arms).results

    @contextmanager
    def when(self, condition: Value) -> Iterator[None]:
        with self.inside(Region()) as then:
            yield
        self.structured("if", [condition], [], then, Region())

    @contextmanager
    def guard(self, condition: Value) -> Iterator[None]:
        """What is built inside runs if the condition holds, and must not return."""
        with self.inside(Region()) as body:
            yield
            self.emit("unreachable")
        self.structured("guard", [condition], [], body)

    @contextmanager
    def loop(self, limit: Operand = -1, *initials: Value) -> Iterator[Op]:
        """A counted loop whose carried values stay as they are, until its yields are set."""
        body = Region([Value(I64)], [], [TRUE])
        op = Op("loop", [_coerce(limit, I64)], [I64], [body], location=self.location)
        for initial in initials:
            op.carry(initial)
        with self.inside(body):
            yield op
        self.region.ops.append(op)


def _coerce(operand: Operand, type: Scalar) -> Value:
    return operand if isinstance(operand, Value) else const(type, operand)
