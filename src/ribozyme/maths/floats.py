"""What all the formulas are made of: the fields of a float, rounding to an integer, and polynomials."""

from collections.abc import Sequence
from typing import NamedTuple

from ..ir import F32, I32, Float, Int
from ..ir.terms import Term
from .coefficients import CONSTANTS, POLYNOMIALS

Approximation = tuple[Term, Term | None]  # the result, and where it is not to be trusted
Number = Term | float


def format_of(x: Term) -> Float:
    assert isinstance(x.value.type, Float)
    return x.value.type


def bias(x: Term) -> int:
    return (1 << format_of(x).exponent_bits - 1) - 1


def by_precision(x: Term, single: float, double: float) -> float:
    return single if x.value.type == F32 else double


def pieces(x: Term, name: str) -> tuple[float, ...]:
    """A constant as a sum of floats of x's type, the largest first."""
    return CONSTANTS[x.value.type][name]


def bits(x: Term) -> Term:
    return Term(x.b, x.b.cast("bitcast", x.value, Int(x.value.type.bits)))


def from_bits(pattern: Term, like: Term) -> Term:
    return Term(like.b, like.b.cast("bitcast", pattern.value, like.value.type))


def flip_sign(x: Term, pattern: Term) -> Term:
    """Negates x if the integer's top bit is set."""
    return from_bits(bits(x)("xor", pattern("and", 1 << x.value.type.bits - 1)), x)


def fma(x: Term, y: Number, z: Number) -> Term:
    return x("fma", y, z)


def at_most(x: Term, limit: float) -> Term:
    """Keeps a NaN, unlike `fmin`, and is one instruction on x86."""
    return (x > limit).pick(limit, x)


def at_least(x: Term, limit: float) -> Term:
    return (x < limit).pick(limit, x)


class Whole(NamedTuple):
    """A small whole number, as a float and in the low bits of an integer whose high bits are of no use."""

    real: Term
    low_bits: Term

    def as_i32(self) -> Term:
        return self.low_bits.resized(I32) - bits(self.real.like(_shift(self.real))).resized(I32)

    def power_of_two(self, offset: int = 0) -> Term:
        """2 ^ (this + offset), which must be a normal number."""
        return with_exponent(self.low_bits + (bias(self.real) + offset), self.real)


def with_exponent(biased: Term, like: Term) -> Term:
    return from_bits(biased("shl", format_of(like).fraction), like)


def _shift(x: Term) -> float:
    """So large that its last bit counts ones, whether a small number is added or taken off."""
    return 1.5 * 2.0 ** format_of(x).fraction


def nearest(x: Term, factor: float) -> Whole:
    """The whole number nearest to a product."""
    shifted = fma(x, factor, _shift(x))
    return Whole(shifted - _shift(x), bits(shifted))


def less_multiple(x: Term, k: Term, step: Sequence[float]) -> Term:
    """x - k * step, where the step is in pieces. Taking off the first is exact if k is the nearest multiple."""
    for piece in step:
        x = fma(k, -piece, x)
    return x


def coefficients(x: Term, name: str) -> tuple[float, ...]:
    return POLYNOMIALS[x.value.type][name]


def polynomial(x: Term, terms: str | Sequence[Number], leading: int = 1) -> Term:
    """Evaluates the fit of that name, or coefficients from the lowest order up.

    Estrin's scheme halves a long chain for the price of one squaring. The `leading` terms, which decide the rounding
    error, are added last and one by one.
    """
    terms = coefficients(x, terms) if isinstance(terms, str) else terms
    if len(terms) - leading > 4:
        pairs = [polynomial(x, terms[at : at + 2]) for at in range(leading, len(terms), 2)]
        terms = [*terms[:leading], polynomial(x * x, pairs, 0)]
    result = last if isinstance(last := terms[-1], Term) else x.like(last)
    for term in reversed(terms[:-1]):
        result = x("fmuladd", result, term)
    return result


def odd_excess(square: Term, name: str) -> Term:
    """f(r) / r - 1 for an odd function. It is +0 at zero, so that r + r * excess keeps the sign of a zero."""
    return fma(square, polynomial(square, name), 0.0)


def odd(r: Term, name: str) -> Term:
    return fma(r, odd_excess(r * r, name), r)
