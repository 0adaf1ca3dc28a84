"""Pointers in the arguments that the code may point somewhere else, as when it swaps two buffers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

from ..errors import SignatureError
from ..frontend.signature import Container, Opaque, Pointer, holds_floats
from .native import Extent, Walk
from .values import PRIMAL, Address, Block, Handle, Inert, Items, Numbers, Struct, View, address, word

Reach = tuple[int, tuple[int, ...] | None]  # an address, and the shape that a slice says it has


class Slot(NamedTuple):
    """A pointer or a slice, made from `value`, which is the item `key` of `holder`."""

    type: Pointer | Container
    block: Block
    offset: int
    path: str
    view: View
    value: Any
    holder: Any = None  # there is none if the caller is not to see a change
    key: str = ""

    def reach(self) -> Reach:
        memory = self.block.planes[PRIMAL]
        if isinstance(self.type, Pointer):
            return word(memory, self.offset), None
        return Extent.read(self.type, memory, self.offset)[:2]

    @property
    def element(self) -> object:
        return self.type.target if isinstance(self.type, Pointer) else self.type.element


def repointed(slots: Sequence[Slot], before: Sequence[Reach]) -> list[tuple[Slot, View, Any]]:
    """The slots that a call has changed, each with the view and the Python value of what it now points to."""
    changed = [slot for slot, old in zip(slots, before) if slot.holder is not None and slot.reach() != old]
    known = {(old, slot.element): slot for slot, old in zip(slots, before) if old[0]} if changed else {}
    return [(slot, *_target(slot, known)) for slot in changed]


class Recognising(Walk):
    """Reads a pointer as the value that it was made from, wherever in a container it has been moved to."""

    def __init__(self, slots: Sequence[Slot], before: Sequence[Reach]) -> None:
        super().__init__()
        self._values = {(start, slot.element): slot.value for slot, (start, _) in zip(slots, before)}

    def stray(self, type: Pointer | Opaque, block: Block, offset: int, path: str) -> View:
        if isinstance(type, Pointer) and (key := (word(block.planes[PRIMAL], offset), type.target)) in self._values:
            return Inert(self._values[key])
        return super().stray(type, block, offset, path)


def _target(slot: Slot, known: Mapping[tuple[Reach, object], Slot]) -> tuple[View, Any]:
    start, shape = reach = slot.reach()
    if (same := known.get((reach, slot.element))) and not isinstance(same.view, Address):
        return same.view, same.value
    for ((first, _), element), other in known.items():
        view = other.view
        if isinstance(view, Numbers) and 0 <= start - address(view.view(PRIMAL)) <= view.view(PRIMAL).nbytes:
            if element == slot.element and len(shape or ()) <= 1 and not (start - first) % view.dtype.itemsize:
                return _part(view, other.value, (start - first) // view.dtype.itemsize, shape)
            if view.block.owned:  # a handle would outlive it
                raise _lost(slot)
        if isinstance(view, Struct | Items) and 0 <= start - first < _size(other):
            raise _lost(slot)
    if isinstance(slot.type, Container):
        raise _lost(slot)
    return (bare := Address(slot.block, slot.offset)), bare.read(PRIMAL)


def _size(slot: Slot) -> int:
    return getattr(slot.element, "size", 0) * (len(slot.view.items) if isinstance(slot.view, Items) else 1)


def _part(view: Numbers, array: Any, skipped: int, shape: tuple[int, ...] | None) -> tuple[View, Any]:
    count = prod(shape) if shape else view.view(PRIMAL).size - skipped
    part = replace(view, offset=view.offset + skipped * view.dtype.itemsize, shape=(count,))
    return part, part.read(PRIMAL) if view.block.owned else array.reshape(-1)[skipped : skipped + count]


def _lost(slot: Slot) -> SignatureError:
    return SignatureError(
        f"the function made `{slot.path.replace('[]', '')}` point to something that Python has no value for",
        "Wrap the function, or keep an index in place of the pointer",
    )


def require_known(changes: Sequence[tuple[Slot, View, Any]], outputs: Sequence[str]) -> None:
    """Floats that an output has come to point to must be among the arguments, or they have no shadow to read."""
    for slot, _, value in changes:
        path = slot.path.replace("[]", "")
        wanted = any(f"{path}.".startswith(f"{output}.") or output.startswith(f"{path}.") for output in outputs)
        if wanted and isinstance(value, Handle) and holds_floats(slot.type):
            raise SignatureError(
                f"the function made the output `{path}` point to memory of unknown extent",
                "Let it write to an array that it is given",
            )


def redirected(view: View, targets: Mapping[int, View], enclosing: tuple[int, ...] = ()) -> View:
    """A tree as it is after the call. `targets` are by the identity of the views that they replace."""
    view = targets.get(id(view), view)
    if id(view) in enclosing:
        raise SignatureError("the function made an output point back to itself")
    enclosing += (id(view),)
    if isinstance(view, Struct):
        return replace(view, members={n: redirected(inner, targets, enclosing) for n, inner in view.members.items()})
    if isinstance(view, Items):
        return replace(view, items=[redirected(inner, targets, enclosing) for inner in view.items])
    return view
