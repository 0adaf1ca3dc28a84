"""The graph algorithms that several stages share. None recurses, and each gives the same order every time."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import pairwise


def reachable[T: Hashable](roots: Iterable[T], successors: Callable[[T], Iterable[T]]) -> list[T]:
    """In breadth-first order, roots included."""
    found = list(dict.fromkeys(roots))
    seen = set(found)
    for node in found:
        for successor in successors(node):
            if successor not in seen:
                seen.add(successor)
                found.append(successor)
    return found


def strongly_connected[T: Hashable](nodes: Iterable[T], successors: Callable[[T], Iterable[T]]) -> list[list[T]]:
    """Tarjan's algorithm. A component comes after all those that it leads to."""
    components: list[list[T]] = []
    low: dict[T, float] = {}
    stack: list[T] = []
    for root in nodes:
        path = [] if root in low else [(root, iter(successors(root)), len(stack))]
        while path:
            node, rest, depth = path[-1]
            if node not in low:
                low[node] = depth
                stack.append(node)
            for successor in rest:
                if successor not in low:
                    path.append((successor, iter(successors(successor)), len(stack)))
                    break
                low[node] = min(low[node], low[successor])
            else:
                path.pop()
                if low[node] == depth:
                    components.append(stack[depth:])
                    low.update(dict.fromkeys(stack[depth:], math.inf))
                    del stack[depth:]
                elif path:
                    low[path[-1][0]] = min(low[path[-1][0]], low[node])
    return components


class Closure[T: Hashable]:
    """Chooses a set of facts at least cost, by a minimum cut (Dinic's algorithm).

    Costs are of two kinds: for a fact being true, and for one being true while another is false.
    """

    def __init__(self) -> None:
        self._capacity: dict[Hashable, dict[Hashable, float]] = defaultdict(dict)
        self._required: dict[Hashable, None] = {}
        self._false = object()

    def unless(self, fact: T, other: T, cost: float = math.inf) -> None:
        """Charges if `fact` holds and `other` does not. By default, `fact` implies `other`."""
        self._edge(fact, other, cost)

    def charge(self, fact: T, cost: float) -> None:
        self._edge(fact, self._false, cost)

    def require(self, fact: T) -> None:
        self._required[fact] = None

    def _edge(self, source: Hashable, target: Hashable, capacity: float) -> None:
        self._capacity[source][target] = self._capacity[source].get(target, 0) + capacity
        self._capacity[target].setdefault(source, 0)

    def solve(self) -> set[Hashable]:
        """The smallest of the cheapest sets. Some choice must have a finite cost.

        Each round serves every required fact by its own shortest paths, so distant parts advance together.
        """
        while (distance := self._distances()).keys() & self._required:
            untried: dict[Hashable, list[Hashable]] = {}
            for fact in filter(distance.__contains__, self._required):
                self._saturate(fact, distance, untried)
        return set(reachable(self._required, lambda node: (t for t, left in self._capacity[node].items() if left > 0)))

    def _distances(self) -> dict[Hashable, int]:
        """How far each node is from the sink. No path needs to pass through a required fact."""
        capacity, distance = self._capacity, dict[Hashable, int]({self._false: 0})
        for node in (queue := list(distance)):
            for source in () if node in self._required else capacity[node]:
                if source not in distance and capacity[source][node] > 0:
                    distance[source] = distance[node] + 1
                    queue.append(source)
        return distance

    def _saturate(
        self, start: Hashable, distance: dict[Hashable, int], untried: dict[Hashable, list[Hashable]]
    ) -> None:
        capacity, path = self._capacity, [start]
        while path:
            node = path[-1]
            if node is self._false:
                edges = list(pairwise(path))
                flow = min(capacity[source][target] for source, target in edges)
                for source, target in edges:
                    capacity[source][target] -= flow
                    capacity[target][source] += flow
                del path[next(i for i, (source, target) in enumerate(edges, 1) if capacity[source][target] <= 0) :]
                continue
            if node not in untried:
                untried[node] = [target for target in capacity[node] if distance.get(target) == distance[node] - 1]
            if not (targets := untried[node]):
                path.pop()
                if path:
                    untried[path[-1]].pop()
            elif capacity[node][targets[-1]] > 0:
                path.append(targets[-1])
            else:
                targets.pop()
