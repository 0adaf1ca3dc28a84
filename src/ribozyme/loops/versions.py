"""Gives some code two versions, and tests before it to choose between them."""

from functools import partial, reduce

from ..ir import Builder, Op, Region, Value
from ..ir.nodes import TRUE, clone_region
from .polynomials import Tests, build_tests
from .ranges import Nest, both, likely
from .sites import Site

_FURTHEST = 2  # loops


def chill(region: Region) -> Region:
    """Marks the loops in a region as not expected to run, so that no time is spent on them."""
    for op in (op for op in region.walk() if op.opcode == "loop"):
        op.attrs["cold"] = True
    return region


def specialise(region: Region, loop: Op, tests: Tests) -> Region:
    """Puts a cold copy beside a loop, so that the caller may go on to assume that the tests have passed.

    Returns the region that the loop is now in.
    """
    if not tests:
        return region
    results, loop.results = loop.results, [Value(result.type, loop) for result in loop.results]
    b, fast = Builder(location=loop.location), Region([], [loop], loop.results)
    b.structured("if", [build_tests(b, tests)], [], fast, chill(clone_region(fast, {}))).adopt(results)
    region.ops[(at := region.ops.index(loop)) : at + 1] = b.region.ops
    return fast


def specialise_rest(region: Region, position: int, tests: Tests) -> Region:
    """Likewise for all of a region from some position on. Returns the region that this has moved into."""
    fast = Region([], region.ops[position:], region.yields)
    del region.ops[position:]
    b, types = Builder(region, fast.ops[0].location), [value.type for value in fast.yields]
    region.yields = b.structured("if", [build_tests(b, tests)], types, fast, chill(clone_region(fast, {}))).results[:]
    return fast


def build_tests_early(b: Builder, tests: Tests, body: Site) -> Value:
    """Tests for a loop. Stronger ones that are the same on all trips of the loops around it are tried first."""
    site, around = body.outer, [each for each in body.outwards() if each.loop][1:]
    for nest in map(Nest, reversed(around[:_FURTHEST]) if tests else ()):
        assert site
        proofs = [[proof for claim in test if likely(proof := nest.require(claim, site))] for test in tests]
        if all(proofs):
            sure = both(*(ways[0] for ways in proofs if len(ways) == 1))
            passed = build_tests(b, sure or {})
            for ways in (ways for ways in proofs if len(ways) > 1):
                passed = b.op("and", reduce(partial(b.op, "or"), (build_tests(b, way or {}) for way in ways)), passed)
            return b.branch(passed, lambda: [TRUE], lambda: [build_tests(b, tests)])[0]
    return build_tests(b, tests)
