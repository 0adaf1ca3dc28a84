"""Chooses what to do with each loop of a function, by guesses at its time."""

from collections.abc import Iterator
from contextlib import suppress

from ..ir import Builder, Function, Op, Value
from ..loops.blocks import block_starts
from ..loops.sites import Site
from ..switches import Switches
from .candidates import examine, may_reorder_sums
from .costs import Costs, serial_cost, trips
from .machine import Machine
from .nests import Unsuitable, hot_loops
from .rows import Rows
from .sifting import costly_branch
from .splitting import split_serial_loops
from .stages import replace_by_stages
from .tiles import Tile
from .wavefronts import Wavefront

DEEPEST_TILE = 2  # loops
_OUTERMOST_TRIPS, _LEAST_GAIN, _IF_TILED, _IF_SIFTED = 200, 1.15, 0.45, 0.4
_PER_LOOP, _PER_OVERLAP = 60, 4  # what is taken from the allowance: operations, and copies of a nest


class Chooser:
    def __init__(self, function: Function, machine: Machine, switches: Switches, allowance: int) -> None:
        self.function, self.machine, self.switches, self.allowance = function, machine, switches, allowance
        self.top, self.unordered = Site(function.body), set[Op]()
        self.forget()

    def forget(self) -> None:
        """Call this when the function has changed."""
        self.starts: set[Value] = block_starts(self.function)
        self.best: dict[Op, tuple[float, Costs | None]] = {}

    def choose(self, loop: Op, site: Site) -> tuple[float, Costs | None]:
        """The least that a loop can cost, and how to widen it if that is the way."""
        if loop not in self.best:
            (body,), outermost = site.inside(loop), not any(around.loop for around in site.outwards())
            count = trips(loop, _OUTERMOST_TRIPS) if outermost else trips(loop)
            sites = dict(body.walk())
            self.best[loop] = count * serial_cost(loop, lambda inner: self.choose(inner, sites[inner])[0]), None
            if _is_open(loop) and (candidate := examine(loop, site, self.starts, self.machine, self.switches)):
                costs = Costs(candidate)
                self.unordered |= set() if candidate.tests else {loop}
                cost = costs.whole(count) * (_IF_SIFTED if costly_branch(costs) else 1)
                share = cost * _LEAST_GAIN / self.best[loop][0]
                if share < 1 and not (share > _IF_TILED and costs.scatters and self.has_whole_tiles(loop, site)):
                    self.best[loop] = cost, costs
        return self.best[loop]

    def has_whole_tiles(self, loop: Op, site: Site) -> bool:
        widened = [inner for inner in hot_loops(loop.body) if self.best[inner][1]]
        deep = self.switches.versioning and widened and _depth(loop, widened) == DEEPEST_TILE
        return bool(deep and self.plan_overlap(loop, site))

    def go_upward(self, site: Site | None = None) -> None:
        """Wherever the order of trips is free. Memory is fetched best if all the loops of a nest go the same way."""
        site = site or self.top
        for op in (op for op in site.region.ops if op.opcode in ("if", "loop") and not op.attrs.get("cold")):
            if op.opcode == "loop" and self.choose(op, site)[1]:
                continue
            if op in self.unordered:
                op.attrs["downward"] = False
            for inner in () if op.attrs.get("downward") else site.inside(op):
                self.go_upward(inner)

    def split(self) -> bool:
        """Only the loops that will not be in lanes in any other way."""

        def serial(site: Site) -> Iterator[Op]:
            for op in (op for op in site.region.ops if op.opcode in ("if", "loop")):
                if op.opcode == "if" or not self.choose(op, site)[1]:
                    yield from [op] * (op.opcode == "loop")
                    yield from (found for inner in site.inside(op) for found in serial(inner))

        return split_serial_loops(self.function, set(serial(self.top)), self.machine)

    def overlap(self, site: Site | None = None) -> bool:
        """Lets some trips of an outer loop go on together, in a tile or a wavefront."""
        site = site or self.top
        ops, site.region.ops, changed = site.region.ops, [], False
        for op in ops:
            hot = op.opcode == "loop" and not op.attrs.get("cold") and not op.attrs.get("left_over")
            scalar = hot and not self.choose(op, site)[1]
            if scalar and (plan := self.plan_overlap(op, site)):
                self.allowance -= _PER_OVERLAP * sum(1 for _ in op.body.walk(guards=False))
                plan.build(Builder(site.region, op.location), op)
                changed = True
                continue
            site.region.ops.append(op)
            for inner in site.inside(op) if scalar or op.opcode == "if" else ():
                changed |= self.overlap(inner)
        return changed

    def plan_overlap(self, loop: Op, site: Site) -> Wavefront | Tile | None:
        if loop.counted and self.allowance > 0 and _is_open(loop) and may_reorder_sums(loop, self.switches):
            widened = [inner for inner in hot_loops(loop.body) if self.best[inner][1]]
            with suppress(Unsuitable):
                if not widened:
                    return Wavefront(Rows(loop, site))
                if _depth(loop, widened) <= DEEPEST_TILE:
                    return Tile(loop, site, self.starts, self.machine, not self.switches.strict)
        return None

    def widen(self, site: Site | None = None) -> bool:
        site = site or self.top
        ops, site.region.ops, changed = site.region.ops, [], False
        for op in ops:
            costs = self.choose(op, site)[1] if op.opcode == "loop" and self.allowance > 0 else None
            if costs:
                self.allowance -= len(costs.shapes.ops) + _PER_LOOP
                b = Builder(site.region, op.location)
                replace_by_stages(b, op, costs, lambda made: self.widen(*site.inside(made)))
                changed = True
                continue
            site.region.ops.append(op)
            for inner in site.inside(op) if op.opcode in ("if", "loop") else ():
                changed |= self.widen(inner)
        return changed


def _is_open(loop: Op) -> bool:
    """To being changed. The parts into which a tile divides a space hold only for the loops inside it."""
    return not loop.attrs.get("cold") and not any("tiled" in each.attrs for each in [loop, *hot_loops(loop.body)])


def _depth(loop: Op, widened: list[Op]) -> int:
    """How many loops there are from this one down to those that are widened."""
    return 0 if loop in widened else 1 + max((_depth(inner, widened) for inner in hot_loops(loop.body)), default=0)
