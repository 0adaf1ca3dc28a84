"""Times derivatives by ribozyme, Enzyme and JAX on one core, and checks them against finite differences.

Run `benchmarks/enzyme setup` once first. Enzyme builds each kernel with and without -ffast-math, and the faster of the
builds that are right is quoted. The exit status is 1 if a contender has no right derivative for some problem.
"""

import argparse
import compileall
import importlib.util
import os
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from contenders import CONTENDERS, ENVIRONMENT, MODES
from contest import Contest
from machine import processor
from problems import GROUPS, PROBLEMS, SIZES, Problem
from results import Row, Run
from tables import milliseconds, tables


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*GROUPS, *PROBLEMS]
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"groups or kernels: {', '.join(names)} (default: all)"
    )
    parser.add_argument("--size", choices=SIZES, help="run one size")
    parser.add_argument("--mode", choices=MODES, help="run one mode")
    parser.add_argument(
        "--only", nargs="+", choices=CONTENDERS, default=CONTENDERS, help="run these; twin is ribozyme on a twin in C"
    )
    parser.add_argument("--rounds", type=int, default=5, help="the turns of each build on the clock (default: 5)")
    cores = sorted(os.sched_getaffinity(0))
    parser.add_argument("--core", type=int, choices=cores, default=cores[-1], metavar="N", help="(default: the last)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the results, for report.py")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in names]:
        parser.error(f"no group or kernel named {', '.join(unknown)}; choose from {', '.join(names)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def chosen(names: list[str]) -> list[Problem]:
    return [
        problem
        for group, members in GROUPS.items()
        for problem in members
        if not names or group in names or problem.name in names
    ]


def progress(row: Row) -> str:
    times = (f"{result.build if result else name} {milliseconds(row, name)}" for name, result in row.results.items())
    return f"{row.kernel} {row.size} {row.mode} (ms): function {row.function_seconds * 1e3:.3f}, {', '.join(times)}"


def main() -> int:
    options = parse_options()
    sizes = [options.size] if options.size else SIZES
    modes = [options.mode] if options.mode else MODES
    contenders = list(options.only)
    run = Run(processor())
    if "jax" in contenders and not importlib.util.find_spec("jax"):
        contenders.remove("jax")
        run.notes.append("JAX was skipped, since it is not installed: pip install '.[bench]'")
        print(run.notes[-1], file=sys.stderr)

    # As pip does when it installs, or a clone's import might be timed with no bytecode.
    compileall.compile_dir(Path(importlib.util.find_spec("ribozyme").origin).parent, quiet=1)

    # Every process that is started from here inherits both.
    os.sched_setaffinity(0, {options.core})
    os.environ.update(ENVIRONMENT)

    for problem in chosen(options.names):
        with tempfile.TemporaryDirectory() as folder, closing(Contest(problem, contenders, Path(folder))) as contest:
            if "reverse" in modes:
                run.startups.append(contest.startup())
            for mode in modes:
                for size in sizes:
                    run.rows.append(contest.row(mode, size, options.rounds))
                    print(progress(run.rows[-1]), file=sys.stderr)
        if options.json:
            run.save(options.json)  # after each kernel, so that an interrupted run is not lost

    for name, table in tables(run).items():
        if table:
            print(f"\n{name.capitalize()}\n\n{table}")
    print(f"\nProcessor: {run.processor}, one core.", *run.notes, sep="\n")
    return 0 if all(result for row in run.rows for result in row.results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
