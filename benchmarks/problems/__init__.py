"""The kernels and their seeded inputs, in groups that each have a mean of their own.

To add a kernel, put its source in kernels/ and its `Problem` in a group's module; a new module goes in `GROUPS`. The
function takes numbers and flat arrays, leaves them unchanged and returns a double. In C++ it is `extern "C"`. In Rust
it takes slices and has a twin in C. Its natural array form goes in array_forms/; if it has none, say
`array_form=False`.
"""

from . import fresh, gradbench, tuned
from .problem import SIZES, Arguments, Problem

__all__ = ["GROUPS", "PROBLEMS", "SIZES", "Arguments", "Problem"]

GROUPS = {"gradbench": gradbench.PROBLEMS, "tuned": tuned.PROBLEMS, "fresh": fresh.PROBLEMS}
PROBLEMS = {problem.name: problem for group in GROUPS.values() for problem in group}
