"""Our IR: scalar operations in nested regions, with explicit loop-carried values."""

from .builder import Builder, Operand
from .nodes import Const, Function, Op, Region, Symbol, Value, const, undef
from .opcodes import OPCODES, Effect
from .printer import show
from .types import F32, F64, I1, I8, I32, I64, PTR, Float, Int, Lanes, Ptr, Scalar
from .verify import verify

__all__ = [
    "F32", "F64", "I1", "I8", "I32", "I64", "OPCODES", "PTR", "Builder", "Const", "Effect", "Float", "Function", "Int",
    "Lanes", "Op", "Operand", "Ptr", "Region", "Scalar", "Symbol", "Value", "const", "show", "undef", "verify",
]  # fmt: skip
