import itertools
import math
import random

import pytest

from ribozyme.graphs import Closure


@pytest.mark.parametrize("seed", range(40))
def test_closure_is_the_smallest_of_the_cheapest_sets(seed):
    choose, facts, problem = random.Random(seed), range(8), Closure()
    required = set(choose.sample(facts, 2))
    charges = {fact: choose.randrange(6) for fact in facts}
    rules = [(*choose.sample(facts, 2), choose.choice([1, 2, 3, 5, math.inf])) for _ in range(14)]
    for fact in required:
        problem.require(fact)
    for fact, cost in charges.items():
        problem.charge(fact, cost)
    for rule in rules:
        problem.unless(*rule)

    def total(chosen):
        return sum(map(charges.get, chosen)) + sum(cost for a, b, cost in rules if a in chosen and b not in chosen)

    by_size = (set(chosen) for size in range(9) for chosen in itertools.combinations(facts, size))
    assert problem.solve() == min(filter(required.issubset, by_size), key=total)
