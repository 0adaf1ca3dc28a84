"""Turns the fills and copies in a loop into loops over elements, which can then be done in lanes."""

from ..ir import F64, Builder, Op, Scalar, Value
from ..ir.nodes import from_bits, integer
from ..ir.simplify import base
from ..loops.ranges import Nest
from .shapes import ACCESSES, moved

_MOST_UNROLLED = 16


def expand_into_elements(nest: Nest) -> bool | None:
    """Says whether there were any. `None` if there is one that cannot be."""
    ops = list(nest.root.walk())
    examples: dict[Value | str, Op] = {}  # an access to each block and to each space
    for op, _ in ops:
        if op.opcode in ACCESSES:
            examples |= dict.fromkeys((base(op.args[0]), op.attrs.get("space", "")), op)
    bulk = [(op, site) for op, site in ops if op.opcode in ("fill", "copy") and "stays_clear" not in op.attrs]
    for op, site in bulk:
        sides = list(zip(op.args[: 1 + (op.opcode == "copy")], map(op.attrs.get, ("space", "source"))))
        known = [examples.get(base(address)) or (examples.get(space) if space else None) for address, space in sides]
        spaces = [space or (like.attrs.get("space") if like else None) for (_, space), like in zip(sides, known)]
        type: Scalar = next((moved(like).type for like in known if like), F64)
        size, whole = nest.form(op.args[2], site), op.args[0].made_by("scratch")
        divides = (whole and whole.args[0] is op.args[2]) or (
            not size.tests and size.polynomial.divisor % type.size == 0
        )
        may_overlap = op.opcode == "copy" and not op.attrs.get("disjoint") and spaces[0] == spaces[1]
        if not divides or may_overlap or (op.opcode == "fill" and integer(op.args[1]) is None):
            return None
        site.region.ops[(at := site.region.ops.index(op)) : at + 1] = _by_element(op, type, spaces)
    return bool(bulk)


def _by_element(op: Op, type: Scalar, spaces: list[str | None]) -> list[Op]:
    b = Builder(location=op.location)

    def move(offset: Value | int) -> None:
        if op.opcode == "copy":
            value = b.load(type, b.offset(op.args[1], offset), space=spaces[1], align=1)
        else:
            value = from_bits(type, int.from_bytes(bytes([(integer(op.args[1]) or 0) % 256]) * type.size))
        b.store(b.offset(op.args[0], offset), value, space=spaces[0], align=1)

    count = b.op("udiv", op.args[2], type.size)
    if (number := integer(count)) is not None and number <= _MOST_UNROLLED:
        for element in range(number):
            move(element * type.size)
    else:
        with b.loop(count) as loop:
            move(b.mul(loop.body.params[0], type.size))
    return b.region.ops
