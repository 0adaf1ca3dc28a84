"""The compiler's own algorithms, against slow and obvious answers."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ribozyme as rz
from ribozyme.errors import InternalError
from ribozyme.graphs import Closure, reachable, strongly_connected
from ribozyme.ir import F64, I1, Builder, Function, Region, Value, show, verify
from ribozyme.ir.spans import span

seeded = settings(derandomize=True, deadline=None, database=None)
spans = st.builds(
    lambda low, step, n: span(low, low + step * n, step, low), st.integers(-30, 30), *[st.integers(0, 7)] * 2
)


@seeded
@given(spans, spans, st.integers(-4, 4), st.integers(-40, 40), st.integers(0, 30))
def test_spans_lose_no_member(a, b, factor, low, width):
    def holds(result, numbers):
        return set(numbers) <= set(result.members())

    pairs = list(itertools.product(a.members(), b.members()))
    assert holds(a.plus(b), (x + y for x, y in pairs))
    assert holds(a.minus(b), (x - y for x, y in pairs))
    assert holds(a.times(factor), (x * factor for x in a.members()))
    assert holds(a.widen(b).clip(-99, 99), [*a.members(), *b.members()])
    clipped = a.clip(low, low + width)
    assert list(clipped.members() if clipped else []) == [x for x in a.members() if low <= x <= low + width]


@seeded
@given(st.lists(st.lists(st.integers(0, 7), max_size=3), min_size=8, max_size=8))
def test_components_are_mutually_reachable(edges):
    reach = [set(reachable([node], edges.__getitem__)) for node in range(8)]
    wanted = {frozenset(other for other in reach[node] if node in reach[other]) for node in range(8)}
    assert set(map(frozenset, strongly_connected(range(8), edges.__getitem__))) == wanted


@seeded
@given(
    st.lists(st.integers(0, 9), min_size=6, max_size=6),
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.sampled_from([1, 3, 8, math.inf])), max_size=12),
)
def test_the_closure_is_the_cheapest(charges, rules):
    def cost(facts):
        return sum(charges[f] for f in facts) + sum(price for a, b, price in rules if a in facts and b not in facts)

    problem = Closure()
    problem.require(0)
    for fact, charge in enumerate(charges):
        problem.charge(fact, charge)
    for rule in rules:
        problem.unless(*rule)
    choices = ({0, *rest} for size in range(6) for rest in itertools.combinations(range(1, 6), size))
    assert cost(problem.solve() & set(range(6))) == min(map(cost, choices))


@settings(seeded, max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7), st.integers(0, 7)), min_size=7, max_size=7))
def test_any_graph_of_gotos(jumps):
    """Block 7 returns. Each other one changes the state, and picks a successor by the next digit of a number."""

    def follow(x, route):
        block, y = 0, x
        while block != 7 and route:
            y, block, route = np.sin(y + block) * x, jumps[block][route % 3], route // 3
        return y

    blocks = "".join(
        f"b{i}: if (!route) goto b7; y = sin(y + {i}) * x; digit = route % 3; route /= 3;"
        f"if (digit == 0) goto b{first}; if (digit == 1) goto b{second}; goto b{third};\n"
        for i, (first, second, third) in enumerate(jumps)
    )
    f = rz.compile(
        f"#include <math.h>\ndouble f(double x, long route) {{ double y = x; long digit;\n{blocks} b7: return y; }}"
    ).f
    for route in np.random.default_rng(0).integers(0, 3**20, 20):
        wanted = follow(0.9 + 1e-30j, route)  # a complex step
        assert rz.value_and_grad(f)(0.9, route) == pytest.approx((wanted.real, wanted.imag * 1e30))


@pytest.mark.parametrize("type", ["int", "long", "unsigned", "unsigned char"])
@pytest.mark.parametrize(("test", "step"), [("<", 1), ("<=", 3), ("<", 4), (">", -1), (">=", -2), ("!=", 2)])
def test_loops_are_counted_rightly(type, test, step):
    loop = f"for ({type} i = a; i {test} b; i += {step})"
    f = rz.compile(f"double f(const double *x, {type} a, {type} b) {{ double p = 1; {loop} p *= x[i]; return p; }}").f
    x, gradient = np.linspace(0.9, 1.1, 16), rz.grad(f)
    for a, b in itertools.product(range(2, 12), repeat=2):
        if test != "!=" or (a <= b and a % 2 == b % 2):
            visited, wanted = list(range(a, b + (test == "<=") - (test == ">="), step)), np.zeros(16)
            wanted[visited] = np.prod(x[visited]) / x[visited]
            np.testing.assert_allclose(gradient(x, a, b), wanted)


def test_the_verifier_finds_a_value_out_of_scope():
    b = Builder(Region([x := Value(F64), condition := Value(I1)]))
    with b.when(condition):
        inner = b.op("sin", x)
    verify(function := Function("f", b.region), "building")
    assert "%2: double = sin %0" in show(function)
    b.region.yields = [inner]
    with pytest.raises(InternalError, match=r"after leaking: .* out of scope"):
        verify(function, "leaking")
