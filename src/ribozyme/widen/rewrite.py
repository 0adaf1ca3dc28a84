"""Builds a loop that runs several trips of another at once, one in each lane.

Where the lanes may go different ways, they all go both ways, under a *mask* that says which lanes it is meant for. Code
that touches a uniform address, or loops, runs only if some lane is in its mask.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..ir import I1, I32, I64, OPCODES, Builder, Const, Effect, Lanes, Op, Region, Value, const
from ..ir.nodes import TRUE, clone_region, is_undef
from ..ir.simplify import base
from ..loops.polynomials import Polynomial
from .arithmetic import DIVISIONS, in_lanes
from .bundles import Pattern
from .carried import Gathering
from .memory import Accesses
from .shapes import ACCESSES, ALLOCATIONS, BOOKKEEPING

if TYPE_CHECKING:
    from .candidates import Candidate

_WORTH_SKIPPING = 24  # in floating-point additions


class Rewrite:
    def __init__(self, b: Builder, candidate: Candidate, count: int) -> None:
        self.b, self.candidate, self.count = b, candidate, count
        self.shapes, self.bundles, self.machine = candidate.shapes, candidate.bundles, candidate.machine
        self.index = candidate.loop.body.params[0]
        self.same: dict[Value, Value] = {}
        self.mask: Value | None = None
        self.present: Value | None = None  # the lanes that have a trip at all

    def run(self, start: Value, stop: Value, gathering: Gathering, masked: bool) -> None:
        """Runs the trips from `start` up to `stop`, which fill whole blocks unless it is `masked`."""
        b, loop, before = self.b, self.candidate.loop, Builder(location=self.b.location)
        self.accesses = Accesses(self, before)
        blocks = b.op("udiv", b.add(b.sub(stop, start), (self.count - 1) * masked), self.count)
        with b.loop(blocks, *gathering.starts(self.count)) as wide:
            wide.attrs |= {"wide": True, "idle_lanes": masked}
            self.first = b.add(b.mul(wide.body.params[0], self.count), start)
            self.same[self.index] = b.add(b.splat(self.first, self.count), self.steps())
            if masked:
                self.mask = self.present = self.lanes_below(b.sub(stop, self.first))
            self.same |= zip(loop.body.params[1:], gathering.seen(wide.body))
            if any(op.opcode == "tape.release" for op in loop.body.ops):
                b.emit("tape.align")
            self.region(loop.body)
            wide.body.yields[1:] = gathering.following(wide.body, self.lanes, self.mask)
        b.region.ops[-1:-1] = before.region.ops
        for finish in self.accesses.afterwards:
            finish()
        gathering.collect(wide.results[1:], stop)

    def lanes_below(self, limit: Value) -> Value:
        narrow = self.b.resize(self.b.op("umin", limit, self.count), I32)
        return self.b.compare("slt", self.b.op("steps", type=Lanes(self.count, I32)), self.b.splat(narrow, self.count))

    def get(self, value: Value) -> Value:
        return self.same.get(value, value)

    def lanes(self, value: Value) -> Value:
        return self.spread(self.get(value))

    def spread(self, value: Value) -> Value:
        return self.b.splat(const(value.type, 0) if is_undef(value) else value, self.count)

    def shaped(self, value: Value, like: Value) -> Value:
        return self.lanes(value) if like in self.shapes.varying else self.get(value)

    def in_first_lane(self, term: Value) -> Value:
        return self.first if term is self.index else self.get(term)

    def varies_within(self, address: Polynomial) -> bool:
        return self.candidate.nest.varies(address) or not address.is_address

    def steps(self) -> Value:
        return self.b.op("steps", type=Lanes(self.count, I64))

    def keep(self, op: Op) -> None:
        """Does a uniform operation once."""
        self.same |= zip(op.results, self.b.insert(op.clone({arg: self.get(arg) for arg in op.args})))

    @contextmanager
    def under(self, mask: Value | None) -> Iterator[None]:
        outer, self.mask = self.mask, mask
        yield
        self.mask = outer

    def narrowed(self, condition: Value) -> Value:
        return self.b.select(self.mask, condition, 0) if self.mask else condition

    def region(self, region: Region) -> None:
        for op in region.ops:
            self.b.location = op.location
            if op.regions:
                {"if": self.branch, "loop": self.loop, "guard": self.guard}[op.opcode](op)
            elif op.opcode in ACCESSES:
                self.accesses.visit(op)
            elif op.opcode in (*ALLOCATIONS, "tape.extend"):
                self.allocate(op)
            elif op.opcode == "widest":
                self.same[op.result] = self.most(op.args[0])
            elif op.opcode == "append":
                self.append(op)
            elif op.opcode == "fill":  # of a whole block, just allocated
                size = self.b.mul(self.most(op.args[2]), self.count)
                self.b.zero(self.get(op.args[0]), size, **op.attrs)
            else:
                self.compute(op)

    def compute(self, op: Op) -> None:
        args = list(map(self.get, op.args))
        if op.opcode == "ptradd" and op.result in self.shapes.private:
            args[1] = self.b.mul(args[1], self.count)
        if op.opcode in BOOKKEEPING or op.result not in self.shapes.varying:
            results = self.b.emit(op.opcode, args, [result.type for result in op.results], **op.attrs)
        else:
            results = in_lanes(self.b, op, list(map(self.spread, args)), self.mask, self.machine)
        self.same |= zip(op.results, results)

    def most(self, value: Value) -> Value:
        if value not in self.shapes.varying:
            return self.get(value)
        return self.b.reduce("umax", self.b.select(self.mask, self.get(value), 0) if self.mask else self.get(value))

    def allocate(self, op: Op) -> None:
        args = [self.b.mul(self.most(op.args[0]), self.count), *[const(I64, 64)] * (op.opcode == "arena.allocate")]
        self.same |= zip(op.results, self.b.emit(op.opcode, args, [r.type for r in op.results], **op.attrs))

    def append(self, op: Op) -> None:
        b, (count, elements, value), mask = self.b, op.args, self.mask or const(Lanes(self.count, I1), 1)
        end = b.offset(elements, b.mul(so_far := b.load(I64, count), value.type.size))
        b.store(end, b.op("compress", self.lanes(value), mask), **op.attrs)
        b.store(count, b.add(so_far, b.resize(b.reduce("add", b.resize(mask, Lanes(self.count, I32))), I64)))

    def guard(self, op: Op) -> None:
        """The first lane that fails is the one to report."""
        b, body = self.b, Region()
        failing = self.narrowed(self.lanes(op.args[0]))
        with b.inside(body):
            lane = b.reduce("umin", b.select(failing, self.steps(), self.count))
            used = {value: self.get(value) for _, value in op.body.uses()}
            copies = {value: b.lane(v, lane) if isinstance(v.type, Lanes) else v for value, v in used.items()}
        body.ops += clone_region(op.body, copies).ops
        b.structured("guard", [b.reduce("or", failing)], [], body)

    def branch(self, op: Op) -> None:
        b, condition = self.b, self.get(op.args[0])

        def run(arm: Region) -> list[Value]:
            self.region(arm)
            return [self.shaped(value, result) for value, result in zip(arm.yields, op.results)]

        if op.args[0] not in self.shapes.varying:
            self.same |= zip(op.results, b.branch(condition, lambda: run(op.regions[0]), lambda: run(op.regions[1])))
            return
        outcomes = []
        for arm, taken in zip(op.regions, (condition, b.invert(condition))):
            with self.under(mask := self.narrowed(taken)):
                if self.is_cheap_and_safe(arm):
                    outcomes.append(run(arm))
                else:
                    types = (Lanes(self.count, r.type.lane) if r in self.shapes.varying else r.type for r in op.results)
                    zeros = [const(type, 0) for type in types]
                    outcomes.append(b.branch(b.reduce("or", mask), lambda: run(arm), lambda: zeros))  # noqa: B023
        for result, yes, no, *own in zip(op.results, *outcomes, *(arm.yields for arm in op.regions)):
            self.same[result] = no if is_undef(own[0]) else yes if is_undef(own[1]) else b.select(condition, yes, no)

    def is_cheap_and_safe(self, arm: Region) -> bool:
        """Whether it may as well run with no lane in its mask."""
        ops = list(arm.walk())
        for op in ops:
            if op.opcode in ACCESSES:
                bundle = self.bundles.of.get(op)
                cheap = op.opcode == "load" or self.machine.has_cheap_masks
                fine = bundle.pattern is Pattern.RECORDS and cheap if bundle else self.is_in_the_top_frame(op)
            elif op.opcode == "append":
                fine = True
            elif op.opcode in DIVISIONS:
                fine = isinstance(op.args[1], Const) or op.result in self.shapes.varying
            else:
                fine = OPCODES[op.opcode].effect is Effect.PURE or (
                    op.opcode == "if" and op.args[0] in self.shapes.varying
                )
            if not fine:
                return False
        return sum(OPCODES[op.opcode].cost for op in ops) < _WORTH_SKIPPING

    def is_in_the_top_frame(self, op: Op) -> bool:
        return self.shapes.is_slot(op) and bool(base(op.args[0]).made_by("alloca"))

    def loop(self, op: Op) -> None:
        if self.shapes.is_ragged(op):
            return self.ragged_loop(op)
        body = op.body
        with self.b.loop(self.get(op.args[0]), *map(self.shaped, op.args[1:], body.params[1:])) as inner:
            inner.attrs = op.attrs | {"wide": True}
            self.same |= zip(body.params, inner.body.params)
            self.region(body)
            inner.body.yields = [self.get(body.yields[0]), *map(self.shaped, body.yields[1:], body.params[1:])]
        self.same |= zip(op.results, inner.results)
        return None

    def ragged_loop(self, op: Op) -> None:
        """It runs for as long as any lane does. Going down, a lane waits until the index is below its own limit."""
        b, body, limit = self.b, op.body, self.lanes(op.args[0])
        everyone, none = self.mask or const(Lanes(self.count, I1), 1), const(limit.type, 0)
        with b.loop(self.most(op.args[0]), *map(self.lanes, op.args[1:]), everyone, none) as inner:
            inner.attrs = op.attrs | {"wide": True}
            index, *carried, going, trips = inner.body.params
            if op.args[0] in self.shapes.varying:
                going_now = b.select(going, b.compare("ult", b.splat(index, self.count), limit), 0)
            else:
                going_now = going
            self.same |= zip(body.params, [index, *carried])
            with self.under(going_now):
                self.region(body)
            following = [b.select(going_now, self.lanes(new), old) for new, old in zip(body.yields[1:], carried)]
            if op.counted:
                inner.body.yields = [TRUE, *following, going, trips]
            else:
                count = b.splat(b.add(index, 1), self.count)
                going_on = b.select(going_now, self.lanes(body.yields[0]), 0)
                if op.args[0] in self.shapes.varying:
                    going_on = b.select(going_on, b.compare("ult", count, limit), 0)
                inner.body.yields = [b.reduce("or", going_on), *following, going_on, b.select(going_now, count, trips)]
        self.same |= zip(op.results, [limit if op.counted else inner.results[-1], *inner.results[1:]])
