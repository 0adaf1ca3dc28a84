"""The partial derivatives of each operation, stated once for both modes.

A rule takes the result `y` and the arguments, and gives one entry for each argument: a number, a term, a condition
(slope 1 where it holds, and no dependence where it does not), `None`, or two factors to apply in turn,
since their product may underflow.
"""

from collections.abc import Callable, Sequence
from math import log, pi, sqrt

from ..ir import F32, F64, Const
from ..ir.terms import Term

__all__ = ["PARTIALS", "Term"]

Partial = Term | tuple[Term, Term] | float | None


def _either(first: Term) -> list[Partial]:
    return [first, ~first]


def _larger(y: Term, a: Term, b: Term) -> list[Partial]:
    return _either(~(a.test("olt", b) | a.test("uno", a)))


def _smaller(y: Term, a: Term, b: Term) -> list[Partial]:
    return _either(a.test("olt", b) | b.test("uno", b))


def _remainder(y: Term, a: Term, b: Term) -> list[Partial]:
    return [1, ((y - a) / b)("roundeven")]


def _power(y: Term, x: Term, p: Term) -> list[Partial]:
    known = isinstance(p.value, Const) and 2 * p.value.real % 1 == 0  # which takes only products and a root
    below = x("pow_below", p, y) if x.value.type in (F32, F64) and not known else x("pow", p - 1)
    return [(p * below).unless(p.test("oeq", 0)), (y * x("log")).unless(x.test("oeq", 0))]


def _bessel(opcode: str) -> Callable[..., list[Partial]]:
    def order(n: Term, x: Term) -> Term:
        return Term(x.b, x.b.op(opcode, n.value, x.value, type=x.value.type))

    return lambda y, n, x: [None, (order(n - 1, x) - order(n + 1, x)) * 0.5]


PARTIALS: dict[str, Callable[..., Sequence[Partial]]] = {
    "fadd": lambda y, a, b: [1, 1],
    "fsub": lambda y, a, b: [1, -1],
    "fmul": lambda y, a, b: [b, a],
    "fdiv": lambda y, a, b: [1 / b, (1 / b, -y)],
    "fneg": lambda y, x: [-1],
    "tie": lambda y, value, argument, slope: [1, slope, None],
    "scale": lambda y, d, p, *primal: [p, d],
    **dict.fromkeys(("fma", "fmuladd"), lambda y, a, b, c: [b, a, 1]),
    **dict.fromkeys(("fpext", "fptrunc"), lambda y, x: [1]),
    **dict.fromkeys(("frem", "remainder"), _remainder),
    **dict.fromkeys(("fmax", "maximum", "maximumnum"), _larger),
    **dict.fromkeys(("fmin", "minimum", "minimumnum"), _smaller),
    "fabs": lambda y, x: [1 - x.like(2).unless(x.test("uge", 0))],
    "copysign": lambda y, x, s: [x.like(1)("copysign", x) * x.like(1)("copysign", s), None],
    "nextafter": lambda y, x, to: [1, None],
    "ldexp": lambda y, x, n: [x.like(1)("ldexp", n), None],
    "sqrt": lambda y, x: [(1 / y * 0.5).unless(y.test("oeq", 0))],
    "cbrt": lambda y, x: [1 / (y * y * 3)],
    "hypot": lambda y, a, b: [(1 / y * side).unless(y.test("oeq", 0)) for side in (a, b)],
    "pow": _power,
    "mend": lambda y, *args: [1, *[None] * 6],
    "powi": lambda y, x, n: [(x.like(n) * x("powi", n - 1)).unless(n.test("eq", 0)), None],
    "exp": lambda y, x: [y],
    "exp2": lambda y, x: [y * log(2)],
    "exp10": lambda y, x: [y * log(10)],
    "expm1": lambda y, x: [y + 1],
    "log": lambda y, x: [1 / x],
    "log2": lambda y, x: [(1 / log(2)) / x],
    "log10": lambda y, x: [(1 / log(10)) / x],
    "log1p": lambda y, x: [1 / (x + 1)],
    "sin": lambda y, x: [x("cos")],
    "cos": lambda y, x: [-x("sin")],
    "tan": lambda y, x: [y * y + 1],
    "asin": lambda y, x: [1 / ((1 - x) * (x + 1))("sqrt")],
    "acos": lambda y, x: [-1 / ((1 - x) * (x + 1))("sqrt")],
    "atan": lambda y, x: [1 / (x * x + 1)],
    "atan2": lambda y, a, b: [1 / a("hypot", b) * side / a("hypot", b) for side in (b, -a)],
    "sinh": lambda y, x: [x("cosh")],
    "cosh": lambda y, x: [x("sinh")],
    "tanh": lambda y, x: [1 - y * y],
    "asinh": lambda y, x: [1 / x("hypot", 1)],
    "acosh": lambda y, x: [1 / ((x - 1)("sqrt") * (x + 1)("sqrt"))],
    "atanh": lambda y, x: [1 / ((1 - x) * (x + 1))],
    "erf": lambda y, x: [(-(x * x))("exp") * (2 / sqrt(pi))],
    "erfc": lambda y, x: [(-(x * x))("exp") * (-2 / sqrt(pi))],
    "lgamma": lambda y, x: [x("digamma")],
    "tgamma": lambda y, x: [y * x("digamma")],
    "j0": lambda y, x: [-x("j1")],
    "y0": lambda y, x: [-x("y1")],
    "j1": lambda y, x: [x("j0") - (y / x).unless(x.test("oeq", 0)) - x.like(0.5).unless(x.test("une", 0))],
    "y1": lambda y, x: [x("y0") - y / x],
    "jn": _bessel("jn"),
    "yn": _bessel("yn"),
}
