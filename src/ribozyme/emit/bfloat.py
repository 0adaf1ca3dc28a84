"""The conversions to `bfloat` that LLVM's code generator calls for. libgcc has them only from version 13."""

from ..ir import F32, I32, Builder, Function, Int, Value
from ..ir.types import F64, F80, FLOATS
from .support import build


def conversions() -> list[Function]:
    sources = {"sf": F32, "df": F64, "xf": F80, "tf": FLOATS["fp128"]}
    functions = [build(f"__trunc{mode}bf2", _narrow, [type]) for mode, type in sources.items()]
    for function in functions:
        function.exported = True
    return functions


def _narrow(b: Builder, x: Value) -> Value:
    """Rounds to `float` by way of an odd last bit, so that rounding again to nearest is not wrong near a tie."""
    single = b.resize(x, F32)
    size, rounded = b.op("fabs", x), b.op("fabs", b.resize(single, x.type))
    bits = b.sub(b.as_integer(single), b.resize(b.compare("ogt", rounded, size), I32))
    bits = b.op("or", bits, b.resize(b.compare("one", rounded, size), I32))
    nearest = b.op("lshr", b.add(b.add(bits, 0x7FFF), b.op("and", b.op("lshr", bits, 16), 1)), 16)
    return b.cast("bitcast", b.resize(b.select(b.compare("uno", x, x), 0x7FC0, nearest), Int(16)), FLOATS["bfloat"])
