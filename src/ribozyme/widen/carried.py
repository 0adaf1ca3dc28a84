"""Gives each lane its own share of what a loop carries, and puts the shares together afterwards."""

from collections.abc import Callable

from ..differentiate.links import total
from ..ir import I64, Builder, Lanes, Region, Value, const
from ..loops.reductions import Carried, Contest

_ACROSS_LANES = {"maximumnum": "fmax", "minimumnum": "fmin", "maximum": "fmaximum", "minimum": "fminimum"}


class Gathering:
    """It is handed from each version of a loop to the next, which has no more lanes and starts at a multiple of them.

    After the loop's own values comes, for each contest, the last trip that won in each lane.
    """

    def __init__(self, b: Builder, carried: Carried, initials: list[Value]) -> None:
        self.b, self.carried = b, carried
        self.values = dict(enumerate(initials, 1))  # by position
        self.shares: dict[int, Value] = {}  # of the reductions, which are not put together until the end

    def starts(self, count: int) -> list[Value]:
        b, starts = self.b, []
        for position, value in self.values.items():
            by = self.carried.reductions[position].by if position in self.carried.reductions else ""
            shares = self.shares.get(position) or b.splat(const(value.type, -0.0) if "add" in by else value, count)
            while (half := shares.type.lanes // 2) >= count:
                shares = self.combine(by, *(b.shuffle(shares, None, range(at, at + half)) for at in (0, half)))
            starts.append(shares)
        return starts + [const(Lanes(count, I64), -1) for _ in self.carried.contests]

    def combine(self, by: str, x: Value, y: Value) -> Value:
        return total(self.b, x, y) if by == "fadd" else self.b.op(by, x, y)

    def is_added_last(self, position: int) -> bool:
        """Whether a trip adds up its own terms first, so that the next has only one addition to wait for."""
        reduction = self.carried.reductions.get(position)
        return bool(reduction and reduction.by == "fadd" and len(reduction.steps) > 1)

    def seen(self, wide: Region) -> list[Value]:
        """What a trip starts from."""
        return [const(v.type, -0.0) if self.is_added_last(at) else v for at, v in enumerate(wide.params)][1:]

    def following(self, wide: Region, lanes: Callable[[Value], Value], mask: Value | None) -> list[Value]:
        b, body = self.b, self.carried.loop.body
        values = list(map(lanes, body.yields[1:]))
        for at in filter(self.is_added_last, self.values):
            values[at - 1] = b.op("fadd", wide.params[at], values[at - 1], flags="contract")
        for contest, won in zip(self.carried.contests, wide.params[len(body.params) :]):
            values.append(b.select(lanes(contest.test.result), lanes(body.params[0]), won))
        return [b.select(mask, new, old) if mask else new for new, old in zip(values, wide.params[1:])]

    def collect(self, shares: list[Value], stop: Value) -> None:
        b, carried = self.b, self.carried

        def of_trip(position: int, trip: Value) -> Value:
            return b.lane(shares[position - 1], b.op("and", trip, shares[0].type.lanes - 1))

        self.shares = {position: shares[position - 1] for position in carried.reductions}
        self.values |= {position: of_trip(position, b.sub(stop, 1)) for position in carried.last}
        for contest, won in zip(carried.contests, shares[len(self.values) :]):
            winner = self.winner(contest, shares[contest.position - 1], won)
            self.values |= {position: of_trip(position, winner) for position in (contest.position, *contest.companions)}

    def finals(self) -> list[Value]:
        for position, shares in self.shares.items():
            by = self.carried.reductions[position].by
            self.values[position] = self.combine(
                by, self.values[position], self.b.reduce(_ACROSS_LANES.get(by, by), shares)
            )
        return list(self.values.values())

    def winner(self, contest: Contest, bests: Value, won: Value) -> Value:
        """If no trip has won, every lane is as it started, and any will do."""
        b = self.b
        best = b.reduce("fmax" if contest.predicate[1] == "g" else "fmin", bests)
        tied = b.select(b.compare("oeq", bests, b.splat(best, won.type.lanes)), won, -1)
        return b.reduce("umin" if contest.predicate[2] == "t" else "smax", tied)
