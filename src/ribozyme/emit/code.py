"""Object code, with what the linker must know of it."""

from dataclasses import dataclass

from ..errors import NotDifferentiable


@dataclass(frozen=True)
class Code:
    image: bytes
    exports: tuple[str, ...]
    functions: tuple[str, ...]  # those that it imports
    variables: tuple[str, ...]
    refusals: tuple[NotDifferentiable, ...] = ()
