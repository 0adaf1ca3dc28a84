"""Shows what the analysis found: the TypeTree of each value, and how each class of memory is treated."""

from collections import defaultdict
from collections.abc import Container, Iterator
from itertools import islice
from math import inf

from ..ir import PTR, Op, Scalar, Value, show
from ..ir.spans import Span
from ..llvm.typetrees import EVERY, Path, gather, spell
from .activity import Activity
from .classes import MemoryClass, Pointer, Slot

_DEEPEST, _MOST_OFFSETS = 4, 16


class Trees:
    def __init__(self, activity: Activity) -> None:
        self.activity, self.memory = activity, activity.memory
        # What is only read, such as a table of constants, has no slot of its own.
        self.read: dict[MemoryClass, dict[Slot, None]] = defaultdict(dict)
        for op in (op for op in self.memory.ops if op.opcode == "load"):
            if (where := self.memory.access(op)) and not any(where.slots()):
                self.read[where.memory][Slot(where.span, op.result.type)] = None

    def of_value(self, value: Value) -> str:
        pointer, parts = self.memory.pointer(value), [part for part in self.memory.parts(value) if part.type]
        entries: list[tuple[Path, Scalar]] = [
            ((EVERY if part.type.bits == value.type.bits else part.offset,), part.type) for part in parts if part.type
        ]
        if pointer:
            entries += [((EVERY,), PTR), *self._behind(pointer, (EVERY,))]
        return spell(gather(entries or [((EVERY,), value.type)])) + " tagged" * (value in self.activity.tagged)

    def of_member(self, frame: Pointer, offset: int, size: int) -> str:
        """The tree of an argument or the result."""
        start = frame._replace(span=frame.span._replace(low=offset, high=offset, phase=offset))
        entries = [(path, type) for path, type in self._behind(start, ()) if path[0] < size]
        whole = any(path == (0,) and type.stride == size for path, type in entries)
        return spell(gather(((EVERY, *path[1:]) if whole else path, type) for path, type in entries))

    def _behind(
        self, pointer: Pointer, path: Path, outer: tuple[MemoryClass, ...] = ()
    ) -> Iterator[tuple[Path, Scalar]]:
        memory = pointer.memory.root
        for slot, target in (self.read[memory] | memory.slots).items() if not memory.foreign else ():
            for offset in () if slot.mangled else _offsets(slot.span.minus(pointer.span), slot.type):
                yield (*path, offset), slot.type
                if target and len(path) < _DEEPEST and memory not in outer:
                    yield from self._behind(target, (*path, offset), (*outer, memory))

    def classes(self) -> Iterator[str]:
        """Each class with its slots, as first..last/stride. A star marks an active one."""
        activity = self.activity
        kinds: dict[str, Container[object]] = {
            "tagged": activity.tagged,
            "keyed": activity.keyed,
            "typed": activity.shadowed,
        }
        active = set(activity.slots)
        for memory in self.memory.heap.classes():
            kind = next((name for name, members in kinds.items() if memory in members), "inactive")
            origins = dict.fromkeys(
                str(o.location or o.opcode) if isinstance(o, Op) else getattr(o, "name", o) or "the arguments"
                for o in memory.origins
            )
            slots = (
                f"{slot.span}: {'pieces' if slot.mangled else slot.type}{'*' * ((memory, slot) in active)}"
                + (f" -> {target.memory.root}" if target else "")
                for slot, target in memory.slots.items()
            )
            yield f"{memory} {kind} ({', '.join(map(str, origins))}) {{{', '.join(slots)}}}"

    def functions(self) -> Iterator[str]:
        return (show(function, self.of_value) for function in self.memory.program.functions.values())


def _offsets(span: Span, type: Scalar) -> list[int]:
    """An array of structs is told by its first element."""
    if not (ahead := span.clip(0, inf)):
        return []
    if ahead.high == inf:
        return [EVERY] if ahead.stride <= type.stride and not ahead.low else [int(ahead.low)]
    return list(islice(ahead.members(), _MOST_OFFSETS))
