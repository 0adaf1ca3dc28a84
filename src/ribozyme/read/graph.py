"""A function as a graph of blocks, before it is structured."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ..errors import Location
from ..ir import Region, Value


class Edge(NamedTuple):
    target: Block
    values: list[Value]  # for the target's parameters


@dataclass(eq=False)
class Block:
    """With two edges, the first is taken if the condition holds. With none, it is the exit or it never returns."""

    body: Region = field(default_factory=Region)
    edges: list[Edge] = field(default_factory=list)
    condition: Value | None = None
    location: Location | None = None


@dataclass
class Graph:
    name: str
    params: list[Value]
    blocks: list[Block]  # the entry is first
    exit: Block  # its parameters are the function's results
