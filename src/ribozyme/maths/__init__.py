"""Elementary functions as formulas that work lane by lane, with no branch, table or call, for floats and doubles.

`approximations(features)` gives the formulas for a processor, by opcode. Each takes its arguments as terms of one type
and returns the result and `hard`: None, or a condition that holds for the rare arguments whose result is not to be
trusted, which the scalar function must compute. Zero is never hard. For all other arguments NaN, infinities, signed
zeros and subnormals mean what they do in C.

The formulas need a fused multiply-add, and must not be given fast-math flags. With AVX-512 some use `ldexp`, whose
second argument is an i32.
"""

from collections.abc import Callable
from functools import partial

from . import circular, error_function, exponential, gamma, hyperbolic, logarithm, powers
from .floats import Approximation


def approximations(features: frozenset[str]) -> dict[str, Callable[..., Approximation]]:
    """`features` are LLVM's names for what the processor has, with no sign: "avx512f", "neon"."""
    scale = exponential.scale_at_once if "avx512f" in features else exponential.scale_in_halves
    return {
        "exp": partial(exponential.exp, scale),
        "exp2": partial(exponential.exp2, scale),
        "exp10": partial(exponential.exp10, scale),
        "expm1": exponential.expm1,
        "log": logarithm.log,
        "log2": logarithm.log2,
        "log10": logarithm.log10,
        "log1p": logarithm.log1p,
        "pow": partial(powers.pow, scale),
        "cbrt": powers.cbrt,
        "hypot": powers.hypot,
        "sin": circular.sin,
        "cos": circular.cos,
        "tan": circular.tan,
        "asin": circular.asin,
        "acos": circular.acos,
        "atan": circular.atan,
        "atan2": circular.atan2,
        "sinh": hyperbolic.sinh,
        "cosh": hyperbolic.cosh,
        "tanh": hyperbolic.tanh,
        "asinh": hyperbolic.asinh,
        "acosh": hyperbolic.acosh,
        "atanh": hyperbolic.atanh,
        "erf": error_function.erf,
        "erfc": partial(error_function.erfc, scale),
        "lgamma": gamma.lgamma,
        "digamma": gamma.digamma,
    }
