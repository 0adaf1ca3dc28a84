"""Where the active floats are in a block that is moved without a type, and whether that is certain."""

from itertools import combinations
from typing import NamedTuple

from ..ir import PTR, Scalar
from ..ir.spans import Span, span
from .classes import Slot


class Run(NamedTuple):
    """Values of one type, at these offsets from the start of a block."""

    type: Scalar
    offsets: Span

    def meets(self, other: Run) -> bool:
        return other.offsets.minus(self.offsets).clip(1 - other.type.size, self.type.size - 1) is not None


class Layout(NamedTuple):
    floats: list[Run]
    ambiguous: bool  # some bytes may hold either of two floats, or a float or a shadowed pointer


def runs(slots: list[tuple[Slot, Span]], size: float) -> list[Run]:
    """The slots that lie wholly inside a block."""
    inside = ((slot.type, at.aligned(slot.type.align).clip(0, size - slot.type.size)) for slot, at in slots)
    return list(dict.fromkeys(Run(type, offsets) for type, offsets in inside if offsets))


def layout(floats: list[Run], pointers: list[Run]) -> Layout:
    merged: list[Run] = []
    # With one type and no pointer, the shadow of anything else is zero, and may as well be taken for more floats.
    uniform = not pointers and len({run.type for run in floats}) == 1
    for run in floats:
        while other := next((o for o in merged if _in_step(run, o) and (uniform or run.meets(o))), None):
            merged.remove(other)
            low, high, stride, phase = run.offsets.join(other.offsets)
            run = Run(run.type, span(low, high, run.type.stride if uniform else stride, phase))
        merged.append(run)
    pairs = combinations(merged + pointers, 2)
    crowded = any(0 < run.offsets.stride < run.type.size for run in merged)
    return Layout(merged, crowded or any(first.type != PTR and first.meets(second) for first, second in pairs))


def _in_step(first: Run, second: Run) -> bool:
    return first.type == second.type and first.offsets.join(second.offsets).stride % first.type.stride == 0
