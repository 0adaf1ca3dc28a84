"""Measures the gradient of a time loop whose full tape would be 8 GB, against a short run of the same loop.

The loop is the heat kernel, with ribozyme's default settings. The long run should need under 2 GB, and at most twice
the short run's time for each step. The exit status is 1 if it does not, or if its gradient disagrees with `rz.jvp`.
"""

import argparse
import math
import sys
import timeit
from dataclasses import dataclass

import numpy as np
from machine import peak_bytes
from problems import PROBLEMS
from worker import new_process

import ribozyme as rz

HEAT = PROBLEMS["heat"]
SIDE = 256
TAPE_BYTES_PER_STEP = 8 * (SIDE - 2) ** 2  # The least possible: the old value of each cell that a step overwrites.
LONG_STEPS = math.ceil(8e9 / TAPE_BYTES_PER_STEP)

MEMORY_LIMIT = 2e9
SLOWDOWN_LIMIT = 2
TOLERANCE = 1e-9


@dataclass(frozen=True)
class Measurement:
    seconds_per_step: float
    peak_bytes: int
    error: float  # relative to forward mode


def measure(steps: int, repeats: int) -> Measurement:
    rng = np.random.default_rng(0)
    arguments = HEAT.generate(rng, n=SIDE, steps=steps)
    function = rz.load(str(HEAT.source))[HEAT.name]
    gradient = rz.grad(function, wrt=HEAT.wrt)
    gradient(**arguments | {"steps": 1})  # compiled off the clock
    gradients = []
    seconds = min(timeit.repeat(lambda: gradients.append(gradient(**arguments)), number=1, repeat=repeats))
    peak = peak_bytes()

    # One direction for each array, since the gradient by the source dwarfs the other.
    errors = []
    for name, partials in zip(HEAT.wrt, gradients[-1], strict=True):
        direction = rng.uniform(size=partials.size)
        _, slope = rz.jvp(function, wrt=name)(**arguments, tangent=direction)
        errors.append(abs((partials * direction).sum() / slope - 1))
    return Measurement(seconds / steps, peak, float(np.max(errors)))


def report(label: str, steps: int, repeats: int) -> Measurement:
    with new_process() as process:  # for a peak of its own
        found = process.submit(measure, steps, repeats).result()
    print(
        f"{label}: {steps} steps, a full tape of at least {steps * TAPE_BYTES_PER_STEP / 1e9:.2f} GB, "
        f"peak memory {found.peak_bytes / 1e9:.2f} GB, {found.seconds_per_step * 1e6:.0f} us for each step, "
        f"{found.error:.1e} from rz.jvp"
    )
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", type=int, default=200, metavar="STEPS", help="(default: %(default)s)")
    parser.add_argument("--long", type=int, default=LONG_STEPS, metavar="STEPS", help="(default: %(default)s)")
    options = parser.parse_args()
    short, long = report("Short", options.short, repeats=10), report("Long", options.long, repeats=2)

    slowdown = long.seconds_per_step / short.seconds_per_step
    goals = {
        f"Under {MEMORY_LIMIT / 1e9:g} GB": long.peak_bytes < MEMORY_LIMIT,
        f"At most {SLOWDOWN_LIMIT} times as long for each step ({slowdown:.2f})": slowdown <= SLOWDOWN_LIMIT,
        "Both agree with rz.jvp": short.error <= TOLERANCE and long.error <= TOLERANCE,
    }
    for goal, met in goals.items():
        print(f"{goal}: {'yes' if met else 'NO'}")
    return 0 if all(goals.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
