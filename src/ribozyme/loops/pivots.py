"""Copies a row that every trip of a loop reads, from a matrix whose other rows the loop rewrites.

Elimination takes multiples of the pivot's row from each row below. It would go on the tape once for each of them,
since the matrix is overwritten. The copy is kept just once.
"""

from ..ir import OPCODES, PTR, Builder, Float, Function, Op, Value
from ..ir.simplify import simplify
from .polynomials import Polynomial, Tests
from .ranges import Nest, both
from .sites import Site
from .versions import specialise

_LARGEST = 300  # operations in the loop


def copy_pivots(function: Function) -> None:
    changed = False
    for loop, site in list(Site(function.body).walk()):
        if loop.counted and not loop.attrs.get("cold") and any(around.loop for around in site.outwards()):
            changed |= _Loop(loop, site).copy_pivots()
    if changed:
        simplify(function)


class _Loop:
    def __init__(self, loop: Op, site: Site) -> None:
        self.loop, self.site, (self.body,) = loop, site, site.inside(loop)
        self.ops = list(self.body.walk())
        self.stores = [(op, where) for op, where in self.ops if op.opcode == "store"]

    def copy_pivots(self) -> bool:
        others = (op for op, _ in self.ops if not OPCODES[op.opcode].effect.only_reads or op.opcode == "guard")
        if len(self.ops) > _LARGEST or not self.stores or any(op.opcode != "store" for op in others):
            return False
        self.nest, b, tests, moves = Nest(self.body), Builder(location=self.loop.location), Tests(), []
        for load, site in self.ops:
            if load.opcode == "load" and site.loop and site is not self.body and (found := self.row(load, site)):
                tests |= found[2]
                moves.append((load, site, *found[:2]))
        if not moves:
            return False
        region = specialise(self.site.region, self.loop, tests)
        for load, site, start, length in moves:
            size = load.result.type.size
            count = b.select(self.is_reached(b, site), length.build(b), 0)
            row = b.op("scratch", b.mul(count, size), type=PTR)
            with b.loop(count) as copying:
                offset = b.mul(copying.body.params[0], size)
                b.store(
                    b.offset(row, offset),
                    b.load(load.result.type, b.offset(start.address(b), offset), **load.attrs),
                    **load.attrs,
                )
            inside = Builder()
            load.args[0] = inside.offset(row, inside.mul(site.region.params[0], size))
            site.region.ops[:0] = inside.region.ops
        region.ops[(at := region.ops.index(self.loop)) : at] = b.region.ops
        return True

    def is_reached(self, b: Builder, site: Site) -> Value:
        reached = b.compare("ne", self.loop.args[0], 0)
        for around in site.outwards(self.body):
            if around.op and not around.loop:
                condition = around.op.args[0] if around.region is around.op.body else b.invert(around.op.args[0])
                reached = b.select(reached, condition, 0)
        return reached

    def row(self, load: Op, site: Site) -> tuple[Polynomial, Polynomial, Tests] | None:
        """Its start and its length, if the load goes along it on every trip."""
        nest, index, size = self.nest, site.region.params[0], load.result.type.size
        path = [around for around in site.outwards(self.body) if around is not site]
        sure = all(around.op and not around.loop and around.op.args[0] not in nest.local for around in path)
        if not sure or not isinstance(load.result.type, Float) or load.observed:
            return None
        address, length = nest.form(load.args[0], site), site.loop and site.loop.counted and nest.trips(site)
        start = address.polynomial.at(index, 0)
        if not length or address.polynomial.slope(index) != Polynomial.of(size) or not start.is_address:
            return None
        if nest.varies(start) or nest.varies(length.polynomial):
            return None
        if not any(nest.form(op.args[0], where).polynomial.pointers == start.pointers for op, where in self.stores):
            return None
        end = start + length.polynomial * size
        tests = both(address.tests, length.tests, *(nest.misses(op, where, start, end) for op, where in self.stores))
        return None if tests is None else (start, length.polynomial, tests)
