"""Formulas as Python writes them: operators on terms build the IR."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .builder import Builder, Operand
from .nodes import Value, const
from .types import Float, Scalar


@dataclass(frozen=True)
class Term:
    """A value whose operators build IR. Comparisons are of floats, and false for NaN."""

    b: Builder
    value: Value

    def __call__(self, opcode: str, *others: Term | float) -> Term:
        return self._apply(opcode, self, *others)

    def _apply(self, opcode: str, *args: Term | float) -> Term:
        return Term(self.b, self.b.op(opcode, *map(_operand, args)))

    def __neg__(self) -> Term:
        return self("fneg")

    def __abs__(self) -> Term:
        return self("fabs")

    def __add__(self, other: Term | float) -> Term:
        return self("fadd" if isinstance(self.value.type, Float) else "add", other)

    def __sub__(self, other: Term | float) -> Term:
        return self("fsub" if isinstance(self.value.type, Float) else "sub", other)

    def __rsub__(self, other: float) -> Term:
        return self._apply("fsub", other, self)

    def __mul__(self, other: Term | float) -> Term:
        return self("fmul", other)

    def __truediv__(self, other: Term | float) -> Term:
        return self("fdiv", other)

    def __rtruediv__(self, other: float) -> Term:
        return self._apply("fdiv", other, self)

    __radd__, __rmul__ = __add__, __mul__

    def __or__(self, other: Term) -> Term:
        return self("or", other)

    def __and__(self, other: Term) -> Term:
        return self("and", other)

    def __invert__(self) -> Term:
        return Term(self.b, self.b.invert(self.value))

    def __lt__(self, other: Term | float) -> Term:
        return self.test("olt", other)

    def __gt__(self, other: Term | float) -> Term:
        return self.test("ogt", other)

    def test(self, predicate: str, other: Term | float) -> Term:
        return Term(self.b, self.b.compare(predicate, self.value, _operand(other)))

    def pick(self, yes: Term | float, no: Term | float) -> Term:
        """Chooses by this condition. One of the two must be a term."""
        return Term(self.b, self.b.select(self.value, _operand(yes), _operand(no)))

    def branch(self, then: Callable[[], Sequence[Term]], otherwise: Callable[[], Sequence[Term]]) -> list[Term]:
        """Like `pick`, but computes only what is chosen."""
        chosen = self.b.branch(self.value, lambda: [t.value for t in then()], lambda: [t.value for t in otherwise()])
        return [Term(self.b, value) for value in chosen]

    def unless(self, condition: Term) -> Term:
        """This term, or zero where the condition holds."""
        return condition.pick(0, self)

    def like(self, other: Term | float) -> Term:
        """An integer or a number, as a float of this term's type."""
        if isinstance(other, Term):
            return Term(self.b, self.b.cast("sitofp", other.value, self.value.type))
        return Term(self.b, const(self.value.type, other))

    def resized(self, type: Scalar) -> Term:
        return Term(self.b, self.b.resize(self.value, type))

    def tied(self, argument: Term, slope: Term | float = 1) -> Term:
        """This term's value, which now also moves with `argument`."""
        type = self.value.type
        slope = slope.resized(type)("detach") if isinstance(slope, Term) else slope
        return self("tie", argument.resized(type), slope)


def _operand(term: Term | float) -> Operand:
    return term.value if isinstance(term, Term) else term
