"""Adds facts about values to a `Memory`, and remembers when, so that only what they affect is visited again."""

from ..ir import Value
from ..ir.spans import Span
from .carriers import Part
from .classes import Pointer
from .memory import Memory, Node


class Facts:
    def __init__(self, memory: Memory) -> None:
        self.memory, self.heap = memory, memory.heap
        self.stamps: dict[Value, int] = {}
        self.flows: list[tuple[Node, Node]] = []  # those of the operation that is being visited
        self.settled = False  # evidence that something is absent counts only once everything else is known

    def touch(self, value: Value) -> None:
        self.stamps[value] = self.heap.tick()

    def point(self, value: Value, pointer: Pointer | None, cyclic: bool = False) -> None:
        if not pointer:
            return
        old = self.memory.pointers.get(value)
        new = self.heap.join(old, pointer, value if cyclic else None)
        self.heap.settle()
        if not old or new[1:] != old[1:]:
            self.memory.pointers[value] = new
            self.touch(value)

    def fragment(self, value: Value, pointer: Pointer | None = None) -> None:
        self.point(value, pointer)
        if value not in self.memory.fragments:
            self.memory.fragments[value] = None
            self.touch(value)

    def count(self, value: Value, span: Span) -> None:
        if self.memory.numbers.get(value) != span:
            self.memory.numbers[value] = span
            self.touch(value)

    def carry(self, part: Part) -> None:
        if part.type != part.value.type and part not in self.memory.carried.setdefault(part.value, {}):
            self.memory.carried[part.value][part] = None
            self.touch(part.value)

    def flow(self, source: Node, target: Node) -> None:
        self.flows.append((source, target))
        if isinstance(target, Part):
            self.carry(target)
