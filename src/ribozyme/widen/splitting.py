"""Takes out of a serial loop the work that the next trip does not wait for, so that it can be widened.

The loop runs in strips. For each, one loop computes what needs nothing from earlier trips, the serial *core* follows,
and a third does whatever only uses its results. Values pass between them in small buffers.
"""

from __future__ import annotations

from collections import defaultdict
from enum import IntEnum

from ..graphs import reachable
from ..ir import I1, I8, OPCODES, Builder, Effect, Float, Function, Op, Region, Scalar, Value
from ..ir.nodes import integer
from ..ir.simplify import simplify
from ..ir.trace import checked
from ..loops.reductions import Carried
from .arithmetic import formula, is_native
from .machine import Machine
from .shapes import ACCESSES, has_lanewise_operations

_STRIP, _LARGEST = 64, 400  # trips, and operations
_PER_BUFFER, _LEAST_GAIN, _LEAST_SHARE = 2.5, 14, 0.3  # in floating-point additions, and of the whole


class _Part(IntEnum):
    BEFORE = 0
    CORE = 1
    AFTER = 2


def split_serial_loops(function: Function, loops: set[Op], machine: Machine) -> bool:
    same: dict[Value, Value] = {}
    for region in list(function.body.regions()):
        ops, region.ops = region.ops, []
        for op in ops:
            if op in loops and _is_simple(op) and (split := _Split(op, machine)).pays():
                same |= zip(op.results, split.build(Builder(region, op.location)))
            else:
                region.ops.append(op)
    if same:
        function.body.substitute(same)
        simplify(checked(function, "split"))
    return bool(same)


def _is_simple(loop: Op) -> bool:
    if not loop.counted or loop.attrs.get("cold") or 0 < (integer(loop.args[0]) or 0) < 16:
        return False
    ops = list(loop.body.walk())
    plain = all(op.opcode in (*ACCESSES, "if") or OPCODES[op.opcode].effect is Effect.PURE for op in ops)
    spaced = all("space" in op.attrs for op in ops if op.opcode in ACCESSES)
    return plain and spaced and len(ops) <= _LARGEST and has_lanewise_operations(loop)


class _Split:
    def __init__(self, loop: Op, machine: Machine) -> None:
        self.loop, self.body, self.machine = loop, loop.body, machine
        body, reductions = loop.body, Carried(loop).reductions
        self.serial = [at for at in range(1, len(body.params)) if at not in reductions]
        self.inside = {op: list(Region([], [op]).walk()) for op in body.ops}
        own = set(body.own_values())
        self.needs = {
            op: [v for v in dict.fromkeys(v for _, v in Region([], [op]).uses()) if v in own] for op in body.ops
        }
        users: dict[Value, list[Op]] = defaultdict(list)
        for op, values in self.needs.items():
            for value in values:
                users[value].append(op)

        # Memory that is both written and read may carry anything from one trip to the next.
        kinds = defaultdict(set)
        for op in (op for op in body.walk() if op.opcode in ACCESSES):
            kinds[op.attrs["space"]].add(op.opcode)
        carrying = {space for space, opcodes in kinds.items() if len(opcodes) > 1}
        touching = [op for op in body.ops if any(each.attrs.get("space") in carrying for each in self.inside[op])]
        writing = [op for op in body.ops if any(each.opcode in ("store", "accumulate") for each in self.inside[op])]
        sources = [*touching, *(op for param in body.params[1:] for op in users[param])]

        def after(op: Op) -> list[Op]:
            return [user for result in op.results for user in users[result]]

        waiting = set(reachable(sources, after))
        ends = [*touching, *(made for at in self.serial if (made := body.yields[at].op) and made in self.needs)]
        awaited = set(reachable(ends, lambda op: (value.op for value in self.needs[op] if value.op)))
        self.part = {op: _Part.AFTER if op not in awaited else _Part(op in waiting) for op in body.ops}
        # The sums and the writes to any one space must all end up in one part.
        last = [op for at in reductions for op in reachable(users[body.params[at]], after)]
        early = {
            each.attrs["space"] for op in writing if op in awaited for each in self.inside[op] if each.opcode == "store"
        }
        self.is_sound = bool(self.serial or touching) and awaited.isdisjoint(last) and early <= carrying
        self.waiting = waiting
        self.passed = {part: self.taken_by(part) for part in _Part}

    def is_cheap_to_repeat(self, op: Op) -> bool:
        """Addresses, and loads of what the loop does not write."""
        simple = op.opcode == "load" or (OPCODES[op.opcode].effect is Effect.PURE and OPCODES[op.opcode].cost < 1)
        return (
            simple and op not in self.waiting and all(not v.op or self.is_cheap_to_repeat(v.op) for v in self.needs[op])
        )

    def positions(self, part: _Part) -> list[int]:
        every = range(1, len(self.body.params))
        return [at for at in every if part is (_Part.CORE if at in self.serial else _Part.AFTER)]

    def taken_by(self, part: _Part) -> tuple[list[Op], list[Value]]:
        """The operations that a part runs, and the values that it gets from the buffers."""

        def is_own(value: Value) -> bool:
            if not value.op:
                return value is self.body.params[0] or self.body.params.index(value) in self.positions(part)
            return self.part[value.op] is part or self.is_cheap_to_repeat(value.op)

        wanted = [value for op in self.body.ops if self.part[op] is part for value in self.needs[op]]
        wanted += [
            value
            for at in self.positions(part)
            if (value := self.body.yields[at]).op in self.needs or value in self.body.params
        ]
        values = reachable(wanted, lambda value: self.needs[value.op] if value.op and is_own(value) else ())
        repeated = {value.op for value in values if is_own(value)}
        return [op for op in self.body.ops if self.part[op] is part or op in repeated], [
            v for v in values if not is_own(v)
        ]

    def pays(self) -> bool:
        def cost(op: Op) -> float:
            return sum(OPCODES[each.opcode].cost for each in self.inside[op])

        def gain(op: Op) -> float:
            fast = (each for each in self.inside[op] if is_native(each) or formula(each, self.machine))
            return 0.8 * sum(OPCODES[each.opcode].cost for each in fast if isinstance(each.result.type, Float))

        buffers = {value for _, values in self.passed.values() for value in values}
        gained = sum(gain(op) for op in self.body.ops if self.part[op] is not _Part.CORE) - _PER_BUFFER * len(buffers)
        return self.is_sound and gained > max(_LEAST_GAIN, _LEAST_SHARE * sum(map(cost, self.body.ops)))

    def build(self, b: Builder) -> list[Value]:
        loop, order = self.loop, {"downward": self.loop.attrs.get("downward")}
        buffers = {value: b.alloca(8 * _STRIP, 64) for _, values in self.passed.values() for value in values}
        with b.loop(b.op("udiv", b.add(loop.args[0], _STRIP - 1), _STRIP), *loop.args[1:]) as strips:
            strips.attrs |= order
            first = b.mul(strips.body.params[0], _STRIP)
            length = b.op("umin", b.sub(loop.args[0], first), _STRIP)
            for part in _Part:
                positions = self.positions(part)
                with b.loop(length, *(strips.body.params[at] for at in positions)) as piece:
                    piece.attrs |= order | {"entered": True, "share": 2}
                    same = self.build_part(b, part, first, buffers)
                    piece.body.yields[1:] = [same.get(self.body.yields[at], self.body.yields[at]) for at in positions]
                for at, result in zip(positions, piece.results[1:]):
                    strips.body.yields[at] = result
        return [loop.args[0], *strips.results[1:]]

    def build_part(self, b: Builder, part: _Part, first: Value, buffers: dict[Value, Value]) -> dict[Value, Value]:
        (index, *carried), (ops, given) = b.region.params, self.passed[part]
        same = dict(zip((self.body.params[at] for at in [0, *self.positions(part)]), [b.add(index, first), *carried]))

        def place(value: Value) -> tuple[Value, Scalar, str]:
            type = I8 if value.type == I1 else value.type
            return b.offset(buffers[value], b.mul(index, type.size)), type, f"buffer.{value.serial}"

        for value in given:
            address, type, space = place(value)
            same[value] = b.resize(b.load(type, address, space=space), value.type)
        b.region.ops += [op.clone(same) for op in ops]
        for value in (value for value in buffers if value in same and value not in given):
            address, type, space = place(value)
            b.store(address, b.resize(same[value], type), space=space)
        return same
