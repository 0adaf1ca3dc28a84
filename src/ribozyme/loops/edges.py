"""Runs the first and last few trips of a loop apart, if the rest then need not wrap around or be clamped.

Away from the edges, `(i + 1) % n` is `i + 1`, and so is `min(i + 1, n - 1)`. An address that had to be gathered becomes
one that simply moves on.
"""

from ..ir import I1, Builder, Float, Function, Op, Region, Value, const
from ..ir.opcodes import INTEGER_EXTREMA
from ..ir.simplify import simplify
from .indices import reindex
from .polynomials import Polynomial, Tests, build_tests
from .ranges import Nest, both, likely
from .sites import Site
from .versions import chill

_WIDEST_EDGE, _LARGEST = 4, 400  # trips, and operations in the loop
_CHOICES = ("srem", "urem", "select", *INTEGER_EXTREMA)

# For each operation, what it comes to: one argument, less the second if it has wrapped, or the way that it goes.
Outcomes = dict[Op, tuple[int, bool] | bool]


def peel_edges(function: Function) -> None:
    changed = False
    for loop, site in list(Site(function.body).walk()):
        ops = list(loop.body.walk(guards=False)) if loop.counted and not loop.attrs.get("cold") else []
        if len(ops) <= _LARGEST and any(map(_chooses_an_index, ops)) and all(op.opcode != "loop" for op in ops):
            (body,) = site.inside(loop)
            attempts = [_settled(body, edge) for edge in range(1, _WIDEST_EDGE + 1)]
            counts = [sum(map(_chooses_an_index, outcomes)) for outcomes, _ in attempts]
            if max(counts):
                best = counts.index(max(counts))
                _peel(loop, site.region, best + 1, *attempts[best])
                changed = True
    if changed:
        simplify(function)


def _chooses_an_index(op: Op) -> bool:
    if op.opcode not in _CHOICES or isinstance(op.result.type, Float) or op.result.type == I1:
        return False
    return op.opcode != "select" or bool(op.args[0].made_by("icmp"))


def _settled(body: Site, edge: int) -> tuple[Outcomes, Tests]:
    """What always goes one way between edges of this width."""
    index, outcomes = Polynomial.of(body.region.params[0]), Outcomes()
    if not (trips := Nest(body, wary=True).trips(body)):
        return {}, {}
    nest, tests = Nest(body, wary=True, within=[index - edge, trips.polynomial - index - 1 - edge]), trips.tests
    for op, site in body.walk():
        varies = not nest.local.isdisjoint(op.args[: 1 if op.opcode in ("if", "select") else 2])
        for outcome, proof in _ways(nest, op, site) if varies else ():
            if proof is not None and likely(proof) and not any(p.pointers for test in proof for p in test):
                outcomes[op], tests = outcome, tests | proof
                break
    return outcomes, tests


def _ways(nest: Nest, op: Op, site: Site) -> list[tuple[tuple[int, bool] | bool, Tests | None]]:
    if op.opcode in ("if", "select"):
        return [(way, nest.holds(op.args[0], site, way)) for way in (False, True)]
    if (
        not _chooses_an_index(op)
        or not (x := nest.signed(op.args[0], site))
        or not (y := nest.signed(op.args[1], site))
    ):
        return []
    p, q, known = x.polynomial, y.polynomial, x.tests | y.tests

    def proof(*claims: Polynomial) -> Tests | None:
        return both(known, *(nest.require(claim, site) for claim in claims))

    if op.opcode.endswith("rem"):
        if len(p.parts) == 1:  # a bare `t % n` is there to go round and round
            return []
        return [((0, False), proof(p, q - p - 1)), ((0, True), proof(q, p - q, q * 2 - p - 1))]
    low, signs = op.opcode.endswith("max"), [p, q] * (op.opcode[0] == "u")
    return [((int(low), False), proof(q - p, *signs)), ((int(not low), False), proof(p - q, *signs))]


def _peel(loop: Op, region: Region, edge: int, outcomes: Outcomes, tests: Tests) -> None:
    b, limit, (first, last) = Builder(location=loop.location), loop.args[0], (loop.clone({}), loop.clone({}))
    same: dict[Value, Value] = {}
    for inner in loop.body.regions():
        ops, inner.ops = inner.ops, []
        for op in ops:
            if isinstance(outcome := outcomes.get(op), bool):
                op.args[0] = const(I1, outcome)
            elif outcome:
                chosen = op.args[outcome[0]]
                same[op.result] = Builder(inner).op("sub", chosen, op.args[1], flags="nsw") if outcome[1] else chosen
            inner.ops.append(op)
    for value in same:
        while same[value] in same:
            same[value] = same[same[value]]
    loop.body.substitute(same)

    def run(part: Op, start: Value, trips: Value, initials: list[Value]) -> list[Value]:
        reindex(part, lambda inside, index: inside.op("add", index, start, flags="nuw nsw"))
        part.args, part.attrs["entered"] = [trips, *initials], part is loop
        b.region.ops += [part] if part is loop else chill(Region([], [part])).ops
        return part.results[1:]

    results, loop.results = loop.results, [Value(result.type, loop) for result in loop.results]
    passed = b.select(b.compare("sgt", limit, 2 * edge), build_tests(b, tests), 0)
    head = run(first, b.add(0, 0), b.select(passed, edge, 0), loop.args[1:])
    middle = b.branch(
        passed, lambda: run(loop, b.add(edge, 0), b.op("add", limit, -2 * edge, flags="nsw"), head), lambda: head
    )
    finals = run(last, start := b.select(passed, b.sub(limit, edge), 0), b.sub(limit, start), middle)
    region.ops[(at := region.ops.index(loop)) : at + 1] = b.region.ops
    region.substitute(dict(zip(results, [limit, *finals])))
