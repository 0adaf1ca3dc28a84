"""Stores what a call changed in a copy, in the Python value that the copy was made from."""

import ctypes
import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..frontend.signature import Container, FixedArray, Pointer, Record, SourceType, Storage
from .objects import Object
from .values import PRIMAL, Array, Inert, Items, Numbers, Struct, View


def is_mutable(item: Any) -> bool:
    if dataclasses.is_dataclass(item):
        return not item.__dataclass_params__.frozen  # type: ignore[union-attr]
    return isinstance(item, dict | Object)


def updated(old: Any, type: SourceType, view: View) -> Any:
    """Returns `old` itself if it is unchanged, or could be changed in place, and otherwise the new value."""
    if isinstance(type, Pointer):
        if not isinstance(view, Inert) or isinstance(old, Object):  # the pointer's own slot tells if it has moved
            return old
        new = view.read(PRIMAL)
        return old if isinstance(old, ctypes.c_void_p) and old.value == getattr(new, "value", None) else new
    if isinstance(type, Container) and type.tag:
        absent = old is None or (view.__class__ is Inert and view.read(PRIMAL) is None)
        return view.read(PRIMAL) if absent else updated(old, type.element, view)
    if isinstance(type, Container) and (type.storage is Storage.BORROWED or not type.shape):
        return updated(old, type.element, view) if type.owns else old
    if isinstance(view, Numbers):
        return _numbers(old, view)
    if isinstance(view, Struct) and isinstance(type, Record):
        return _struct(old, type, view)
    if isinstance(view, Items) and isinstance(type, Container | FixedArray):
        return _items(old, type.element, view)
    return old if (new := view.read(PRIMAL)) == (old.decode() if isinstance(old, bytes) else old) else new


def _numbers(old: Any, view: Numbers) -> Any:
    new = np.asarray(view.read(PRIMAL, copy=False), view.view(PRIMAL).dtype)
    if new.dtype.names and not isinstance(old, np.ndarray):
        return _records(old, new)
    if new.size == np.size(old) and (new.ndim <= 1 or new.shape == np.shape(old)):
        new = new.reshape(np.shape(old))
        pairs = [(old[name], new[name]) for name in new.dtype.names] if new.dtype.names else [(old, new)]
        stale = [(before, after) for before, after in pairs if not _same(before, after)]
        if all(_can_hold(before, after) for before, after in stale):
            for before, after in stale:
                before[...] = after
            return old
    if isinstance(old, list) and new.ndim:
        old[:] = new.tolist()
        return old
    return view.read(PRIMAL)


def _records(old: Any, new: Array) -> Any:
    """A list of structs, which has been read back as a structured array."""

    def store(item: Any, row: Any) -> Any:
        changes = {}
        for name in row.dtype.names:
            before, after = _get(item, name), row[name]
            if after.dtype.names and not after.ndim:
                changes[name] = store(before, after)
            elif not _same(before, after):
                changes[name] = after.copy() if after.ndim else after.item()
        return changed(item, changes) or plain(row)

    def plain(row: Any) -> dict[str, Any]:
        return {name: row[name].copy() if row[name].ndim else row[name].item() for name in row.dtype.names}

    return _refilled(old, [*map(store, old, new), *map(plain, new[len(old) :])])


def _struct(old: Any, type: Record, view: Struct) -> Any:
    types = {member.name: member.type for member in type.members}
    members = {name: _get(old, name) for name in view.members}
    changes = {
        name: new
        for name in members
        if (new := updated(members[name], types[name], view.members[name])) is not members[name]
    }
    return view.read(PRIMAL) if changed(old, changes) is None else old


def changed(item: Any, changes: Mapping[str, Any]) -> Any:
    """The item with new values for these members, or `None` if it cannot be changed."""
    for name, value in changes.items():
        if value is _get(item, name):
            continue
        if isinstance(item, dict | np.void):
            item[name] = value
        elif isinstance(item, list) or (isinstance(item, np.ndarray) and _can_hold(item, np.asarray(value))):
            item[int(name)] = value
        elif is_mutable(item):
            setattr(item, name, value)
        else:
            return None
    return item


def _items(old: Any, element: SourceType, view: Items) -> Any:
    before = list(old)
    new = [updated(item, element, inner) for item, inner in zip(before, view.items)]
    new += [inner.read(PRIMAL) for inner in view.items[len(before) :]]
    return _refilled(old, new, before)


def _refilled(old: Any, new: list[Any], before: list[Any] | None = None) -> Any:
    if isinstance(old, list):
        old[:] = new
    elif len(old) != len(new) or any(a is not b for a, b in zip(before or old, new)):
        return new
    return old


def _get(item: Any, name: str) -> Any:
    if name.isdigit() and not isinstance(item, Mapping):
        return item[int(name)]
    return item[name] if isinstance(item, Mapping | np.void | np.ndarray) else getattr(item, name)


def _same(old: Any, new: Any) -> bool:
    if new.dtype.names:
        return all(_same(old[name], new[name]) for name in new.dtype.names)
    return bool(np.asarray(old, new.dtype).tobytes() == new.tobytes())


def _can_hold(old: Any, new: Array) -> bool:
    return isinstance(old, np.ndarray) and old.flags.writeable and np.can_cast(new.dtype, old.dtype)
