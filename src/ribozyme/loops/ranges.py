"""Proves inequalities about the integers and addresses in a loop nest, or says what to test before it.

A claim that a polynomial is at least zero is weakened, one *fact* at a time, until it mentions nothing that changes in
the nest. Facts are the bounds of the indices, and the conditions of the branches on the way. What is left is either
known, or becomes a test. `a[i + 1]` for `i < n - 1` is below `len` if `len - n >= 0`.

Each method returns the tests that its answer rests on, or `None` if there are none that would do.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ..ir import I1, Const, Op, Region, Value
from ..ir.fold import NEGATED, connective
from ..ir.nodes import TRUE, integer
from .polynomials import Polynomial, Tests
from .sites import Site

_DEEPEST_FORM, _MOST_PARTS, _MOST_FACTS, _MOST_CANDIDATES, _DEEPEST_PROOF = 40, 24, 24, 8, 4
_MODEST = 2**24


class Form(NamedTuple):
    polynomial: Polynomial  # equal to the value, but for wrapping around
    tests: Tests
    exact: bool = True  # it does not wrap around

    @staticmethod
    def of(value: Value | int) -> Form:
        return Form(Polynomial.of(value), {})


def both(*parts: Tests | None) -> Tests | None:
    return None if None in parts else {test: None for part in parts for test in part or ()}


class Nest:
    def __init__(
        self,
        root: Site,
        wary: bool = False,
        local: set[Value] | None = None,
        assumed: Sequence[Polynomial] = (),
        within: Sequence[Polynomial] = (),
    ) -> None:
        """`root` is the body of the outermost loop. Tests cannot mention what is `local`: by default, what it defines.

        Unless it is `wary`, it takes for granted that 64-bit arithmetic does not wrap and that loops run to their end.
        """
        self.root, self.wary, self.assumed = root, wary, [Form(fact, {}) for fact in assumed]
        self.local = local or (root.region.defined() if root.loop else set())
        self.within = [Form(fact, {}) for fact in within]  # about the root's index
        self._forms: dict[tuple[Value, object], Form] = {}
        self._facts: dict[object, list[Form]] = {}
        self._required: dict[tuple[Polynomial, object], Tests | None] = {}

    def varies(self, polynomial: Polynomial) -> bool:
        return not self.local.isdisjoint(polynomial.terms)

    # Forms

    def form(self, value: Value, site: Site, depth: int = _DEEPEST_FORM) -> Form:
        if isinstance(value, Const):
            return Form.of(value.signed)
        if (key := (value, site.region)) not in self._forms:
            found = self._expand(value.op, site, depth - 1) if value.op and depth and value.type != I1 else None
            useful = found and len(found.polynomial.parts) <= _MOST_PARTS
            self._forms[key] = found if found and useful else Form.of(value)
        return self._forms[key]

    def _expand(self, op: Op, site: Site, depth: int) -> Form | None:
        opcode, flags, bits = op.opcode, op.attrs.get("flags", ""), op.results[0].type.bits
        number = integer(op.args[-1]) if op.args else None
        if opcode in ("add", "ptradd", "sub", "mul") or (opcode == "or" and "disjoint" in flags):
            x, y = (self.form(arg, site, depth) for arg in op.args)
            p, q = x.polynomial, y.polynomial
            exact = x.exact and y.exact and ("nsw" in flags or opcode == "or")
            return Form(p * q if opcode == "mul" else p - q if opcode == "sub" else p + q, x.tests | y.tests, exact)
        if opcode not in _UNARY or (opcode in _BY_CONSTANT and number is None) or op.args[0].type == I1:
            return self._choice(op, site, depth)
        x, before = self.form(op.args[0], site, depth), op.args[0].type.bits
        match opcode:
            case "shl" if number is not None and 0 <= number < bits:
                return Form(x.polynomial * (1 << number), x.tests, x.exact and "nsw" in flags)
            case "xor" if number == -1:
                return x._replace(polynomial=-x.polynomial - 1)
            case "ptrtoint" if bits == before:
                return x
            case "trunc":
                low = _wrapped(x.polynomial, bits)
                return Form(low, x.tests, self._is_exact(x, before) and "nsw" in flags and low == x.polynomial)
            case "sext" | "zext":
                return self._read(x, before, opcode == "sext" or ("nneg" in flags and x.exact), site)
            case "and" if number and number >= 2**31 - 1 and not number & (number + 1):
                width = number.bit_length()
                return self._within(Form(_wrapped(x.polynomial, width), x.tests), 0, number, site)
            case "ashr" | "lshr" | "sdiv" | "udiv" | "urem" if number is not None and 0 < number < 2**31:
                divisor = 1 << min(number, bits) if opcode.endswith("shr") else number
                if x.polynomial.divisor % divisor == 0:
                    whole = self._read(x, before, opcode in ("ashr", "sdiv"), site)
                    quotient = x.polynomial.mapped(lambda n: 0 if opcode == "urem" else n // divisor)
                    return whole and Form(quotient, whole.tests)
        return None

    def _choice(self, op: Op, site: Site, depth: int) -> Form | None:
        """A choice between two values is looked through, if it always goes one way."""
        if op.opcode == "select":
            outcomes = [(self.holds(op.args[0], site, way), op.args[2 - way]) for way in (False, True)]
        elif op.opcode in ("smin", "smax", "umin", "umax"):
            predicate = op.opcode[0] + ("le" if op.opcode.endswith("min") else "ge")
            outcomes = [(self._compares(predicate, x, y, site), x) for x, y in (op.args, op.args[::-1])]
        else:
            return None
        for tests, chosen in outcomes:
            if tests == {}:
                return self.form(chosen, site, depth)
        return None

    def _is_exact(self, form: Form, bits: int) -> bool:
        modest = all(abs(factor) < _MODEST for factor in form.polynomial.parts.values())  # unlike those of a hash
        return form.exact or (bits == 64 and modest and not self.wary)

    def _read(self, form: Form, bits: int, signed: bool, site: Site) -> Form | None:
        """The number that some bits stand for."""
        if self._is_exact(form, bits):
            return form._replace(exact=True) if signed else self._within(form, 0, None, site)
        half = 1 << bits - 1
        return self._within(form, -half, half - 1, site) if signed else self._within(form, 0, 2 * half - 1, site)

    def _within(self, form: Form, low: int, high: int | None, site: Site) -> Form | None:
        above = self.require(form.polynomial - low, site)
        below = {} if high is None or above is None else self.require(-form.polynomial + high, site)
        if (tests := both(above, below)) is None or not likely(tests):
            return None
        return Form(form.polynomial, form.tests | tests)

    def signed(self, value: Value, site: Site) -> Form | None:
        return self._read(self.form(value, site), value.type.bits, True, site)

    def trips(self, body: Site) -> Form | None:
        assert body.op and body.outer
        if integer(body.op.args[0]) == -1:
            return None
        form = self.form(body.op.args[0], body.outer)
        return self._read(form, 64, False, body.outer) if self.wary or not body.op.counted else form

    # Conditions

    def holds(self, condition: Value, site: Site, way: bool = True) -> Tests | None:
        """Proves that a condition is true, or else that it is false."""
        if isinstance(condition, Const):
            return {} if (condition is TRUE) == way else None
        if test := condition.made_by("icmp"):
            predicate = test.attrs["predicate"]
            return self._compares(predicate if way else NEGATED[predicate], test.args[0], test.args[1], site)
        every, parts = connective(condition, way)
        proofs = [self.holds(part, site, wanted) for part, wanted in parts]
        return both(*proofs) if every and parts else _best(proofs)

    def _compares(self, predicate: str, x: Value, y: Value, site: Site) -> Tests | None:
        if x.type == I1 or not (left := self.signed(x, site)) or not (right := self.signed(y, site)):
            return None
        low, high = (right.polynomial, left.polynomial) if predicate[1] == "g" else (left.polynomial, right.polynomial)
        if predicate == "eq":
            proof = both(self.require(high - low, site), self.require(low - high, site))
        elif predicate == "ne":
            proof = _best([self.require(high - low - 1, site), self.require(low - high - 1, site)])
        else:
            positive = self.require(low, site) if predicate[0] == "u" else {}
            proof = both(positive, self.require(high - low - (predicate[2] == "t"), site))
        return both(left.tests, right.tests, proof)

    def facts(self, site: Site) -> list[Form]:
        """Polynomials that are at least zero here, the innermost first."""
        if not site.op or not site.outer:
            return self.facts(site.outer) if site.outer else self.assumed
        if site.region not in self._facts:
            if site.loop:
                index, trips = Polynomial.of(site.loop.body.params[0]), self.trips(site)
                own = [Form(index, {}), *([Form(trips.polynomial - index - 1, trips.tests)] if trips else [])]
            else:
                own = list(self._learn(site.op.args[0], site.region is site.op.body, site.outer))
            own = self.within + own if site.region is self.root.region else own
            self._facts[site.region] = (own + self.facts(site.outer))[:_MOST_FACTS]
        return self._facts[site.region]

    def _learn(self, condition: Value, way: bool, site: Site) -> Iterator[Form]:
        if not (test := condition.made_by("icmp")):
            every, parts = connective(condition, way)
            for part, wanted in parts if every else ():
                yield from self._learn(part, wanted, site)
            return
        predicate = test.attrs["predicate"] if way else NEGATED[test.attrs["predicate"]]
        x, y = test.args[::-1] if predicate[1] == "g" else test.args
        if x.type == I1 or not (low := self.signed(x, site)) or not (high := self.signed(y, site)):
            return
        gap, tests = high.polynomial - low.polynomial, low.tests | high.tests
        if predicate == "eq":
            yield from (Form(gap, tests), Form(-gap, tests))
        elif predicate == "ne":
            yield from (Form(side - 1, tests) for side in (gap, -gap) if self.require(side, site) == {})
        elif predicate[0] == "s":
            yield Form(gap - (predicate[2] == "t"), tests)
        elif (positive := self.require(high.polynomial, site)) is not None:
            yield from (Form(side, tests | positive) for side in (gap - (predicate[2] == "t"), low.polynomial))

    # Claims

    def require(self, claim: Polynomial, site: Site) -> Tests | None:
        """Proves that a polynomial is at least zero."""
        if claim.number is not None:
            return {} if claim.number >= 0 else None
        if (key := (claim, site.region)) not in self._required:
            self._required[key] = None  # a proof may not rest on itself
            self._required[key] = self._require(claim, site)
        return self._required[key]

    def _require(self, claim: Polynomial, site: Site) -> Tests | None:
        facts = self.facts(site)
        certain = [fact.polynomial for fact in facts if not fact.tests]
        if _follows(claim, certain, _DEEPEST_PROOF):
            return {}
        candidates = list(islice(self._weakened(Form(claim, {}), facts, site), _MOST_CANDIDATES))
        for bound, tests, _ in candidates:
            if bound != claim and _follows(bound, certain, _DEEPEST_PROOF):
                return tests
        if not (unknown := [candidate for candidate in candidates if candidate.polynomial.number is None]):
            return None
        bound, tests, _ = max(unknown, key=lambda candidate: candidate.polynomial.typical)
        return tests | {(bound,): None}

    def _weakened(self, claim: Form, facts: list[Form], site: Site) -> Iterator[Form]:
        """Lower bounds that do not vary."""
        if not (varying := [term for term in claim.polynomial.terms if term in self.local]):
            yield claim
            return
        for position, fact in enumerate(facts):
            for term in (term for term in varying if (term,) in fact.polynomial.parts):
                weight = _weight(claim.polynomial, fact.polynomial, term)
                if weight and (positive := self.require(weight, site)) is not None:
                    weaker = Form(claim.polynomial - weight * fact.polynomial, claim.tests | fact.tests | positive)
                    yield from self._weakened(weaker, facts[position + 1 :], site)
                    break

    def extreme(self, polynomial: Polynomial, site: Site, until: Site | None, sign: int) -> Form | None:
        """The most (with `sign` 1) or the least (-1) that it is, over the trips of the loops within `until`."""
        tests: Tests | None = {}
        for body in (body for body in site.outwards(until) if body.loop):
            if (slope := polynomial.slope(index := body.region.params[0])) is None:
                return None
            if not slope:
                continue
            rising = slope.typical > 0
            tests = both(tests, self.require(slope if rising else -slope, body))
            if rising != (sign > 0):
                polynomial = polynomial.at(index, 0)
            elif trips := self.trips(body):
                polynomial, tests = polynomial.at(index, trips.polynomial - 1), both(tests, trips.tests)
            else:
                return None
        return None if tests is None else Form(polynomial, tests)

    def reach(self, access: Op, site: Site) -> tuple[Polynomial, Polynomial, Tests] | None:
        """The first byte that a load or a store touches in the whole nest, and the one after its last."""
        address = self.form(access.args[0], site)
        low = self.extreme(address.polynomial, site, self.root.outer, -1)
        high = self.extreme(address.polynomial + _size(access), site, self.root.outer, 1)
        if not low or not high or self.varies(low.polynomial) or self.varies(high.polynomial):
            return None
        return low.polynomial, high.polynomial, address.tests | low.tests | high.tests

    def misses(self, access: Op, site: Site, start: Polynomial, end: Polynomial) -> Tests | None:
        """Proves that it never touches the bytes between these."""
        if not (found := self.reach(access, site)):
            return None
        low, high, tests = found
        gaps = low - end, start - high
        if low.pointers != start.pointers:
            return tests | {gaps: None}
        return both(tests, _best([proof for gap in gaps if likely(proof := self.require(gap, self.root))]))


_BY_CONSTANT = {"shl", "xor", "and", "ashr", "lshr", "sdiv", "udiv", "urem"}
_UNARY = {*_BY_CONSTANT, "ptrtoint", "trunc", "sext", "zext"}


def likely(tests: Tests | None) -> bool:
    """Whether they pass when every size is large. Nothing is known of where blocks lie."""
    return tests is not None and all(any(p.pointers or p.typical >= 0 for p in test) for test in tests)


def are_apart(first: Op, second: Op) -> bool:
    """Whether two accesses are plainly to different bytes."""
    nest = Nest(top := Site(Region()))
    x, y = (nest.form(op.args[0], top) for op in (first, second))
    gap = None if x.tests or y.tests else (y.polynomial - x.polynomial).number
    return gap is not None and not -_size(second) < gap < _size(first)


def _size(op: Op) -> int:
    return (op.results or op.args)[-1].type.size


def _best(proofs: list[Tests | None]) -> Tests | None:
    found = [tests for tests in proofs if tests is not None]
    return min(found, key=lambda tests: (not likely(tests), len(tests)), default=None)


def _wrapped(polynomial: Polynomial, bits: int) -> Polynomial:
    half = 1 << bits - 1
    return polynomial.mapped(lambda n: (n + half) % (2 * half) - half)


def _weight(claim: Polynomial, fact: Polynomial, term: Value) -> Polynomial | None:
    """How many times the fact must be taken from the claim to cancel a term, if that looks positive."""
    slope, unit = claim.slope(term), fact.slope(term)
    if not slope or not unit or not (step := unit.number) or slope.divisor % step:
        return None
    weight = slope.mapped(lambda n: n // step)
    return weight if weight.typical > 0 else None


def _limits(term: Value) -> tuple[int, int]:
    most = (1 << term.type.bits - 1) - 1
    if op := term.made_by("zext"):
        return 0, (1 << op.args[0].type.bits) - 1
    if (op := term.made_by("lshr", "udiv", "and", "urem", "umin")) and (number := integer(op.args[1]) or 0) > 1:
        return 0, most if op.opcode in ("lshr", "udiv") else number
    return -most - 1, most


def _follows(claim: Polynomial, facts: list[Polynomial], depth: int) -> bool:
    if claim.lowest(_limits) >= 0:
        return True
    for position, fact in enumerate(facts if depth else ()):
        product = max(fact.parts, key=len, default=())
        times = claim.parts.get(product, 0) // fact.parts[product] if len(product) > 1 else 0
        if times > 0 and _follows(claim - fact * times, facts[position + 1 :], depth - 1):
            return True
        for term in (term for term in claim.terms if (term,) in fact.parts):
            weight = _weight(claim, fact, term)
            if weight and _follows(weight, facts, depth - 1):
                if _follows(claim - weight * fact, facts[position + 1 :], depth - 1):
                    return True
                break
    return False
