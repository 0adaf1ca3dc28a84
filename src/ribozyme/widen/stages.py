"""Shares a loop's trips among its versions: whole blocks of lanes, then a block under a mask or the loop as it was.

The loop as it was also runs all the trips if there are too few, or if a test before it fails.
"""

from collections.abc import Callable
from typing import NamedTuple

from ..ir import Builder, Op, Region, Value
from ..ir.nodes import integer
from ..loops.indices import reindex
from ..loops.versions import build_tests_early, chill
from .bundles import Pattern
from .carried import Gathering
from .costs import Costs, scalar_cost
from .rewrite import Rewrite
from .sifting import costly_branch, sift

_SHORT_BODY, _MEDIUM_BODY, _LONG_BODY, _FOR_A_MASK = 16, 120, 300, 12  # in floating-point additions
_JUST_STORED = 2  # elements
_SMALL_NEST = 120  # operations, which may be built twice


class _Stage(NamedTuple):
    lanes: int
    masked: bool = False
    spared: int = 0  # the last trips, which it leaves to the loop as it was


def _stages(costs: Costs) -> list[_Stage]:
    """Several registers side by side hide the latency of a short body, and share its uniform work."""
    candidate, lanes, shapes = costs.candidate, costs.lanes, costs.shapes
    most, bundles = max(integer(candidate.loop.args[0]) or 0, 0) or 4 * lanes, set(candidate.bundles.of.values())
    if any(around.loop and around.loop.attrs.get("left_over") for around in candidate.nest.root.outwards()):
        return [_Stage(lanes, candidate.machine.has_cheap_masks)]
    if inner := [op for op in shapes.ops if op.opcode == "loop"]:
        leaves = (op for op in inner if not any(each.opcode == "loop" for each in op.body.walk(guards=False)))
        busiest = max(leaves, key=costs.total)
        body = costs.region(busiest.body)
        registers = (
            1 if any(map(shapes.is_ragged, inner)) else 4 if body < _SHORT_BODY else 2 if body < _MEDIUM_BODY else 1
        )
        while registers > 1 and (registers * lanes > most or not candidate.machine.has_masks):
            registers //= 2
        last = _Stage(lanes, candidate.machine.has_masks)
        if registers > 1 and len(shapes.ops) <= _SMALL_NEST:
            return [_Stage(registers * lanes), last]
        is_outermost = not any(around.loop for around in list(candidate.nest.root.outwards())[1:])
        return [last._replace(lanes=registers * lanes) if is_outermost else last]
    if costs.reads_its_own_results:
        return [_Stage(lanes, spared=_JUST_STORED)]
    records = any(bundle.pattern is Pattern.RECORDS and abs(bundle.stride) > 1 for bundle in bundles)
    remainder = scalar_cost(candidate.loop.body, lambda _: 0) * (lanes - 1) / 2
    cheap = candidate.machine.has_cheap_masks
    under_a_mask = (costs.block * 1.3 + _FOR_A_MASK * (1 if cheap else len(bundles))) * (1 + records)
    masked = candidate.machine.has_masks and under_a_mask < remainder
    if masked and costs.block > (_LONG_BODY if records else _MEDIUM_BODY) * (1 if cheap else 3):
        return [_Stage(lanes, True)]
    waits = candidate.carried.reductions or candidate.carried.contests or costs.has_formulas
    doubled = waits and costs.block < (_MEDIUM_BODY if costs.has_formulas else _SHORT_BODY) and most >= 2 * lanes
    doubled = doubled and not any(bundle.pattern is Pattern.ROWS for bundle in bundles)
    if doubled:
        return [_Stage(2 * lanes), _Stage(lanes, masked)]
    return [_Stage(lanes), *[_Stage(lanes, True)] * masked]


def replace_by_stages(b: Builder, loop: Op, costs: Costs, widen_within: Callable[[Op], object]) -> None:
    candidate, limit, stages = costs.candidate, loop.args[0], _stages(costs)
    fewest = max(stages[0].lanes // 4 * (len(stages) == 1), 2) if stages[-1].masked else stages[-1].lanes
    fewest += stages[-1].spared
    passed = b.select(b.compare("uge", limit, fewest), build_tests_early(b, candidate.tests, candidate.nest.root), 0)

    def wide() -> list[Value]:
        if found := costly_branch(costs):
            widen_within(strips := sift(b, candidate.loop, *found, loop.args[1:]))
            return [limit, *strips.results[1:]]
        gathering, done = Gathering(b, candidate.carried, loop.args[1:]), b.add(0, 0)
        for lanes, masked, spared in stages:
            start, done = done, limit if masked else b.op("and", b.sub(limit, spared), -lanes)
            Rewrite(b, candidate, lanes).run(start, done, gathering, masked)
        return [done, *gathering.finals()]

    done, *initials = b.branch(passed, wide, lambda: [b.add(0, 0), *loop.args[1:]])
    results, loop.results = loop.results, [Value(result.type, loop) for result in loop.results]
    reindex(loop, lambda inside, index: inside.add(index, done))
    loop.args, loop.attrs["entered"] = [b.sub(limit, done), *initials], True

    def rest() -> list[Value]:
        b.region.ops += chill(Region([], [loop])).ops
        return [limit, *loop.results[1:]]

    b.branch(b.compare("ne", done, limit), rest, lambda: [limit, *initials])
    b.region.ops[-1].adopt(results)
