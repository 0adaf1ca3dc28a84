"""Measures one kernel. Its builds take turns on the clock, so that a noisy moment falls on all of them alike."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from contenders import Ribozyme, builds
from native import plain_function
from problems import GROUPS, Problem
from reference import TOLERANCE, finite_differences, relative_error
from results import Result, Row, Startup
from worker import Worker, begin, best_of_turn, finish, take_turn

LANGUAGES = {"c": "C", "cpp": "C++", "rs": "Rust"}
ENOUGH_SECONDS = 0.5


class Contest:
    def __init__(self, problem: Problem, contenders: list[str], folder: Path) -> None:
        self.problem, self.native = problem, problem.twin or problem
        self.language = LANGUAGES[problem.suffix]
        self.group = next(group for group, members in GROUPS.items() if problem in members)
        self.function = plain_function(self.native, folder)
        self.expected: dict[str, list[float]] = {}  # slopes, by size
        self.teams = {
            contender: [Worker(build) for build in team]
            for contender, team in builds(problem, folder).items()
            if contender in contenders
        }
        self.workers = [worker for team in self.teams.values() for worker in team]

    def close(self) -> None:
        for worker in self.workers:
            worker.close()

    def startup(self) -> Startup:
        """To be called first, while the cache is empty. What it compiles is used for the rows."""
        cold = warm = None
        for worker in self.teams.get("ribozyme", []):
            cold = first_gradient(worker.build)
            warm = cold and least([first_gradient(worker.build) for _ in range(2)])
        label = f"{self.problem.name}, compiling"
        enzyme = least([worker.ask(label, worker.build.compile, "reverse") for worker in self.teams.get("enzyme", [])])
        return Startup(self.problem.name, self.language, cold, warm, enzyme)

    def row(self, mode: str, size: str, rounds: int) -> Row:
        label = f"{self.problem.name} {size} {mode}"
        arguments = self.native.arguments(size)
        if size not in self.expected:
            self.expected[size] = finite_differences(self.function, arguments, self.native.wrt)

        function_times = []
        times = {worker: [] for worker in self.workers if worker.ask(label, begin, worker.build, mode, size)}
        for _ in range(rounds):
            function_times.append(best_of_turn(partial(self.function, *arguments.values())))
            for worker in [worker for worker in times if not had_enough(times[worker])]:
                if seconds := worker.ask(label, take_turn):
                    times[worker].append(seconds)
                else:
                    del times[worker]

        def judge(worker: Worker) -> Result | None:
            if worker not in times or not (finished := worker.ask(label, finish)):
                return None
            peak_bytes, slopes = finished
            error = relative_error(slopes, self.expected[size])
            if error <= TOLERANCE:
                return Result(worker.build.name, min(times[worker]), peak_bytes, error)
            print(f"{label}, {worker.build.name}: differs from finite differences by {error:.1e}", file=sys.stderr)
            return None

        results = {
            contender: least([judge(worker) for worker in team], key=lambda result: result.seconds)
            for contender, team in self.teams.items()
        }
        return Row(self.problem.name, self.language, self.group, mode, size, min(function_times), results)


def had_enough(times: list[float]) -> bool:
    """A slow build leaves early, since a long call averages the noise out by itself."""
    return len(times) >= 2 and sum(times) > ENOUGH_SECONDS


def least(attempts: list, key: Callable | None = None):
    """Of those that did not fail."""
    return min(filter(None, attempts), key=key, default=None)


def first_gradient(build: Ribozyme) -> float | None:
    command = [sys.executable, Path(__file__).with_name("first_gradient.py"), build.problem.name]
    run = subprocess.run(command, env=os.environ | {"RIBOZYME_CACHE": str(build.cache)}, capture_output=True, text=True)
    if run.returncode:
        print(f"{build.problem.name}, first gradient: {run.stderr[-500:]}", file=sys.stderr)
        return None
    return float(run.stdout)
