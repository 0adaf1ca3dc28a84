"""A loop that can be widened, with all that is known about it."""

from dataclasses import dataclass

from ..ir import Op, Value
from ..loops.polynomials import Tests
from ..loops.ranges import Nest
from ..loops.reductions import Carried
from ..loops.sites import Site
from ..switches import Switches
from .bundles import Bundles
from .elements import expand_into_elements
from .independence import Independence, find_streams
from .machine import Machine
from .packing import pack_rows
from .shapes import Shapes, has_lanewise_operations
from .unrolling import unroll_along_rows
from .updates import find_additions

_LARGEST = 2500  # operations


@dataclass(frozen=True)
class Candidate:
    loop: Op  # a copy, made ready
    nest: Nest
    carried: Carried
    shapes: Shapes
    bundles: Bundles
    tests: Tests
    machine: Machine


def examine(original: Op, site: Site, starts: set[Value], machine: Machine, switches: Switches) -> Candidate | None:
    if not original.counted or not has_lanewise_operations(original) or not _may_be_reordered(original, switches):
        return None
    if sum(1 for _ in original.body.walk(guards=False)) > _LARGEST:
        return None
    loop = original.clone({})
    nest = Nest(body := Site(loop.body, loop, site))
    if (expanded := expand_into_elements(nest)) is None:
        return None
    nest = Nest(body) if expanded else nest
    if not switches.strict:
        find_additions(nest)
    packed = pack_rows(nest)
    candidate = _analyse(loop, body, starts, machine, packed or {})
    if candidate and unroll_along_rows(candidate.bundles):
        candidate = _analyse(loop, body, starts, machine, packed or {})
    return None if not candidate or (candidate.tests and not switches.versioning) else candidate


def _analyse(loop: Op, body: Site, starts: set[Value], machine: Machine, assumed: Tests) -> Candidate | None:
    nest, shapes = Nest(body), Shapes(loop)
    if not shapes.can_interleave():
        return None
    independence = Independence(nest, streams := find_streams(nest, shapes), starts)
    if (tests := {} if "listed" in loop.attrs else independence.prove()) is None:
        return None
    bundles = Bundles(shapes, streams, independence, machine)
    return Candidate(loop, nest, Carried(loop), shapes, bundles, tests | bundles.tests | assumed, machine)


def _may_be_reordered(loop: Op, switches: Switches) -> bool:
    carried = Carried(loop)
    if carried.serial or (loop.attrs.get("downward") and (carried.last or carried.contests)):
        return False
    return may_reorder_sums(loop, switches)


def may_reorder_sums(loop: Op, switches: Switches) -> bool:
    sums = (step for found in Carried(loop).reductions.values() if found.by == "fadd" for step in found.steps)
    return not switches.strict or all("reassoc" in step.attrs.get("flags", "") for step in sums)
