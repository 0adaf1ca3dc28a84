"""Automatic differentiation of C, C++, Rust and LLVM IR.

lib = ribozyme.load("model.c")
gradient = ribozyme.grad(lib.loss, wrt="x")(x, n)
"""

from .allocator import Allocator
from .api.checking import check
from .api.derivatives import grad, jvp, value_and_grad, vjp
from .api.function import Function
from .api.library import Library, compile, load
from .errors import CompileError, Error, NativeError, NotDifferentiable, SignatureError
from .runtime.objects import Object
from .runtime.values import Handle

__all__ = [
    "Allocator", "CompileError", "Error", "Function", "Handle", "Library", "NativeError", "NotDifferentiable",
    "Object", "SignatureError", "check", "compile", "grad", "jvp", "load", "value_and_grad", "vjp",
]  # fmt: skip
