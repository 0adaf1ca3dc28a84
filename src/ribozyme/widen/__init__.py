"""Runs the independent trips of a loop side by side, in the lanes of the processor's vectors.

Any loop of a nest may be the one, outer loops too. Its inner loops then run once for all lanes.
"""

from __future__ import annotations

from contextlib import suppress
from collections.abc import Iterator, Sequence

from ..differentiate import Derivative
from ..ir import Builder, Function, Op, Value
from ..ir.simplify import simplify
from ..ir.trace import checked
from ..loops.blocks import block_starts
from ..loops.sites import Site
from ..switches import Switches
from .candidates import examine, may_reorder_sums
from .rows import Rows, Unsuitable, hot_loops
from .wavefronts import Wavefront
from .costs import Costs, scalar_cost, trips
from .grouping import group_maths
from .machine import Machine
from .splitting import split_serial_loops
from .stages import replace_by_stages

__all__ = ["Machine", "widen"]

_OUTERMOST_TRIPS, _LEAST_GAIN, _PER_LOOP = 200, 1.15, 60
_MOST_WIDENED, _LARGE_PROGRAM = 6000, 12_000  # operations in all, so that a huge program still compiles in fair time


def widen(derivative: Derivative, machine: Machine, switches: Switches) -> None:
    functions = [*derivative.forward, *derivative.backward]
    chooser = _Chooser(machine, switches, allowance=_MOST_WIDENED)
    if sum(1 for function in functions for _ in function.body.walk()) > _LARGE_PROGRAM:
        chooser.allowance //= 8
    for function in functions:
        chooser.starts = block_starts(function)
        if chooser.allowance > _MOST_WIDENED // 8:
            chooser.split(function)
            if switches.versioning and chooser.overlap_rows(Site(function.body)):
                simplify(checked(function, "rows"))
                chooser.best.clear()
        if chooser.widen_within(Site(function.body)):
            simplify(checked(function, "widen"))
    group_maths(functions, {*derivative.forward[1:], *derivative.backward[1:]}, machine)


class _Chooser:
    def __init__(self, machine: Machine, switches: Switches, allowance: int) -> None:
        self.machine, self.switches, self.allowance = machine, switches, allowance
        self.starts: set[Value] = set()  # of blocks
        self.best: dict[Op, tuple[float, Costs | None]] = {}

    def choose(self, loop: Op, site: Site) -> tuple[float, Costs | None]:
        """The least that a loop can cost, and how to widen it if that is the way."""
        if loop not in self.best:
            (body,), outermost = site.inside(loop), not any(around.loop for around in site.outwards())
            count = trips(loop, _OUTERMOST_TRIPS) if outermost else trips(loop)
            sites = dict(body.walk())
            self.best[loop] = count * scalar_cost(loop.body, lambda inner: self.choose(inner, sites[inner])[0]), None
            if not loop.attrs.get("cold") and (
                candidate := examine(loop, site, self.starts, self.machine, self.switches)
            ):
                costs = Costs(candidate)
                if costs.whole(count) * _LEAST_GAIN < self.best[loop][0]:
                    self.best[loop] = costs.whole(count), costs
        return self.best[loop]

    def split(self, function: Function) -> None:
        """Only the loops that will not be in lanes in any other way."""

        def serial(site: Site) -> Iterator[Op]:
            for op in (op for op in site.region.ops if op.opcode in ("if", "loop")):
                if op.opcode == "if" or not self.choose(op, site)[1]:
                    yield from [op] * (op.opcode == "loop")
                    yield from (found for inner in site.inside(op) for found in serial(inner))

        if split_serial_loops(function, set(serial(Site(function.body))), self.machine):
            self.best.clear()

    def overlap_rows(self, site: Site) -> bool:
        ops, site.region.ops, changed = site.region.ops, [], False
        for op in ops:
            serial = op.opcode == "loop" and not op.attrs.get("cold") and not self.choose(op, site)[1]
            if serial and (plan := self.plan_rows(op, site)):
                self.allowance -= 4 * sum(1 for _ in op.body.walk(guards=False))
                plan.build(Builder(site.region, op.location), op)
                changed = True
                continue
            site.region.ops.append(op)
            for inner in site.inside(op) if serial or op.opcode == "if" else ():
                changed |= self.overlap_rows(inner)
        return changed

    def plan_rows(self, loop: Op, site: Site) -> Wavefront | None:
        if not loop.counted or self.allowance <= 0 or len(inner := hot_loops(loop.body)) != 1:
            return None
        if not may_reorder_sums(loop, self.switches) or self.best[inner[0]][1]:
            return None
        with suppress(Unsuitable):
            return Wavefront(Rows(loop, site))
        return None

    def widen_within(self, site: Site) -> bool:
        ops, site.region.ops, changed = site.region.ops, [], False
        for op in ops:
            costs = self.choose(op, site)[1] if op.opcode == "loop" and self.allowance > 0 else None
            if costs:
                self.allowance -= len(costs.shapes.ops) + _PER_LOOP
                replace_by_stages(
                    Builder(site.region, op.location), op, costs, lambda made: self.widen_within(*site.inside(made))
                )
                changed = True
                continue
            site.region.ops.append(op)
            for inner in site.inside(op) if op.opcode in ("if", "loop") else ():
                changed |= self.widen_within(inner)
        return changed
