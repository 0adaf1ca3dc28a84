"""Times the first gradient of generated C sources at two sizes, to show how compile time grows.

    python benchmarks/scaling.py [shape ...]

Each figure is the processor time of a new process with an empty cache, the compiler's included.
"""

import argparse
import os
import random
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

_BYTECODE = tempfile.TemporaryDirectory()  # as an installed package has
_HEADING = "double f(const double *x, long n) {"
_FIRST_GRADIENT = """
import os, sys, time
import numpy, ribozyme
spent = lambda: time.process_time() + sum(os.times()[2:4])
start = spent()
gradient = ribozyme.grad(ribozyme.load(sys.argv[1]).f)(numpy.linspace(0.5, 1.5, 12), 12)
assert numpy.isfinite(gradient).all() and gradient.any()
print(spent() - start)
"""


def statements(count: int) -> str:
    """Each uses the one before it and any earlier one, so many values are alive at once."""
    choose = random.Random(0)
    forms = ["sin({} * {})", "0.4 * {} + 0.5 * {}", "{0} / (2 + {1} * {1})", "cos({}) * {}"]
    lines = [f"double v{i} = x[{i}];" for i in range(12)]
    for i in range(12, count):
        lines.append(f"double v{i} = {choose.choice(forms).format(f'v{i - 1}', f'v{choose.randrange(i)}')};")
    return "\n".join([_HEADING, *lines, f"return v{count - 1} + v0; }}"])


def functions(count: int) -> str:
    """They call one another as a tree."""

    def function(i: int) -> str:
        calls = "".join(f" + 0.3 * g{child}(x, b)" for child in range(4 * i + 1, min(4 * i + 5, count)))
        body = f"double b = sin(a * x[{i % 12}] + {i}); if (b > 0.5) b = exp(-b * a); return b * a{calls};"
        return f"double g{i}(const double *x, double a) {{ {body} }}"

    return "\n".join([*map(function, reversed(range(count))), _HEADING, "return g0(x, x[0]); }"])


def loops(count: int) -> str:
    """One after another, over two arrays that they overwrite."""
    forms = [
        "for (long i = 0; i < n; i++) b[i] = sin(a[i] + {}) * x[i];",
        "for (long i = 1; i < n; i++) a[i] = 0.5 * a[i - 1] + b[i] * cos(s + {});",
        "for (long i = 0; i < n; i++) s += a[i] * b[i] / {};",
    ]
    start = "double a[64], b[64], s = 0; for (long i = 0; i < n; i++) a[i] = x[i];"
    return "\n".join([_HEADING, start, *(forms[i % 3].format(i + 10) for i in range(count)), "return s; }"])


SHAPES: dict[str, tuple[Callable[[int], str], int]] = {
    "statements": (statements, 300),
    "functions": (functions, 100),
    "loops": (loops, 30),
}


def first_gradient(source: str, folder: Path) -> tuple[float, float]:
    """The seconds of the whole process, and of the part after its imports."""
    (path := folder / "f.c").write_text(f"#include <math.h>\n{source}\n")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    bytecode = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": _BYTECODE.name}
    environment = {**os.environ, **bytecode, "RIBOZYME_CACHE": str(folder / "cache")}
    printed = subprocess.check_output([sys.executable, "-c", _FIRST_GRADIENT, path], env=environment)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, float(printed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("shapes", nargs="*", help=f"any of {', '.join(SHAPES)}")
    chosen = parser.parse_args().shapes or list(SHAPES)
    for _ in range(2):  # the first round writes the bytecode
        with tempfile.TemporaryDirectory() as folder:
            cold, *cached = (first_gradient(loops(3), Path(folder))[0] for _ in range(4))
    print(f"A small file, with imports: {cold:.2f} s, and {min(cached):.2f} s from the cache. Without imports:")
    for shape in chosen:
        (write, size), times = SHAPES[shape], []
        for count in (size, 10 * size):
            with tempfile.TemporaryDirectory() as folder:
                times.append(first_gradient(write(count), Path(folder))[1])
        small, large = times
        print(f"{size:5} {shape:10} {small:6.2f} s {10 * size:6} {shape:10} {large:6.2f} s   ratio {large / small:.1f}")


if __name__ == "__main__":
    main()
