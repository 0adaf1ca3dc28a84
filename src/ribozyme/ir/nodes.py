"""Values, operations, regions and functions. All compare by identity; constants and symbols are interned.

Three operations hold regions:

    results = if condition {then} {else}
    trips, finals = loop limit, initials {index, carried -> go_on, nexts}
    guard condition {never returns}

A loop runs while its index is below `limit` (unsigned, so -1 is no limit) and the last trip said `go_on`. Its
arguments, parameters, yields and results line up by position. It is *counted* when `go_on` is always true, and
`entered` says that the limit is never 0. The index of a `downward` loop, which is counted, starts just below the limit.
"""

import itertools
import math
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

from ..errors import Location
from .types import F32, F64, I1, PTR, Float, Scalar

_serials = itertools.count()


class Value:
    __slots__ = ("__weakref__", "op", "serial", "type")

    def __init__(self, type: Scalar, op: Op | None = None) -> None:
        self.type, self.op, self.serial = type, op, next(_serials)  # an order that is the same on every run

    def made_by(self, *opcodes: str) -> Op | None:
        return self.op if self.op and self.op.opcode in opcodes else None


class Const(Value):
    """A bit pattern, or `None` for a value that is undefined."""

    __slots__ = ("bits",)
    bits: int | None

    @property
    def signed(self) -> int:
        bits = self.bits or 0
        return bits - (bits >> (self.type.bits - 1) << self.type.bits)

    @property
    def real(self) -> float:
        """The nearest Python float."""
        type = self.type.lane
        assert isinstance(type, Float)
        bits, fraction, exponent_bits = self.bits or 0, type.fraction, type.exponent_bits
        exponent = bits >> (self.type.bits - 1 - exponent_bits) & ((1 << exponent_bits) - 1)
        mantissa, bias = bits & ((1 << fraction) - 1), (1 << (exponent_bits - 1)) - 1
        if exponent == 2 * bias + 1 or exponent - bias > 1023:
            magnitude = math.nan if mantissa and exponent == 2 * bias + 1 else math.inf
        else:
            magnitude = math.ldexp(bool(exponent) + mantissa / (1 << fraction), max(exponent, 1) - bias)
        return -magnitude if self.signed < 0 else magnitude


class Symbol(Value):
    """The address of a global variable or function. The name is as LLVM spells it, less the `@`."""

    __slots__ = ("name",)
    name: str


_constants: WeakValueDictionary[tuple[Scalar, int | None], Const] = WeakValueDictionary()
_symbols: WeakValueDictionary[str, Symbol] = WeakValueDictionary()


def from_bits(type: Scalar, bits: int | None) -> Const:
    key = (type, bits if bits is None else bits & ((1 << type.bits) - 1))
    if (constant := _constants.get(key)) is None:
        constant = _constants[key] = Const(type)
        constant.bits = key[1]
    return constant


def const(type: Scalar, number: float) -> Const:
    return from_bits(type, _encode(lane, number) if isinstance(lane := type.lane, Float) else int(number))


def undef(type: Scalar) -> Const:
    return from_bits(type, None)


def symbol(name: str) -> Symbol:
    if (found := _symbols.get(name)) is None:
        found = _symbols[name] = Symbol(PTR)
        found.name = name
    return found


def is_undef(value: Value) -> bool:
    return isinstance(value, Const) and value.bits is None


def integer(value: Value) -> int | None:
    """The signed number that a value is known to be."""
    return value.signed if isinstance(value, Const) and value.bits is not None else None


def _encode(type: Float, number: float) -> int:
    if type in (F32, F64):
        return int.from_bytes(struct.pack("<f" if type == F32 else "<d", number), "little")
    exponent_bits, one = type.exponent_bits, 1 << type.fraction
    bias, below = (1 << exponent_bits - 1) - 1, type.bits - 1 - exponent_bits
    infinity = (2 * bias + 1) * one
    if math.isfinite(number):  # the count of floats below it, so that rounding up carries into the exponent
        exponent = max(math.frexp(number)[1] - 1, 1 - bias) if number else 1 - bias
        rank = min((exponent + bias - 1) * one + round(math.ldexp(abs(number), type.fraction - exponent)), infinity)
    else:
        rank = infinity + math.isnan(number) * (one >> 1)
    biased, fraction = divmod(rank, one)
    leading = one if biased and below > type.fraction else 0
    return (math.copysign(1, number) < 0) << type.bits - 1 | biased << below | leading | fraction


TRUE, FALSE = const(I1, 1), const(I1, 0)


class Region:
    __slots__ = ("ops", "params", "yields")

    def __init__(self, params: Iterable[Value] = (), ops: Iterable[Op] = (), yields: Iterable[Value] = ()) -> None:
        self.params, self.ops, self.yields = list(params), list(ops), list(yields)

    def walk(self, guards: bool = True) -> Iterator[Op]:
        """Every operation inside, in program order, each before the contents of its own regions."""
        stack = self.ops[::-1]
        while stack:
            op = stack.pop()
            yield op
            if op.regions and (guards or op.opcode != "guard"):
                for region in reversed(op.regions):
                    stack.extend(reversed(region.ops))

    def regions(self) -> Iterator[Region]:
        """This region and all those inside it, outermost first."""
        yield self
        for op in self.walk():
            yield from op.regions

    def own_values(self) -> Iterator[Value]:
        yield from self.params
        for op in self.ops:
            yield from op.results

    def defined(self) -> set[Value]:
        return {value for region in self.regions() for value in region.own_values()}

    def uses(self) -> Iterator[tuple[Op | None, Value]]:
        """Each use of a value inside, with its operation. A yield has none."""
        for inner in self.regions():
            yield from ((None, value) for value in inner.yields)
            yield from ((op, value) for op in inner.ops for value in op.args)

    def substitute(self, replacements: dict[Value, Value]) -> None:
        for region in self.regions():
            region.yields = [replacements.get(value, value) for value in region.yields]
            for op in region.ops:
                op.args = [replacements.get(value, value) for value in op.args]


class Op:
    __slots__ = ("args", "attrs", "location", "opcode", "regions", "results")

    def __init__(
        self,
        opcode: str,
        args: Iterable[Value] = (),
        types: Iterable[Scalar] = (),
        regions: Sequence[Region] = (),
        attrs: dict[str, Any] | None = None,
        location: Location | None = None,
    ) -> None:
        self.opcode, self.args, self.regions, self.location = opcode, list(args), regions, location
        self.attrs = attrs or {}
        self.results = [Value(type, self) for type in types]

    @property
    def result(self) -> Value:
        return self.results[0]

    @property
    def body(self) -> Region:
        return self.regions[0]

    @property
    def counted(self) -> bool:
        return self.opcode == "loop" and self.body.yields[0] is TRUE

    @property
    def observed(self) -> bool:
        """Whether it is a volatile or atomic access, which must stay as and where it is."""
        return bool(self.attrs.get("volatile") or self.attrs.get("atomic"))

    @property
    def space(self) -> str:
        """Accesses in different spaces never overlap. Within one loop, a space may be known to fall into parts."""
        return str(self.attrs.get("space") or "") and str(self.attrs["space"] + self.attrs.get("part", ""))

    def adopt(self, results: list[Value]) -> None:
        """Takes another operation's place as the maker of these."""
        self.results = results
        for result in self.results:
            result.op = self

    def add_result(self, type: Scalar) -> Value:
        self.results.append(Value(type, self))
        return self.results[-1]

    def carry(self, initial: Value) -> int:
        """Adds a carried value to a loop, unchanged by each trip as yet, and returns its position."""
        self.args.append(initial)
        self.body.params.append(Value(initial.type))
        self.body.yields.append(self.body.params[-1])
        self.add_result(initial.type)
        return len(self.args) - 1

    def clone(self, copies: dict[Value, Value]) -> Op:
        """A deep copy that uses the values in `copies`, to which it adds its own."""
        args = [copies.get(value, value) for value in self.args]
        regions = [clone_region(region, copies) for region in self.regions]
        twin = Op(self.opcode, args, [r.type for r in self.results], regions, dict(self.attrs), self.location)
        copies.update(zip(self.results, twin.results))
        return twin


def clone_region(region: Region, copies: dict[Value, Value]) -> Region:
    params = [Value(param.type) for param in region.params]
    copies.update(zip(region.params, params))
    ops = [op.clone(copies) for op in region.ops]
    return Region(params, ops, [copies.get(value, value) for value in region.yields])


@dataclass(eq=False)
class Function:
    name: str
    body: Region = field(default_factory=Region)
    attributes: str = ""  # in LLVM's spelling
    exported: bool = False
