"""How values are handed on and what they are used for, as far as that tells what they may hold."""

from collections import defaultdict
from collections.abc import Iterator

from ..graphs import reachable
from ..ir import Float, Int, Op, Value
from ..ir.opcodes import INTEGER
from ..structure import Program
from .carriers import moves_bytes


def transfers(program: Program, op: Op) -> Iterator[tuple[Value, Value]]:
    """The pairs of values of which an operation hands the first on as the second."""
    if op.opcode in ("select", "freeze"):
        yield from ((arg, op.result) for arg in op.args[op.opcode == "select" :])
    elif op.opcode == "if":
        yield from (pair for arm in op.regions for pair in zip(arm.yields, op.results))
    elif op.opcode == "loop":
        for initial, param, following, result in list(zip(op.args, op.body.params, op.body.yields, op.results))[1:]:
            yield from ((initial, param), (following, param), (following, result))
            if not op.attrs.get("entered"):
                yield initial, result
    elif callee := program.callee(op):
        yield from zip(op.args, callee.body.params)
        yield from zip(callee.body.yields, op.results)


class Uses:
    def __init__(self, program: Program, ops: list[Op]) -> None:
        self.transfers = {op: pairs for op in ops if (pairs := list(transfers(program, op)))}
        self.sources: dict[Value, list[Value]] = defaultdict(list)
        for pairs in self.transfers.values():
            for source, target in pairs:
                self.sources[target].append(source)
        ends = [op.args[-1] for op in ops if _reinterprets(op)]
        # The values whose bytes may end up in memory, or be taken for an address or a float: unchanged, or at all.
        self.conveyed = set(reachable(ends, self._bytes_from))
        self.reworked = set(reachable(ends, self._computed_from))
        self.addresses = set(reachable((op.args[0] for op in ops if op.opcode == "inttoptr"), self._based_on))

    def _bytes_from(self, value: Value) -> list[Value]:
        return value.op.args if value.op and moves_bytes(value.op) else self.sources.get(value, [])

    def _computed_from(self, value: Value) -> list[Value]:
        return value.op.args if value.op and value.op.opcode in INTEGER else self._bytes_from(value)

    def _based_on(self, value: Value) -> list[Value]:
        return value.op.args[:1] if value.op and value.op.opcode in INTEGER else self.sources.get(value, [])


def _reinterprets(op: Op) -> bool:
    if op.opcode == "store":
        return isinstance(op.args[1].type, Int) or not op.attrs.get("typed")
    return op.opcode == "inttoptr" or (op.opcode == "bitcast" and isinstance(op.result.type, Float))
