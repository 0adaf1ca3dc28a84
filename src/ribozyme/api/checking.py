"""`check`: both modes against finite differences of plain calls."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..driver.request import Mode
from ..errors import SignatureError
from ..runtime import blocks
from ..runtime.arguments import Arguments
from ..runtime.values import PRIMAL, SHADOW, Array
from .call import Call
from .derivatives import Differentiable, Jvp, Pullback, Vjp, checked, request_for
from .overloads import Overloads
from .selection import Choice

_MOST_ELEMENTS, _RANDOM_DIRECTIONS = 32, 3
_STEPS = (1, 10, 0.1, 100, 0.01)  # in units of the cube root of the precision
_FINER_STEPS = 40  # how many more are tried, each a quarter of the last, for a function that varies quickly
_ROUNDING_ERRORS = 8  # how many units in the last place a value may be off by


class Comparison(NamedTuple):
    """One directional derivative, found three ways."""

    direction: str
    differences: float
    forward: float
    reverse: float
    allowance: float

    @property
    def agrees(self) -> bool:
        return all(abs(found - self.differences) <= self.allowance for found in (self.forward, self.reverse))


@dataclass(frozen=True)
class Report:
    """True when every comparison agrees."""

    function: str
    comparisons: tuple[Comparison, ...]

    def __bool__(self) -> bool:
        return bool(self.comparisons) and all(comparison.agrees for comparison in self.comparisons)

    def __repr__(self) -> str:
        count, failed = len(self.comparisons), [row for row in self.comparisons if not row.agrees]
        if not failed:
            verdict = f"both modes agree with finite differences in {count} directions" if count else "nothing to vary"
            return f"{self.function}: {verdict}"
        lines = [f"{self.function}: {len(failed)} of {count} directions disagree"]
        lines.append(f"  {'direction':24}{'differences':>20}{'forward':>20}{'reverse':>20}")
        lines += [f"  {row.direction:24}" + "".join(f"{value:20.12g}" for value in row[1:4]) for row in failed]
        return "\n".join(
            [*lines, "A kink or a jump near these arguments, or state kept between calls, also does this."]
        )


def check(target: Differentiable, /, *args: Any, wrt: Choice = None, of: Choice = None, **kwargs: Any) -> Report:
    """Compares forward and reverse mode with finite differences at these arguments, which it leaves unchanged.

    It tries up to 32 elements of `wrt` alone, and three random directions. Several outputs are summed with random
    weights.
    """
    if isinstance(found := checked(target), Overloads):
        function, values = found.resolve(args, kwargs)
        args, kwargs, bound = tuple(values), {}, found.binds(function)
    else:
        function, bound = found, False
    return _check(
        Jvp(function, request_for(Mode.TANGENT), wrt, of, bound),
        Vjp(function, request_for(Mode.PULLBACK), wrt, of, bound),
        args,
        kwargs,
    )


def _check(forward: Jvp, reverse: Vjp, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Report:
    function, random = forward.function, np.random.default_rng(0)

    def fresh() -> Arguments:
        packing = function.pack(args, kwargs, walked=True, private=True)
        for area in set(packing.live) - function.areas.constant:
            if any(f"{written}.".startswith((f"{area}.", f"{area}[")) for written in function.written()):
                cause = f"the function may change `{area}`, and `check` cannot copy an object with pointers in it"
                raise SignatureError(cause, "Check a function that constructs the object itself")
        blocks.make_private(packing.blocks, function.written())
        return packing

    def inputs(packing: Arguments, plane: int) -> list[Array]:
        return [*packing.select(path).floats(plane) for path in forward.wrt.paths]

    def outputs(packing: Arguments, plane: int) -> list[Array]:
        return [*packing.output(path).floats(plane) for path in forward.of.paths]

    call = Call(reverse, fresh())
    point = _joined(inputs(call.packing, PRIMAL))
    names = [(path, _joined(view.floats(PRIMAL)).size) for path, view in zip(forward.wrt.paths, call.inputs)]
    pullback = Pullback(reverse, call)
    values = _joined(outputs(call.packing, PRIMAL))
    weights = random.uniform(0.5, 1.5, values.size) if values.size > 1 else np.ones(values.size)
    weights = weights.astype(np.float32).astype(float)  # so that no type of output rounds them
    _add(outputs(call.packing, SHADOW), weights)
    pullback.sweep()
    gradient = _joined(inputs(call.packing, SHADOW))

    arrays = inputs(call.packing, SHADOW) + outputs(call.packing, SHADOW)
    single = call.loaded.compiled.single_precision or any(array.itemsize < 8 for array in arrays)
    precision, tolerance = (np.finfo(np.float32).eps, 1e-2) if single else (np.finfo(float).eps, 1e-6)

    counts = _joined(call.shares.counts) if call.shares else 1

    def shifted(step: Array) -> float:
        varied = inputs(packing := fresh(), PRIMAL)
        before = [array.copy() for array in varied if packing.live]
        try:
            _add(varied, step / counts)
            function.run(packing, call.moved.roots if call.moved else ())
            found = _joined(outputs(packing, PRIMAL))
        finally:  # an object that could not be copied was varied in place
            for array, saved in zip(inputs(fresh(), PRIMAL) if before else (), before):
                if array.shape == saved.shape:
                    array[...] = saved
        return float(weights @ found) if found.size == weights.size else np.nan

    def compare(label: str, direction: Array) -> Comparison:
        tangent = Call(forward, fresh())
        _add(inputs(tangent.packing, SHADOW), direction)
        tangent.run_once()
        if forward.must_run_again(tangent, tangent.outputs):
            return compare(label, direction)
        moved = direction != 0  # an infinite slope in another direction is beside the point
        slopes = float(weights @ _joined(outputs(tangent.packing, SHADOW))), float(gradient[moved] @ direction[moved])
        size = np.abs(gradient[moved]) @ np.abs(direction[moved])

        def differences(step: float) -> float:
            return (shifted(step * direction) - shifted(-step * direction)) / (2 * step)

        tried, coarsest = [], 0.0
        # Small inputs may be small parameters, or may only happen to be near zero.
        scales = dict.fromkeys([min(np.abs(point[moved]).max(), 1) or 1 if moved.sum() == 1 else 1, 1])
        for step in (float(scale * factor * np.cbrt(precision)) for scale in scales for factor in _STEPS):
            step *= max(np.abs(point[moved]).max(), 1) if moved.sum() == 1 else 1
            coarsest = max(coarsest, step)
            noise = _ROUNDING_ERRORS * precision * (weights @ np.abs(values)) / step
            tried.append(
                Comparison(label, differences(step), *slopes, tolerance * min(size, np.finfo(float).max) + noise)
            )
            if tried[-1].agrees:
                return tried[-1]
        # A step is too fine once rounding could hide a wrong derivative. Powers of two are added exactly.
        rounding = precision * (_ROUNDING_ERRORS * weights @ np.abs(values) + np.abs(gradient * point)[moved].sum())
        for step in 2.0 ** np.floor(np.log2(coarsest)) / 4.0 ** np.arange(_FINER_STEPS):
            if not rounding / step < min(100 * tolerance, 0.02) * size < np.inf:
                break
            tried.append(Comparison(label, differences(step), *slopes, tolerance * size + rounding / step))
            if tried[-1].agrees:
                return tried[-1]
        return _steadiest(tried)

    with np.errstate(all="ignore"):
        return Report(function.__name__, tuple(compare(*item) for item in _directions(names, point, random)))


def _steadiest(tried: list[Comparison]) -> Comparison:
    """The one whose step mattered least."""
    found = np.array([row.differences for row in tried])
    return tried[np.argmin(np.nan_to_num(np.abs(np.diff(found) / found[1:]), nan=np.inf, posinf=np.inf))]


def _directions(names: list[tuple[str, int]], point: Array, random: np.random.Generator) -> Iterator[tuple[str, Array]]:
    start = 0
    for path, size in names:
        for index in sorted(random.choice(size, min(size, _MOST_ELEMENTS), replace=False)):
            unit = np.zeros(point.size)
            unit[start + index] = 1
            yield path if size == 1 else f"{path}[{index}]", unit
        start += size
    for number in range(_RANDOM_DIRECTIONS if point.size > 1 else 0):
        yield f"random {number + 1}", random.uniform(-1, 1, point.size) * np.where(point, np.abs(point), 1e-3)


def _joined(arrays: list[Array]) -> Array:
    return np.concatenate([np.zeros(0), *(array.ravel() for array in arrays)], dtype=float)


def _add(arrays: list[Array], numbers: Array) -> None:
    for array, piece in zip(arrays, np.split(numbers, np.cumsum([array.size for array in arrays]))):
        array += piece.reshape(array.shape)
