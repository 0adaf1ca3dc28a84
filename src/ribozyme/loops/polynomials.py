"""Integers and addresses as polynomials in other values, so that two of them can be compared.

Each *term* stands for its value read as a signed number. A test is evaluated in 128 bits, where nothing wraps around.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from math import gcd, prod

from ..ir import I64, Builder, Int, Ptr, Value, const
from ..ir.nodes import FALSE, TRUE

Product = tuple[Value, ...]
_TYPICAL_SIZE, _WIDE = 1000, Int(128)


class Polynomial:
    __slots__ = ("_hash", "parts")

    def __init__(self, parts: Iterable[tuple[Product, int]] = ()) -> None:
        sums: dict[Product, int] = {}
        for product, factor in parts:
            sums[product] = sums.get(product, 0) + factor
        self.parts = {product: factor for product, factor in sums.items() if factor}
        self._hash = 0

    @staticmethod
    def of(item: Polynomial | Value | int) -> Polynomial:
        if isinstance(item, Polynomial):
            return item
        return Polynomial([((item,), 1) if isinstance(item, Value) else ((), item)])

    def __add__(self, other: Polynomial | int) -> Polynomial:
        return Polynomial([*self.parts.items(), *Polynomial.of(other).parts.items()])

    def __neg__(self) -> Polynomial:
        return Polynomial((product, -factor) for product, factor in self.parts.items())

    def __sub__(self, other: Polynomial | int) -> Polynomial:
        return self + -other

    def __mul__(self, other: Polynomial | Value | int) -> Polynomial:
        return Polynomial(
            (tuple(sorted(mine + theirs, key=_serial)), factor * scale)
            for theirs, scale in Polynomial.of(other).parts.items()
            for mine, factor in self.parts.items()
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Polynomial) and self.parts == other.parts

    def __hash__(self) -> int:
        self._hash = self._hash or hash(frozenset(self.parts.items()))
        return self._hash

    def __bool__(self) -> bool:
        return bool(self.parts)

    def __repr__(self) -> str:
        return " + ".join("*".join([str(n), *(f"v{v.serial}" for v in p)]) for p, n in self.parts.items()) or "0"

    @property
    def constant(self) -> int:
        return self.parts.get((), 0)

    @property
    def number(self) -> int | None:
        """What it equals, if it has no terms."""
        return None if any(self.parts) else self.constant

    @property
    def terms(self) -> list[Value]:
        return list(dict.fromkeys(value for product in self.parts for value in product))

    @property
    def pointers(self) -> list[Value]:
        return [value for value in self.terms if isinstance(value.type, Ptr)]

    @property
    def divisor(self) -> int:
        """The largest number that it is sure to be a multiple of."""
        return gcd(*self.parts.values())

    @property
    def typical(self) -> int:
        """A guess at its value, which tells what is worth testing for."""
        return sum(factor * _TYPICAL_SIZE ** len(product) for product, factor in self.parts.items())

    def mapped(self, change: Callable[[int], int]) -> Polynomial:
        return Polynomial((product, change(factor)) for product, factor in self.parts.items())

    def slope(self, term: Value) -> Polynomial | None:
        """How fast it changes with a term. `None` unless it is linear in that."""
        found = [(product, factor) for product, factor in self.parts.items() if term in product]
        if any(product.count(term) > 1 for product, _ in found):
            return None
        return Polynomial((tuple(value for value in product if value is not term), n) for product, n in found)

    def at(self, term: Value, replacement: Polynomial | int) -> Polynomial:
        result = Polynomial()
        for product, factor in self.parts.items():
            part = Polynomial([(tuple(value for value in product if value is not term), factor)])
            for _ in range(product.count(term)):
                part *= replacement
            result += part
        return result

    def lowest(self, limits: Callable[[Value], tuple[int, int]]) -> int:
        """The least that it can be, given the least and the most of each term."""
        total = 0
        for product, factor in self.parts.items():
            ends = [limits(value) for value in product]
            if len(ends) < 2 or all(low >= 0 for low, _ in ends):
                total += factor * prod(end[factor < 0] for end in ends)
            else:
                total -= abs(factor) * prod(max(-low, high) for low, high in ends)
        return total

    def build(self, b: Builder, get: Callable[[Value], Value] = lambda same: same, type: Int = I64) -> Value:
        """The oldest terms are summed first, since those are the likeliest to leave a loop."""

        def number(term: Value) -> Value:
            value = get(term)
            return b.resize(b.as_integer(value) if isinstance(value.type, Ptr) else value, type, signed=True)

        total: Value = const(type, 0)
        for product in sorted(filter(None, self.parts), key=lambda product: product[-1].serial):
            total = b.add(total, reduce(b.mul, [const(type, self.parts[product]), *map(number, product)]))
        return b.add(total, self.constant)

    def address(self, b: Builder, get: Callable[[Value], Value] = lambda same: same) -> Value:
        (base,) = self.pointers
        offset = (self - Polynomial.of(base) - self.constant).build(b, get)
        return b.offset(b.offset(get(base), offset), self.constant)

    @property
    def is_address(self) -> bool:
        """Whether it is one pointer, moved."""
        return len(bases := self.pointers) == 1 and self.slope(bases[0]) == Polynomial.of(1)


def _serial(value: Value) -> int:
    return value.serial


# All must hold, and each holds if any of its polynomials is at least zero.
Tests = dict[tuple[Polynomial, ...], None]


def build_tests(b: Builder, tests: Tests) -> Value:
    # Of those that differ only by a constant, the lowest implies the rest.
    lowest: dict[tuple[Polynomial, ...], list[tuple[int, ...]]] = {}
    for test in tests:
        lowest.setdefault(tuple(p - p.constant for p in test), []).append(tuple(p.constant for p in test))
    passed: Value = TRUE
    for shapes, constants in lowest.items():
        either: Value = FALSE
        for shape, column in zip(shapes, zip(*constants)):
            type = I64 if shape.pointers else _WIDE
            holds = b.compare("sge", (shape + min(column)).build(b, type=type), 0)
            either = b.op("or", b.op("freeze", holds), either)  # a term may be poison on a path that never uses it
        passed = b.op("and", either, passed)
    return passed
