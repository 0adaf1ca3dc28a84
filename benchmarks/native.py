"""Calls a kernel in a shared library, and builds the plain function that every derivative is measured against."""

import ctypes
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
from problems import Problem

CTYPES = {"int": ctypes.c_int, "long": ctypes.c_long, "double": ctypes.c_double}
ELEMENTS = {np.dtype(np.double): "double", np.dtype(np.intc): "int"}


def c_types(problem: Problem) -> dict[str, str]:
    """The C type of each parameter. The wrapper for Enzyme compiles only if they are the kernel's."""

    def c_type(value: float | np.ndarray) -> str:
        if isinstance(value, np.ndarray):
            return f"const {ELEMENTS[value.dtype]} *"
        return problem.integer if isinstance(value, int) else "double"

    return {name: c_type(value) for name, value in problem.arguments("small").items()}


def bind(library: Path, name: str, types: list[str], result: type | None) -> Callable[..., float]:
    """Passes arrays as bare addresses: NumPy's checked `ndpointer` would charge Enzyme microseconds for each."""
    function = ctypes.CDLL(str(library))[name]
    function.argtypes = [ctypes.c_void_p if c_type.endswith("*") else CTYPES[c_type] for c_type in types]
    function.restype = result
    return lambda *args: function(*[a.ctypes.data if isinstance(a, np.ndarray) else a for a in args])


def plain_function(problem: Problem, folder: Path) -> Callable[..., float]:
    """A C or C++ kernel, by a compiler that no contender had a hand in."""
    library = folder / "plain.so"
    compiler = os.environ.get("CC", "cc") if problem.source.suffix == ".c" else os.environ.get("CXX", "c++")
    flags = ["-O3", "-march=native", "-fno-math-errno", "-fPIC", "-fno-semantic-interposition", "-shared"]
    subprocess.run([compiler, *flags, problem.source, "-o", library, "-lm"], check=True)
    return bind(library, problem.name, list(c_types(problem).values()), ctypes.c_double)
