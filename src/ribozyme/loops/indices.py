"""Changes what a loop's body sees as its index."""

from collections.abc import Callable

from ..ir import Builder, Op, Value


def reindex(loop: Op, seen: Callable[[Builder, Value], Value]) -> None:
    b, index = Builder(location=loop.location), loop.body.params[0]
    loop.body.substitute({index: seen(b, index)})
    loop.body.ops[:0] = b.region.ops


def turn_upward(loop: Op) -> Op:
    """The trips keep their order, and the index counts them."""
    if loop.attrs.pop("downward", False):
        reindex(loop, lambda b, index: b.op("sub", b.add(loop.args[0], -1), index, flags="nuw nsw"))
    return loop
