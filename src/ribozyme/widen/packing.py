"""Copies a trip's own row of a matrix into scratch, if the trip goes over it many times.

In lanes, the row must be gathered, and scratch need not be. A row that is added to is added to once, at the end.
"""

from collections import defaultdict
from typing import NamedTuple

from ..ir import PTR, Builder, Op, Scalar, Value, const
from ..ir.nodes import TRUE
from ..loops.polynomials import Polynomial, Tests
from ..loops.ranges import Nest
from ..loops.sites import Site
from .shapes import ACCESSES, moved

Conditions = dict[tuple[Polynomial, bool], None]  # a branch's condition or a loop's limit, and whether it is not zero


class _Row(NamedTuple):
    opcode: str
    space: str
    type: Scalar
    start: Polynomial
    step: Polynomial
    length: Polynomial


class _Use(NamedTuple):
    op: Op
    site: Site
    position: Value
    conditions: Conditions | None  # under which it is sure to go over the whole row
    repeated: bool


def pack_rows(nest: Nest) -> Tests | None:
    """Returns the tests that this rests on, or `None` if there was nothing to pack."""
    ops, rows, tests = list(nest.root.walk()), defaultdict(list), None
    kinds = defaultdict(set)
    for op, _ in ops:
        if op.opcode == "guard":  # it may be all that keeps a trip from a row that is not there
            return None
        if op.opcode in ACCESSES:
            kinds[op.attrs.get("space")].add(op.opcode)
    for op, site in ops:
        alone = op.opcode in ("load", "accumulate") and kinds[op.attrs.get("space")] == {op.opcode}
        if alone and (found := _row(nest, op, site)):
            rows[found[0]].append(found[1:])
    for row, uses in rows.items():
        sure = next((use.conditions for use, _ in uses if use.repeated and use.conditions is not None), None)
        if sure is not None:
            covered = [(use, needs) for use, needs in uses if _conditions(nest, use.site).keys() >= sure.keys()]
            _pack(nest.root, row, sure, [use for use, _ in covered])
            tests = {test: None for _, needs in covered for test in [*(tests or ()), *needs]}
    return tests


def _row(nest: Nest, op: Op, site: Site) -> tuple[_Row, _Use, Tests] | None:
    address, tests, _ = nest.form(op.args[0], site)
    trip, path = nest.root.region.params[0], list(site.outwards(nest.root))
    along = [body for body in path if body.loop and body.region.params[0] in address.terms]
    if len(along) != 1 or not along[0].loop or not along[0].loop.counted or not (length := nest.trips(along[0])):
        return None
    index = along[0].region.params[0]
    start, step, stride = address.at(index, 0), address.slope(index), address.slope(trip)
    fixed = (start.at(trip, 0), step, stride, length.polynomial)
    if not step or not stride or stride.number == moved(op).type.size or not start.is_address:
        return None
    if any(part is None or nest.varies(part) for part in fixed):
        return None
    conditions = _conditions(nest, site)
    certain = all(around.op and (not around.loop or around.op.counted) for around in path)
    certain &= not any(nest.varies(value) for value, _ in conditions)
    repeated = sum(bool(around.loop) for around in path) > 1
    row = _Row(op.opcode, op.attrs.get("space", ""), moved(op).type, start, step, length.polynomial)
    return row, _Use(op, site, index, conditions if certain else None, repeated), tests | length.tests


def _conditions(nest: Nest, site: Site) -> Conditions:
    found = Conditions()
    for around in site.outwards(nest.root):
        if around.op and around.outer:
            value, tests, _ = nest.form(around.op.args[0], around.outer)
            found[Polynomial.of(around.op.args[0]) if tests else value, around.region is around.op.body] = None
    return found


def _pack(body: Site, row: _Row, conditions: Conditions, uses: list[_Use]) -> None:
    first, last, size = Builder(), Builder(), row.type.size
    wanted: Value = TRUE
    for value, way in conditions:
        met = first.compare("ne" if way else "eq", value.build(first), 0)
        wanted = first.op("and", first.op("freeze", met), wanted)
    length = first.select(wanted, row.length.build(first), 0)
    scratch, space = first.op("scratch", first.mul(length, size), type=PTR), f"row.{uses[0].op.args[0].serial}"

    for b in (first, last) if row.opcode == "accumulate" else (first,):
        with b.loop(length) as loop:
            index = loop.body.params[0]
            own, shared = b.offset(scratch, b.mul(index, size)), (row.start + row.step * index).address(b)
            if b is last:
                b.emit("accumulate", [shared, b.load(row.type, own, space=space)], space=row.space, align=1)
            elif row.opcode == "load":
                b.store(own, b.load(row.type, shared, space=row.space, align=1), space=space)
            else:
                b.store(own, const(row.type, 0), space=space)
    for op, site, index, *_ in uses:
        b = Builder(location=op.location)
        op.args[0], op.attrs = b.offset(scratch, b.mul(index, size)), {"space": space}
        site.region.ops[(at := site.region.ops.index(op)) : at] = b.region.ops
    body.region.ops = first.region.ops + body.region.ops + last.region.ops
