"""Bodies for the parts of libstdc++'s `map`, `set` and `list` that are compiled into its shared library.

They relink nodes, and the shadows of the links have to follow. Both layouts are fixed by the library's ABI.
"""

from collections.abc import Callable
from functools import partial

from ..ir import I32, I64, PTR, Builder, Operand, Value, const
from ..ir.nodes import FALSE, TRUE

_RED, _BLACK = const(I32, 0), const(I32, 1)  # a node of a tree begins with its colour
_PARENT, _LEFT, _RIGHT = (const(I64, offset) for offset in (8, 16, 24))
_NEXT, _PREVIOUS = 0, 8


class _Nodes:
    """A link is named by its offset in the node."""

    def __init__(self, b: Builder) -> None:
        self.b = b

    def get(self, node: Value, link: Operand) -> Value:
        return self.b.load(PTR, self.b.offset(node, link), typed=True)

    def set(self, node: Value, link: Operand, target: Value) -> None:
        self.b.store(self.b.offset(node, link), target, typed=True)

    def same(self, first: Value, second: Operand) -> Value:
        return self.b.compare("eq", first, second)

    def differ(self, first: Value, second: Operand) -> Value:
        return self.b.compare("ne", first, second)


class _List(_Nodes):
    """A ring of nodes, of which one is the list's own head."""

    def join(self, first: Value, second: Value) -> None:
        self.set(first, _NEXT, second)
        self.set(second, _PREVIOUS, first)

    def hook(self, node: Value, position: Value) -> None:
        self.join(self.get(position, _PREVIOUS), node)
        self.join(node, position)

    def unhook(self, node: Value) -> None:
        self.join(self.get(node, _PREVIOUS), self.get(node, _NEXT))

    def transfer(self, position: Value, first: Value, end: Value) -> None:
        with self.b.when(self.differ(position, end)):
            last = self.get(end, _PREVIOUS)
            self.join(self.get(first, _PREVIOUS), end)
            self.join(self.get(position, _PREVIOUS), first)
            self.join(last, position)

    def reverse(self, head: Value) -> None:
        with self.b.loop(-1, head) as loop:
            node = loop.body.params[1]
            following = self.get(node, _NEXT)
            self.set(node, _NEXT, self.get(node, _PREVIOUS))
            self.set(node, _PREVIOUS, following)
            loop.body.yields = [self.differ(following, head), following]

    def swap(self, one: Value, other: Value) -> None:
        ends = [[self.get(head, link) for link in (_NEXT, _PREVIOUS)] for head in (one, other)]
        for old, new, (first, last) in zip((one, other), (other, one), ends):
            empty = self.same(first, old)
            self.join(new, self.b.select(empty, new, first))
            self.join(self.b.select(empty, new, last), new)


class _Tree(_Nodes):
    """A red-black tree. Its header is red, is the parent of the root and has the root as its own parent, and has the
    least and the greatest node for children. A *side* is the offset of a child, so each mirrored case is written once.
    """

    def side(self, right: Value) -> Value:
        return self.b.select(right, _RIGHT, _LEFT)

    def opposite(self, side: Value) -> Value:
        return self.side(self.same(side, _LEFT))

    def side_of(self, node: Value, parent: Value) -> Value:
        return self.side(self.same(self.get(parent, _RIGHT), node))

    def colour(self, node: Value) -> Value:
        return self.b.load(I32, node, typed=True)

    def paint(self, node: Value, colour: Value) -> None:
        self.b.store(node, colour, typed=True)

    def is_red(self, node: Value) -> Value:
        """A missing child counts as black."""
        return self.b.branch(self.same(node, 0), lambda: [FALSE], lambda: [self.same(self.colour(node), _RED)])[0]

    def adopt(self, parent: Value, link: Value, child: Value) -> None:
        self.set(parent, link, child)
        with self.b.when(self.differ(child, 0)):
            self.set(child, _PARENT, parent)

    def replace(self, old: Value, new: Value, header: Value) -> None:
        parent = self.get(old, _PARENT)
        self.adopt(parent, self.b.select(self.same(parent, header), _PARENT, self.side_of(old, parent)), new)

    def rotate(self, node: Value, side: Value, header: Value) -> Value:
        """Moves the node down to that side, and returns the child that takes its place."""
        child = self.get(node, self.opposite(side))
        self.adopt(node, self.opposite(side), self.get(child, side))
        self.replace(node, child, header)
        self.adopt(child, side, node)
        return child

    def outermost(self, node: Value, side: Value) -> Value:
        with self.b.loop(-1, node) as loop:
            child = self.get(here := loop.body.params[1], side)
            loop.body.yields = [more := self.differ(child, 0), self.b.select(more, child, here)]
        return loop.results[1]

    def neighbour(self, node: Value, side: Value) -> list[Value]:
        b, child = self.b, self.get(node, side)

        def climb() -> list[Value]:
            with b.loop(-1, node) as loop:
                parent = self.get(here := loop.body.params[1], _PARENT)
                below_root = self.differ(self.get(parent, _PARENT), here)
                loop.body.yields = [b.op("and", below_root, self.same(self.get(parent, side), here)), parent]
            return loop.results[1:]

        return b.branch(self.same(child, 0), climb, lambda: [self.outermost(child, self.opposite(side))])

    def increment(self, node: Value) -> list[Value]:
        return self.neighbour(node, _RIGHT)

    def decrement(self, node: Value) -> list[Value]:
        circular = self.same(self.get(self.get(node, _PARENT), _PARENT), node)
        is_header = self.b.op("and", circular, self.same(self.colour(node), _RED))
        return self.b.branch(is_header, lambda: [self.get(node, _RIGHT)], lambda: self.neighbour(node, _LEFT))

    def insert(self, on_left: Value, node: Value, parent: Value, header: Value) -> None:
        b, side, first = self.b, self.side(self.b.invert(on_left)), self.same(parent, header)
        self.paint(node, _RED)
        self.adopt(parent, b.select(first, _PARENT, side), node)
        for end in (_LEFT, _RIGHT):
            self.set(node, end, const(PTR, 0))
            with b.when(b.op("or", first, b.op("and", self.same(side, end), self.same(self.get(header, end), parent)))):
                self.set(header, end, node)
        with b.loop(-1, node) as loop:
            above = self.get(red := loop.body.params[1], _PARENT)
            clash = b.op("and", self.differ(above, header), self.same(self.colour(above), _RED))
            loop.body.yields = b.branch(clash, lambda: self._separate(red, above, header), lambda: [FALSE, red])
        self.paint(self.get(header, _PARENT), _BLACK)

    def _separate(self, node: Value, parent: Value, header: Value) -> list[Value]:
        """Mends a red node under a red parent. Returns whether the fault may have moved up, and to which node."""
        b, grandparent = self.b, self.get(parent, _PARENT)
        side = self.side_of(parent, grandparent)
        uncle = self.get(grandparent, self.opposite(side))
        self.paint(grandparent, _RED)

        def recolour() -> list[Value]:
            self.paint(parent, _BLACK)
            self.paint(uncle, _BLACK)
            return [TRUE, grandparent]

        def restructure() -> list[Value]:
            with b.when(self.differ(self.side_of(node, parent), side)):
                self.rotate(parent, side, header)
            self.paint(self.rotate(grandparent, self.opposite(side), header), _BLACK)
            return [FALSE, node]

        return b.branch(self.is_red(uncle), recolour, restructure)

    def erase(self, node: Value, header: Value) -> list[Value]:
        b = self.b
        for end in (_LEFT, _RIGHT):
            with b.when(self.same(self.get(header, end), node)):
                self.set(header, end, *self.neighbour(node, self.opposite(end)))

        # A node with at most one child leaves its place: this one, or else its successor, which then stands in for it.
        left, right = self.get(node, _LEFT), self.get(node, _RIGHT)
        full = b.op("and", self.differ(left, 0), self.differ(right, 0))
        (leaving,) = b.branch(full, lambda: [self.outermost(right, _LEFT)], lambda: [node])
        parent, was_black = self.get(leaving, _PARENT), self.differ(self.colour(leaving), _RED)
        side = self.side_of(leaving, parent)
        child = self.get(leaving, self.side(self.same(self.get(leaving, _LEFT), 0)))
        self.replace(leaving, child, header)
        with b.when(full):
            self.replace(node, leaving, header)
            self.paint(leaving, self.colour(node))
            for link in (_LEFT, _RIGHT):
                self.adopt(leaving, link, self.get(node, link))

        with b.when(was_black):
            with b.loop(-1, child, b.select(self.same(parent, node), leaving, parent), side) as loop:
                state = short, above, at = loop.body.params[1:]
                settled = b.op("or", self.same(above, header), self.is_red(short))
                loop.body.yields = b.branch(settled, lambda: [FALSE, *state], lambda: self._refill(above, at, header))
            with b.when(self.differ(loop.results[1], 0)):
                self.paint(loop.results[1], _BLACK)
        return [node]

    def _refill(self, parent: Value, side: Value, header: Value) -> list[Value]:
        """Mends a side that is one black node short. Returns whether to go on, and a node with its parent and side."""
        b, far = self.b, self.opposite(side)
        with b.when(self.is_red(self.get(parent, far))):
            self.paint(parent, _RED)
            self.paint(self.rotate(parent, side, header), _BLACK)
        sibling = self.get(parent, far)
        near_red, far_red = (self.is_red(self.get(sibling, link)) for link in (side, far))

        def borrow() -> list[Value]:
            with b.when(b.invert(far_red)):
                self.rotate(sibling, far, header)
            top = self.rotate(parent, side, header)
            self.paint(top, self.colour(parent))
            self.paint(self.get(top, far), _BLACK)
            return [FALSE, parent, top, side]

        def pass_up() -> list[Value]:
            self.paint(sibling, _RED)
            above = self.get(parent, _PARENT)
            return [TRUE, parent, above, self.side_of(parent, above)]

        return b.branch(b.op("or", near_red, far_red), borrow, pass_up)


def _body(kind: type[_Nodes], method: Callable[..., list[Value] | None], b: Builder, *args: Value) -> list[Value]:
    return method(kind(b), *args) or []


_LIST, _NODE = "_ZNSt8__detail15_List_node_base", "St18_Rb_tree_node_base"
CONTAINERS: dict[str, Callable[..., list[Value]]] = {
    f"{_LIST}7_M_hookEPS0_": partial(_body, _List, _List.hook),
    f"{_LIST}9_M_unhookEv": partial(_body, _List, _List.unhook),
    f"{_LIST}11_M_transferEPS0_S1_": partial(_body, _List, _List.transfer),
    f"{_LIST}10_M_reverseEv": partial(_body, _List, _List.reverse),
    f"{_LIST}4swapERS0_S1_": partial(_body, _List, _List.swap),
    **{f"_ZSt18_Rb_tree_increment{to}{_NODE}": partial(_body, _Tree, _Tree.increment) for to in ("P", "PK")},
    **{f"_ZSt18_Rb_tree_decrement{to}{_NODE}": partial(_body, _Tree, _Tree.decrement) for to in ("P", "PK")},
    f"_ZSt29_Rb_tree_insert_and_rebalancebP{_NODE}S0_RS_": partial(_body, _Tree, _Tree.insert),
    f"_ZSt28_Rb_tree_rebalance_for_eraseP{_NODE}RS_": partial(_body, _Tree, _Tree.erase),
}
