"""Turns blocks whose contents never outlive one trip of a loop into `scratch` of that trip.

Trips that seemed to meet in such a block are then plainly independent. A block qualifies if it is allocated and freed
within the trip, or is a local variable of it, or if every trip writes whatever it reads of it.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import reduce

from ..ir import I64, PTR, Builder, Function, Op, Region, Value
from ..ir.simplify import base, simplify
from ..read.allocators import allocated, freed
from .coverage import Coverage
from .polynomials import Tests
from .ranges import Nest
from .sites import Site
from .versions import specialise

_ACCESSES, _ALIGNMENT = {"load": (0,), "store": (0,), "fill": (0,), "copy": (0, 1)}, 16


@dataclass
class _Block:
    """An allocation that is used only in ways that can be seen."""

    op: Op
    factors: list[Value]  # of its size
    zeroed: bool
    accesses: dict[Op, list[int]] = field(
        default_factory=lambda: defaultdict(list)
    )  # with the arguments that are in it
    frees: list[Op] = field(default_factory=list)
    births: list[Op] = field(default_factory=list)

    def size(self, b: Builder) -> Value:
        return reduce(b.mul, (b.resize(factor, I64) for factor in self.factors))


def forget_births(function: Function) -> None:
    for region in function.body.regions():
        region.ops = [op for op in region.ops if op.opcode != "born"]


def find_scratch(function: Function, versioning: bool) -> None:
    if _Finder(function, versioning).run():
        forget_births(function)
        simplify(function)


class _Finder:
    def __init__(self, function: Function, versioning: bool) -> None:
        self.versioning, self.sites = versioning, dict(Site(function.body).walk())
        self.order = {op: number for number, op in enumerate(self.sites)}
        self.users: dict[Value, list[Op | None]] = defaultdict(list)
        for op, value in function.body.uses():
            self.users[value].append(op)

    def run(self) -> bool:
        reused: dict[Region, tuple[Site, Tests, list[_Block]]] = {}
        changed = False
        for block in [block for op in self.sites if (block := self.block(op)) and block.accesses]:
            for op in (op for op in block.accesses if "align" in op.attrs):  # wherever it goes is aligned to no more
                op.attrs["align"] = min(op.attrs["align"], _ALIGNMENT)
            if found := self.rewritten_by_each_trip(block):
                _, tests, members = reused.setdefault(found[0].region, (found[0], {}, []))
                tests |= found[1]
                members.append(block)
            elif _is_in_loop(self.sites[block.op]):
                changed = self.localise(block)
            else:
                changed |= self.follow_births(block)
        for body, tests, members in sorted(reused.values(), key=lambda entry: -len(list(entry[0].outwards()))):
            assert body.op and body.outer
            specialise(body.outer.region, body.op, tests)
            for block in members:
                _move(block, body.region, 0)
        return changed or bool(reused)

    def block(self, op: Op) -> _Block | None:
        if op.opcode == "alloca" and not op.attrs.get("dynamic"):
            block = _Block(op, op.args[:], False)
        elif (known := allocated(op)) and not known.opaque and "allocator" not in op.attrs and len(op.results) == 1:
            block = _Block(op, [op.args[index] for index in known.factors], known.zeroed)
        else:
            return None
        return block if self.follow(block, op.result) else None

    def follow(self, block: _Block, address: Value) -> bool:
        """Records what is done with an address in the block, and says whether that is all."""
        for op in dict.fromkeys(self.users[address]):
            arguments = [index for index, arg in enumerate(op.args) if arg is address] if op else []
            if not op or (op.opcode == "ptradd" and not self.follow(block, op.result)):
                return False
            if op.opcode in _ACCESSES:
                if not {*arguments} <= {*_ACCESSES[op.opcode]} or op.observed:
                    return False
                if op in self.sites:
                    block.accesses[op] += arguments
                elif op.opcode in ("load", "copy"):  # in a guard, which keeps the block that there was
                    return False
            elif op.opcode == "born" or freed(op) is address:
                (block.births if op.opcode == "born" else block.frees).extend([op] * (op in self.sites))
            elif op.opcode not in ("ptradd", "icmp"):
                return False
        return True

    def rewritten_by_each_trip(self, block: _Block) -> tuple[Site, Tests] | None:
        """The innermost loop that holds every read, and of which that is so."""
        reads = [op for op, arguments in block.accesses.items() if op.opcode == "load" or 1 in arguments]
        around = [{site.region for site in self.sites[op].outwards()} for op in reads]
        holders = {site.op for op in block.accesses for site in self.sites[op].outwards() if site.op}
        for body in self.sites[reads[0]].outwards(self.sites[block.op]) if reads else ():
            if body.loop and not body.loop.attrs.get("cold") and all(body.region in regions for regions in around):
                tests = Coverage(Nest(body), block.op.result, block.size(Builder()), block.accesses, holders).prove()
                if tests == {} or (tests and self.versioning):
                    return body, tests
        return None

    def localise(self, block: _Block) -> bool:
        region, b = self.sites[block.op].region, Builder(location=block.op.location)
        b.keep(made := Op("scratch", [size := block.size(b)], [PTR], location=b.location))
        made.adopt(block.op.results)
        if block.zeroed:
            b.zero(made.result, size)
        region.ops[(at := region.ops.index(block.op)) : at + 1] = b.region.ops
        for inner in region.regions():
            inner.ops = [op for op in inner.ops if freed(op) is not made.result]
        return True

    def follow_births(self, block: _Block) -> bool:
        """A local variable starts afresh wherever it is born."""
        first: dict[Region, Op] = {}
        for birth in sorted(block.births, key=self.order.__getitem__):
            first.setdefault(self.sites[birth].region, birth)
        for op in [*block.accesses, *block.births]:
            births = [first[site.region] for site in self.sites[op].outwards() if site.region in first]
            if len(births) != 1 or self.order[births[0]] > self.order[op] or not _is_in_loop(self.sites[births[0]]):
                return False
        for region, birth in first.items():
            _move(block, region, region.ops.index(birth))
        return True


def _is_in_loop(site: Site) -> bool:
    return any(around.loop for around in site.outwards())


def _move(block: _Block, region: Region, position: int) -> None:
    """Gives a region scratch of its own in place of the block."""
    b = Builder(location=block.op.location)
    scratch = b.op("scratch", block.size(b), type=PTR)
    region.ops[position:position] = b.region.ops

    def moved(b: Builder, address: Value) -> Value:
        step = address.made_by("ptradd")
        return b.offset(moved(b, step.args[0]), step.args[1], step.attrs.get("flags", "")) if step else scratch

    for inner in [region, *(r for op in region.walk(guards=False) if op.opcode != "guard" for r in op.regions)]:
        ops, inner.ops = inner.ops, []
        for op in ops:
            for index in _ACCESSES.get(op.opcode, ()):
                if base(op.args[index]) is block.op.result:
                    op.args[index] = moved(Builder(inner, op.location), op.args[index])
            inner.ops.append(op)
