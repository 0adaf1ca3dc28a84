"""Which values differ from lane to lane, and which addresses are in memory that each lane has a copy of.

A value that is the same in all lanes is *uniform*, and stays a scalar. So does the index of an inner loop, even if the
lanes leave it at different times. A *private* address is one in a block that a trip allocates for itself.
"""

from collections import defaultdict

from ..ir import F32, F64, OPCODES, Const, Effect, Float, Op, Region, Value
from ..ir.nodes import is_undef

ACCESSES = ("load", "store", "accumulate")
ALLOCATIONS = ("alloca", "scratch", "tape.reserve", "arena.allocate")
BOOKKEEPING = ("tape.extend", "tape.release", "arena.release")
_OTHERS = {*ACCESSES, *ALLOCATIONS, *BOOKKEEPING, "fill", "copy", "widest", "append", "if", "loop", "guard"}


def has_lanewise_operations(loop: Op) -> bool:
    """Whether all that it does could be done in lanes, and what it allocates is freed by the end of the trip."""
    released = {op.opcode for op in loop.body.ops}
    for op in loop.body.walk(guards=False):
        pure = OPCODES[op.opcode].effect is Effect.PURE and op.opcode != "keyed"
        if not (pure or op.opcode in _OTHERS) or op.observed or op.attrs.get("dynamic"):
            return False
        stack = op.opcode.partition(".")[0]
        if op.opcode in ("tape.reserve", "tape.extend", "arena.allocate") and f"{stack}.release" not in released:
            return False
        if any(v.type.bits > 64 or (isinstance(v.type, Float) and v.type not in (F32, F64)) for v in op.results):
            return False
    return True


def moved(op: Op) -> Value:
    """What an access loads, stores or adds."""
    return op.results[0] if op.results else op.args[1]


class Shapes:
    def __init__(self, loop: Op) -> None:
        self.loop, self.ops = loop, list(loop.body.walk(guards=False))
        self.varying: set[Value] = {*loop.body.params}
        self.private: set[Value] = set()
        # A slot of a trip's own tape is written once, so it is like what is stored in it.
        self.varying_slots: set[str] = set()
        self._private_slots: set[str] = set()
        known = None
        while known != (known := (len(self.varying), len(self.private), len(self.varying_slots))):
            self._region(loop.body)

    def is_ragged(self, loop: Op) -> bool:
        """Whether the lanes may make different numbers of trips of an inner loop."""
        return loop.args[0] in self.varying or loop.body.yields[0] in self.varying

    def is_slot(self, op: Op) -> bool:
        return op.args[0] in self.private and op.attrs.get("space", "").startswith("tape")

    def _region(self, region: Region) -> None:
        for op in region.ops:
            if op.opcode == "if":
                self._branch(op)
            elif op.opcode == "loop":
                self._loop(op)
            elif op.opcode in ALLOCATIONS:
                self.private.add(op.result)
            elif op.opcode in ACCESSES:
                self._access(op)
            elif op.opcode != "widest":
                for result in op.results:
                    self._inherit(result, op.args, pointing=op.opcode in ("ptradd", "select"))

    def _inherit(self, value: Value, sources: list[Value], pointing: bool = True, varies: bool = False) -> None:
        if varies or not self.varying.isdisjoint(sources):
            self.varying.add(value)
        if pointing and not self.private.isdisjoint(sources):
            self.private.add(value)

    def _branch(self, op: Op) -> None:
        for arm in op.regions:
            self._region(arm)
        for result, *yields in zip(op.results, *(arm.yields for arm in op.regions)):
            self._inherit(result, yields, varies=op.args[0] in self.varying and not any(map(is_undef, yields)))

    def _loop(self, op: Op) -> None:
        for visited in (False, True):
            for *values, param, result in list(zip(op.args, op.body.yields, op.body.params, op.results))[1:]:
                for value in (param, result):
                    self._inherit(value, values, varies=self.is_ragged(op))
            if not visited:
                self._region(op.body)
        self._inherit(op.result, [], varies=self.is_ragged(op))

    def _access(self, op: Op) -> None:
        address, value, space = op.args[0], moved(op), op.attrs.get("space", "")
        if self.is_slot(op):
            if not self.varying.isdisjoint(op.args):
                self.varying_slots.add(space)
            if value in self.private:
                self._private_slots.add(space)
            if op.results and space in self._private_slots:
                self.private.add(value)
        if op.results:
            own = space in self.varying_slots if self.is_slot(op) else address in self.private
            self._inherit(value, [address], pointing=False, varies=own)

    def can_interleave(self) -> bool:
        """Whether private memory can be laid out with the lanes of each element side by side.

        Nothing may then look at its addresses, nor read it in pieces other than those that were written.
        """
        sizes: dict[str, set[int]] = defaultdict(set)
        for op in self.ops:
            if op.opcode in ACCESSES:
                if op.args[0] in self.private and "space" in op.attrs:
                    sizes[op.attrs["space"]].add(moved(op).type.size)
                fine = moved(op) not in self.private or self.is_slot(op)
            elif op.opcode == "guard":
                fine = self.private.isdisjoint(value for _, value in op.body.uses())
            elif op.opcode in ("select", "if", "loop"):
                sources = [op.args[1:]] if op.opcode == "select" else zip(*self._sources(op))
                fine = all(
                    len({v in self.private for v in values if not isinstance(v, Const)}) < 2 for values in sources
                )
            else:
                fine = op.opcode in ("ptradd", "fill", *BOOKKEEPING) or self.private.isdisjoint(op.args)
            if not fine:
                return False
        return self.private.isdisjoint(self.loop.body.yields) and all(len(found) == 1 for found in sizes.values())

    def _sources(self, op: Op) -> list[list[Value]]:
        return [op.args, op.body.yields] if op.opcode == "loop" else [arm.yields for arm in op.regions]
