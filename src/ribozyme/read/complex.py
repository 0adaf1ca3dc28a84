"""The functions of `complex.h`, and the compiler's own helpers for complex products and quotients.

The library still computes each value. Its derivative is attached with `tie`, from the one complex slope that a
holomorphic function has for each argument.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ..ir import Builder, Value, const
from ..llvm.syntax import Prototype


@dataclass(frozen=True)
class _Library:
    b: Builder
    suffix: str
    abi: Prototype

    def call(self, name: str, *args: Complex) -> Complex:
        abi = Prototype(
            self.abi.result, self.abi.params[: len(self.abi.params) // 2] if self.binary else self.abi.params
        )
        parts = [part for arg in args for part in (arg.re, arg.im)]
        return Complex(
            self,
            *self.b.emit("intrinsic", parts, [parts[0].type] * 2, callee=name, abi=self.abi if len(args) == 2 else abi),
        )

    @property
    def binary(self) -> bool:
        return sum(param.type.stride for param in self.abi.params) > self.abi.result.type.stride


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
    rf"c(?P<function>{'|'.join([*list(_SLOPES)[2:], 'abs', 'arg'])})(?P<suffix>f?)|__(?P<helper>mul|div)[sd]c3"
)


def expand_complex(b: Builder, name: str, args: list[Value], abi: Prototype) -> list[Value] | None:
    """`args` are the real and imaginary parts of each argument in turn."""
    if not (match := _NAME.fullmatch(name)) or len(args) not in (2, 4):
        return None
    function, library = match["function"] or match["helper"], _Library(b, match["suffix"] or "", abi)
    if function in ("abs", "arg"):
        return [b.op("hypot", *args) if function == "abs" else b.op("atan2", *args[::-1])]
    arguments = [Complex(library, *args[at : at + 2]) for at in range(0, len(args), 2)]
    w = library.call(name, *arguments)
    real, imaginary = w.re, w.im
    for z, slope in zip(arguments, _SLOPES[function](w, *arguments)):
        real = tie(b, tie(b, real, z.re, slope.re), z.im, b.op("fneg", slope.im))
        imaginary = tie(b, tie(b, imaginary, z.re, slope.im), z.im, slope.re)
    return [real, imaginary]


def tie(b: Builder, value: Value, argument: Value, slope: Value) -> Value:
    return b.op("tie", value, argument, b.op("detach", slope))
