"""A nest of two loops, seen as rows: what comes before the inner loop, that loop, and what comes after it.

Several rows can be under way at once if nothing that they touch is in the way. That is tested for each group of rows,
on the addresses that they really have, so it does not matter how they come by them.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..graphs import reachable
from ..ir import OPCODES, Builder, Effect, Op, Region, Value, const
from ..ir.nodes import FALSE, TRUE
from ..loops.indices import reindex, turn_upward
from ..loops.polynomials import Tests, build_tests
from ..loops.ranges import Nest
from ..loops.reductions import Carried
from ..loops.sites import Site
from .arithmetic import DIVISIONS
from .nests import Row, Unsuitable, added_up, hot_loops, is_plain, stand_for
from .shapes import moved


@dataclass(eq=False)
class Track:
    """The accesses of one part of a row whose addresses differ only by constants."""

    space: str
    part: str  # "before", "inner" or "after"
    start: Value  # as an integer
    step: int  # from one trip of the inner loop to the next
    accesses: dict[Op, range] = field(default_factory=dict)  # with the bytes of each, from the start

    @property
    def bytes(self) -> range:
        return range(min(r.start for r in self.accesses.values()), max(r.stop for r in self.accesses.values()))

    def commutes_with(self, other: Track) -> bool:
        opcodes = {op.opcode for op in [*self.accesses, *other.accesses]}
        return self.space != other.space or opcodes in ({"load"}, {"accumulate"})


class Span(NamedTuple):
    low: Value
    high: Value

    @staticmethod
    def of(b: Builder, track: Track, row: Row, first: Value | int, last: Value | int) -> Span:
        """What a track touches in some trips of the inner loop."""
        ends = [b.add(row.get(track.start, track.start), b.mul(trip, track.step)) for trip in (first, last)]
        low, high = ends[:: -1 if track.step < 0 else 1]
        return Span(b.add(low, track.bytes.start), b.add(high, track.bytes.stop))

    def misses(self, b: Builder, other: Span) -> Value:
        ways = b.compare("sle", self.high, other.low), b.compare("sle", other.high, self.low)
        return b.op("freeze", b.op("or", *ways))


class Rows:
    """It works on a copy, in which the branches on the way to the inner loop have become guards."""

    def __init__(self, original: Op, site: Site) -> None:
        self.outer = turn_upward(original.clone({}))
        self.body = body = self.outer.body
        self.inner = turn_upward(_flatten(body))
        if not all(is_plain(op) for op in body.walk(guards=False) if op is not self.inner):
            raise Unsuitable
        self.sums = [at for at, found in Carried(self.outer).reductions.items() if found.by in ("fadd", "add")]
        writes = (op for op in body.walk(guards=False) if op.opcode in ("store", "accumulate"))
        self.written = {op.attrs["space"] for op in writes}
        self.site = Site(body, self.outer, site)
        self.before, self.after = body.ops[: (at := body.ops.index(self.inner))], body.ops[at + 1 :]
        self.tracks = self._find_tracks()
        self.early = self._find_early()

    def _find_tracks(self) -> list[Track]:
        """Those in the spaces that are written. A slot of the tape is written once, so it is in nobody's way."""
        b, (inside,), tests = Builder(), self.site.inside(self.inner), Tests()
        nest, index, tracks = Nest(inside), self.inner.body.params[0], dict[object, Track]()
        for part, ops in (("before", self.before), ("inner", self.inner.body.ops), ("after", self.after)):
            for op, site in Site(Region([], ops), None, inside if part == "inner" else self.site).walk():
                if (space := op.attrs.get("space", "")) not in self.written or space.startswith("tape"):
                    continue
                address, needed, _ = nest.form(op.args[0], site)
                start, slope = address.at(index, 0) - address.constant, address.slope(index)
                if slope is None or slope.number is None or nest.varies(start):
                    raise Unsuitable
                key = space, part, start.build(b), slope.number
                track, tests = tracks.setdefault(key, Track(*key)), tests | needed
                track.accesses[op] = range(address.constant, address.constant + moved(op).type.size)
        if tests:
            b.structured("guard", [b.invert(build_tests(b, tests))], [], Region())
        self.probes = b.region.ops
        return list(tracks.values())

    def _find_early(self) -> list[Op]:
        """What must be known of a row before those ahead of it have run: where it goes, and what it hands on."""
        guards = [op for op in [*self.before, *self.after, *self.probes] if op.opcode == "guard"]
        handed = [value for at, value in enumerate(self.body.yields) if at not in self.sums]
        wanted = [self.inner.args[0], *(track.start for track in self.tracks), *handed, *(g.args[0] for g in guards)]
        ops = [*self.before, self.inner, *self.after, *self.probes]
        makers = {result: op for op in ops for result in op.results}
        values = reachable(wanted, lambda value: makers[value].args if value in makers else ())
        needed = {makers[value] for value in values if value in makers}
        for op in needed:
            steady = op.opcode == "load" and op.attrs["space"] not in self.written
            if not steady and OPCODES[op.opcode].effect is not Effect.PURE:
                raise Unsuitable
        if not self.body.defined().difference(makers, self.body.params).isdisjoint(values):  # made within a branch
            raise Unsuitable
        return [op for op in ops if op in needed or op in guards]

    def rows(self, b: Builder, first: Value, carried: list[Value], count: int) -> Iterator[Row]:
        """The caller adds what is early to each, before it asks for the next. Each has a share of every sum."""
        for number in range(count):
            yield (row := dict(zip(self.body.params, [b.add(first, number), *carried])))
            carried = [
                const(value.type, -0.0) if at in self.sums else row.get(value, value)
                for at, value in enumerate(self.body.yields)
            ][1:]

    def look_ahead(self, b: Builder, first: Value, carried: list[Value], count: int, test: Test) -> Value:
        """Whether so many rows pass all their guards, and then the test. Nothing is loaded past a guard that fails."""
        rows: list[Row] = []

        def steps() -> Iterator[Value]:
            for row in self.rows(b, first, carried, count):
                rows.append(row)
                passed: Value = TRUE
                for op in self.early:
                    if op.opcode == "guard":
                        passed = b.op("and", b.op("freeze", b.invert(row.get(op.args[0], op.args[0]))), passed)
                        continue
                    if passed is not TRUE and (op.opcode == "load" or op.opcode in DIVISIONS):
                        yield passed
                        passed = TRUE
                    _copy_into(b, [op], row)
                yield passed

        def proceed(conditions: Iterator[Value]) -> list[Value]:
            if (condition := next(conditions, None)) is None:
                return [test(rows)]
            return b.branch(condition, lambda: proceed(conditions), lambda: [FALSE])

        return proceed(steps())[0]

    def begin(self, b: Builder, first: Value, carried: list[Value], count: int) -> list[Row]:
        """Rows that are known to pass their guards."""
        rows = []
        for row in self.rows(b, first, carried, count):
            _copy_into(b, self.early, row)
            rows.append(row)
        return rows

    def run(self, b: Builder, ops: list[Op], row: Row) -> None:
        _copy_into(b, [op for op in ops if op not in self.early], row)

    def replace(self, b: Builder, original: Op, count: int, test: Test, run: Callable[[list[Row]], None]) -> None:
        """Runs each group of rows together if it passes the test, and otherwise as it was."""
        limit, results = original.args[0], original.results
        original.results = [Value(result.type, original) for result in results]
        with b.loop(b.op("udiv", b.add(limit, count - 1), count), *original.args[1:]) as groups:
            groups.attrs["left_over"] = True
            first, carried = b.mul(groups.body.params[0], count), groups.body.params[1:]
            left = b.op("umin", b.sub(limit, first), count)
            whole = b.compare("eq", left, count)
            (passed,) = b.branch(whole, lambda: [self.look_ahead(b, first, carried, count, test)], lambda: [FALSE])

            def together() -> list[Value]:
                run(rows := self.begin(b, first, carried, count))
                return self.finals(b, rows)

            def one_by_one() -> list[Value]:
                reindex(turn_upward(original), lambda inside, index: inside.add(index, first))
                original.args, original.attrs["left_over"] = [left, *carried], True
                return b.insert(original)[1:]

            groups.body.yields[1:] = b.branch(passed, together, one_by_one)
        stand_for(b, results, [limit, *groups.results[1:]])

    def finals(self, b: Builder, rows: list[Row]) -> list[Value]:
        shares = [[row.get(value, value) for row in rows] for value in self.body.yields]
        return [added_up(b, each) if at in self.sums else each[-1] for at, each in enumerate(shares)][1:]


Test = Callable[[list[Row]], Value]


def _copy_into(b: Builder, ops: Iterable[Op], row: Row) -> None:
    """Leaves out the guards among them."""
    for op in (op for op in ops if op.opcode != "guard"):
        row |= zip(op.results, b.insert(op.clone(row)))


def _flatten(body: Region) -> Op:
    if len(loops := hot_loops(body)) != 1 or not (inner := loops[0]).counted:
        raise Unsuitable
    while inner not in body.ops:
        branch, arm = next((op, arm) for op in body.ops for arm in op.regions if inner in arm.walk())
        if branch.opcode != "if":
            raise Unsuitable
        b = Builder()
        b.structured("guard", [b.invert(branch.args[0]) if arm is branch.body else branch.args[0]], [], Region())
        body.ops[(at := body.ops.index(branch)) : at + 1] = [*b.region.ops, *arm.ops]
        body.substitute(dict(zip(branch.results, arm.yields)))
    body.substitute({inner.result: inner.args[0]})
    return inner
