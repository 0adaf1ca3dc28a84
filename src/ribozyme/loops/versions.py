"""Gives some code two versions, and tests before it to choose between them."""

from ..ir import Builder, Op, Region, Value
from ..ir.nodes import clone_region
from .polynomials import Tests, build_tests


def chill(region: Region) -> Region:
    """Marks the loops in a region as not expected to run, so that no time is spent on them."""
    for op in (op for op in region.walk() if op.opcode == "loop"):
        op.attrs["cold"] = True
    return region


def specialise(region: Region, loop: Op, tests: Tests) -> None:
    """Puts a cold copy beside a loop, so that the caller may go on to assume that the tests have passed."""
    if tests:
        results, loop.results = loop.results, [Value(result.type, loop) for result in loop.results]
        b, fast = Builder(location=loop.location), Region([], [loop], loop.results)
        b.structured("if", [build_tests(b, tests)], [], fast, chill(clone_region(fast, {}))).adopt(results)
        region.ops[(at := region.ops.index(loop)) : at + 1] = b.region.ops


def specialise_rest(region: Region, position: int, tests: Tests) -> Region:
    """Likewise for all of a region from some position on. Returns the region that this has moved into."""
    fast = Region([], region.ops[position:], region.yields)
    del region.ops[position:]
    b, types = Builder(region, fast.ops[0].location), [value.type for value in fast.yields]
    region.yields = b.structured("if", [build_tests(b, tests)], types, fast, chill(clone_region(fast, {}))).results[:]
    return fast
