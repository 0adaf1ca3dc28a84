"""Shows that no trip of a loop touches what another stores, or says what to test before it.

Additions may meet each other. Accesses that move together, such as `p[i].x` and `p[i].y`, are treated as one *stream*.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import combinations_with_replacement, product
from math import gcd

from ..ir import Op, Value
from ..loops.polynomials import Polynomial, Tests
from ..loops.ranges import Form, Nest, both, likely
from ..loops.sites import Site
from .shapes import ACCESSES, Shapes, moved

_MOST_PAIRS, _NEAR = 400, 4


@dataclass(eq=False)
class Stream:
    """The accesses of one kind in one region whose addresses differ only by constants."""

    opcode: str
    space: str
    site: Site
    address: Polynomial  # with no constant
    tests: Tests = field(default_factory=dict)
    offsets: dict[Op, int] = field(default_factory=dict)

    @property
    def bytes(self) -> list[range]:
        return [range(offset, offset + moved(op).type.size) for op, offset in self.offsets.items()]


def find_streams(nest: Nest, shapes: Shapes) -> dict[Op, Stream]:
    """For each access to memory that the trips share."""
    streams: dict[object, Stream] = {}
    found = {}
    for op, site in nest.root.walk():
        if op.opcode in ACCESSES and op.args[0] not in shapes.private:
            address, tests, _ = nest.form(op.args[0], site)
            key = (op.opcode, op.space, site, address - address.constant)
            stream = found[op] = streams.setdefault(key, Stream(*key))
            stream.offsets[op] = address.constant
            stream.tests |= tests
    return found


class Independence:
    def __init__(self, nest: Nest, streams: dict[Op, Stream], starts: set[Value], in_lanes: bool = True) -> None:
        self.starts, self.in_lanes = starts, in_lanes  # of blocks
        self.nest, self.body, self.index = nest, nest.root, nest.root.region.params[0]
        self.streams = list(dict.fromkeys(streams.values()))
        self.apart: set[tuple[Stream, Stream]] = set()  # those that do not meet even within one trip
        self.ordered: set[Stream] = set()  # those that meet in different trips, and whose accesses must not move

    def may_meet(self, a: Stream, b: Stream) -> bool:
        """In a way that makes their order matter."""
        return a.space == b.space and (a.opcode != b.opcode or a.opcode == "store") and (a, b) not in self.apart

    def prove(self) -> Tests | None:
        by_space, tests = defaultdict(list), Tests()
        for stream in self.streams:
            by_space[stream.space].append(stream)
        if "" in by_space and any(stream.opcode != "load" for stream in self.streams):
            return None
        pairs = [*combinations_with_replacement(streams, 2) for streams in by_space.values()]
        pairs = [(a, b) for a, b in pairs if self.may_meet(a, b)]
        for a, b in pairs if len(pairs) <= _MOST_PAIRS else ():
            if (proof := both(a.tests, b.tests, self.pair(a, b))) is None:
                return None
            tests |= proof
        return tests if len(pairs) <= _MOST_PAIRS else None

    def pair(self, a: Stream, b: Stream) -> Tests | None:
        same_block = a.address.pointers == b.address.pointers
        if same_block and self.are_different_fields(a, b):
            self.apart |= {(a, b), (b, a)}
            return {}
        for proof in (self.in_own_windows, self.in_own_columns) if same_block else ():
            if likely(tests := proof(a, b)):
                return tests
        for proof in (self.in_different_ranges, self.in_different_blocks) if not self.follow_each_other(a, b) else ():
            if (tests := proof(a, b)) is not None:
                self.apart |= {(a, b), (b, a)}
                return tests
        if same_block and (tests := self.in_order(a, b)) is not None:
            self.ordered |= {a, b}
            return tests
        return None

    def follow_each_other(self, a: Stream, b: Stream) -> bool:
        """One goes where the other went a few trips ago, so their ranges are sure to overlap."""
        gap, slope = b.address - a.address, a.address.slope(self.index)
        for term in self.nest.local.intersection(gap.terms).difference([self.index]):
            gap = gap.at(term, 0) if not term.op else gap
        return a is b or bool(slope and any((gap - slope * lag).number is not None for lag in range(-_NEAR, _NEAR + 1)))

    def are_different_fields(self, a: Stream, b: Stream) -> bool:
        """As `p[i].x` and `p[j].y` are."""
        if not a.address.is_address or not b.address.is_address or a.address.pointers[0] in self.nest.local:
            return False
        base = Polynomial.of(a.address.pointers[0])
        period = gcd((a.address - base).divisor, (b.address - base).divisor)
        mine, theirs = ({at % period if period else at for part in s.bytes for at in part} for s in (a, b))
        return mine.isdisjoint(theirs)

    def ends(self, stream: Stream, until: Site | None) -> tuple[Form, Form] | None:
        """Its first byte and the one after its last, over all trips of the loops within `until`."""
        first, last = min(part.start for part in stream.bytes), max(part.stop for part in stream.bytes)
        low = self.nest.extreme(stream.address + first, stream.site, until, -1)
        high = self.nest.extreme(stream.address + last, stream.site, until, 1)
        if not low or not high:
            return None
        moving = (end.polynomial.at(self.index, 0) for end in (low, high))
        return None if any(map(self.nest.varies, moving)) else (low, high)

    def in_own_windows(self, a: Stream, b: Stream) -> Tests | None:
        """Each trip begins beyond where the one before ended, as with the rows of a matrix."""
        if not (mine := self.ends(a, self.body)) or not (theirs := self.ends(b, self.body)):
            return None
        if not (slope := a.address.slope(self.index)):
            return None
        sign, proofs = 1 if slope.typical > 0 else -1, []
        for earlier, later in ((mine, theirs), (theirs, mine)):
            reached, begins = earlier[sign > 0], later[sign < 0]
            following = begins.polynomial.at(self.index, Polynomial.of(self.index) + 1)
            gaps = [following - reached.polynomial, following - begins.polynomial]
            proofs += [reached.tests, begins.tests, *(self.nest.require(gap * sign, self.body) for gap in gaps)]
        return both(*proofs)

    def in_own_columns(self, a: Stream, b: Stream) -> Tests | None:
        """The trips walk along a row of a matrix, and anything else moves by whole rows."""
        slope, trips = a.address.slope(self.index), self.nest.trips(self.body)
        if not slope or not (step := slope.number) or slope != b.address.slope(self.index) or not trips:
            return None
        if any(max(x.stop - y.start, y.stop - x.start) > abs(step) for x, y in product(a.bytes, b.bytes)):
            return None
        mine, theirs = (stream.address.at(self.index, 0) for stream in (a, b))
        moving = [
            item for rest in (mine, theirs) for item in rest.parts.items() if not self.nest.local.isdisjoint(item[0])
        ]
        moves = [*moving, *(mine - theirs).parts.items()]
        for width in (term for term in (moves[0][0] if moves else ()) if term not in self.nest.local):
            if all(width in terms for terms, _ in moves):
                row = Polynomial.of(width) * gcd(*(factor for _, factor in moves))
                return both(trips.tests, self.nest.require(row - trips.polynomial * abs(step), self.body))
        return None

    def in_order(self, a: Stream, b: Stream) -> Tests | None:
        """Where two trips meet, the earlier one's access comes first in the body, as in `v[i] = v[i] + v[i + 1]`."""
        slope, gap, loop = a.address.slope(self.index), b.address - a.address, self.body.op
        if not self.in_lanes or not loop or loop.attrs.get("downward") or not slope or not (step := slope.number):
            return None
        nested = any(around.loop for stream in (a, b) for around in stream.site.outwards(self.body))
        if nested or self.nest.varies(gap) or self.nest.varies(a.address.at(self.index, 0)):
            return None
        order, proofs = {op: number for number, (op, _) in enumerate(self.body.walk())}, []
        for (x, mine), (y, theirs) in product(zip(a.offsets, a.bytes), zip(b.offsets, b.bytes)):
            first, second, distance = (mine, theirs, gap) if order[x] <= order[y] else (theirs, mine, -gap)
            # The first one's next trip has passed the second.
            lead = -distance + (first.start - second.stop) if step > 0 else distance + (second.start - first.stop)
            proofs.append(self.nest.require(lead + abs(step), self.body))
        return tests if likely(tests := both(*proofs)) else None

    def in_different_blocks(self, a: Stream, b: Stream) -> Tests | None:
        """Whatever their indices, as with two buffers that trade roles."""
        bases = a.address.pointers + b.address.pointers
        if not (a.address.is_address and b.address.is_address) or len(self.starts.intersection(bases)) < 2:
            return None
        gap = Polynomial.of(bases[0]) - Polynomial.of(bases[1])
        return None if self.nest.varies(gap) else {(gap - 1, -gap - 1): None}

    def in_different_ranges(self, a: Stream, b: Stream) -> Tests | None:
        if not (mine := self.ends(a, self.body.outer)) or not (theirs := self.ends(b, self.body.outer)):
            return None
        tests = both(*(end.tests for end in (*mine, *theirs)))
        gaps = (theirs[0].polynomial - mine[1].polynomial, mine[0].polynomial - theirs[1].polynomial)
        if a.address.pointers != b.address.pointers:
            return both(tests, {gaps: None})
        proofs = [self.nest.require(gap, self.body) for gap in gaps]
        if {} in proofs:
            return tests
        # Where two rows of one matrix lie is anyone's guess, unless one gap is sure to shrink as the loop lengthens.
        possible = tuple(gap for gap in gaps if gap.number is None and not _is_hopeless(gap))
        return both(tests, {possible: None}) if possible else None


def _is_hopeless(gap: Polynomial) -> bool:
    return all(factor < 0 for terms, factor in gap.parts.items() if terms)
