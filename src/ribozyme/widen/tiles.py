"""Runs a few trips of the loops around a widened one in step, so that they share what it loads and adds to.

A product of matrices does one multiplication for each element that it moves. In tiles of four by four, it does several.
"""

from ..graphs import reachable
from ..ir import OPCODES, Builder, Const, Float, Op, Region, Value, const
from ..ir.nodes import integer
from ..loops.indices import reindex
from ..loops.polynomials import Tests, build_tests
from ..loops.ranges import Nest
from ..loops.reductions import Carried
from ..loops.sites import Site
from .arithmetic import is_native
from .elements import expand_into_elements
from .independence import Independence, Stream, find_streams
from .machine import Machine
from .nests import Row, Unsuitable, added_up, hot_loops, is_plain, stand_for
from .shapes import ACCESSES, Shapes, moved
from .updates import find_additions

_MOST_TRIPS, _LARGEST, _LARGEST_LEAF = 4, 400, 150  # in step, and operations once they are
_MOST_WORK = 3  # operations on floats for each access, beyond which memory is not what it waits for


class Tile:
    def __init__(self, original: Op, site: Site, starts: set[Value], machine: Machine, reordering: bool) -> None:
        self.loop = loop = original.clone({})
        ops, carried = list(loop.body.walk(guards=False)), Carried(loop)
        leaves = [inner for inner in hot_loops(loop.body) if not hot_loops(inner.body)]
        only_sums = sum(found.by in ("fadd", "add") for found in carried.reductions.values()) == len(loop.args) - 1
        if len(ops) > _LARGEST or not only_sums or not all(map(_is_plain, ops)):
            raise Unsuitable
        if expand_into_elements(Nest(body := Site(loop.body, loop, site))) is None:
            raise Unsuitable
        if reordering:
            find_additions(Nest(body), anywhere=True)
        self.shapes = Shapes(loop)
        if any(hot_loops(Region([], [op])) and not self.is_in_step(op) for op in self.shapes.ops):
            raise Unsuitable
        self.trips = min(filter(None, (self.worth(leaf, machine) for leaf in leaves)), default=1)
        if self.trips < 2 or 0 < (integer(loop.args[0]) or 0) < 2 * self.trips:
            raise Unsuitable
        self.streams = find_streams(nest := Nest(body), self.shapes)
        independence = Independence(nest, self.streams, starts, in_lanes=False)
        if (tests := independence.prove()) is None:
            raise Unsuitable
        self.tests: Tests = tests
        self.parts = _parts(independence)
        self.is_only_pass = not any(around.loop for around in site.outwards()) and leaves == hot_loops(loop.body)

    def is_in_step(self, op: Op) -> bool:
        if op.opcode == "loop":
            return not self.shapes.is_ragged(op)
        return op.opcode == "if" and op.args[0] not in self.shapes.varying

    def worth(self, leaf: Op, machine: Machine) -> int:
        """How many trips an innermost loop has the registers for, or 0 if they would share nothing."""
        ops, varying, own = list(leaf.body.walk(guards=False)), self.shapes.varying, leaf.body.defined()
        nest = Nest(site := Site(leaf.body, leaf, Site(Region())))
        accesses = [op for op in ops if op.opcode in ACCESSES and nest.varies(nest.form(op.args[0], site)[0])]
        work = sum(OPCODES[op.opcode].cost for op in ops if op not in accesses and _gives_a_float(op))
        if varying.issuperset(op.args[0] for op in accesses) or work > _MOST_WORK * len(accesses) + len(leaf.args):
            return 0
        if not all(is_native(op) or op.opcode in ACCESSES for op in ops):
            return 0
        held = {value for _, value in leaf.body.uses() if value not in own and not isinstance(value, Const)}
        held |= {moved(op) for op in ops if op.opcode in ACCESSES and op not in accesses}
        held = {value for value in [*held, *leaf.body.params] if isinstance(value.type, Float)}
        trips = _MOST_TRIPS
        while trips > 1 and (
            len(held - varying) + trips * len(held & varying) > 0.7 * machine.registers
            or trips * sum(map(_gives_a_float, ops)) > _LARGEST_LEAF
        ):
            trips //= 2
        return trips

    def build(self, b: Builder, original: Op) -> None:
        """The original is left with the rest of the trips."""
        limit, results, body = original.args[0], original.results, self.loop.body
        count = b.select(build_tests(b, self.tests), b.op("udiv", limit, self.trips), 0)
        done, downward = b.mul(count, self.trips), original.attrs.get("downward")
        with b.loop(count, *original.args[1:]) as tiles:
            tiles.attrs |= {"downward": downward, "tiled": True, "share": original.attrs.get("share", 1) / self.trips}
            first = b.add(b.mul(tiles.body.params[0], self.trips), b.sub(limit, done) if downward else 0)
            zeros = [const(param.type, -0.0) for param in body.params[1:]]
            rows = [
                dict(zip(body.params, [b.add(first, number), *(zeros if number else tiles.body.params[1:])]))
                for number in range(self.trips)
            ]
            self.region(b, body, rows)
            tiles.body.yields[1:] = [added_up(b, [row.get(value, value) for row in rows]) for value in body.yields[1:]]
        if not downward:
            reindex(original, lambda inside, index: inside.add(index, done))
        original.args = [b.sub(limit, done), *tiles.results[1:]]
        original.attrs |= {"entered": False, "left_over": True}
        original.results = [Value(result.type, original) for result in results]
        b.region.ops.append(original)
        stand_for(b, results, [limit, *original.results[1:]])

    def region(self, b: Builder, region: Region, rows: list[Row]) -> None:
        for op in region.ops:
            b.location = op.location
            if self.is_in_step(op):
                self.nested(b, op, rows)
                continue
            once = op.opcode == "load" and op.args[0] not in self.shapes.varying
            for number, row in enumerate(rows[: 1 if once else None]):
                copy = op.clone(row)
                for own, each in zip(Region([], [op]).walk(guards=False), Region([], [copy]).walk(guards=False)):
                    self.label(own, each, number)
                row |= zip(op.results, b.insert(copy))
            for row in rows if once else ():
                row[op.result] = rows[0][op.result]

    def label(self, op: Op, copy: Op, number: int) -> None:
        """Passes on what has been proved: accesses in different parts of a space are not in each other's way."""
        if stream := self.streams.get(op):
            part = f"{self.parts[stream]}.{number}" if op.args[0] in self.shapes.varying else op.opcode
            copy.attrs["part"] = f"{op.attrs.get('part', '')}/{part}"
            copy.attrs["distant"] = op.attrs.get("distant") or (self.is_only_pass and op.args[0] in self.shapes.varying)

    def nested(self, b: Builder, op: Op, rows: list[Row]) -> None:
        """One branch or loop for all the rows, with a copy for each of the values that differ."""
        slots = [
            (at, members)
            for at, result in enumerate(op.results)
            for members in ([[row] for row in rows] if result in self.shapes.varying else [rows])
        ]

        def gather(values: list[Value]) -> list[Value]:
            return [members[0].get(values[at], values[at]) for at, members in slots]

        def scatter(values: list[Value], made: list[Value]) -> None:
            for (at, members), value in zip(slots, made):
                for row in members:
                    row[values[at]] = value

        regions = []
        for region in op.regions:
            with b.inside(Region(Value(op.results[at].type) for at, _ in slots if region.params)) as copy:
                scatter(region.params, copy.params)
                self.region(b, region, rows)
                copy.yields = gather(region.yields)
            regions.append(copy)
        args = gather(op.args) if op.opcode == "loop" else [rows[0].get(op.args[0], op.args[0])]
        made = b.structured(op.opcode, args, [op.results[at].type for at, _ in slots], *regions)
        made.attrs = dict(op.attrs)
        scatter(op.results, made.results)


def _is_plain(op: Op) -> bool:
    return op.opcode in ("loop", "fill", "copy") or (op.opcode != "tape.reserve" and is_plain(op))


def _gives_a_float(op: Op) -> bool:
    return not op.regions and any(isinstance(result.type, Float) for result in op.results)


def _parts(independence: Independence) -> dict[Stream, int]:
    """Numbers the streams, alike wherever two of one trip may meet."""

    def neighbours(stream: Stream) -> list[Stream]:
        return [other for other in independence.streams if independence.may_meet(stream, other)]

    parts: dict[Stream, int] = {}
    for number, stream in enumerate(independence.streams):
        parts |= {} if stream in parts else dict.fromkeys(reachable([stream], neighbours), number)
    return parts
