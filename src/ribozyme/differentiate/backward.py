"""Builds the backward sweep: each region of the forward sweep gets a *twin* that runs it in reverse.

What is built here uses the forward sweep's values freely, as if they were all still at hand. `plan` then decides how to
get each of them back, and `tape` carries that out.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field

from ..analyse import Access, Part
from ..analyse.overwrites import Overwrites
from ..ir import OPCODES, PTR, Builder, Const, Effect, Function, Op, Region, Value, const
from ..loops.ranges import are_apart
from ..loops.reductions import Carried
from .copies import copy_backward
from .links import total
from .shadows import Place
from .sweep import Sweep, derived_name
from .tags import add_adjoint, take_adjoint

Adjoints = dict[Part, Value]
_MOST_REMEMBERED = 24  # loads


@dataclass
class Halves:
    forward: Function
    backward: Function
    twins: dict[Region, Region] = field(default_factory=dict)
    calls: dict[Op, Op] = field(default_factory=dict)  # each call of a backward half, with that of its forward half
    # What it would take to put back what each write replaces, in either sweep. It stays only if the plan wants it.
    undoing: dict[Op, Access] = field(default_factory=dict)
    promised: list[Hashable] = field(default_factory=list)  # what the plan must see to, for the sake of fused loops
    fused: bool = False  # the halves are of one trip of a loop, and the backward one follows at once


class Reversal:
    def __init__(self, sweep: Sweep, overwrites: Overwrites, function: Function) -> None:
        self.sweep, self.activity, self.shadows, self.overwrites = sweep, sweep.activity, sweep.shadows, overwrites
        self.halves = Halves(function, Function(derived_name(function, "backward")))
        self.b = Builder()

    def run(self) -> Halves:
        """The backward half takes the adjoints of the results, and returns those of the parameters."""
        forward, backward = self.halves.forward.body, self.halves.backward.body
        seeds = self.parts(forward.yields)
        backward.params = [Value(part.type or PTR) for _, part in seeds]
        adjoints = self.region(forward, backward, [(part, seed) for (_, part), seed in zip(seeds, backward.params)])
        backward.yields = [_or_zero(adjoints, part) for _, part in self.parts(forward.params)]
        return self.halves

    def parts(self, values: list[Value]) -> list[tuple[int, Part]]:
        """Those whose adjoints are handed back to whatever made them. A tagged value's go into cells instead."""
        typed = ((index, value) for index, value in enumerate(values) if value not in self.activity.tagged)
        return [(index, part) for index, value in typed for part in self.activity.parts(value)]

    def add(self, adjoints: Adjoints, part: Part, term: Value) -> None:
        if not isinstance(term, Const) and part in self.activity.parts(part.value):
            adjoints[part] = total(self.b, adjoints.get(part), term)

    def region(self, region: Region, twin: Region, seeds: list[tuple[Part, Value]]) -> Adjoints:
        """Returns what is left to add to the region's parameters, and to values from outside it."""
        self.halves.twins[region] = twin
        adjoints: Adjoints = {}
        rebuilt: list[Op] = []
        replaced = {} if self.overwrites.to_undo.keys().isdisjoint(region.ops) else _replaced_values(region)
        with self.b.inside(twin):
            for part, seed in seeds:
                self.add(adjoints, part, seed)
            for op in reversed(region.ops):
                self.b.location = op.location
                incoming = {(i, part): adjoints.pop(part) for i, part in self.parts(op.results) if part in adjoints}
                self.visit(op, incoming, adjoints)
                rebuilt += [op, *reversed(self.undo(op, replaced.get(op)))]
        region.ops = rebuilt[::-1]
        return adjoints

    def visit(self, op: Op, incoming: dict[tuple[int, Part], Value], adjoints: Adjoints) -> None:
        b, shadows, memory = self.b, self.shadows, self.activity.memory
        if op.opcode == "if":
            self.branch(op, incoming, adjoints)
        elif op.opcode == "loop":
            self.loop(op, incoming, adjoints)
        elif "original" in op.attrs:
            self.call(op, incoming, adjoints)
        elif part := self.sweep.tags.sealed.get(op):
            self.add(adjoints, part, take_adjoint(b, op, part))
        elif opened := self.sweep.tags.opened.get(op):
            if adjoint := adjoints.pop(opened.part, None):
                add_adjoint(b, op, opened, adjoint)
        elif op.opcode in ("load", "store", "copy", "fill") and memory.target(op.args[0]) in self.activity.tagged:
            return
        elif op.opcode == "load":
            for (_, part), adjoint in incoming.items():
                Place(shadows, b, op).add(adjoint, part.offset)
        elif op.opcode == "store" and self.activity.float_slots(memory.access(op)):
            place = Place(shadows, b, op)
            for part in self.activity.parts(op.args[1]):
                self.add(adjoints, part, place.load(part.type or PTR, part.offset))
            place.store(const(op.args[1].type, 0))
        elif op.opcode in ("copy", "fill") and self.activity.float_slots(memory.access(op)):
            copy_backward(shadows, b, op)
        elif size := self.sweep.allocations.zeroed_keyed.get(op):
            shadows.clear(b, op.result, size)
        for link in self.sweep.links.get(op, ()):
            if found := incoming.get((0, link.target)):
                self.add(adjoints, link.source, link.carry(b, found, link.source))

    def undo(self, op: Op, loaded: Value | None) -> list[Op]:
        """Builds what would undo a write. Returns what must run before that write, unless it has been `loaded`."""
        if not (write := self.overwrites.to_undo.get(op)):
            return []
        before, address = Builder(location=op.location), op.args[0]
        if op.opcode == "store":
            self.b.store(address, loaded or before.load(op.args[1].type, address, **op.attrs), **op.attrs)
        else:
            saved = before.op("tape.reserve", before.op("and", before.add(op.args[2], 7), -8), type=PTR)
            before.emit("copy", [saved, address, op.args[2]], disjoint=True)
            self.b.emit("copy", [address, saved, op.args[2]], disjoint=True, space=op.attrs["space"])
        self.halves.undoing |= dict.fromkeys([*before.region.ops, self.b.region.ops[-1]], write)
        return before.region.ops

    def branch(self, op: Op, incoming: dict[tuple[int, Part], Value], adjoints: Adjoints) -> None:
        twins, outcomes = [Region(), Region()], []
        for arm, twin in zip(op.regions, twins):
            seeds = [(part._replace(value=arm.yields[index]), seed) for (index, part), seed in incoming.items()]
            outcomes.append(self.region(arm, twin, seeds))
        touched = list(outcomes[0] | outcomes[1])
        for twin, outcome in zip(twins, outcomes):
            twin.yields = [_or_zero(outcome, part) for part in touched]
        self.b.location = op.location
        results = self.b.structured("if", op.args, [value.type for value in twins[0].yields], *twins).results
        for part, result in zip(touched, results):
            self.add(adjoints, part, result)

    def loop(self, op: Op, incoming: dict[tuple[int, Part], Value], adjoints: Adjoints) -> None:
        b, body = self.b, op.body
        either = self.parts(body.params) + list(incoming)
        carried = list(dict.fromkeys((index, part._replace(value=body.params[index])) for index, part in either))
        finals = [incoming.get((i, part._replace(value=op.results[i]))) or _or_zero({}, part) for i, part in carried]
        with b.loop(op.args[0] if op.counted else op.result, *finals) as twin:
            twin.attrs = op.attrs | {"downward": True}
        seeds = [(part._replace(value=body.yields[i]), seed) for (i, part), seed in zip(carried, twin.body.params[1:])]
        left = self.region(body, twin.body, seeds)
        twin.body.yields[1:] = [_or_zero(left, part) for _, part in carried]
        sums = [at for at, found in Carried(op).reductions.items() if found.by == "fadd"] if carried else []
        for position in (position for position, (i, _) in enumerate(carried, 1) if i in sums):
            twin.body.yields[position] = twin.body.params[position]  # the same for every term, whatever branches say
        given = [(part._replace(value=op.args[i]), result) for (i, part), result in zip(carried, twin.results[1:])]

        # A value from outside the loop gets a term from every trip.
        b.location = op.location
        for part in (part for part in left if part.value not in body.params):
            position = twin.carry(_or_zero({}, part))
            with b.inside(twin.body):
                twin.body.yields[position] = total(b, twin.body.params[position], left[part])
            given.append((part, twin.results[position]))
        for part, term in given:
            self.add(adjoints, part, term)

    def call(self, op: Op, incoming: dict[tuple[int, Part], Value], adjoints: Adjoints) -> None:
        callee = self.activity.memory.program.functions[op.attrs["original"]].body
        seeds = [
            incoming.get((i, p._replace(value=op.results[i]))) or _or_zero({}, p) for i, p in self.parts(callee.yields)
        ]
        params = self.parts(callee.params)
        results = self.b.call(derived_name(op.attrs["original"], "backward"), seeds, [p.type or PTR for _, p in params])
        self.halves.calls[self.b.region.ops[-1]] = op
        for (index, part), result in zip(params, results):
            self.add(adjoints, part._replace(value=op.args[index]), result)


def _replaced_values(region: Region) -> dict[Op, Value]:
    """For each store, what it replaces, if the region has loaded that anyway."""
    known: dict[Value, Op] = {}  # by address
    found = {}
    for op in region.ops:
        if op.opcode == "load":
            known[op.args[0]] = op
        elif op.opcode == "store":
            if (load := known.get(op.args[0])) and load.result.type == op.args[1].type:
                found[op] = load.result
            space = op.attrs.get("space")
            recent = list(known.items())[-_MOST_REMEMBERED:]
            known = {at: load for at, load in recent if load.attrs.get("space") != space or are_apart(load, op)}
        elif OPCODES[op.opcode].effect is not Effect.PURE and op.opcode != "guard":
            known = {}
    return found


def _or_zero(adjoints: Adjoints, part: Part) -> Value:
    assert part.type
    return adjoints.get(part) or const(part.type, 0)
