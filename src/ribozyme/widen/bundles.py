"""Decides how each access to shared memory is made in lanes. Those to neighbouring addresses are made together."""

from dataclasses import dataclass, field
from enum import Enum, auto

from ..ir import Op, Region
from ..loops.polynomials import Polynomial, Tests
from .independence import Independence, Stream
from .machine import Machine
from .shapes import Shapes, moved

_LONGEST_RECORD, LONGEST_ROW, _WIDEST_STENCIL = 12, 4, 4  # in elements


class Pattern(Enum):
    UNIFORM = auto()  # one address for all lanes
    RECORDS = auto()  # each lane has the next record of an array. A record may be one element, and they may go down
    STENCIL = auto()  # additions to `a[i - 1]`, `a[i]` and `a[i + 1]`, which become one
    ROWS = auto()  # each lane has an address of its own, and a few elements in a row there


@dataclass(eq=False)
class Bundle:
    pattern: Pattern
    stream: Stream
    stride: int  # from one lane to the next, in elements
    first: int  # the stream's offset that counts as element 0
    members: dict[Op, int] = field(default_factory=dict)  # each with its element, in program order

    @property
    def place(self) -> Op:
        """Loads are made at the first of them, and the rest at the last."""
        return list(self.members)[0 if self.stream.opcode == "load" else -1]

    @property
    def address(self) -> Polynomial:
        return self.stream.address + self.first


class Bundles:
    def __init__(self, shapes: Shapes, streams: dict[Op, Stream], independence: Independence, machine: Machine) -> None:
        self.shapes, self.streams, self.independence = shapes, streams, independence
        self.reach = min(_WIDEST_STENCIL, machine.register_bits // 64)  # a stencil spills into the next block only
        self.of: dict[Op, Bundle] = {}
        self.tests: Tests = {}
        for region in dict.fromkeys(stream.site.region for stream in streams.values()):
            for run in self.runs(region):
                self.divide(run)

    def runs(self, region: Region) -> list[list[Op]]:
        """The accesses of each stream that nothing in between keeps apart."""
        runs: list[list[Op]] = []
        current: dict[object, tuple[list[Op], list[Op]]] = {}  # each with the accesses that it has passed
        for op in region.ops:
            if any(each.opcode == "guard" for each in Region([], [op]).walk(guards=False)):
                current = {key: run for key, run in current.items() if run[0][0].opcode != "load"}
            inner = [each for each in Region([], [op]).walk(guards=False) if each in self.streams]
            for key, (run, passed) in list(current.items()):
                if run[0].opcode != "load" and any(self.conflict(a, b) for a in run for b in inner):
                    del current[key]
                passed += inner
            if op in self.streams:
                key = self.streams[op], moved(op).type
                if key not in current or (op.opcode == "load" and any(self.conflict(op, b) for b in current[key][1])):
                    current[key] = [], []
                    runs.append(current[key][0])
                current[key][0].append(op)
        return runs

    def conflict(self, first: Op, second: Op) -> bool:
        a, b = self.streams[first], self.streams[second]
        if not self.independence.may_meet(a, b):
            return False
        gap = b.offsets[second] - a.offsets[first]
        return (
            a.address != b.address
            or a in self.independence.ordered
            or -moved(second).type.size < gap < moved(first).type.size
        )

    def divide(self, run: list[Op]) -> None:
        stream, size = self.streams[run[0]], moved(run[0]).type.size
        pattern, stride, room = self.classify(stream, size, len(run))
        bundle, last = None, 0
        for op in sorted(run, key=stream.offsets.__getitem__):
            element, part = divmod(stream.offsets[op] - bundle.first, size) if bundle else (0, 0)
            if not bundle or part or element >= room or (pattern is Pattern.ROWS and element > last + 1):
                bundle, element = Bundle(pattern, stream, stride, stream.offsets[op]), 0
            bundle.members[op], self.of[op], last = element, bundle, element
        for bundle in dict.fromkeys(map(self.of.__getitem__, run)):
            bundle.members = {op: bundle.members[op] for op in run if op in bundle.members}
            if pattern is Pattern.STENCIL and not any(bundle.members.values()):
                bundle.pattern = Pattern.RECORDS
            if pattern is not Pattern.ROWS or len(bundle.members) > 1:
                self.tests |= stream.tests

    def classify(self, stream: Stream, size: int, count: int) -> tuple[Pattern, int, int]:
        """With the stride, and how many elements one bundle may span."""
        index, varying = self.shapes.loop.body.params[0], self.shapes.varying
        if varying.isdisjoint(op.args[0] for op in stream.offsets):
            return Pattern.UNIFORM, 0, 1
        slope, start = stream.address.slope(index), stream.address.at(index, 0)
        if slope and slope.number and start.is_address and varying.isdisjoint(start.terms):
            stride, part = divmod(slope.number, size)
            at_the_top = stream.site.region is self.shapes.loop.body and stream not in self.independence.ordered
            if stream.opcode == "accumulate" and (stride, part) == (1, 0) and at_the_top:
                return Pattern.STENCIL, 1, self.reach + 1
            if not part and abs(stride) <= min(_LONGEST_RECORD, 4 * count):
                return Pattern.RECORDS, stride, abs(stride)
        return Pattern.ROWS, 0, LONGEST_ROW
