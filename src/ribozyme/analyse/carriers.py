"""Follows floats that travel inside other values, such as two in one `i64`, through whatever is done to their bits.

A derivative belongs to a *part*: a float at some byte offset of a value. An ordinary float has one part, itself. A
value that may hold only some of a float's bytes has a *mangled* part, whose meaning only a tag can give, at run time.

Read as an integer, a float's bits are piecewise linear in its value. To drop the lowest of them is only to round, and
to drop more makes a staircase. One *key* bit divides the two, and carries the whole slope, so that the slopes of a
float's pieces add up. A *trace* follows a float from where it entered an integer expression, with the weight that its
bits have now. `0x5fe6e8... - bits / 2` gives a float whose bits move -1/2 as fast.
"""

from collections.abc import Callable, Iterator
from enum import Enum, auto
from math import isnan, nan
from typing import NamedTuple

from ..ir import F32, F64, Const, Float, Op, Scalar, Value
from ..ir.nodes import integer


class Part(NamedTuple):
    value: Value
    offset: int
    type: Scalar | None  # None if it is mangled


class Move(NamedTuple):
    source: Part
    target: Part
    weight: float | None = None  # how fast the target's bits move with the source's, unless they are the same bits
    mask: Value | None = None  # the other operand of a bitwise operation, which decides at run time
    rounded: bool = False  # the source was rounded to an integer, so the weight is by its value and not by its bits


def whole(value: Value) -> Part:
    assert isinstance(value.type, Float)
    return Part(value, 0, value.type)


def mangled(value: Value) -> Part:
    return Part(value, 0, None)


class _Form(Enum):
    INTACT = auto()
    PIECE = auto()  # some of its bytes, unchanged
    COMPUTED = auto()


class _Trace(NamedTuple):
    source: Part
    position: int  # the bit of the value at which the float begins, or would
    form: _Form = _Form.INTACT
    weight: float = 1  # NaN if there is no rule

    @property
    def bits(self) -> int:
        assert self.source.type
        return self.source.type.bits

    @property
    def key(self) -> int:
        return self.position + _KEY_BITS.get(self.bits, 0)

    def fits(self, value: Value) -> bool:
        return 0 <= self.position <= value.type.bits - self.bits

    def cut(self, keeps_key: bool) -> _Trace:
        form = _Form.COMPUTED if self.form is _Form.COMPUTED else _Form.PIECE
        return self._replace(form=form, weight=self.weight if keeps_key else 0)

    def times(self, factor: float) -> _Trace:
        weight = self.weight and factor and self.weight * factor
        return self._replace(form=_Form.COMPUTED, weight=weight if abs(weight) <= _STEEPEST else nan)


RESIZES = ("bitcast", "trunc", "zext", "sext", "ptrtoint", "inttoptr")
SHIFTS, BITWISE = ("shl", "lshr", "ashr"), ("and", "or", "xor")
_IGNORE_BITS = ("icmp", "fcmp", "ptradd", "fptosi", "fptoui", "detach")
_FLOAT_OF = {32: F32, 64: F64}
_KEY_BITS = {32: 7, 64: 31}
_STEEPEST = 16  # a larger weight belongs to a hash


class Carriers:
    def __init__(self, parts: Callable[[Value], list[Part]], floats: set[Scalar]) -> None:
        """`floats` are the types of float that the program has."""
        self._parts, self._floats = parts, floats
        self.traces: dict[Value, list[_Trace]] = {}

    def moves(self, op: Op) -> list[Move]:
        """Where a pure operation, other than a `select`, takes the floats in the bits of its arguments."""
        result = op.result
        if op.opcode in ("sitofp", "uitofp"):
            return list(self._converted(op.args[0], result))
        if op.opcode in _IGNORE_BITS or (isinstance(result.type, Float) and op.opcode != "bitcast"):
            return []
        incoming = [
            (index, trace)
            for index, arg in enumerate(op.args)
            if op.opcode == "bitcast" or not isinstance(arg.type, Float)
            for trace in self._of(arg)
        ]
        made = list(_from_rounding(op.args[0], result)) if isinstance(result.type, Float) else []
        if not incoming:
            return made
        if len(op.results) > 1:
            return [Move(trace.source, mangled(each)) for _, trace in incoming for each in op.results]
        stepped = [_step(op, index, trace) if trace.source.type else trace for index, trace in incoming]
        if None in stepped:
            self.traces.pop(result, None)
            return list(self._masked(op))
        self.traces[result] = _merged(op, [trace for trace in stepped if trace])
        found = [move for trace in self.traces[result] if (move := _arrival(trace, result))]
        if isinstance(result.type, Float) and any(not move.target.type for move in found):
            found.append(Move(mangled(result), whole(result)))
        return found + made

    def _of(self, value: Value) -> list[_Trace]:
        if value in self.traces:
            return self.traces[value]
        return [_Trace(part, 8 * part.offset) for part in self._parts(value)]

    def _converted(self, number: Value, result: Value) -> Iterator[Move]:
        traces, type = self._of(number), _FLOAT_OF.get(number.type.bits)
        if type in self._floats and any(not trace.source.type for trace in traces):
            yield Move(mangled(number), Part(number, 0, type))
            traces = [_Trace(Part(number, 0, type), 0)]
        for trace in traces:
            if trace.source.type and trace.weight:
                yield Move(trace.source, whole(result), trace.weight * 2.0**trace.position)

    def _masked(self, op: Op) -> Iterator[Move]:
        for arg, other in (op.args, op.args[::-1]):
            for part in self._parts(arg):
                yield Move(part, part._replace(value=op.result), 1, other)


def _from_rounding(bits: Value, result: Value, weight: int = 1, depth: int = 6) -> Iterator[Move]:
    """The floats that were rounded to integers fine enough to serve as another's bits, as in Schraudolph's `exp`."""
    if not (op := bits.op) or not depth or abs(weight) > 2 << _KEY_BITS.get(result.type.bits, 0):
        return
    if op.opcode in ("fptosi", "fptoui"):
        yield Move(whole(op.args[0]), whole(result), weight, rounded=True)
    elif op.opcode == "shl" and 0 <= (shift := integer(op.args[1]) or -1) < 64:
        yield from _from_rounding(op.args[0], result, weight << shift, depth - 1)
    elif op.opcode in ("add", "sub", "zext", "sext", "trunc", "freeze"):
        for arg, sign in zip(op.args, (1, -1 if op.opcode == "sub" else 1)):
            yield from _from_rounding(arg, result, weight * sign, depth - 1)


def _step(op: Op, index: int, trace: _Trace) -> _Trace | None:
    """What an operation makes of a float in one of its arguments. `None` if a mask decides that at run time."""
    number = integer(op.args[-1]) if index == 0 else None
    match op.opcode:
        case opcode if opcode in RESIZES:
            return _shifted(trace, 0, op.result)
        case opcode if opcode in SHIFTS and number is not None and number >= 0:
            whole_bytes, rest = (number // 8 * 8, 1 << number % 8)
            if opcode == "shl":
                trace = _shifted(trace, whole_bytes, op.result)
                return trace if rest == 1 else trace.times(rest)
            trace = _shifted(trace, -whole_bytes, op.result)
            return trace if rest == 1 else _divided(trace, rest)
        case opcode if opcode in BITWISE:
            return _mask(trace, op, op.args[1 - index])
        case "add" | "sub":
            return trace.times(-1 if op.opcode == "sub" and index else 1)
        case "mul" if number is not None:
            return trace.times(number)
        case "udiv" | "sdiv" if number:
            return _divided(trace, number)
    return trace.times(nan)


def _shifted(trace: _Trace, bits: int, result: Value) -> _Trace:
    moved = trace._replace(position=trace.position + bits)
    if not -moved.bits < moved.position < result.type.bits:
        return moved.times(0)
    return moved if moved.fits(result) else moved.cut(keeps_key=0 <= moved.key < result.type.bits)


def _divided(trace: _Trace, divisor: int) -> _Trace:
    return trace.times(1 / divisor if abs(divisor) <= 2**trace.key else 0)


def _mask(trace: _Trace, op: Op, other: Value) -> _Trace | None:
    zeros, ones = known_bits(other)
    keeps, erases = {"and": (ones, zeros), "or": (zeros, ones), "xor": (zeros, 0)}[op.opcode]
    if op.opcode == "or" and "disjoint" in op.attrs.get("flags", ""):  # it is a sum
        keeps, erases = -1, 0
    window = _ones(other.type) & ((1 << trace.position + trace.bits) - 1) & -(1 << max(trace.position, 0))
    key = window & 1 << trace.key if trace.key >= 0 else 0
    if keeps & window == window:
        return trace
    if erases & window == window:
        return trace.times(0)
    rounds = keeps & key and trace.fits(op.result) and keeps >> trace.position + trace.bits - 1 & 1
    if _is_bytewise(keeps & window) and (keeps | erases) & window == window and not rounds:
        return trace.cut(bool(keeps & key))
    if keeps & key or erases & key or not trace.weight:
        return trace.times(bool(keeps & key))
    return None if trace.fits(op.result) and not isnan(trace.weight) else trace.times(nan)


def _merged(op: Op, traces: list[_Trace]) -> list[_Trace]:
    """One trace for each float and position. An `or` completes a float that has its key bit."""
    found: dict[tuple[Part, int], _Trace] = {}
    for trace in traces:
        if not trace.source.type:
            found[trace.source, 0] = trace
        elif trace.weight or trace.form is _Form.PIECE:
            if other := found.get(key := (trace.source, trace.position)):
                trace = trace._replace(weight=trace.weight + other.weight)
            completed = op.opcode == "or" and trace.form is _Form.PIECE and trace.weight and trace.fits(op.result)
            found[key] = trace.times(1) if completed or (other and trace.weight) else trace
    return list(found.values())


def _arrival(trace: _Trace, result: Value) -> Move | None:
    source = trace.source
    if not source.type or trace.form is _Form.PIECE:
        return Move(source, mangled(result))
    if trace.fits(result):
        weight = None if trace.form is _Form.INTACT else trace.weight
        return Move(source, Part(result, trace.position // 8, source.type), weight)
    return Move(source, Part(result, 0, _FLOAT_OF.get(result.type.bits)), nan) if trace.weight else None


def moves_bytes(op: Op) -> bool:
    """Whether the operation does no more than select, place or join whole bytes, given that `or` joins."""
    if op.opcode in SHIFTS:
        return (integer(op.args[1]) or 1) % 8 == 0
    if op.opcode in ("and", "or") and isinstance(mask := op.args[1], Const):
        return _is_bytewise(mask.bits or 0)
    return op.opcode in RESIZES or op.opcode == "or"


def _is_bytewise(mask: int) -> bool:
    return set(mask.to_bytes((mask.bit_length() + 7) // 8)) <= {0, 255}


def known_bits(value: Value, depth: int = 8) -> tuple[int, int]:
    """Masks of the bits that are surely 0, and of those that are surely 1."""
    all_ones = _ones(value.type)
    if isinstance(value, Const):
        return ~(value.bits or 0) & all_ones, value.bits or 0
    if not depth or not (op := value.made_by("zext", "trunc", "shl", "lshr", "and", "or", "select")):
        return 0, 0
    (zeros, ones), *others = (known_bits(arg, depth - 1) for arg in op.args[op.opcode == "select" :])
    match op.opcode, integer(op.args[-1]):
        case (("zext" | "trunc"), _):
            return (zeros | ~_ones(op.args[0].type)) & all_ones, ones & all_ones
        case "shl", int(bits) if 0 <= bits < value.type.bits:
            return ~(~zeros << bits) & all_ones, ones << bits & all_ones
        case "lshr", int(bits) if bits >= 0:
            return (zeros | ~all_ones) >> bits & all_ones, ones >> bits
        case "and", _:
            return zeros | others[0][0], ones & others[0][1]
        case "or", _:
            return zeros & others[0][0], ones | others[0][1]
        case "select", _:
            return zeros & others[0][0], ones & others[0][1]
    return 0, 0


def _ones(type: Scalar) -> int:
    return (1 << type.bits) - 1
