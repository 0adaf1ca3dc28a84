"""Turns any graph of blocks, irreducible ones too, into nested loops and branches.

The idea is that of Bahmann, Reissmann, Jahre and Meyer, "Perfect reconstructability of control flow from demand
dependence graphs": a jump that does not fit the nesting becomes an assignment to a *selector*, which later code tests.

Each strongly connected component collapses into a loop, which leaves a graph without cycles. While that is walked,
the jumps that have been taken but not yet landed are *pending*. A node is placed as soon as all its edges are pending,
under a test of the selector if others are pending too. A path that cannot return becomes a guard, not a loop exit.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from ..graphs import reachable, strongly_connected
from ..ir import I32, Builder, Const, Function, Region, Symbol, Value, const, undef
from ..ir.nodes import FALSE, TRUE
from ..read.graph import Block, Edge, Graph

# How many edges lead to each target: a block's number, negated if the jump starts another trip of a loop.
Pending = Counter[int]


@dataclass(eq=False)
class _Node:
    """One block, or a loop with every block that it is entered by."""

    entries: list[Block]
    members: list[Block] = field(default_factory=list)
    edges_in: int = 0


def structure(graph: Graph) -> Function:
    return _Structurer(graph).run()


class _Structurer:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.b = graph, Builder(Region(graph.params))
        self.number = {block: index for index, block in enumerate(graph.blocks, 1)}
        self.returns = _can_reach(graph.exit, graph.blocks)
        self.selector = Value(I32)
        self.current: dict[Value, Value] = {param: param for param in graph.params}
        self.overwritten: dict[Value, Value | None] = {}  # what the innermost scope has changed in `current`
        self.repeating: set[Block] = set()  # the entries of the loops that are being built
        self.following: dict[Value, Value] = {}
        self.uses_left: dict[Value, float] = {self.selector: math.inf}
        for block in graph.blocks:
            used = [*op.args for op in block.body.walk()]
            used += [*region.yields for region in block.body.regions()] + block.body.params
            used += [*edge.values for edge in block.edges]
            for value in [*used, block.condition] if block.condition else used:
                # A block that never returns is copied into each guard that leads to it.
                self.uses_left[value] = self.uses_left.get(value, 0) + (1 if block in self.returns else math.inf)

    def run(self) -> Function:
        entry, exit = self.graph.blocks[0], self.graph.exit
        if entry in self.returns:
            self.enter([entry], [block for block in self.graph.blocks if block in self.returns])
        else:
            self.guard(TRUE, Edge(entry, []))
        self.b.region.yields = [self.get(value) for value in exit.body.params]
        return Function(self.graph.name, self.b.region)

    def get(self, value: Value) -> Value:
        return value if isinstance(value, Const | Symbol) else self.current.get(value) or undef(value.type)

    def use(self, value: Value) -> Value:
        self.uses_left[value] -= 1
        return self.get(value)

    def assign(self, variable: Value, value: Value) -> None:
        self.overwritten.setdefault(variable, self.current.get(variable))
        self.current[variable] = value

    def scope(self, region: Region, fill: Callable[[], Pending]) -> tuple[Pending, dict[Value, Value]]:
        """Builds a region. Returns its pending jumps, and what it assigned that is still wanted."""
        outer, self.overwritten = self.overwritten, {}
        with self.b.inside(region):
            pending = fill()
        assigned = {v: self.current[v] for v in self.overwritten if self.uses_left.get(v, 0) > 0}
        for variable, old in self.overwritten.items():
            self.current[variable] = old or undef(variable.type)
        self.overwritten = outer
        return pending, assigned

    def branch(self, condition: Value, *fills: Callable[[], Pending]) -> Pending:
        location, arms = self.b.location, [Region(), Region()]
        outcomes = [self.scope(arm, fill) for arm, fill in zip(arms, fills)]
        variables = [v for v in outcomes[0][1] | outcomes[1][1] if self.uses_left[v] > 0]
        for arm, (_, assigned) in zip(arms, outcomes):
            arm.yields = [assigned.get(variable) or self.get(variable) for variable in variables]
        self.b.location = location
        results = self.b.structured("if", [condition], [variable.type for variable in variables], *arms).results
        for variable, result in zip(variables, results):
            self.assign(variable, result)
        return outcomes[0][0] + outcomes[1][0]

    def guard(self, condition: Value, edge: Edge) -> None:
        def fill() -> Pending:
            self.jump(edge)
            return self.enter([edge.target], reachable([edge.target], lambda block: (e.target for e in block.edges)))

        region, location, repeating, self.repeating = Region(), self.b.location, self.repeating, set()
        self.scope(region, fill)
        self.b.location, self.repeating = location, repeating
        self.b.structured("guard", [condition], [], region)

    def enter(self, entries: list[Block], blocks: list[Block]) -> Pending:
        """Places the blocks, of which control is about to reach one of the entries."""
        nodes: dict[int, _Node] = {}
        for members in _components(blocks, self.repeating):
            cyclic = len(members) > 1 or any(e.target is members[0] for e in members[0].edges)
            node = _Node([], members if cyclic and members[0] not in self.repeating else [])
            nodes.update((self.number[block], node) for block in members)
        forward = [
            (block, edge.target) for block in blocks for edge in block.edges if edge.target not in self.repeating
        ]
        for source, target in [*((None, entry) for entry in entries), *forward]:
            found = nodes.get(self.number[target])
            if found and (source is None or nodes[self.number[source]] is not found):
                found.edges_in += 1
                found.entries += [target] * (target not in found.entries)
        return self.proceed(Counter(self.number[entry] for entry in entries), nodes)

    def proceed(self, pending: Pending, nodes: dict[int, _Node]) -> Pending:
        while node := next((nodes[n] for n in pending if n in nodes and self.ready(nodes[n], pending)), None):
            targets = [self.number[entry] for entry in node.entries]
            for target in targets:
                del pending[target]
            if pending:
                pending += self.branch(
                    self.selects(targets), lambda: self.proceed(self.place(node, nodes), nodes), Counter
                )
            else:
                pending = self.place(node, nodes)
        return pending

    def ready(self, node: _Node, pending: Pending) -> bool:
        return sum(pending[self.number[entry]] for entry in node.entries) == node.edges_in

    def selects(self, targets: Iterable[int]) -> Value:
        chosen: Value = FALSE
        for target in targets:
            chosen = self.b.op("or", chosen, self.b.compare("eq", self.get(self.selector), target))
        return chosen

    def place(self, node: _Node, nodes: dict[int, _Node]) -> Pending:
        if node.members:
            return self.loop(node)
        (block,) = node.entries
        copies = {param: self.use(param) for param in block.body.params}
        for op in block.body.ops:
            inner = [value for region in op.regions for nested in region.regions() for value in nested.yields]
            inner += [arg for region in op.regions for nested in region.walk() for arg in nested.args]
            copies |= {value: self.use(value) for value in op.args + inner}
            self.b.location = op.location
            for result, value in zip(op.results, self.b.insert(op.clone(copies))):
                self.assign(result, value)
        self.b.location = block.location
        if not block.edges and block is not self.graph.exit:
            self.b.emit("unreachable")
        if not block.condition:
            return self.jump(block.edges[0]) if block.edges else Counter()
        condition, (yes, no) = self.use(block.condition), block.edges
        for stops, goes_on in ((yes, no), (no, yes)):
            if block in self.returns and stops.target not in self.returns:
                self.guard(condition if stops is yes else self.b.invert(condition), stops)
                return self.jump(goes_on)
        return self.branch(
            condition, lambda: self.proceed(self.jump(yes), nodes), lambda: self.proceed(self.jump(no), nodes)
        )

    def jump(self, edge: Edge) -> Pending:
        again = edge.target in self.repeating
        values = [self.use(value) for value in edge.values]
        for param, value in zip(edge.target.body.params, values):
            self.assign(self.next_trip(param) if again else param, value)
        target = -self.number[edge.target] if again else self.number[edge.target]
        self.assign(self.selector, const(I32, target))
        return Counter([target])

    def next_trip(self, param: Value) -> Value:
        """The variable for what a loop's parameter will be, while the parameter itself may still be wanted."""
        if param not in self.following:
            self.following[param] = Value(param.type)
            self.uses_left[self.following[param]] = math.inf
        return self.following[param]

    def loop(self, node: _Node) -> Pending:
        b, again = self.b, [-self.number[entry] for entry in node.entries]
        variables = [*entry.body.params for entry in node.entries]
        with b.loop(-1, self.get(self.selector), *map(self.get, variables)) as op:
            op.attrs["entered"] = True

        def trip() -> Pending:
            for variable, param in zip([self.selector, *variables], op.body.params[1:]):
                self.assign(variable, param)
            pending = self.enter(node.entries, node.members)
            following = [self.get(self.next_trip(variable)) for variable in variables]
            op.body.yields = [self.selects(again), b.sub(0, self.get(self.selector)), *following]
            for variable in variables:
                self.uses_left[self.following.pop(variable)] = 0
            return pending

        self.repeating.update(node.entries)
        pending, assigned = self.scope(op.body, trip)
        self.repeating.difference_update(node.entries)
        for variable, value in assigned.items():
            position = op.carry(undef(variable.type))
            op.body.yields[position] = value
            self.assign(variable, op.results[position])
        exits = Counter({target: count for target, count in pending.items() if target not in again})
        if len(exits) == 1:
            self.assign(self.selector, const(I32, *exits))
        return exits


def _can_reach(goal: Block, blocks: list[Block]) -> set[Block]:
    sources: dict[Block, list[Block]] = {block: [] for block in blocks}
    for block in blocks:
        for edge in block.edges:
            sources[edge.target].append(block)
    return set(reachable([goal], sources.__getitem__))


def _components(blocks: list[Block], cut: set[Block]) -> list[list[Block]]:
    inside = set(blocks) - cut
    return strongly_connected(blocks, lambda block: [edge.target for edge in block.edges if edge.target in inside])
