"""Unrolls the inner loops that walk along a row of each lane's own, so that a few elements can be moved at once."""

from ..ir import Builder, Op, Value
from ..loops.polynomials import Polynomial
from ..loops.sites import Site
from .bundles import LONGEST_ROW, Bundles, Pattern
from .shapes import moved

_LARGEST = 60  # operations in a loop that is unrolled


def unroll_along_rows(bundles: Bundles) -> bool:
    """Says whether there were any."""
    bodies: dict[Site, None] = {}
    for op, bundle in bundles.of.items():
        site = bundle.stream.site
        if bundle.pattern is Pattern.ROWS and site.loop and site.loop is not bundles.shapes.loop and site.loop.counted:
            walks = bundle.stream.address.slope(site.region.params[0]) == Polynomial.of(moved(op).type.size)
            simple = len(site.region.ops) <= _LARGEST and not any(inner.regions for inner in site.region.ops)
            if walks and simple and not bundles.shapes.is_ragged(site.loop):
                bodies[site] = None
    for site in bodies:
        assert site.loop and site.outer
        ops = site.outer.region.ops
        ops[(at := ops.index(site.loop)) : at + 1], results = _unrolled(site.loop)
        site.outer.region.substitute(results)
    return bool(bodies)


def _unrolled(loop: Op) -> tuple[list[Op], dict[Value, Value]]:
    b, body, limit = Builder(location=loop.location), loop.body, loop.args[0]
    downward, whole = loop.attrs.get("downward"), b.op("udiv", limit, LONGEST_ROW)
    parts = [(whole, LONGEST_ROW, b.add(0, 0)), (b.op("and", limit, LONGEST_ROW - 1), 1, b.mul(whole, LONGEST_ROW))]
    carried, share = loop.args[1:], loop.attrs.get("share", 1)  # of the usual trips
    for trips, copies, start in parts[:: -1 if downward else 1]:
        with b.loop(trips, *carried) as part:
            part.attrs |= {"downward": downward, "share": share / LONGEST_ROW if copies > 1 else 0.05}
            index, *carried = part.body.params
            for step in range(copies)[:: -1 if downward else 1]:
                same: dict[Value, Value] = dict(
                    zip(body.params, [b.add(b.add(b.mul(index, copies), start), step), *carried])
                )
                b.region.ops += [op.clone(same) for op in body.ops]
                carried = [same.get(value, value) for value in body.yields[1:]]
            part.body.yields[1:] = carried
        carried = part.results[1:]
    return b.region.ops, dict(zip(loop.results, [limit, *carried]))
