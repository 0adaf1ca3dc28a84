"""What a call from Python costs: the time of each kind of small call, and how much a million of them grow the process.

Then, for a dot product of large arrays, what the gradient costs beside the plain call and beside fresh zeros.
"""

import argparse
import mmap
import shutil
import timeit
from pathlib import Path

import numpy as np

import ribozyme as rz

C = """
struct spring { double stiffness, rest; };
double product(double a, double b) { return a * b; }
double dot(const double *x, const double *y, long n) {
    double sum = 0;
    for (long i = 0; i < n; i++) sum += x[i] * y[i];
    return sum;
}
void square(const double *x, double *out, int n) { for (int i = 0; i < n; i++) out[i] = x[i] * x[i]; }
double energy(const struct spring *p, double x) { return p->stiffness * (x - p->rest) * (x - p->rest); }
"""
CXX = """
#include <span>
#include <vector>
double of_span(std::span<const double> x) { double s = 0; for (double v : x) s += v * v; return s; }
double of_vector(const std::vector<double> &x) { return of_span(x); }
"""
RUST = "pub fn of_slice(x: &[f64]) -> f64 { x.iter().map(|v| v * v).sum() }"


def small_calls() -> dict[str, tuple[object, str]]:
    """Each kind, with its function and its arguments."""
    c, cxx = rz.compile(C), rz.compile(CXX, "c++", flags=["-std=c++20"])
    calls = {
        "plain, numbers": (c.product, "2.0, 3.0"),
        "plain, arrays": (c.dot, "x, y, 4"),
        "plain, writing an array": (c.square, "x, out, 4"),
        "grad, numbers": (rz.grad(c.product), "2.0, 3.0"),
        "grad, an array": (rz.grad(c.dot), "x, y, 4"),
        "grad, keywords": (rz.grad(c.dot), "x, y=y, n=4"),
        "grad, two arrays": (rz.grad(c.dot, ("x", "y")), "x, y, 4"),
        "grad, a dict": (rz.grad(c.energy), "spring, 2.0"),
        "grad, std::span": (rz.grad(cxx.of_span), "x"),
        "grad, std::vector": (rz.grad(cxx.of_vector), "x"),
        "value_and_grad": (rz.value_and_grad(c.dot), "x, y, 4"),
        "jvp": (rz.jvp(c.dot), "x, y, 4, tangent=y"),
        "jvp of an array": (rz.jvp(c.square, of="out"), "x, out, 4, tangent=y"),
    }
    if shutil.which("rustc"):
        calls["grad, a Rust slice"] = (rz.grad(rz.compile(RUST, "rust").of_slice), "x")
    return calls | {"grad, a list (general path)": (rz.grad(c.dot), "[1.0, 2.0, 3.0, 4.0], y, 4")}


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def best(timer: timeit.Timer, batches: int, number: int) -> float:
    """The time of one call in the quickest batch."""
    return min(timer.repeat(batches, number)) / number


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=1_000_000, help="of each small kind")
    options = parser.parse_args()

    values = {"x": np.arange(4.0), "y": np.ones(4), "out": np.empty(4), "spring": {"stiffness": 2.0, "rest": 0.5}}
    print(f"{'call':30}{'microseconds':>14}{'growth, KiB':>14}")
    for kind, (function, arguments) in small_calls().items():
        timer = timeit.Timer(f"f({arguments})", "import gc; gc.enable()", globals=values | {"f": function})
        timer.timeit(1000)
        before = resident_bytes()
        seconds = best(timer, max(options.calls // 1000, 1), 1000)
        print(f"{kind:30}{seconds * 1e6:14.2f}{(resident_bytes() - before) // 1024:14}", flush=True)

    dot = rz.compile(C).dot
    statements = {"plain": "f(x, y, n)", "grad": "g(x, y, n)", "np.zeros, touched": "np.zeros(n)[::512] = 1"}
    print(f"\n{'microseconds for n =':22}" + "".join(f"{name:>20}" for name in statements))
    for n in (10_000, 100_000, 1_000_000, 5_000_000):
        values = {"f": dot, "g": rz.grad(dot), "x": np.ones(n), "y": np.ones(n), "n": n, "np": np}
        times = [best(timeit.Timer(statement, globals=values), 30, 1) for statement in statements.values()]
        print(f"{n:22,}" + "".join(f"{seconds * 1e6:20.1f}" for seconds in times))


if __name__ == "__main__":
    main()
