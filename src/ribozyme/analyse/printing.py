"""Finds floats that are read back from text or a file that an active value was written to, which loses its derivative.

A *channel* is the class of a buffer or a stream, or the name of a file. The libraries' own memory, such as `stdout`, is
not one except as text, and what is read from any file that this call did not write is a constant.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from ..graphs import reachable
from ..ir import Op, Value
from . import externals
from .classes import MemoryClass
from .memory import Memory, Node

Channel = MemoryClass | Value


def rereads(memory: Memory, is_varied: Callable[[Iterable[Node]], bool]) -> list[Op]:
    routines = {op: known for op in memory.ops if (known := externals.routine(op)) and not memory.program.callee(op)}
    if not any(known.scans is not None for known in routines.values()):
        return []

    def channel(value: Value) -> Channel:
        found = memory.target(value)
        return found if found and not found.foreign else value

    onward: dict[Channel, list[Channel]] = defaultdict(list)
    printed, world = list[Channel](), memory.heap.world.memory.root
    for op in (op for op in memory.ops if op.opcode == "copy"):
        onward[channel(op.args[1])].append(channel(op.args[0]))
    for op, known in routines.items():
        if known.opens is not None:
            stream, path = channel(op.args[0] if known.object else op.result), channel(op.args[known.opens])
            onward[stream].append(path)
            onward[path].append(stream)
        if known.prints_to is not None:
            sink, others = (
                channel(op.args[known.prints_to]),
                op.args[: known.prints_to] + op.args[known.prints_to + 1 :],
            )
            for arg in others:
                onward[channel(arg)].append(sink)
            printed += [sink] * is_varied(memory.nodes_behind(others))
            onward[sink] += [world] * (known.object and known.returns_into is None)  # a string that the library makes
    tainted = set(reachable(printed, onward.__getitem__))
    for op, known in routines.items() if world in tainted else ():
        if known.scans is not None and not re.search("fscanf|fread|_ZNSi", externals.name(op)):
            tainted |= {op.args[known.scans]} if memory.target(op.args[known.scans]) is world else set()
    return [
        op for op, known in routines.items() if known.scans is not None and channel(op.args[known.scans]) in tainted
    ]
