"""Which addresses are the very start of a block. Two of those that differ lead to different blocks."""

from collections import defaultdict

from ..graphs import reachable
from ..ir import Const, Function, Value
from ..read.allocators import allocated

_ALLOCATIONS = ("alloca", "scratch", "arena.allocate", "arena.zeros", "heap.zeros")


def block_starts(function: Function) -> set[Value]:
    """A load says for itself whether it gives one."""
    targets: dict[Value, list[Value]] = defaultdict(list)
    starts = []
    for op in function.body.walk(guards=False):
        if op.opcode in _ALLOCATIONS or op.attrs.get("starts_a_block") or allocated(op):
            starts += op.results[:1]
        elif op.opcode in ("select", "if", "loop"):
            sources = [[None, *op.args[1:]]] * (op.opcode == "loop") + [region.yields for region in op.regions]
            columns = zip(*sources) if op.regions else [op.args[1:]]
            for position, column in enumerate(columns):
                for source in (value for value in column if value and not isinstance(value, Const)):
                    targets[source] += [op.results[position], *(op.body.params[position:][:1] if op.regions else ())]
    possible = set(reachable(starts, targets.__getitem__))
    return possible.difference(reachable([value for value in targets if value not in possible], targets.__getitem__))
