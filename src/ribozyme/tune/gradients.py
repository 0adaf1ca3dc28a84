"""Lets the first loop that adds to a gradient store into it instead.

A large gradient would otherwise go through memory twice more: to be cleared, and to be read back. The caller leaves it
*unset*, and the derivative clears whatever that loop does not cover.
"""

from collections import defaultdict
from collections.abc import Collection

from ..differentiate import Derivative
from ..ir import Builder, Op, Region
from ..loops.ranges import Nest
from ..loops.sites import Site


def store_gradients(derivative: Derivative, spaces: Collection[str]) -> bool:
    """`spaces` are the shadows that nothing but the backward sweep touches. Says whether they may be left unset."""
    body = derivative.backward[0].body
    if len(derivative.backward) > 1 or not _clear_before_use(Site(body), spaces, trying=True):
        return False
    return _clear_before_use(Site(body), spaces, trying=False)


def _clear_before_use(site: Site, spaces: Collection[str], trying: bool) -> bool:
    """On every path, by the end of the region. Says whether some loop stores."""
    ops, b, stores = site.region.ops, Builder(), False
    uses = (
        at for at, op in enumerate(ops) if any(each.attrs.get("space") in spaces for each in Region([], [op]).walk())
    )
    first = next(uses, len(ops))
    if first < len(ops) and ops[first].opcode == "if":
        return any([_clear_before_use(arm, spaces, trying) for arm in site.inside(ops[first])])  # noqa: C419
    if first < len(ops) and ops[first].counted:
        for additions in _streams(b, site.inside(ops[first])[0], spaces):
            stores = True
            for op in () if trying else additions:
                op.opcode = "store"
    b.emit("gradients.clear")
    ops[first:first] = [] if trying else b.region.ops
    return stores


def _streams(b: Builder, body: Site, spaces: Collection[str]) -> list[list[Op]]:
    """The additions to each space that reach every element of a range once. Builds a claim to each range."""
    nest, by_space, found = Nest(body), defaultdict(list), []
    for op in (op for op in body.region.walk() if op.attrs.get("space") in spaces):
        by_space[op.attrs["space"]].append(op)
    for ops in by_space.values():
        if not body.op or any(op.opcode != "accumulate" or op not in body.region.ops for op in ops):
            continue
        forms, index, size = (
            [nest.form(op.args[0], body) for op in ops],
            body.region.params[0],
            ops[0].args[1].type.size,
        )
        addresses = sorted((form.polynomial for form in forms), key=lambda address: address.constant)
        start, slope = addresses[0].at(index, 0), addresses[0].slope(index)
        tiled = addresses == [addresses[0] + at * size for at in range(len(ops))] and all(
            op.args[1].type.size == size for op in ops
        )
        fixed = start.is_address and not nest.varies(start) and not any(form.tests for form in forms)
        if tiled and fixed and slope and slope.number == size * len(ops):
            b.emit("gradients.claim", [start.address(b), b.mul(body.op.args[0], size * len(ops))])
            found.append(ops)
    return found
