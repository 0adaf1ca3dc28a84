"""Sets aside the case of containers that are empty.

A `std::vector` or a `Vec` has a block on one path and none on the other, so all that is known of its address and length
is that they come out of a branch. One test that no such size is zero lets those branches go.
"""

from ..ir import I1, I32, I64, OPCODES, PTR, Builder, Const, Effect, Function, Op, Ptr, Region, Value, const
from ..ir.simplify import simplify
from ..read.allocators import allocated
from .polynomials import Polynomial, Tests
from .ranges import Nest, likely
from .sites import Site
from .versions import specialise_rest

_LARGEST_SIZE, _ROUNDS = 2**40, 4


def assume_not_empty(function: Function, allowance: int) -> int:
    """Copies no more than so many operations, and returns what is left of that."""
    for site in (queue := [Site(function.body)]):
        for position, op in enumerate(site.region.ops):
            rest = Region([], site.region.ops[position:]) if _holds_a_special_case(op) else None
            if rest and (size := sum(1 for _ in rest.walk())) <= allowance and (found := _usual_case(site, rest))[0]:
                (tests, ways), allowance = found, allowance - size
                inner = Site(specialise_rest(site.region, position, tests), site.region.ops[-1], site)
                _fold(function, inner, [claim for (claim,) in tests], ways)
                queue.append(inner)
                break
            if op.opcode in ("if", "loop"):
                queue += site.inside(op)
    return allowance


def _special_arm(op: Op) -> Region | None:
    """The arm of a branch that does nothing, where the other allocates or fills and gives an address or a length.

    Or that in which a Rust iterator has given a null reference, which is how it says that it has ended.
    """
    test = op.args[0].made_by("icmp") if op.opcode == "if" and op.results else None
    if test and test.attrs["predicate"] == "eq" and test.args[1] is const(PTR, 0) and not op.body.ops:
        return op.body if any(isinstance(value, Const) and value.type == I32 for value in op.body.yields) else None
    if op.opcode != "if" or not any(isinstance(r.type, Ptr) or r.type == I64 for r in op.results):
        return None
    for idle, busy in (op.regions, op.regions[::-1]):
        trivial = all(OPCODES[inner.opcode].effect is Effect.PURE for inner in idle.ops)
        if trivial and any(inner.opcode in ("fill", "copy") or allocated(inner) for inner in busy.walk(guards=False)):
            return idle
    return None


def _holds_a_special_case(op: Op) -> bool:
    return bool(op.regions) and any(map(_special_arm, Region([], [op]).walk(guards=False)))


def _usual_case(site: Site, rest: Region) -> tuple[Tests, dict[Op, bool]]:
    """What must hold before `rest` for its special cases not to arise, and the way that each branch then goes."""
    nest, first = Nest(site, wary=True, local=rest.defined()), {*Region([], rest.ops[:1]).walk()}
    tests, ways = Tests(), dict[Op, bool]()
    loops = any(op.opcode == "loop" for op in rest.walk(guards=False))
    for op, inner in Site(rest, None, site).walk() if loops else ():
        if op not in first and not tests:
            break
        found = nest.holds(op.args[0], inner, idle is not op.body) if (idle := _special_arm(op)) else None
        if (
            found
            and likely(found)
            and all(len(test) == 1 and (not test[0].pointers or test[0].is_address) for test in found)
        ):
            tests, ways[op] = tests | found, idle is not op.body
    # Other branches test what is computed from these sizes, which must not wrap around.
    for size in map(
        Polynomial.of, dict.fromkeys(term for (claim,) in tests for term in claim.terms if term.type != PTR)
    ):
        tests |= {(size,): None, (-size + _LARGEST_SIZE,): None}
    return tests, ways


def _fold(function: Function, site: Site, facts: list[Polynomial], ways: dict[Op, bool]) -> None:
    """Folding one branch may show the way of the next."""
    for _ in range(_ROUNDS):
        nest = Nest(site, wary=True, assumed=facts)
        choices = [(op, inner) for op, inner in site.walk() if op.opcode in ("if", "guard", "select")]
        ways |= {op: way for op, at in choices for way in (True, False) if nest.holds(op.args[0], at, way) == {}}
        if not ways:
            break
        while ways:
            op, way = ways.popitem()
            op.args[0] = const(I1, way)
        simplify(function)
        cancel_addresses(function)


def cancel_addresses(function: Function) -> None:
    """The distance between two addresses in one block does not depend on where the block is."""
    nest, same = Nest(top := Site(function.body)), dict[Value, Value]()
    for region in function.body.regions():
        ops, region.ops = region.ops, []
        for op in ops:
            region.ops.append(op)
            compares = op.opcode == "icmp" and op.attrs["predicate"] in ("eq", "ne")
            if (compares or op.opcode == "sub") and all(a.type.bits == 64 and _may_be_address(a) for a in op.args):
                x, y = (nest.form(arg, top) for arg in op.args)
                gap, b = x.polynomial - y.polynomial, Builder(region, op.location)
                if x.polynomial.pointers and not (gap.pointers or x.tests or y.tests):
                    same[op.result] = b.compare(op.attrs["predicate"], gap.build(b), 0) if compares else gap.build(b)
    if same:
        function.body.substitute(same)
        simplify(function)


def _may_be_address(value: Value) -> bool:
    op = value.made_by("add")
    return isinstance(value.type, Ptr) or bool(value.made_by("ptrtoint") or (op and op.args[0].made_by("ptrtoint")))
