"""Builds and calls a kernel with ribozyme, with Enzyme and with the ordinary C compiler."""

import ctypes
import importlib
import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import numpy as np
from problems import Problem

Gradient = Callable[..., tuple[np.ndarray, ...]]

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
    """The kernel by a compiler that neither contender had a hand in."""
    library = folder / "plain.so"
    flags = ["-O3", "-march=native", "-fno-math-errno", "-fPIC", "-fno-semantic-interposition", "-shared"]
    subprocess.run([os.environ.get("CC", "cc"), *flags, problem.source, "-o", library, "-lm", "-lstdc++"], check=True)
    return bind(library, problem.name, list(c_types(problem).values()), ctypes.c_double)


def import_ribozyme(folder: Path) -> ModuleType:
    """Imported only where it is measured, so that it adds nothing to Enzyme's memory."""
    os.environ["RIBOZYME_CACHE"] = str(folder / "cache")
    return importlib.import_module("ribozyme")


@dataclass(frozen=True)
class Ribozyme:
    name: str = "ribozyme"

    def compile(self, problem: Problem, folder: Path) -> float:
        """Seconds to load the source and take a first gradient. `folder` is new, so the cache is empty."""
        import_ribozyme(folder)  # off the clock
        args = problem.arguments("small").values()
        start = time.perf_counter()
        self.load(problem, folder)(*args)
        return time.perf_counter() - start

    def load(self, problem: Problem, folder: Path) -> Gradient:
        rz = import_ribozyme(folder)
        return rz.grad(rz.load(str(problem.source))[problem.name], wrt=problem.wrt)


@dataclass(frozen=True)
class Enzyme:
    name: str
    fast: bool

    def compile(self, problem: Problem, folder: Path) -> float:
        """Seconds from the source to a shared library."""
        wrapper = folder / f"{self.name}.c"
        wrapper.write_text(enzyme_wrapper(problem))
        command = [Path(__file__).resolve().with_name("enzyme"), wrapper, folder / f"{self.name}.so"]
        start = time.perf_counter()
        subprocess.run(command, env=os.environ | {"ENZYME_FAST": str(int(self.fast))}, check=True)
        return time.perf_counter() - start

    def load(self, problem: Problem, folder: Path) -> Gradient:
        types = c_types(problem)
        positions = [list(types).index(name) for name in problem.wrt]
        function = bind(folder / f"{self.name}.so", "gradient", [*types.values(), *["double *"] * len(positions)], None)

        def gradient(*args: float | np.ndarray) -> tuple[np.ndarray, ...]:
            shadows = tuple(np.zeros(args[position].shape) for position in positions)
            function(*args, *shadows)
            return shadows

        return gradient


def enzyme_wrapper(problem: Problem) -> str:
    """C for `gradient`, which takes the kernel's arguments and then a shadow for each of `wrt`."""
    types = c_types(problem)
    parameters = [f"{c_type} {name}" for name, c_type in types.items()] + [f"double *d_{name}" for name in problem.wrt]
    marked = [f"enzyme_dup, {name}, d_{name}" if name in problem.wrt else f"enzyme_const, {name}" for name in types]
    return f"""\
#include "{problem.source}"

double {problem.name}({", ".join(types.values())});
extern int enzyme_const, enzyme_dup;
void __enzyme_autodiff(void *, ...);

void gradient({", ".join(parameters)}) {{
    __enzyme_autodiff((void *){problem.name}, {", ".join(marked)});
}}
"""


Build = Ribozyme | Enzyme

BUILDS: dict[str, tuple[Build, ...]] = {
    "ribozyme": (Ribozyme(),),
    "enzyme": (Enzyme("enzyme", fast=False), Enzyme("enzyme-fast", fast=True)),
}
