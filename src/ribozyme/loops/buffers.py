"""Lets two buffers take turns, where each trip allocates a block for the next and frees the one that it was given.

`u = step(u)` then has no block that outlives its trip, so the loop can be checkpointed. Otherwise it is better
to keep every block, since what is read of it need not go on the tape.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

from ..graphs import reachable
from ..ir import I64, Builder, Function, Op, Region, Value, const
from ..ir.simplify import simplify
from ..read.allocators import allocated, freed
from .polynomials import Polynomial
from .ranges import Nest
from .sites import Site

_MOVES = ("ptradd", "ptrtoint")
_ADDRESSES = dict.fromkeys(("load", "store", "fill", *_MOVES), (0,)) | dict.fromkeys(("copy", "icmp"), (0, 1))

Numbers = dict[Value, Polynomial]


class _Handover(NamedTuple):
    loop: Op
    site: Site
    position: int
    made: Op
    free: Op
    region: Region  # of the free
    # The other arguments of the allocation, and of the free on the first trip and on later ones.
    sizes: Numbers
    at_first: Numbers
    later: Numbers


def hands_on_blocks(function: Function) -> bool:
    return any(_handovers(function))


def alternate_buffers(function: Function) -> None:
    changed = False
    for handover in _handovers(function):
        changed = True
        _alternate(function, handover)
    if changed:
        simplify(function)


def _handovers(function: Function) -> Iterator[_Handover]:
    """In the outermost loops."""
    for loop, site in list(Site(function.body).walk()):
        if loop.opcode == "loop" and loop.attrs.get("entered") and not any(around.loop for around in site.outwards()):
            yield from filter(None, (_handover(loop, site, position) for position in range(1, len(loop.args))))


def _handover(loop: Op, site: Site, position: int) -> _Handover | None:
    body, given, made = loop.body, loop.body.params[position], loop.body.yields[position].op
    if not made or not (known := allocated(made)) or known.opaque or "allocator" in made.attrs:
        return None
    nest = Nest(inside := site.inside(loop)[0])
    frees = [(op, where) for op, where in inside.walk() if freed(op) in (given, made.result)]
    if made not in body.ops or len(made.results) != 1 or len(frees) != 1 or freed(frees[0][0]) is not given:
        return None
    free, where = frees[0]

    def numbers(op: Op, carried: list[Value]) -> Numbers | None:
        """Its other arguments, on a trip that is handed these."""
        found = {}
        for arg in (arg for arg in op.args if arg is not given):
            number, tests, _ = nest.form(arg, inside)
            for param, value in list(zip(body.params, carried))[1:]:
                number = number.at(param, Polynomial.of(value)) if param in number.terms else number
            if tests or nest.varies(number) or arg.type != I64:
                return None
            found[arg] = number
        return found

    sizes, at_first, later = numbers(made, body.params), numbers(free, loop.args), numbers(free, body.yields)
    if sizes is None or at_first is None or later is None or not _stays_put(loop, position):
        return None
    return _Handover(loop, site, position, made, free, where.region, sizes, at_first, later)


def _alternate(function: Function, handover: _Handover) -> None:
    loop, site, position, made, free, region, sizes, at_first, later = handover
    body, given = loop.body, loop.body.params[position]
    top, before, after, zeroing, noting = (Builder(location=made.location) for _ in range(5))
    this, other = (loop.carry(before.insert(made.clone(_built(before, sizes)))[0]) for _ in range(2))
    if (known := allocated(made)) and known.zeroed:
        zeroing.zero(body.params[this], reduce(zeroing.mul, (made.args[at] for at in known.factors)))
    body.ops[(at := body.ops.index(made)) : at + 1] = zeroing.region.ops
    body.substitute({made.result: body.params[this]})
    body.yields[this], body.yields[other] = body.params[other], body.params[this]

    # The block that the first trip frees, if it does, is freed after the loop.
    before.store(first := top.alloca(I64.size), const(I64, 0))
    noting.store(first, noting.select(noting.compare("eq", body.params[0], 0), 1, noting.load(I64, first)))
    region.ops[(at := region.ops.index(free)) : at + 1] = noting.region.ops
    with after.when(after.compare("ne", after.load(I64, first), 0)):
        after.insert(free.clone(_built(after, at_first) | {given: loop.args[position]}))
    after.insert(free.clone(_built(after, later) | {given: loop.results[this]}))
    site.region.ops[(at := site.region.ops.index(loop)) : at + 1] = [*before.region.ops, loop, *after.region.ops]
    function.body.ops[:0] = top.region.ops


def _built(b: Builder, numbers: Numbers) -> dict[Value, Value]:
    return {value: number.build(b) for value, number in numbers.items()}


def _stays_put(loop: Op, position: int) -> bool:
    """Whether the two blocks are only accessed, and the next trip has no other way to the new one."""
    body, users = loop.body, defaultdict[Value, list[Op | None]](list)
    for op, value in body.uses():
        users[value].append(op)

    def moved(block: Value) -> list[Value]:
        return list(reachable([block], lambda v: [op.result for op in users[v] if op and op.opcode in _MOVES]))

    old, new = moved(body.params[position]), moved(body.yields[position])
    handed = [
        at for at, value in enumerate(body.yields) if value in new and (at == position or not users[body.params[at]])
    ]
    uses = [(op, address) for address in old + new for op in users[address]]
    return sum(not op for op, _ in uses) == len(handed) and all(
        freed(op) or all(at in _ADDRESSES.get(op.opcode, ()) for at, arg in enumerate(op.args) if arg is address)
        for op, address in uses
        if op
    )
