"""Differentiates a kernel with ribozyme, with Enzyme and with JAX.

Each is imported only in the process that measures it, so that it adds nothing to the others' memory.
"""

import ctypes
import os
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from native import bind, c_types
from problems import Arguments, Problem
lazy import array_forms
lazy import jax

lazy import ribozyme as rz

CONTENDERS = ("ribozyme", "twin", "enzyme", "jax")  # "twin" is ribozyme on a kernel's twin in C
MODES = ("reverse", "forward")

# For the processes that measure: doubles, and no pools of threads.
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "JAX_PLATFORMS": "cpu",
    "JAX_ENABLE_X64": "1",
    "JAX_CPU_ENABLE_ASYNC_DISPATCH": "0",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1",
}

Arrays = tuple[np.ndarray, ...]  # one for each of `wrt`
Gradient = Callable[[], Arrays]
Pushforward = Callable[[Arrays], Callable[[], tuple[float, float]]]  # from a tangent, a call for the value and slope


@dataclass(frozen=True)
class Ribozyme:
    name: str
    problem: Problem
    folder: Path

    @property
    def cache(self) -> Path:
        return self.folder / f"{self.name}-cache"

    def derivative(self, kind: str) -> Callable:
        os.environ["RIBOZYME_CACHE"] = str(self.cache)
        return getattr(rz, kind)(rz.load(str(self.problem.source))[self.problem.name], wrt=self.problem.wrt)

    def reverse(self, arguments: Arguments) -> Gradient:
        return partial(self.derivative("grad"), *arguments.values())

    def forward(self, arguments: Arguments) -> Pushforward:
        jvp = self.derivative("jvp")
        return lambda tangent: partial(jvp, *arguments.values(), tangent=tangent)


@dataclass(frozen=True)
class Enzyme:
    name: str
    problem: Problem
    folder: Path
    fast: bool

    def library(self, mode: str) -> Path:
        """One for each mode, so that a failure in one leaves the other standing."""
        return self.folder / f"{self.name}-{mode}.so"

    def compile(self, mode: str) -> float:
        """Builds the library, and returns the seconds that it took."""
        wrapper = self.library(mode).with_suffix(self.problem.source.suffix)
        wrapper.write_text(enzyme_wrapper(self.problem, mode))
        command = [Path(__file__).resolve().with_name("enzyme"), wrapper, self.library(mode)]
        start = time.perf_counter()
        run = subprocess.run(
            command, env=os.environ | {"ENZYME_FAST": str(int(self.fast))}, capture_output=True, text=True
        )
        if run.returncode:
            raise RuntimeError(run.stderr.partition("\n")[0])  # The rest can be a whole module of IR.
        return time.perf_counter() - start

    def derivative(self, mode: str) -> Callable:
        if not self.library(mode).exists():
            self.compile(mode)
        types = [*c_types(self.problem).values(), *["double *"] * len(self.problem.wrt)]
        return bind(self.library(mode), "derivative", types, ValueAndSlope if mode == "forward" else None)

    def reverse(self, arguments: Arguments) -> Gradient:
        derivative = self.derivative("reverse")

        def gradient() -> Arrays:
            shadows = tuple(np.zeros(arguments[name].shape) for name in self.problem.wrt)
            derivative(*arguments.values(), *shadows)
            return shadows

        return gradient

    def forward(self, arguments: Arguments) -> Pushforward:
        derivative = self.derivative("forward")

        def jvp(tangent: Arrays) -> tuple[float, float]:
            result = derivative(*arguments.values(), *tangent)
            return result.value, result.slope

        return lambda tangent: partial(jvp, tangent)


class ValueAndSlope(ctypes.Structure):
    _fields_ = (("value", ctypes.c_double), ("slope", ctypes.c_double))


def enzyme_wrapper(problem: Problem, mode: str) -> str:
    """C or C++ for `derivative`, which takes the kernel's arguments and then a shadow for each of `wrt`.

    In forward mode it returns the value too, as `rz.jvp` and `jax.jvp` do.
    """
    types = c_types(problem)
    parameters = [f"{c_type} {name}" for name, c_type in types.items()] + [f"double *d_{name}" for name in problem.wrt]
    marked = [f"enzyme_dup, {name}, d_{name}" if name in problem.wrt else f"enzyme_const, {name}" for name in types]
    if mode == "reverse":
        result, call = "void", f"__enzyme_autodiff((void *){problem.name}"
    else:
        result, call = "struct pair", f"return __enzyme_fwddiff((void *){problem.name}, enzyme_primal_return"
    extern = "extern" if problem.source.suffix == ".c" else 'extern "C"'
    return f"""\
#include "{problem.source}"

struct pair {{ double value, slope; }};
{extern} double {problem.name}({", ".join(types.values())});
{extern} int enzyme_const, enzyme_dup, enzyme_primal_return;
{extern} void __enzyme_autodiff(void *, ...);
{extern} struct pair __enzyme_fwddiff(void *, ...);

{extern} {result} derivative({", ".join(parameters)}) {{
    {call}, {", ".join(marked)});
}}
"""


@dataclass(frozen=True)
class Jax:
    """Sizes are constants of the compiled code. The other arguments are on the device before the clock starts."""

    name: str
    problem: Problem

    def split(self, arguments: Arguments) -> tuple[Callable, tuple, dict]:
        """The array form as a function of the arrays of `wrt` and of the other floats and arrays, and those two."""

        def function(active: tuple, others: dict) -> jax.Array:
            given = arguments | others | dict(zip(self.problem.wrt, active))
            return array_forms.FORMS[self.problem.name](*given.values())

        others = {name: jax.device_put(value) for name, value in arguments.items() if not isinstance(value, int)}
        return function, tuple(others.pop(name) for name in self.problem.wrt), others

    def reverse(self, arguments: Arguments) -> Gradient:
        function, active, others = self.split(arguments)
        gradient = jax.jit(jax.grad(function))
        return lambda: jax.block_until_ready(gradient(active, others))

    def forward(self, arguments: Arguments) -> Pushforward:
        function, active, others = self.split(arguments)
        jvp = jax.jit(lambda active, others, tangent: jax.jvp(partial(function, others=others), (active,), (tangent,)))

        def along(tangent: Arrays) -> Callable[[], tuple[float, float]]:
            placed = jax.device_put(tangent)
            return lambda: jax.block_until_ready(jvp(active, others, placed))

        return along


Build = Ribozyme | Enzyme | Jax


def builds(problem: Problem, folder: Path) -> dict[str, list[Build]]:
    """The builds of each contender that takes part in this problem."""
    native = problem.twin or problem
    found: dict[str, list[Build]] = {"ribozyme": [Ribozyme("ribozyme", problem, folder)]}
    if problem.twin:
        found["twin"] = [Ribozyme("twin", native, folder)]
    found["enzyme"] = [Enzyme("enzyme", native, folder, fast=False), Enzyme("enzyme-fast", native, folder, fast=True)]
    if problem.array_form:
        found["jax"] = [Jax("jax", native)]
    return found
