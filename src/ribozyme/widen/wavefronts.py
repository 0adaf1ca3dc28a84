"""Sweeps several rows of a table at once, each a few columns behind the one above.

In an alignment or a Gauss-Seidel sweep each cell waits for the one before it, so the processor mostly idles. The cells
of a diagonal wait for nothing, and their maths functions can share one formula.
"""

from functools import partial, reduce
from itertools import combinations, product

from ..ir import OPCODES, Builder, Op, Value
from ..ir.nodes import integer
from ..loops.reductions import Carried
from .nests import Row, Unsuitable
from .rows import Rows, Span

_ROWS, _LARGEST, _MOST_TRACKS, _LONGEST_LAG = 4, 200, 12, 8
_OPERATIONS_WHILE_WAITING = 12  # that a processor can start while one addition is under way


class Wavefront:
    def __init__(self, rows: Rows) -> None:
        self.rows, self.inner = rows, rows.inner
        self.lag = 1 + max(((len(t.bytes) - 1) // abs(t.step) for t in rows.tracks if t.step), default=0)
        self.fewest = (_ROWS + 1) * self.lag  # columns
        size, columns = sum(1 for _ in self.inner.body.walk(guards=False)), integer(self.inner.args[0])
        fits = size <= _LARGEST and len(rows.tracks) <= _MOST_TRACKS and self.lag <= _LONGEST_LAG
        if not fits or (columns or self.fewest) < self.fewest or self.wait() * _OPERATIONS_WHILE_WAITING < size:
            raise Unsuitable

    def wait(self) -> float:
        """The longest way from what one trip leaves to what the next leaves."""
        body, serial = self.inner.body, Carried(self.inner).serial
        moving = (track for track in self.rows.tracks if track.part == "inner" and len(track.bytes) > abs(track.step))
        accesses = [*track.accesses for track in moving if not track.commutes_with(track)]
        times = dict.fromkeys((body.params[at] for at in serial), 0.0)
        for op in body.ops:
            args = [value for _, value in op.body.uses()] + op.args if op.regions else op.args
            waits = [times[arg] for arg in args if arg in times] + [1] * (op in accesses)
            times |= dict.fromkeys(op.results, max(waits) + OPCODES[op.opcode].cost) if waits else {}
        ends = [body.yields[at] for at in serial] + [op.args[1] for op in accesses if op.opcode != "load"]
        return max((times.get(end, 0) for end in ends), default=0)

    def build(self, b: Builder, original: Op) -> None:
        self.rows.replace(b, original, _ROWS, partial(self.test, b), partial(self.run, b))

    def columns(self, row: Row) -> Value:
        return row.get(self.inner.args[0], self.inner.args[0])

    def test(self, b: Builder, rows: list[Row]) -> Value:
        """That nothing which a row puts off meets what a later one does meanwhile."""
        tests = [b.op("freeze", b.compare("sge", self.columns(row), self.fewest)) for row in rows]
        for (above, earlier), (below, later) in combinations(enumerate(rows), 2):
            lag, last = (below - above) * self.lag, b.add(self.columns(earlier), -1)
            for late, early in product(self.rows.tracks, repeat=2):
                if late.part != "before" and early.part != "after" and not late.commutes_with(early):
                    reached = 0 if late.step == early.step else b.add(last, -lag)
                    tests.append(Span.of(b, late, earlier, lag, last).misses(b, Span.of(b, early, later, 0, reached)))
        return reduce(partial(b.op, "and"), tests)

    def run(self, b: Builder, rows: list[Row]) -> None:
        leads, carried = [b.add((_ROWS - 1 - number) * self.lag, 0) for number in range(_ROWS)], []
        for row, lead in zip(rows, leads):
            self.rows.run(b, self.rows.before, row)
            initials = [row.get(value, value) for value in self.inner.args[1:]]
            carried += self.sweep(b, [row], [b.add(0, 0)], lead, [initials]) if integer(lead) else [initials]
        together = reduce(partial(b.op, "smin"), (b.sub(self.columns(row), lead) for row, lead in zip(rows, leads)))
        for row, lead, values in zip(rows, leads, self.sweep(b, rows, leads, together, carried)):
            done = b.add(together, lead)
            (finals,) = self.sweep(b, [row], [done], b.sub(self.columns(row), done), [values])
            row |= zip(self.inner.results[1:], finals)
            self.rows.run(b, self.rows.after, row)

    def sweep(
        self, b: Builder, rows: list[Row], starts: list[Value], trips: Value, carried: list[list[Value]]
    ) -> list[list[Value]]:
        """Some trips of each row, step by step together. Returns what each then carries."""
        body, width = self.inner.body, len(self.inner.args) - 1

        def by_row(values: list[Value]) -> list[list[Value]]:
            return [values[1 + number * width :][:width] for number in range(len(rows))]

        with b.loop(trips, *(value for values in carried for value in values)) as loop:
            loop.attrs |= {"cold": True, "rare": True} if len(rows) == 1 else {"finished": True}
            cells = [
                row | dict(zip(body.params, [b.add(loop.body.params[0], start), *values]))
                for row, start, values in zip(rows, starts, by_row(loop.body.params))
            ]
            for op, cell in product(body.ops, cells):
                cell |= zip(op.results, b.insert(op.clone(cell)))
            loop.body.yields[1:] = [cell.get(value, value) for cell in cells for value in body.yields[1:]]
        return by_row(loop.results)
