"""How LLVM spells each piece of maths."""

from ..ir import Op
from ..ir.types import overload

_RENAMED = {"fmin": "minnum", "fmax": "maxnum", "ftrunc": "trunc"}
_ONLY_IN_LIBM = set(
    """expm1 log1p cbrt hypot asinh acosh atanh erf erfc lgamma tgamma j0 j1 jn y0 y1 yn remainder nextafter
    logb""".split()
)
_LIBM_SUFFIX = {"float": "f", "double": "", "x86_fp80": "l", "fp128": "f128"}


def function_name(op: Op) -> str:
    type = op.result.type
    if op.opcode in _ONLY_IN_LIBM:
        return ("nexttoward" if op.opcode == "nextafter" and op.args[1].type != type else op.opcode) + _LIBM_SUFFIX[
            str(type)
        ]
    overloads = [type, op.args[1].type] if op.opcode in ("powi", "ldexp") else [type]
    return ".".join(["llvm", _RENAMED.get(op.opcode, op.opcode), *map(overload, overloads)])
