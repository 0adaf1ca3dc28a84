"""Carries out a plan: stores values in the forward half, and gets them back in the backward half.

The tape is a tree of *frames*, allocated in order from one arena and only ever read afterwards. A function has one
frame, whose address its forward half returns. A counted loop reserves the frames of all its trips at once and indexes
them. Any other loop adds a frame on each trip, linked to the one before if something else may come in between. A branch
uses the frame around it.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from ..graphs import reachable
from ..ir import I1, I8, I64, PTR, Builder, Const, Op, Region, Scalar, Value, const
from ..ir.simplify import eliminate_dead
from ..ir.types import round_up
from ..loops.blocks import block_starts
from .allocations import keep_blocks
from .backward import Halves
from .plan import Plan

_CACHE_LINE, _AHEAD = 64, 4096
_USING_THE_TAPE = {"call", "cell.new", "keyed", "tape.reserve"}


@dataclass(eq=False)
class _Frame:
    loop: Op | None
    base: Value = field(default_factory=lambda: Value(PTR))
    offsets: dict[Value, int] = field(default_factory=dict)
    size: int = 0
    columns: bool = False  # each value has an array of its own, so that the loop can be vectorised
    length: Value | None = None  # of those, if it must be the same in all lanes and so may not be the loop's limit
    last: Value | None = None  # the frame of the last trip, if they are linked

    def lay_out(self, values: list[Value]) -> None:
        self.size = PTR.size if self.last else 0
        for value in sorted(values, key=lambda value: -value.type.stride):
            self.offsets[value] = self.size
            self.size += value.type.stride
        self.size = self.size if self.columns else round_up(self.size, 8)

    def address(self, b: Builder, value: Value, get: Callable[[Value], Value]) -> Value:
        base, offset = get(self.base), self.offsets[value]
        if not self.loop or self.last:
            return b.offset(base, offset, "inbounds")
        start = b.mul(get(self.length or self.loop.args[0]), offset) if self.columns else offset
        step = b.op(
            "mul", get(self.loop.body.params[0]), value.type.stride if self.columns else self.size, flags="nuw nsw"
        )
        return b.offset(b.offset(base, start, "inbounds"), step, "inbounds")


class Taping:
    def __init__(self, halves: Halves, plan: Plan, linked: Collection[Op] = ()) -> None:
        """The loops that are to be `linked` in any case carry their last frame last."""
        self.halves, self.plan, self.linked = halves, plan, linked
        self.forward, self.backward = halves.forward.body, halves.backward.body
        self.home = {value: region for region in self.forward.regions() for value in region.own_values()}
        self.frames: dict[Region, _Frame] = {}
        self.holder: dict[Value, _Frame] = {}
        self.restored: dict[Value, Value] = {}
        self.builders: dict[Region, Builder] = {}
        self.loops: dict[Region, Op] = {}
        self.links: dict[Op, int] = {}  # for each twin of a loop with linked frames, the position of the one it carries
        self.starts = block_starts(halves.forward)
        self.spaces: dict[Value, str] = {}

    def run(self) -> dict[Op, int]:
        """The forward half gains a last result, and the backward half gains that and the parameters that it needs.

        Halves that are fused need neither, and what the forward one has at the top is still at hand. Returns `links`.
        """
        self.settle()
        if self.halves.fused:
            self.restored = {
                value: value for value in self.forward.own_values() if value.op not in self.plan.recomputed
            }
        root = self.frames[self.forward] = _Frame(None)
        self.allot(root, self.gather(self.forward, set(self.stored())))
        self.write(self.forward, root)
        if not self.halves.fused:
            self.forward.yields.append(root.base)
            for value in [root.base, *(self.forward.params[index] for index in sorted(self.plan.params))]:
                self.backward.params.append(Value(value.type))
                self.restored[value] = self.backward.params[-1] if not isinstance(value, Const) else value
        self.read(self.backward)
        if not self.halves.fused:
            self.prefetch(b := Builder(), root, self.restored[root.base], writing=False)
            self.backward.ops[:0] = b.region.ops
        return self.links

    def settle(self) -> None:
        """Drops the undoing that is not wanted, and keeps the scratch that is."""
        undoing, met = self.halves.undoing, self.plan.met
        for region in [*self.forward.regions(), *self.backward.regions()]:
            region.ops = [op for op in region.ops if op not in undoing or undoing[op] in met]
        eliminate_dead(self.halves.backward)
        for op in (op for op in self.forward.ops if op.regions and self.halves.fused):
            keep_blocks(Region([], [op]), met)

    def stored(self) -> list[Value]:
        def sources(value: Value) -> list[Value]:
            return value.op.args if value.op in self.plan.recomputed and value.op else []

        needed = reachable((value for _, value in self.backward.uses()), sources)
        given = {*self.forward.params, *self.restored, *(r.params[0] for r in self.forward.regions() if r.params)}
        return [v for v in needed if v in self.home and v not in given and v.op not in self.plan.recomputed]

    def allot(self, frame: _Frame, values: list[Value]) -> None:
        frame.lay_out(values)
        self.holder |= dict.fromkeys(values, frame)

    def gather(self, region: Region, stored: set[Value]) -> list[Value]:
        """Lays out the frames of the loops inside, and returns what goes into the frame around this region."""
        values = [value for value in region.own_values() if value in stored]
        for op in region.ops:
            if op.opcode == "if":
                values += [*self.gather(arm, stored) for arm in op.regions]
            elif op.opcode == "loop":
                known, inner = len(self.frames), self.gather(op.body, stored)
                if not inner:
                    continue
                opcodes = {nested.opcode for nested in op.body.walk(guards=False)}
                interleaved = len(self.frames) > known or not _USING_THE_TAPE.isdisjoint(opcodes)
                frame = self.frames[op.body] = _Frame(op)
                if op in self.linked or (interleaved and not op.counted):
                    frame.last = op.results[op.carry(const(PTR, 0))]
                elif op.counted:
                    frame.columns = not interleaved
                    if frame.columns and self.halves.fused and len(inner) > 1 and op.args[0] in self.home:
                        frame.length = Value(I64)
                self.allot(frame, inner)
                for value in filter(None, [frame.last or frame.base, frame.length]):
                    if self.halves.fused and region is self.forward:
                        self.restored[value] = value
                    else:
                        values.append(value)
                        self.home[value] = region
        return values

    def attrs(self, value: Value) -> dict[str, object]:
        space = self.spaces.setdefault(value, f"tape.{self.halves.forward.name}.{len(self.spaces)}")
        return {"space": space, "align": min(value.type.align, 8), "distant": not self.halves.fused}

    def write(self, region: Region, frame: _Frame | None = None) -> None:
        ops, region.ops = region.ops, []
        b = Builder(region)

        def record(values: list[Value]) -> None:
            for value in (value for value in values if value in self.holder):
                address = self.holder[value].address(b, value, lambda same: same)
                b.store(address, b.resize(value, _stored_type(value)), **self.attrs(value))

        if frame and (frame.last or not frame.loop):
            if self.halves.fused and not frame.loop:
                frame.base = b.alloca(max(frame.size, 8), 64)
                self.restored[frame.base] = frame.base
            else:
                frame.base = b.op("tape.reserve", frame.size, type=PTR) if frame.size else const(PTR, 0)
                self.prefetch(b, frame, frame.base, writing=True)
            if frame.last:
                b.store(frame.base, region.params[-1], **self.attrs(frame.base))
                region.yields[-1], self.home[frame.base] = frame.base, region
        elif frame and frame.loop and not frame.loop.counted:
            b.emit("tape.extend", [const(I64, frame.size)])
        record(region.params)
        for op in ops:
            b.location, inner = op.location, self.frames.get(op.body) if op.opcode == "loop" else None
            if inner and not inner.last:
                if inner.length:
                    region.ops.append(widest := Op("widest", op.args[:1], location=op.location))
                    widest.adopt([inner.length])
                    record([inner.length])
                size = b.op("and", b.add(b.mul(inner.length or op.args[0], inner.size * op.counted), 7), -8)
                region.ops.append(reserve := Op("tape.reserve", [size], location=op.location))
                reserve.results, inner.base.op = [inner.base], reserve
                record([inner.base])
            for nested in op.regions if op.opcode != "guard" else ():
                self.write(nested, inner)
            region.ops.append(op)
            record(op.results)

    def prefetch(self, b: Builder, frame: _Frame, base: Value, writing: bool) -> None:
        """For frames that come one at a time, each of which says where the next is."""
        for line in () if self.halves.fused else range(0, min(frame.size, 4 * _CACHE_LINE), _CACHE_LINE):
            b.emit("prefetch", [b.offset(base, line + (_AHEAD if writing else -_AHEAD))], writing=writing)

    def read(self, region: Region) -> None:
        ops, region.ops = region.ops, []
        self.builders[region] = Builder(region)
        for op in ops:
            op.args = [self.get(arg) for arg in op.args]
            for nested in op.regions:
                self.loops[nested] = op
                self.read(nested)
            region.ops.append(op)
        region.yields = [self.get(value) for value in region.yields]

    def get(self, value: Value) -> Value:
        """A forward value's stand-in. It is built in the twin of the value's own region, just before its first use."""
        if value not in self.restored and (home := self.home.get(value)):
            twin = self.halves.twins[home]
            self.restored[value] = self.restore(value, self.builders[twin], home)
        return self.restored.get(value, value)

    def restore(self, value: Value, b: Builder, home: Region) -> Value:
        if value in self.holder:
            attrs = self.attrs(value) | {"starts_a_block": value in self.starts}
            loaded = b.load(_stored_type(value), self.holder[value].address(b, value, self.get), **attrs)
            return b.resize(loaded, value.type)
        if not value.op:  # a loop's index
            return b.region.params[0]
        if value.op.opcode == "tape.reserve":  # a linked frame
            loop, last = self.loops[b.region], self.frames[home].last
            assert last
            position = self.links[loop] = loop.carry(self.get(last))
            loop.body.yields[position] = b.load(PTR, loop.body.params[position], **self.attrs(value))
            return loop.body.params[position]
        copies = {arg: self.get(arg) for arg in value.op.args}
        op = value.op.clone(copies)
        if op.opcode == "arena.zeros":
            b.zero(block := b.op("scratch", op.args[0], type=PTR), op.args[0], stays_clear=op.attrs.get("stays_clear"))
            return block
        return b.insert(op)[value.op.results.index(value)]


def _stored_type(value: Value) -> Scalar:
    return I8 if value.type == I1 else value.type
