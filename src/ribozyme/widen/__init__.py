"""Runs the independent trips of a loop side by side, in the lanes of the processor's vectors.

Any loop of a nest may be the one, outer loops too. Its inner loops then run once for all lanes.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..ir import Builder, Function, Op, Region, Value
from ..ir.nodes import integer
from ..ir.simplify import simplify
from ..ir.trace import checked
from ..loops.polynomials import build_tests
from ..loops.sites import Site
from ..loops.versions import chill
from ..switches import Switches
from .bundles import Pattern
from .candidates import Candidate, examine
from .costs import Costs, scalar_cost, trips
from .machine import Machine
from .rewrite import Rewrite

__all__ = ["Machine", "widen"]

_OUTERMOST_TRIPS, _LEAST_GAIN = 200, 1.15
_MOST_WIDENED = 6000  # operations in all, so that a huge program still compiles in fair time
_SHORT_BODY, _MEDIUM_BODY = 16, 120


def widen(functions: Sequence[Function], machine: Machine, switches: Switches) -> None:
    chooser = _Chooser(machine, switches)
    for function in functions:
        if chooser.widen_within(Site(function.body)):
            simplify(checked(function, "widen"))


class _Chooser:
    def __init__(self, machine: Machine, switches: Switches) -> None:
        self.machine, self.switches, self.allowance = machine, switches, _MOST_WIDENED
        self.best: dict[Op, tuple[float, Costs | None]] = {}

    def choose(self, loop: Op, site: Site) -> tuple[float, Costs | None]:
        """The least that a loop can cost, and how to widen it if that is the way."""
        if loop not in self.best:
            (body,), outermost = site.inside(loop), not any(around.loop for around in site.outwards())
            count = trips(loop, _OUTERMOST_TRIPS) if outermost else trips(loop)
            sites = dict(body.walk())
            self.best[loop] = count * scalar_cost(loop.body, lambda inner: self.choose(inner, sites[inner])[0]), None
            if not loop.attrs.get("cold") and (candidate := examine(loop, site, self.machine, self.switches)):
                costs = Costs(candidate)
                if costs.whole(count) * _LEAST_GAIN < self.best[loop][0]:
                    self.best[loop] = costs.whole(count), costs
        return self.best[loop]

    def widen_within(self, site: Site) -> bool:
        ops, site.region.ops, changed = site.region.ops, [], False
        for op in ops:
            costs = self.choose(op, site)[1] if op.opcode == "loop" and self.allowance > 0 else None
            if costs:
                self.allowance -= len(costs.shapes.ops)
                _replace(Builder(site.region, op.location), op, costs)
                changed = True
                continue
            site.region.ops.append(op)
            for inner in site.inside(op) if op.opcode in ("if", "loop") else ():
                changed |= self.widen_within(inner)
        return changed


def _registers(candidate: Candidate, costs: Costs) -> int:
    """How many to use side by side. Several hide the latency of a short body, and share its uniform work."""
    if any(
        bundle.pattern is Pattern.ROWS and bundle.stream.site.loop and not _is_nested(candidate)
        for bundle in candidate.bundles.of.values()
    ):
        return 1
    loops = [op for op in [candidate.loop, *candidate.shapes.ops] if op.opcode == "loop"]
    if any(map(candidate.shapes.is_ragged, loops[1:])):
        return 1
    leaves = (op for op in loops if not any(inner.opcode == "loop" for inner in op.body.walk(guards=False)))
    longest = max(costs.region(op.body) for op in leaves)
    wanted = 4 if longest < _SHORT_BODY and len(loops) > 1 else 2 if longest < _MEDIUM_BODY else 1
    known = integer(candidate.loop.args[0])
    return min(wanted, 1 << max(known // costs.lanes, 1).bit_length() - 1) if known else wanted


def _is_nested(candidate: Candidate) -> bool:
    return any(op.opcode == "loop" for op in candidate.shapes.ops)


def _replace(b: Builder, loop: Op, costs: Costs) -> None:
    """A short body runs in whole blocks and then under a mask. A long one is built once, with a mask."""
    candidate, limit = costs.candidate, loop.args[0]
    count, zero = costs.lanes * _registers(candidate, costs), b.add(0, 0)
    twice = not _is_nested(candidate) and costs.block < _MEDIUM_BODY
    fewest = count // 4 if _is_nested(candidate) else 2 if costs.block > _SHORT_BODY else 4
    results, loop.results = loop.results, [Value(result.type, loop) for result in loop.results]

    def wide() -> list[Value]:
        if not twice:
            return [limit, *Rewrite(b, candidate, count).run(zero, limit, loop.args[1:], whole_blocks=False)]
        middle, initials = b.op("and", limit, -count), loop.args[1:]
        for start, stop, lanes in ((zero, middle, count), (middle, limit, costs.lanes)):
            rewrite, so_far = Rewrite(b, candidate, lanes), initials
            run = lambda: rewrite.run(start, stop, so_far, whole_blocks=stop is middle)  # noqa: B023, E731
            initials = b.branch(b.compare("ne", start, stop), run, lambda: so_far)  # noqa: B023
        return [limit, *initials]

    def narrow() -> list[Value]:
        b.region.ops += chill(Region([], [loop])).ops
        return loop.results

    # A limit that has wrapped around is left to the narrow loop, where some guard will stop it.
    passed = b.select(b.compare("sge", limit, max(fewest, 1)), build_tests(b, candidate.tests), 0)
    b.branch(passed, wide, narrow)
    b.region.ops[-1].adopt(results)
