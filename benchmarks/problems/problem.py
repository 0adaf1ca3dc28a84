"""What the harness knows of a kernel."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

KERNELS = Path(__file__).resolve().parent.parent / "kernels"
SIZES = ("small", "large")

# By parameter name, in the order of the signature. Arrays are flat.
Arguments = dict[str, int | float | np.ndarray]


@dataclass(frozen=True)
class Problem:
    """The function `name` of kernels/`name`.`suffix`, to be differentiated by the arrays `wrt`."""

    name: str
    wrt: tuple[str, ...]
    generate: Callable[..., Arguments]  # from a random generator and one of the next two
    small: dict[str, int]
    large: dict[str, int]
    integer: str = "int"  # the C type of the integers that it takes by value
    suffix: str = "c"
    lengths: tuple[str, ...] = ()  # the arguments that only the twin takes, since a slice knows its own
    array_form: bool = True  # whether array_forms/ has it, for JAX

    @property
    def source(self) -> Path:
        return KERNELS / f"{self.name}.{self.suffix}"

    @property
    def twin(self) -> Problem | None:
        """The same algorithm in C, where Enzyme fails on the kernel or is wrong: `name`.c or `name`.twin.c."""
        twin = replace(self, suffix="twin.c" if self.suffix == "c" else "c", lengths=())
        return twin if self.suffix != "twin.c" and twin.source.exists() else None

    def arguments(self, size: str) -> Arguments:
        """The same values on every call, so that each process can make its own."""
        arguments = self.generate(np.random.default_rng(0), **getattr(self, size))
        return {name: value for name, value in arguments.items() if name not in self.lengths}
