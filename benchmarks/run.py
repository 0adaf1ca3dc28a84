"""Times gradients by ribozyme and by Enzyme, and checks them against finite differences.

Run `benchmarks/enzyme setup` once first. Enzyme builds each kernel with and without -ffast-math, and the faster of the
builds that are right is quoted. The exit status is 1 if a contender has no right gradient for some problem.
"""

import argparse
import json
import multiprocessing
import os
import platform
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from contenders import BUILDS, Build, plain_function
from problems import PROBLEMS, SIZES, Arguments, Problem

MIN_REPEATS = 7
MIN_SECONDS = 0.3
DIRECTIONS = 3  # for each array of `wrt`
STEP = 1e-4
TOLERANCE = 1e-5

T = TypeVar("T")


@dataclass(frozen=True)
class Result:
    build: str
    seconds: float
    compile_seconds: float
    peak_bytes: int
    error: float  # relative to finite differences


@dataclass(frozen=True)
class Row:
    kernel: str
    size: str
    function_seconds: float
    results: dict[str, Result | None]  # by contender; None where no build was right

    @property
    def ratio(self) -> float | None:
        """Above 1 where ribozyme is faster."""
        ours, theirs = self.results.get("ribozyme"), self.results.get("enzyme")
        return theirs.seconds / ours.seconds if ours and theirs else None


class FiniteDifferences:
    """Derivatives along random directions, one array at a time so that a large gradient cannot hide a small one."""

    def __init__(self, function: Callable[..., float], arguments: Arguments, wrt: tuple[str, ...]) -> None:
        def slope(name: str, direction: np.ndarray) -> float:
            def at(steps: int) -> float:
                return function(*(arguments | {name: arguments[name] + steps * STEP * direction}).values())

            return (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * STEP)

        rng = np.random.default_rng(1)
        self.directions = {name: rng.normal(size=(DIRECTIONS, arguments[name].size)) for name in wrt}
        self.slopes = {name: np.array([slope(name, v) for v in self.directions[name]]) for name in wrt}

    def error(self, gradients: tuple[np.ndarray, ...]) -> float:
        """The worst relative error of any array; NaN if there is one in a gradient."""
        errors = [
            # Not `@`: BLAS would leave threads spinning beside the next measurement.
            np.linalg.norm((self.directions[name] * gradient).sum(axis=1) - slopes) / np.linalg.norm(slopes)
            for (name, slopes), gradient in zip(self.slopes.items(), gradients, strict=True)
        ]
        return float(np.max(errors))


def best_time(function: Callable[..., object], arguments: Arguments) -> float:
    args = tuple(arguments.values())
    function(*args)  # warm-up
    times: list[float] = []
    deadline = time.perf_counter() + MIN_SECONDS
    while len(times) < MIN_REPEATS or time.perf_counter() < deadline:
        start = time.perf_counter()
        function(*args)
        times.append(time.perf_counter() - start)
    return min(times)


def proc_field(file: str, key: str) -> str | None:
    fields = (line.partition(":") for line in Path("/proc", file).read_text().splitlines())
    return next((value.strip() for name, _, value in fields if name.strip() == key), None)


def measure(build: Build, problem: Problem, size: str, folder: Path) -> tuple[float, int, tuple[np.ndarray, ...]]:
    """The time of a compiled gradient, this process's peak memory, and the gradient."""
    arguments = problem.arguments(size)
    gradient = build.load(problem, folder)
    seconds = best_time(gradient, arguments)
    # Not getrusage, whose peak starts at the parent's.
    peak_bytes = int(proc_field("self/status", "VmHWM").removesuffix("kB")) * 1024
    # Taken last, to catch state that leaks from one call to the next.
    return seconds, peak_bytes, gradient(*arguments.values())


def isolated(label: str, function: Callable[..., T], *args: object) -> T | None:
    """Calls `function` in a new process, or reports why that failed and returns None.

    No heap, peak memory or floating-point mode carries over: a -ffast-math library may turn on flush-to-zero.
    """
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as pool:
        future = pool.submit(function, *args)
        if error := future.exception():
            print(f"{label}: {type(error).__name__}: {error}", file=sys.stderr)
            return None
        return future.result()


def benchmark(problem: Problem, sizes: list[str], contenders: list[str], folder: Path) -> Iterator[Row]:
    function = plain_function(problem, folder)
    compile_seconds = {
        build: isolated(f"{problem.name}, compiling with {build.name}", build.compile, problem, folder)
        for contender in contenders
        for build in BUILDS[contender]
    }

    def attempt(build: Build, size: str, reference: FiniteDifferences) -> Result | None:
        label = f"{problem.name} {size}, {build.name}"
        if compile_seconds[build] is None or not (measured := isolated(label, measure, build, problem, size, folder)):
            return None
        seconds, peak_bytes, gradients = measured
        error = reference.error(gradients)
        if error <= TOLERANCE:
            return Result(build.name, seconds, compile_seconds[build], peak_bytes, error)
        print(f"{label}: disagrees with finite differences (relative error {error:.1e})", file=sys.stderr)
        return None

    for size in sizes:
        arguments = problem.arguments(size)
        reference = FiniteDifferences(function, arguments, problem.wrt)
        results = {}
        for contender in contenders:
            right = [result for build in BUILDS[contender] if (result := attempt(build, size, reference))]
            results[contender] = min(right, key=lambda result: result.seconds, default=None)
        yield Row(problem.name, size, best_time(function, arguments), results)


HEADER = """\
                function       gradient (ms)   Enzyme/         compile (s)    peak memory (MB)  Enzyme's
kernel  size        (ms)  ribozyme    Enzyme  ribozyme  ribozyme    Enzyme  ribozyme    Enzyme  build"""


def format_row(row: Row) -> str:
    def both(show: Callable[[Result], str]) -> list[str]:
        absent = {contender: "FAILED" if contender in row.results else "-" for contender in BUILDS}
        return [show(result) if (result := row.results.get(contender)) else absent[contender] for contender in BUILDS]

    cells = [
        f"{row.function_seconds * 1e3:.3f}",
        *both(lambda result: f"{result.seconds * 1e3:.3f}"),
        f"{row.ratio:.2f}" if row.ratio else "-",
        *both(lambda result: f"{result.compile_seconds:.2f}"),
        *both(lambda result: f"{result.peak_bytes / 1e6:.0f}"),
    ]
    enzyme = row.results.get("enzyme")
    return f"{row.kernel:8}{row.size:6}{''.join(f'{cell:>10}' for cell in cells)}  {enzyme.build if enzyme else '-'}"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help=f"any of {', '.join(PROBLEMS)} (default: all)")
    parser.add_argument("--only", choices=list(BUILDS), help="run one contender")
    parser.add_argument("--size", choices=SIZES, help="run one size")
    parser.add_argument("--json", action="store_true", help="print JSON in place of the table")
    options = parser.parse_args()
    if unknown := [name for name in options.kernels if name not in PROBLEMS]:
        parser.error(f"no kernel named {', '.join(unknown)}; choose from {', '.join(PROBLEMS)}")
    return options


def main() -> int:
    options = parse_options()
    sizes = [options.size] if options.size else list(SIZES)
    contenders = [options.only] if options.only else list(BUILDS)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # for the workers

    if not options.json:
        print(HEADER, flush=True)
    rows = []
    for name in options.kernels or PROBLEMS:
        with tempfile.TemporaryDirectory() as folder:
            for row in benchmark(PROBLEMS[name], sizes, contenders, Path(folder)):
                rows.append(row)
                if not options.json:
                    print(format_row(row), flush=True)

    ratios = [row.ratio for row in rows if row.ratio]
    mean = statistics.geometric_mean(ratios) if ratios else None
    processor = proc_field("cpuinfo", "model name") or platform.machine()
    if options.json:
        records = [asdict(row) | {"ratio": row.ratio} for row in rows]
        print(json.dumps({"processor": processor, "geometric_mean": mean, "rows": records}, indent=2))
    else:
        print()
        if mean:
            print(f"Geometric mean of Enzyme/ribozyme: {mean:.2f}, over {len(ratios)} of {len(rows)} problems")
        print(f"Processor: {processor}, one thread. Peak memory is the whole Python process's, after compilation.")
    return 0 if all(result for row in rows for result in row.results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
