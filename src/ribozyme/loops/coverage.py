"""Proves that each trip of a loop writes whatever it reads of a block, before it reads it.

What has been written so far is a list of intervals, whose ends are polynomials.
"""

from typing import NamedTuple

from ..ir import Op, Value
from .polynomials import Polynomial, Tests
from .ranges import Nest, both, likely
from .sites import Site


class Interval(NamedTuple):
    start: Polynomial
    end: Polynomial


class Coverage:
    def __init__(self, nest: Nest, block: Value, size: Value, accesses: dict[Op, list[int]], holders: set[Op]) -> None:
        """`accesses` has the arguments of each that are in the block, and `holders` the loops and branches around."""
        self.nest, self.block, self.size, self.accesses, self.holders = nest, block, size, accesses, holders
        self.tests: Tests | None = {}
        self.speculating = False  # that a branch which writes will always be taken

    def prove(self) -> Tests | None:
        for self.speculating in (False, True):
            self.tests = {}
            self.region(self.nest.root, [], checking=True)
            if self.tests is not None:
                break
        return self.tests

    def region(self, site: Site, written: list[Interval], checking: bool) -> list[Interval]:
        for op in site.region.ops:
            if op in self.holders:
                written = (self.loop if op.opcode == "loop" else self.branch)(op, site, written, checking)
            for argument in sorted(self.accesses.get(op, ()), reverse=True):
                touched, tests = self.touched(op, argument, site)
                if op.opcode != "load" and not argument:
                    written, self.tests = _with(written, touched), both(self.tests, tests)
                elif checking and self.tests is not None:
                    self.tests = both(self.tests, self.readable(touched, tests, written, site))
        return written

    def touched(self, op: Op, argument: int, site: Site) -> tuple[Interval, Tests]:
        address = self.nest.form(op.args[argument], site)
        start = address.polynomial - Polynomial.of(self.block)
        if op.opcode in ("load", "store"):
            return Interval(start, start + (op.results or op.args)[-1].type.size), address.tests
        size = self.nest.form(op.args[2], site)
        return Interval(start, start + size.polynomial), address.tests | size.tests

    def readable(self, read: Interval, tests: Tests, written: list[Interval], site: Site) -> Tests | None:
        size = self.nest.form(self.size, site)
        whole = both(size.tests, self.covered(Interval(Polynomial(), size.polynomial), written, site))
        part = whole if whole == {} else both(tests, self.covered(read, written, site))
        return part if part is not None else whole

    def covered(self, wanted: Interval, written: list[Interval], site: Site) -> Tests | None:
        require = self.nest.require
        proofs = (both(require(wanted.start - start, site), require(end - wanted.end, site)) for start, end in written)
        return min(filter(likely, proofs), key=lambda tests: len(tests or ()), default=None)

    def branch(self, op: Op, site: Site, written: list[Interval], checking: bool) -> list[Interval]:
        arms = site.inside(op)
        outcomes = [self.region(arm, written, checking) for arm in arms]
        for own, theirs, other, way in zip(outcomes, outcomes[::-1], arms[::-1], (True, False)):
            for interval in (interval for interval in own if interval not in written):
                if not self.is_visible(interval, op):
                    continue
                empty = self.nest.require(interval.start - interval.end, other)
                proofs = [empty if empty == {} else None, {} if self.covered(interval, theirs, other) == {} else None]
                if {} in proofs:
                    written = _with(written, interval)
                elif self.speculating and likely(tests := self.nest.holds(op.args[0], site, way)):
                    written, self.tests = _with(written, interval), both(self.tests, tests)
        return written

    def is_visible(self, interval: Interval, holder: Op) -> bool:
        """Whether its ends mean the same outside."""
        inner = {value for region in holder.regions for value in region.defined() if value in self.nest.local}
        return inner.isdisjoint(interval.start.terms + interval.end.terms)

    def loop(self, op: Op, site: Site, written: list[Interval], checking: bool) -> list[Interval]:
        (body,), index = site.inside(op), op.body.params[0]
        each = self.region(body, [], checking=False)
        if checking:
            earlier = written
            for interval in self.swept(each, op, Polynomial.of(index)):
                earlier = _with(earlier, interval)
            self.region(body, earlier, checking=True)
        if op.counted and (trips := self.nest.trips(body)):
            self.tests = both(self.tests, trips.tests)
            for interval in self.swept(each, op, trips.polynomial):
                written = _with(written, interval)
        for interval in each if op.attrs.get("entered") else ():
            written = _with(written, interval) if self.is_visible(interval, op) else written
        return written

    def swept(self, each: list[Interval], loop: Op, trips: Polynomial) -> list[Interval]:
        """What the first so many trips write, where each begins as the one before ends."""
        index, found = loop.body.params[0], []
        for start, end in each:
            first, step = Interval(start.at(index, 0), end.at(index, 0)), start.slope(index)
            if step and step == end.slope(index) and self.is_visible(first, loop):
                if step == end - start:
                    found.append(Interval(first.start, first.start + step * trips))
                elif step == start - end:
                    found.append(Interval(first.end + step * trips, first.end))
        return found


def _with(written: list[Interval], new: Interval) -> list[Interval]:
    """Adds an interval, joined to its neighbours. One that ends before it starts only makes the result shorter."""
    for old in written:
        if old == new or old.end == new.start or new.end == old.start:
            joined = Interval(new.start, old.end) if new.end == old.start else Interval(old.start, new.end)
            return _with([other for other in written if other != old], joined)
    return [*written, new]
