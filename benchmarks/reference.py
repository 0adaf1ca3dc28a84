"""Checks derivatives against finite differences of the plain function, along seeded random directions.

Each array of `wrt` has directions of its own, so that a large gradient cannot hide a small one.
"""

from collections.abc import Callable, Iterator

import numpy as np
from problems import Arguments

DIRECTIONS = 3  # for each array of `wrt`
STEP = 1e-4
TOLERANCE = 1e-5


def directions(arguments: Arguments, wrt: tuple[str, ...]) -> Iterator[tuple[str, np.ndarray]]:
    """The same in every process."""
    rng = np.random.default_rng(1)
    return ((name, rng.uniform(-1, 1, size=arguments[name].size)) for name in wrt for _ in range(DIRECTIONS))


def finite_differences(function: Callable[..., float], arguments: Arguments, wrt: tuple[str, ...]) -> list[float]:
    """The slope along each of the directions, to fourth order."""

    def slope(name: str, direction: np.ndarray) -> float:
        def at(steps: int) -> float:
            return function(*(arguments | {name: arguments[name] + steps * STEP * direction}).values())

        return (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * STEP)

    return [slope(name, direction) for name, direction in directions(arguments, wrt)]


def relative_error(slopes: list[float], expected: list[float]) -> float:
    """The worst of any array; NaN if a slope is."""
    found, wanted = np.reshape([slopes, expected], (2, -1, DIRECTIONS))
    return float(np.max(np.linalg.norm(found - wanted, axis=1) / np.linalg.norm(wanted, axis=1)))
