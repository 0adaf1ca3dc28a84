"""Holds one build of one kernel in a process of its own, where it waits for its turns on the clock.

So a crash is survived, and no heap, peak memory or floating-point mode carries over from one build to another.
"""

import multiprocessing
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from contenders import Build
from machine import peak_bytes
from reference import directions

TURN_SECONDS = 0.025
SLOW_SECONDS = 0.1


def best_of_turn(call: Callable[[], object]) -> float:
    """The first call refills the processor's caches, so there is a second unless it is too slow for that to matter."""
    times: list[float] = []
    while sum(times) < (SLOW_SECONDS if len(times) < 2 else TURN_SECONDS):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


class Trial:
    """A derivative at one size. It lives in the worker's process."""

    current: Trial

    def __init__(self, build: Build, mode: str, size: str) -> None:
        self.mode, self.wrt, self.arguments = mode, build.problem.wrt, build.problem.arguments(size)
        if mode == "reverse":
            self.call = build.reverse(self.arguments)
        else:
            self.along = build.forward(self.arguments)
            rng = np.random.default_rng(2)
            self.call = self.along(tuple(rng.uniform(-1, 1, size=self.arguments[name].size) for name in self.wrt))

    def slopes(self) -> list[float]:
        """Along the reference's directions."""
        probes = directions(self.arguments, self.wrt)
        if self.mode == "reverse":
            gradients = dict(zip(self.wrt, self.call(), strict=True))
            return [float(np.asarray(gradients[name]) @ direction) for name, direction in probes]
        zeros = {name: np.zeros(self.arguments[name].size) for name in self.wrt}
        return [float(self.along(tuple((zeros | {name: direction}).values()))()[1]) for name, direction in probes]


def begin(build: Build, mode: str, size: str) -> bool:
    Trial.current = Trial(build, mode, size)
    Trial.current.call()  # This compiles it.
    return True


def take_turn() -> float:
    return best_of_turn(Trial.current.call)


def finish() -> tuple[int, list[float]]:
    """The peak memory so far, and the slopes: taken last, to catch state that leaks from one call to the next."""
    return peak_bytes(), Trial.current.slopes()


class Worker:
    def __init__(self, build: Build) -> None:
        self.build = build
        self.pool = new_process()

    def ask(self, label: str, function: Callable, *args: object):
        """Calls `function` in the worker's process. A failure is reported, gives None and costs a new process."""
        future = self.pool.submit(function, *args)
        if error := future.exception():
            print(f"{label}, {self.build.name}: {type(error).__name__}: {error}", file=sys.stderr)
            self.close()
            self.pool = new_process()
            return None
        return future.result()

    def close(self) -> None:
        self.pool.shutdown()


def new_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn"))
