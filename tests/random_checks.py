"""What the generators of random programs share: the checks of one program, and a command line that runs many."""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import traceback
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from functools import partialmethod
from pathlib import Path
from unittest import mock

import numpy as np
import oracle
from oracle import differences, fenced, native, run_clang

import ribozyme as rz
from ribozyme.differentiate import fusion, plan
from ribozyme.emit.lower import Lowering
from ribozyme.ir import I8, I64, const
from ribozyme.llvm import binding
from ribozyme.tune import recurrences
from ribozyme.widen import choices, sifting, splitting, tiles, wavefronts

TRANSFORMATIONS = ["fusion", "widening", "versioning", "checkpointing"]


def indented(lines):
    text, depth = [], 0
    for line in lines:
        text.append("  " * (depth - line.startswith("}")) + line)
        depth += line.count("{") - line.count("}")
    return "\n".join(text) + "\n"


class WrongAnswer(AssertionError):
    pass


def compare(what, got, wanted, tolerance):
    error = np.abs(np.asarray(got) - wanted).max()
    if not error <= tolerance:
        raise WrongAnswer(f"{what}: off by {error:.3g}, where {tolerance:.3g} is allowed\n{got}\n{wanted}")


def spoil_new_memory(lowering, lower, op):
    results = lower(lowering, op)
    if op.opcode in ("scratch", "alloca", "arena.allocate"):
        lowering._b.emit("fill", [results[0], const(I8, 0x47), lowering._b.resize(op.args[0], I64)])
    return results


@contextmanager
def odd_costs(seed, share=0.5):
    """Whatever is allowed must be right, however seldom it pays. Two seeds in three get prices of their own."""
    chance, prices = random.Random(seed), plan._prices
    settings = [
        (plan, "_prices", lambda *args: dict.fromkeys(prices(*args), 0)),
        (plan, "_PER_STORE", chance.choice([500, 500, 0])),
        (fusion, "_pays", lambda *args: True),
        (choices, "_LEAST_GAIN", chance.choice([0, 0.4, 3])),
        (splitting._Split, "pays", lambda split: bool(split.serial)),
        (sifting, "_LEAST_COST", 0),
        (wavefronts, "_OPERATIONS_WHILE_WAITING", 1000),
        (tiles, "_MOST_WORK", 1000),
        (recurrences, "_LEAST_SAVED", -9),
        (Lowering, "_op", partialmethod(spoil_new_memory, Lowering._op)),
    ]
    with ExitStack() as stack:
        for setting in settings if seed % 3 else ():
            if chance.random() < share:
                stack.enter_context(mock.patch.object(*setting))
        yield


class Subject:
    """One program. Its gradient is also taken with some transformations off, unless that has been chosen already."""

    def __init__(self, seed, folder, source, optimised, in_doubles=None, **settings):
        """A program in single precision comes with a twin `in_doubles`. Each of `settings` is one more gradient's."""
        (path := Path(folder, f"random_{seed}.c")).write_text(in_doubles or source)
        self.seed, self.reference, self.rounding = seed, native(path), 1e-4 if in_doubles else 1e-10
        path.write_text(source)
        if optimised:
            run_clang(path, "-O3", "-march=native", "-g", "-c", "-emit-llvm", "-o", path.with_suffix(".bc"))
        self.f, self.others = rz.load(path.with_suffix(".bc") if optimised else path).f, {}
        chance = random.Random(seed)
        if "RIBOZYME_WITHOUT" not in os.environ:
            settings["RIBOZYME_WITHOUT"] = ",".join(chance.sample(TRANSFORMATIONS, chance.choice([1, 1, 2, 4, 4])))
        for name, setting in settings.items():
            with mock.patch.dict(os.environ, {name: setting}):
                self.others[f"grad with {name}={setting}"] = rz.grad(self.f)

    def check(self, point, directions):
        """Returns whether finite differences could not judge forward mode there.

        Every fifth program also tries a plain call and a pullback.
        """
        f, n, value, (x, mirror) = self.f, point.size, self.reference(point), fenced(point)
        coarse, fine = (
            differences(lambda t: self.reference(point + t @ directions), np.zeros(len(directions)), step)
            for step in (1e-5, 2e-6)
        )
        values, forward = np.array([rz.jvp(f)(x, n, tangent=direction) for direction in directions]).T
        first, gradient = rz.value_and_grad(f)(x, n)
        allowed = self.rounding * (1 + max(np.abs(forward).max(), np.abs(gradient).max()))
        rounding = allowed + self.rounding * abs(value)
        tolerance = 1e-6 * (1 + np.abs(fine).max()) + 1e-8 * abs(value)

        compare(f"value of jvp for n = {n}", values, value, rounding)
        if not (skipped := np.abs(coarse - fine).max() > tolerance / 2):
            compare(f"jvp for n = {n}", forward, fine, max(tolerance, allowed))
        compare(f"value of value_and_grad for n = {n}", first, value, rounding)
        compare(f"value_and_grad for n = {n}", directions @ gradient, forward, allowed)
        compare(f"a moved input for n = {n}", rz.value_and_grad(f)(mirror, n)[1], gradient, allowed)
        for name, other in self.others.items():
            compare(f"{name} for n = {n}", other(x, n), gradient, allowed)
        if self.seed % 5 == 0:
            second, pullback = rz.vjp(f)(x, n)
            compare(f"values of vjp and a plain call for n = {n}", [second, f(x, n)], value, rounding)
            compare(f"first pullback for n = {n}", pullback(1.0), gradient, allowed)
            f(x[::-1].copy(), n)  # overwrites the globals under a live pullback
            compare(f"second pullback for n = {n}", pullback(-2.0) / -2, gradient, allowed)
        compare("input", [x, mirror], point, 0)
        return int(skipped)


def work(check, options):
    """Append a record to the log before and after each seed, so that the last tells what a dead process was doing."""
    if options.quick:
        machine = binding.new_machine(level=0)
        binding.machine = lambda: machine
        oracle.FENCE_MARGIN = 8  # with no optimisation, LLVM may load a double as half of a vector
        binding.optimise_fully = binding.optimise_thriftily = lambda module: None
    with options.log.open("w", buffering=1) as log:
        for seed in range(options.start, options.stop):
            print(json.dumps([seed, None, "", 0]), file=log)
            signal.alarm(options.timeout)
            try:
                outcome = "passed", "", check(seed, options.log.parent, options.optimised)
            except (WrongAnswer, rz.NotDifferentiable) as error:
                outcome = "wrong" if isinstance(error, WrongAnswer) else "refused", str(error), 0
            except Exception as error:
                outcome = "exception", f"{type(error).__name__}: {error}\n{traceback.format_exc()}", 0
            print(json.dumps([seed, *outcome]), file=log)


def batch(start, options):
    """The outcomes of the next few seeds, up to the first that kills its process."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        command = [sys.executable, sys.argv[0], str(start), str(min(start + 25, options.stop)), f"--log={log}"]
        command += [f"--timeout={options.timeout}", *["--optimised"] * options.optimised, *["--quick"] * options.quick]
        child = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"RIBOZYME_CACHE": folder})
        if not log.exists():
            sys.exit(f"could not start on seed {start}:\n{child.stderr}")
        records = {record[0]: record for record in map(json.loads, log.read_text().splitlines())}
    if child.returncode:
        kind = "hang" if child.returncode == -signal.SIGALRM else "crash"
        records[max(records)][1:3] = kind, f"exit status {child.returncode}\n{child.stderr[-3000:]}"
    return records.values()


def main(program, check):
    parser = argparse.ArgumentParser(description="Check the random programs with seeds from start up to stop.")
    parser.add_argument("start", type=int)
    parser.add_argument("stop", type=int)
    parser.add_argument("--optimised", action="store_true", help="start from IR optimised at -O3 -march=native")
    parser.add_argument("--quick", action="store_true", help="skip LLVM's optimisation of the derivatives")
    parser.add_argument("--failures", type=Path, default=Path(tempfile.gettempdir(), "random_failures"))
    parser.add_argument("--timeout", type=int, default=60, help="seconds for each seed")
    parser.add_argument("--log", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.log:
        return work(check, options)
    seeds, skipped, start = defaultdict(list), 0, options.start
    while start < options.stop:
        for seed, kind, message, points in batch(start, options):
            start = seed + 1
            seeds[kind].append(seed)
            skipped += points
            if kind != "passed":
                options.failures.mkdir(parents=True, exist_ok=True)
                path = options.failures / f"{Path(sys.argv[0]).stem}_{seed}{'_optimised' * options.optimised}.c"
                path.write_text(program(seed, options.optimised))
                path.with_suffix(".txt").write_text(f"{kind}: {message}\n")
                print(seed, kind, message.partition("\n")[0], flush=True)
    print(f"passed: {len(seeds.pop('passed', []))}, with finite differences skipped at {skipped} points")
    for kind, failed in seeds.items():
        print(f"{kind}: {len(failed)}, seeds {failed}")
    return bool(seeds)
