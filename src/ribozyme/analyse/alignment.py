"""Hand-aligned blocks, such as Eigen's: `(malloc(n + 64) & -64) + 64`, with the raw address kept just before.

How far the data lie from the start of such a block is unknown, so the raw address would seem to lie among them, and
they would be tagged. Instead offsets are measured from the aligned address. That is sound if nothing is ever accessed
through the raw one, which carries a mark among its origins so that this can be checked afterwards.
"""

from ..ir import Op
from ..ir.nodes import integer
from ..read import allocators


def aligned_blocks(ops: list[Op]) -> dict[Op, tuple[Op, int]]:
    """By allocation, the mask that first aligns it, and the offset that its result stands for."""
    found: dict[Op, tuple[Op, int]] = {}
    for mask in (op for op in ops if op.opcode == "and"):
        value, added, alignment = mask.args[0], 0, -(integer(mask.args[1]) or 0)
        while (op := value.made_by("ptrtoint", "add", "ptradd")) and all(integer(a) is not None for a in op.args[1:]):
            value, added = op.args[0], added + sum(integer(arg) or 0 for arg in op.args[1:])
        rounds = alignment >= 8 and alignment.bit_count() == 1 and (added == 0 or added >= alignment - 1)
        if rounds and value.op and _allocates(value.op):
            found.setdefault(value.op, (mask, 0 if added else -alignment))
    return found


def _allocates(op: Op) -> bool:
    return op.opcode == "alloca" or bool(allocators.allocated(op))
