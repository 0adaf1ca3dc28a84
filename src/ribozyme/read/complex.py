"""The functions of `complex.h`, and the compiler's own helpers for complex products and quotients.

The library still computes each value. Its derivative is attached with `tie`, from the one complex slope that a
holomorphic function has for each argument.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf, log

from ..ir import Builder, Float, Value, const
from ..ir.terms import Term
from ..ir.types import F80, Vector
from ..llvm.syntax import Prototype, Typed


@dataclass(frozen=True)
class _Library:
    b: Builder
    suffix: str
    result: Typed  # a pair, or a vector of two floats that is passed in the same way

    def call(self, name: str, *args: Complex) -> Complex:
        """Two long doubles lie on the stack just as a copy of their pair would."""
        parts = [part for arg in args for part in (arg.re, arg.im)]
        packed = isinstance(self.result.type, Vector) and not name.startswith("__")
        abi = Prototype(self.result, (self.result,) * len(args) if packed else tuple(Typed(p.type) for p in parts))
        return Complex(self, *self.b.emit("intrinsic", parts, [parts[0].type] * 2, callee=name, abi=abi))


@dataclass(frozen=True)
class Complex:
    library: _Library
    re: Value
    im: Value

    def __call__(self, function: str) -> Complex:
        return self.library.call(f"c{function}{self.library.suffix}", self)

    def _like(self, other: Complex | float) -> Complex:
        if isinstance(other, Complex):
            return other
        return Complex(self.library, const(self.re.type, other), const(self.re.type, 0))

    def __neg__(self) -> Complex:
        return Complex(self.library, *(self.library.b.op("fneg", part) for part in (self.re, self.im)))

    def __add__(self, other: Complex | float) -> Complex:
        op, z = self.library.b.op, self._like(other)
        return Complex(self.library, op("fadd", self.re, z.re), op("fadd", self.im, z.im))

    def __mul__(self, other: Complex | float) -> Complex:
        op, z = self.library.b.op, self._like(other)
        real = op("fsub", op("fmul", self.re, z.re), op("fmul", self.im, z.im))
        return Complex(self.library, real, op("fadd", op("fmul", self.re, z.im), op("fmul", self.im, z.re)))

    def inverse(self) -> Complex:
        """Divides by the modulus twice, since its square may overflow."""
        op = self.library.b.op
        size = op("hypot", self.re, self.im)
        return Complex(
            self.library, *(op("fdiv", op("fdiv", part, size), size) for part in (self.re, op("fneg", self.im)))
        )


# The slopes, from the result `w` and the arguments. Those of inverse functions use `w`, so as to keep to its branch.
_SLOPES: dict[str, Callable[..., Sequence[Complex]]] = {
    "mul": lambda w, a, b: [b, a],
    "div": lambda w, a, b: [b.inverse(), -w * b.inverse()],
    "pow": lambda w, z, p: [p * w * z.inverse(), w * z("log")],
    "exp": lambda w, z: [w],
    "log": lambda w, z: [z.inverse()],
    "log10": lambda w, z: [z.inverse() * (1 / log(10))],
    "sqrt": lambda w, z: [w.inverse() * 0.5],
    "sin": lambda w, z: [z("cos")],
    "cos": lambda w, z: [-z("sin")],
    "tan": lambda w, z: [w * w + 1],
    "sinh": lambda w, z: [z("cosh")],
    "cosh": lambda w, z: [z("sinh")],
    "tanh": lambda w, z: [-w * w + 1],
    "asin": lambda w, z: [w("cos").inverse()],
    "acos": lambda w, z: [-w("sin").inverse()],
    "atan": lambda w, z: [(z * z + 1).inverse()],
    "asinh": lambda w, z: [w("cosh").inverse()],
    "acosh": lambda w, z: [w("sinh").inverse()],
    "atanh": lambda w, z: [(-z * z + 1).inverse()],
}
_NAME = re.compile(
    rf"c(?P<function>{'|'.join([*list(_SLOPES)[2:], 'abs', 'arg', 'proj'])})(?P<suffix>[fl]?)"
    r"|__(?P<helper>mul|div)[sdx]c3"
)


def expand_complex(b: Builder, name: str, args: list[Value], abi: Prototype) -> list[Value] | None:
    """`args` are the real and imaginary parts of each argument in turn, or for long doubles the address of each."""
    if not (match := _NAME.fullmatch(name)):
        return None
    if all(param.has("byval") for param in abi.params):
        args = [b.load(F80, b.offset(pair, at)) for pair in args for at in (0, F80.stride)]
    if len(args) not in (2, 4) or not all(isinstance(arg.type, Float) for arg in args):
        return None
    function, library = match["function"] or match["helper"], _Library(b, match["suffix"] or "", abi.result)
    if function in ("abs", "arg"):
        return [b.op("hypot", *args) if function == "abs" else b.op("atan2", *args[::-1])]
    if function == "proj":
        x, y = (Term(b, arg) for arg in args)
        infinite = abs(x).test("oeq", inf) | abs(y).test("oeq", inf)
        return [infinite.pick(inf, x).value, infinite.pick(y.like(0)("copysign", y), y).value]
    arguments = [Complex(library, *args[at : at + 2]) for at in range(0, len(args), 2)]
    w = library.call(name, *arguments)
    real, imaginary = Term(b, w.re), Term(b, w.im)
    for z, slope in zip(arguments, _SLOPES[function](w, *arguments)):
        x, y, p, q = (Term(b, part) for part in (z.re, z.im, slope.re, slope.im))
        real, imaginary = real.tied(x, p).tied(y, -q), imaginary.tied(x, q).tied(y, p)
    return [real.value, imaginary.value]
