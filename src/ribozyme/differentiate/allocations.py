"""Gives each allocation its shadow, born zeroed, and moves what it can into the arena."""

from collections.abc import Container, Hashable
from functools import reduce
from typing import NamedTuple

from ..allocator import Allocator
from ..analyse import Activity, MemoryClass, externals
from ..analyse.lifetimes import Lifetimes
from ..ir import I64, PTR, Builder, Op, Region, Value, const
from ..ir.nodes import integer
from ..read import allocators
from .shadows import Shadows

LARGEST_ON_STACK = 4096  # bytes. A derivative should not overflow a stack that its function fits in
_ON_THE_STACK = Allocator("alloca")


class Kept(NamedTuple):
    """That the blocks of a class last until the backward sweep is done with them."""

    space: str


class Allocations:
    def __init__(self, shadows: Shadows, lifetimes: Lifetimes, tangents: bool) -> None:
        self.shadows, self.lifetimes, self.tangents = shadows, lifetimes, tangents
        self.of_shadows: list[Op] = []
        self.zeroed_keyed: dict[Op, Value] = {}  # allocations that start as zeros in keyed memory, with their sizes
        self._locals: list[Value] = []
        self._partly_shadowed = _partly_shadowed(shadows.activity) if tangents else set()

    def visit(self, b: Builder, op: Op) -> None:
        if op in self.lifetimes.keepable:
            op.attrs["keepable"] = Kept(str(self.lifetimes.keepable[op]))
        if block := allocators.freed(op):
            return self._free(b, op, block)
        known, size = allocators.allocated(op) or _ON_THE_STACK, size_of(b, op)
        if op in self.lifetimes.movable and not (op.opcode == "alloca" and is_small(size)):
            move_to_arena(b, op)
        elif op in self.lifetimes.scoped:
            op.opcode, op.args, op.attrs = "scratch", [size], {"keepable": op.attrs["keepable"], "escapes": True}
            b.keep(op)
            if known.zeroed:
                b.zero(op.result, size)
        else:
            if op in self.lifetimes.movable:
                op.attrs["keepable"] = Kept(str(self.shadows.memory.target(op.result)))
            b.keep(op)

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
        plain = op.opcode == "scratch" and "escapes" not in op.attrs
        if not self.tangents or op.opcode == "arena.allocate":
            shadow = b.op("arena.zeros", size, type=PTR, stays_clear=plain)
            self.of_shadows += filter(None, [shadow.op])
        elif op.opcode == "scratch":
            shadow = b.op("scratch", size, type=PTR)
            memory = self.shadows.memory.target(op.result)
            if not plain or memory in self._partly_shadowed or memory in self.shadows.activity.tagged:
                b.zero(shadow, size)
        elif op.opcode == "call" or not (is_small(size) or op.attrs.get("dynamic") or op.attrs.get("argument")):
            shadow = b.op("heap.zeros", size, type=PTR)
            self._locals += [shadow] * (op.opcode == "alloca")
        else:
            b.zero(shadow := b.op("alloca", size, type=PTR, **op.attrs), size)
        return shadow

    def _free(self, b: Builder, op: Op, block: Value) -> None:
        if op in self.lifetimes.frees or op in self.lifetimes.scoped:
            return
        b.keep(op)
        if self.tangents and self.shadows.activity.has_shadow(block):
            with b.when(b.compare("ne", block, 0)):
                b.emit("heap.release", [self.shadows.pointer(b, block)])


def _partly_shadowed(activity: Activity) -> set[MemoryClass]:
    """Whatever is read of scratch has been written. That goes for its shadow too, except in these classes."""
    memory = activity.memory
    writes = ((op, memory.access(op)) for op in memory.ops if op.opcode in ("store", "copy", "fill"))
    unseen = (where for op, where in writes if where and (op.opcode != "store" or not activity.float_slots(where)))
    return {*(where.memory for where in unseen)}


def is_small(size: Value) -> bool:
    return (bytes := integer(size)) is not None and bytes <= LARGEST_ON_STACK


def size_of(b: Builder, allocation: Op) -> Value:
    known = allocators.allocated(allocation) or _ON_THE_STACK
    return reduce(b.mul, (b.resize(allocation.args[index], I64) for index in known.factors))


def move_to_arena(b: Builder, op: Op) -> None:
    """Appends the allocation. One that happens only once gets a whole cache line."""
    known, size = allocators.allocated(op) or _ON_THE_STACK, size_of(b, op)
    alignment = const(I64, 16 if "keepable" in op.attrs and op.opcode != "alloca" else 64)
    op.args = [
        size,
        alignment if known.alignment is None else b.op("umax", b.resize(op.args[known.alignment], I64), alignment),
    ]
    op.opcode, op.attrs = "arena.allocate", {}
    b.keep(op)
    if known.zeroed:
        b.zero(op.result, size)


def keep_blocks(body: Region, met: Container[Hashable]) -> None:
    for region in list(body.regions()):
        ops, region.ops = region.ops, []
        for op in ops:
            if op.attrs.get("keepable") not in met:
                region.ops.append(op)
            elif op.results and not allocators.freed(op):
                move_to_arena(Builder(region, op.location), op)
