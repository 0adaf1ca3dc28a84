"""Takes out of a serial loop the work that the next trip does not wait for, so that it can be widened.

What lies on a cycle through the carried values, or through memory, is *serial*. The loop is cut into parts that are
parallel and serial in turn, and runs in strips: each part does a whole strip, and hands its values on in small buffers.
A path of random numbers has the generator, then the logarithms and exponentials, then the running product. Inner
loops count as serial too, so a regression has its dot products, and then its link function.
"""

from collections import defaultdict

from ..graphs import reachable, strongly_connected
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
    plain = all(op.opcode in (*ACCESSES, "if", "loop") or OPCODES[op.opcode].effect is Effect.PURE for op in ops)
    spaced = all("space" in op.attrs for op in ops if op.opcode in ACCESSES)
    return plain and spaced and len(ops) <= _LARGEST and has_lanewise_operations(loop)


Node = Op | Value | str  # an operation of the body, a carried value, or a space that is both read and written


class _Split:
    def __init__(self, loop: Op, machine: Machine) -> None:
        self.loop, self.body, self.machine, body = loop, loop.body, machine, loop.body
        self.inside, own = {op: list(Region([], [op]).walk()) for op in body.ops}, set(body.own_values())
        self.needs = {op: list(dict.fromkeys(v for _, v in Region([], [op]).uses() if v in own)) for op in body.ops}
        self.sources = self.dependences(own)
        sums = {body.params[at] for at in Carried(loop).reductions}
        self.groups = strongly_connected(self.sources, self.sources.__getitem__)  # each after its sources
        carrying = [
            group for group in self.groups if any(not isinstance(node, Op) and node not in sums for node in group)
        ]
        looping = {op for op, inside in self.inside.items() if any(each.opcode == "loop" for each in inside)}
        carrying += [group for group in self.groups if not looping.isdisjoint(group)]
        self.serial = {node for group in carrying for node in group}
        self.waiting: set[Node] = set()  # for something carried
        for group in self.groups:
            if any(not isinstance(node, Op) or not self.waiting.isdisjoint(self.sources[node]) for node in group):
                self.waiting.update(group)
        self.part = self.assign()
        while idle := [part for part in self.parts()[1:-1] if part % 2 == 0 and self.gain(part) < _LEAST_GAIN]:
            self.serial.update(node for node, part in self.part.items() if part in idle)
            self.part = self.assign()
        self.passed = {part: self.taken_by(part) for part in self.parts()}

    def dependences(self, own: set[Value]) -> dict[Node, list[Node]]:
        body = self.body
        sources: dict[Node, list[Node]] = {
            op: [v.op or v for v in self.needs[op] if v is not body.params[0]] for op in body.ops
        }
        for param, value in zip(body.params[1:], body.yields[1:]):
            sources[param] = [value.op or value] if value in own and value is not body.params[0] else []
        accesses: dict[str, list[tuple[Op, str]]] = defaultdict(list)
        for op in body.ops:
            for each in (each for each in self.inside[op] if each.opcode in ACCESSES):
                accesses[each.attrs["space"]].append((op, each.opcode))
        for space, found in accesses.items():
            if len(found) > 1 and {opcode for _, opcode in found} not in ({"load"}, {"accumulate"}):
                sources[space] = [op for op, _ in found]
                for op, _ in found:
                    sources[op].append(space)
        return sources

    def assign(self) -> dict[Node, int]:
        """Serial parts have odd numbers. Everything comes as early as it can, unless nothing serial waits for it."""
        part: dict[Node, int] = {}
        for group in self.groups:
            earliest = max((part.get(source, 0) for node in group for source in self.sources[node]), default=0)
            part |= dict.fromkeys(group, earliest + (earliest % 2 != (group[0] in self.serial)))
        awaited, last = set(reachable(self.serial, self.sources.__getitem__)), max(part.values(), default=0)
        return {node: number if node in awaited else last + last % 2 for node, number in part.items()}

    def parts(self) -> list[int]:
        return sorted(set(self.part.values()))

    def is_cheap_to_repeat(self, op: Op) -> bool:
        """Addresses, and loads of what the loop does not write."""
        simple = op.opcode == "load" or (OPCODES[op.opcode].effect is Effect.PURE and OPCODES[op.opcode].cost < 1)
        return (
            simple and op not in self.waiting and all(not v.op or self.is_cheap_to_repeat(v.op) for v in self.needs[op])
        )

    def positions(self, part: int) -> list[int]:
        return [at for at, param in enumerate(self.body.params) if self.part.get(param) == part]

    def taken_by(self, part: int) -> tuple[list[Op], list[Value]]:
        """The operations that a part runs, and the values that it gets from the buffers."""

        def is_own(value: Value) -> bool:
            return self.part.get(value.op or value, part) == part or bool(
                value.op and self.is_cheap_to_repeat(value.op)
            )

        wanted = [*self.needs[op] for op in self.body.ops if self.part[op] == part]
        wanted += [value for at in self.positions(part) if ((value := self.body.yields[at]).op or value) in self.part]
        values = reachable(wanted, lambda value: self.needs[value.op] if value.op and is_own(value) else ())
        repeated = {value.op for value in values if is_own(value)}
        ops = [op for op in self.body.ops if self.part[op] == part or op in repeated]
        return ops, [value for value in values if not is_own(value)]

    def gain(self, part: int) -> float:
        ops = (each for op in self.body.ops if self.part[op] == part for each in self.inside[op])
        fast = (op for op in ops if is_native(op) or formula(op, self.machine))
        return 0.8 * sum(OPCODES[op.opcode].cost for op in fast if isinstance(op.result.type, Float))

    def pays(self) -> bool:
        buffers = {value for _, values in self.passed.values() for value in values}
        gained = sum(self.gain(part) for part in self.passed if part % 2 == 0) - _PER_BUFFER * len(buffers)
        whole = sum(OPCODES[op.opcode].cost for op in self.body.walk())
        return bool(self.serial) and gained > max(_LEAST_GAIN, _LEAST_SHARE * whole)

    def build(self, b: Builder) -> list[Value]:
        loop, order = self.loop, {"downward": self.loop.attrs.get("downward")}
        buffers = {value: b.alloca(8 * _STRIP, 64) for _, values in self.passed.values() for value in values}
        with b.loop(b.op("udiv", b.add(loop.args[0], _STRIP - 1), _STRIP), *loop.args[1:]) as strips:
            strips.attrs |= order
            first = b.mul(strips.body.params[0], _STRIP)
            length = b.op("umin", b.sub(loop.args[0], first), _STRIP)
            for part in self.passed:
                positions = self.positions(part)
                with b.loop(length, *(strips.body.params[at] for at in positions)) as piece:
                    piece.attrs |= order | {"entered": True, "share": 2}
                    same = self.build_part(b, part, first, buffers)
                    piece.body.yields[1:] = [same.get(self.body.yields[at], self.body.yields[at]) for at in positions]
                for at, result in zip(positions, piece.results[1:]):
                    strips.body.yields[at] = result
        return [loop.args[0], *strips.results[1:]]

    def build_part(self, b: Builder, part: int, first: Value, buffers: dict[Value, Value]) -> dict[Value, Value]:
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
