"""Gives each allocation its shadow, born zeroed, and moves what it can into the arena."""

from functools import reduce

from ..analyse import externals
from ..analyse.lifetimes import Lifetimes
from ..ir import I64, PTR, Builder, Op, Value, const
from ..ir.nodes import integer
from ..read.allocators import Allocator
from .shadows import Shadows

LARGEST_ON_STACK = 4096  # bytes. A derivative should not overflow a stack that its function fits in


class Allocations:
    def __init__(self, shadows: Shadows, lifetimes: Lifetimes, tangents: bool) -> None:
        self.shadows, self.lifetimes, self.tangents = shadows, lifetimes, tangents
        self.of_shadows: list[Op] = []
        self.zeroed_keyed: dict[Op, Value] = {}  # allocations that start as zeros in keyed memory, with their sizes
        self._locals: list[Value] = []

    def visit(self, b: Builder, op: Op) -> None:
        if block := externals.freed(op):
            return self._free(b, op, block)
        known = externals.allocator(op) or Allocator("alloca")
        size, movable = (
            reduce(b.mul, (b.resize(op.args[index], I64) for index in known.factors)),
            op in self.lifetimes.movable,
        )
        alignment = const(I64, 64) if known.alignment is None else b.resize(op.args[known.alignment], I64)
        if movable and not (op.opcode == "alloca" and is_small(size)):
            move_to_arena(op, size, alignment)
        b.keep(op)
        if movable and known.zeroed:
            b.zero(op.result, size)

        if self.shadows.is_keyed(op.result) and known.zeroed:  # the address may have been used before
            if self.tangents or self.shadows.memory.target(op.result) in self.shadows.activity.tagged:
                self.shadows.clear(b, op.result, size)
            else:
                self.zeroed_keyed[op] = size
        elif self.shadows.activity.has_shadow(op.result):
            if op.opcode == "call" and self.shadows.memory.target(op.result) in self.lifetimes.measured:
                (size,) = b.call(externals.MEASURE, [op.result], [I64])
            self.shadows.of[op.result] = self._shadow(b, op, size)
        return None

    def release_locals(self, b: Builder) -> None:
        """Call this at the end of each function."""
        while self._locals:
            b.emit("heap.release", [self._locals.pop()])

    def _shadow(self, b: Builder, op: Op, size: Value) -> Value:
        if not self.tangents or op.opcode == "arena.allocate":
            shadow = b.op("arena.zeros", size, type=PTR)
            self.of_shadows += filter(None, [shadow.op])
        elif op.opcode == "call" or not (is_small(size) or op.attrs.get("dynamic") or op.attrs.get("argument")):
            shadow = b.op("heap.zeros", size, type=PTR)
            self._locals += [shadow] * (op.opcode == "alloca")
        else:
            b.zero(shadow := b.op("alloca", size, type=PTR, **op.attrs), size)
        return shadow

    def _free(self, b: Builder, op: Op, block: Value) -> None:
        if op in self.lifetimes.frees:
            return
        b.keep(op)
        if self.tangents and self.shadows.activity.has_shadow(block):
            with b.when(b.compare("ne", block, 0)):
                b.emit("heap.release", [self.shadows.pointer(b, block)])


def is_small(size: Value) -> bool:
    return (bytes := integer(size)) is not None and bytes <= LARGEST_ON_STACK


def move_to_arena(op: Op, size: Value, alignment: Value) -> None:
    op.opcode, op.args, op.attrs = "arena.allocate", [size, alignment], {}
