"""Gives each lane its own share of what a loop carries, and puts the shares together afterwards."""

from collections.abc import Callable

from ..differentiate.links import total
from ..ir import I64, Builder, Lanes, Region, Value, const
from ..loops.reductions import Carried, Contest

_ACROSS_LANES = {"maximumnum": "fmax", "minimumnum": "fmin", "maximum": "fmaximum", "minimum": "fminimum"}


class Gathering:
    """After the loop's own values comes, for each contest, the last trip that won in each lane."""

    def __init__(self, b: Builder, carried: Carried, initials: list[Value], count: int) -> None:
        self.b, self.carried, self.initials, self.count = b, carried, initials, count

    def starts(self) -> list[Value]:
        starts = []
        for position, initial in enumerate(self.initials, 1):
            by = self.carried.reductions[position].by if position in self.carried.reductions else None
            starts.append(self.b.splat(const(initial.type, -0.0) if by in ("fadd", "add") else initial, self.count))
        return starts + [const(Lanes(self.count, I64), -1) for _ in self.carried.contests]

    def following(self, wide: Region, lanes: Callable[[Value], Value], mask: Value | None) -> list[Value]:
        b, body = self.b, self.carried.loop.body
        values = list(map(lanes, body.yields[1:]))
        for contest, won in zip(self.carried.contests, wide.params[len(body.params) :]):
            values.append(b.select(lanes(contest.test.result), lanes(body.params[0]), won))
        return [b.select(mask, new, old) if mask else new for new, old in zip(values, wide.params[1:])]

    def finals(self, shares: list[Value], start: Value, stop: Value) -> list[Value]:
        b, carried, finals = self.b, self.carried, self.initials[:]

        def of_trip(position: int, trip: Value) -> Value:
            return b.lane(shares[position - 1], b.op("and", b.sub(trip, start), self.count - 1))

        for position, reduction in carried.reductions.items():
            initial, by = self.initials[position - 1], reduction.by
            found = b.reduce(_ACROSS_LANES.get(by, by), shares[position - 1])
            finals[position - 1] = total(b, initial, found) if by == "fadd" else b.op(by, initial, found)
        for position in carried.last:
            finals[position - 1] = of_trip(position, b.sub(stop, 1))
        for contest, won in zip(carried.contests, shares[len(finals) :]):
            winner = self.winner(contest, shares[contest.position - 1], won)
            for position in (contest.position, *contest.companions):
                finals[position - 1] = of_trip(position, winner)
        return finals

    def winner(self, contest: Contest, bests: Value, won: Value) -> Value:
        """If no trip has won, every lane is as it started, and any will do."""
        b = self.b
        best = b.reduce("fmax" if contest.predicate[1] == "g" else "fmin", bests)
        tied = b.select(b.compare("oeq", bests, b.splat(best, self.count)), won, -1)
        return b.reduce("umin" if contest.predicate[2] == "t" else "smax", tied)
