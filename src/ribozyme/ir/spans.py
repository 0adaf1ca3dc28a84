"""Sets of integers of the form {low, low + stride, ..., high}. They stand for the offsets that an address may have."""

from collections.abc import Iterator
from math import gcd, inf
from typing import NamedTuple


class Span(NamedTuple):
    low: float  # a whole number, or infinite
    high: float
    stride: int  # 0 for a single number
    phase: int  # every member is this, modulo the stride

    def plus(self, other: Span) -> Span:
        return span(
            self.low + other.low, self.high + other.high, gcd(self.stride, other.stride), self.phase + other.phase
        )

    def minus(self, other: Span) -> Span:
        return span(
            self.low - other.high, self.high - other.low, gcd(self.stride, other.stride), self.phase - other.phase
        )

    def times(self, factor: int) -> Span:
        if not factor:
            return ZERO
        low, high = sorted((self.low * factor, self.high * factor))
        return span(low, high, abs(self.stride * factor), self.phase * factor)

    def join(self, other: Span) -> Span:
        stride = gcd(self.stride, other.stride, self.phase - other.phase)
        return span(min(self.low, other.low), max(self.high, other.high), stride, self.phase)

    def widen(self, other: Span) -> Span:
        """A join that gives up any bound that moves, so that repeating it comes to an end."""
        low, high, stride, phase = self.join(other)
        return span(low if low == self.low else -inf, high if high == self.high else inf, stride, phase)

    def clip(self, low: float, high: float) -> Span | None:
        low, high = max(self.low, low), min(self.high, high)
        if low > high:
            return None
        clipped = span(low, high, self.stride, self.phase)
        return clipped if low <= clipped.low <= clipped.high <= high else None

    def aligned(self, alignment: int) -> Span:
        """Where the stride says less than an access's alignment does, the multiples of the alignment."""
        if not 0 < self.stride < alignment:
            return self
        return span(-inf, inf, alignment, 0).clip(self.low, self.high) or self

    def wrapped(self) -> Span:
        """What is still known after arithmetic modulo a power of two."""
        stride = self.stride & -self.stride
        return span(-inf, inf, stride, self.phase) if stride else ANY

    def members(self) -> Iterator[int]:
        return iter(range(int(self.low), int(self.high) + 1, self.stride or 1))

    def __str__(self) -> str:
        return f"{self.low}..{self.high}/{self.stride}" if self.stride else str(self.phase)


def span(low: float, high: float, stride: int, phase: int) -> Span:
    if not stride:
        return exactly(phase)
    low = low if low == -inf else low + (phase - low) % stride
    high = high if high == inf else high - (high - phase) % stride
    return exactly(int(low)) if low == high else Span(low, high, stride, phase % stride)


def exactly(number: int) -> Span:
    return Span(number, number, 0, number)


def every(stride: int, count: float = inf) -> Span:
    """The offsets of an array's elements."""
    return span(0, (count - 1) * stride, stride, 0) if stride and count else ZERO


ZERO, ANY = exactly(0), Span(-inf, inf, 1, 0)
