"""The shadow of scratch is all zeros again after each trip of the backward sweep, so it need be cleared only once."""

from ..ir import OPCODES, Effect, Function, Op, Region, Value
from ..ir.nodes import integer

_WORTH_IT = 256  # bytes. Smaller ones may live in registers


def clear_shadows_once(function: Function) -> None:
    for region in reversed(list(function.body.regions())):
        region.ops = [op for own in region.ops for op in [*_taken_out(own), own]]


def _taken_out(op: Op) -> list[Op]:
    if op.opcode != "loop" or not (
        clearing := [each for each in op.body.ops if each.opcode == "fill" and each.attrs.get("stays_clear")]
    ):
        return []
    local, moved = op.body.defined(), dict[Op, None]()
    for fill in clearing:
        needed = _sources(fill.args, op.body, local)
        if needed is not None and (integer(fill.args[2]) or _WORTH_IT) >= _WORTH_IT:
            moved |= dict.fromkeys([*needed, fill])
            fill.attrs["stays_clear"] = not op.attrs.get("idle_lanes")  # which may leave anything behind
    op.body.ops = [each for each in op.body.ops if each not in moved]
    return list(moved)


def _sources(values: list[Value], body: Region, local: set[Value]) -> list[Op] | None:
    """The operations of the loop that make these, in order, if they would do the same before it."""
    found = []
    for op in (value.op for value in values if value in local):
        movable = (
            op
            and op in body.ops
            and (op.opcode == "scratch" or (OPCODES[op.opcode].effect is Effect.PURE and OPCODES[op.opcode].cost < 1))
        )
        if not op or not movable or (earlier := _sources(op.args, body, local)) is None:
            return None
        found += [*earlier, op]
    return found
