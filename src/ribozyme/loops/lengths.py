"""Finds the carried addresses that stay a fixed distance apart, as the two ends of `u` do in `u = step(u)`.

The length of such a vector is then a value from outside the loop. The proof is by induction, on a copy of the loop.
"""

from collections.abc import Iterator
from itertools import combinations

from ..ir import PTR, Builder, Function, Op, Value
from ..ir.nodes import is_undef
from ..ir.simplify import simplify
from ..read.allocators import allocated
from .emptiness import cancel_addresses
from .polynomials import Polynomial
from .ranges import Nest
from .sites import Site

_LARGEST, _MOST_ADDRESSES, _MOST_CASES = 2000, 18, 200  # operations in the loop, addresses that it carries, and paths


def fix_lengths(function: Function) -> None:
    for loop in [op for op in function.body.walk(guards=False) if op.opcode == "loop"]:
        places = [at for at, arg in enumerate(loop.args) if arg.type == PTR]
        ops = list(loop.body.walk(guards=False)) if 1 < len(places) <= _MOST_ADDRESSES else []
        if len(ops) <= _LARGEST and any(map(allocated, ops)) and _fix(function, loop, places):
            cancel_addresses(function)
            simplify(function)


def _fix(function: Function, loop: Op, places: list[int]) -> bool:
    sites = dict((top := Site(function.body)).walk())
    if not (site := sites.get(loop)):
        return False
    nest, gaps = Nest(top), dict[int, tuple[int, Polynomial]]()
    visible = {value for around in site.outwards() for value in around.region.own_values()}
    for start, end in combinations(places, 2):
        cases = list(_cases(nest, sites, loop.args[start], loop.args[end], site))
        gap = max((gap for gap, _ in cases), key=lambda gap: len(gap.terms), default=Polynomial())
        if start not in gaps and end not in gaps and gap and not gap.pointers and visible.issuperset(gap.terms):
            gaps |= {end: (start, gap)} if _all_equal(nest, cases, gap) else {}
    while gaps and (broken := _broken(loop, site, gaps)):
        gaps = {end: found for end, found in gaps.items() if end not in broken}
    if not gaps:
        return False
    _assume(loop, gaps)
    b = Builder(location=loop.location)
    ends = {loop.results[end]: b.offset(loop.results[start], gap.build(b)) for end, (start, gap) in gaps.items()}
    site.region.substitute(ends)
    site.region.ops[(at := site.region.ops.index(loop) + 1) : at] = b.region.ops
    return True


def _assume(loop: Op, gaps: dict[int, tuple[int, Polynomial]]) -> None:
    b, params = Builder(location=loop.location), loop.body.params
    loop.body.substitute({params[end]: b.offset(params[start], gap.build(b)) for end, (start, gap) in gaps.items()})
    loop.body.ops[:0] = b.region.ops


def _broken(loop: Op, site: Site, gaps: dict[int, tuple[int, Polynomial]]) -> list[int]:
    """Those that a trip may change, even if all hold when it begins."""
    _assume(trial := loop.clone({}), gaps)
    cancel_addresses(Function("", trial.body))
    nest, ends = Nest(body := Site(trial.body, trial, site)), trial.body.yields
    sites = dict(body.walk())
    return [
        end
        for end, (start, gap) in gaps.items()
        if not _all_equal(nest, list(_cases(nest, sites, ends[start], ends[end], body)), gap)
    ]


def _cases(
    nest: Nest, sites: dict[Op, Site], start: Value, end: Value, site: Site
) -> Iterator[tuple[Polynomial, Site]]:
    """The distance on each path that defines the two, with the place where that is decided."""
    work, seen = [(start, end, site)], 0
    while work:
        (start, end, site), seen = work.pop(), seen + 1
        choices = [op for value in (start, end) if (op := value.made_by("if", "select")) in sites and op]
        if is_undef(start) or is_undef(end):
            continue
        if choices and seen <= _MOST_CASES:
            choice = max(choices, key=lambda op: op.results[0].serial)
            for way, arm in enumerate(sites[choice].inside(choice) or [site, site]):
                work.append((_on_path(start, choice, way), _on_path(end, choice, way), arm))
        else:
            x, y = nest.form(start, site), nest.form(end, site)
            yield Polynomial.of(end) - Polynomial.of(start) if x.tests or y.tests else y.polynomial - x.polynomial, site


def _on_path(value: Value, choice: Op, way: int) -> Value:
    """What it is when a branch or a select goes its first or its second way."""
    if value.op is choice and choice.regions:
        return choice.regions[way].yields[choice.results.index(value)]
    select = value.made_by("select")
    return select.args[1 + way] if select and select.args[0] is choice.args[0] else value


def _all_equal(nest: Nest, cases: list[tuple[Polynomial, Site]], gap: Polynomial) -> bool:
    return all(nest.require(found - gap, site) == nest.require(gap - found, site) == {} for found, site in cases)
