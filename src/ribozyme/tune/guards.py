"""Tests once before a loop that none of its bounds checks can fail, and then runs it without them."""

from ..ir import Function, Op
from ..ir.nodes import FALSE
from ..loops.polynomials import Tests
from ..loops.ranges import Nest, likely
from ..loops.sites import Site
from ..loops.versions import specialise

_LARGEST = 1500  # operations in a loop that is copied


def hoist_guards(function: Function) -> None:
    _within(Site(function.body))


def _within(site: Site) -> None:
    for op in [op for op in site.region.ops if op.opcode in ("if", "loop") and not op.attrs.get("cold")]:
        for inner in site.inside(op):
            if inner.loop:
                _hoist(op, inner)
            _within(inner)


def _hoist(loop: Op, body: Site) -> None:
    ops = list(body.walk())
    guards = [(op, site) for op, site in ops if op.opcode == "guard" and op.args[0] is not FALSE]
    if not guards or len(ops) > _LARGEST or not body.outer:
        return
    nest, tests = Nest(body, wary=True), Tests()
    passing = []
    for guard, site in guards:
        proof = nest.holds(guard.args[0], site, way=False)
        if proof is not None and likely(proof) and (not proof or _runs_on_every_trip(site, body)):
            tests |= proof
            passing.append(guard)
    specialise(body.outer.region, loop, tests)
    for guard in passing:
        guard.args[0] = FALSE


def _runs_on_every_trip(site: Site, body: Site) -> bool:
    """Or else it might be only a branch that we cannot see through that keeps it from failing."""
    return all(not around.op or around.loop or around.op.args[0].made_by("icmp") for around in site.outwards(body))
