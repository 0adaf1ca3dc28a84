"""Kernels from twenty fields, which were at hand while the optimiser was tuned."""

from . import recurrences, sums

PROBLEMS = sums.PROBLEMS + recurrences.PROBLEMS
