"""Instances of the library's classes."""

import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..errors import SignatureError
from ..frontend.signature import Member, Opaque, Record
from .native import destroy, destructors_in, free, value_at
from .values import Array, address


class Classes(Protocol):
    """What an object needs from its library."""

    def destructor(self, symbol: str) -> Callable[[int], object]: ...

    def method(self, receiver: Object, name: str) -> Callable[..., Any] | None: ...

    def method_names(self, type: Record) -> list[str]: ...

    def assign(self, target: Object, member: Member, value: Any) -> None: ...

    def at(self, type: Record, start: int, keep: object) -> Any: ...


class Native(NamedTuple):
    type: Record
    memory: Array
    classes: Classes
    keep: object  # whatever must live as long as the object does

    @property
    def members(self) -> dict[str, Member]:
        return {member.name: member for member in self.type.members if not isinstance(member.type, Opaque)}


class NoMember(SignatureError, AttributeError, KeyError):
    """Is also what `hasattr` and mappings expect."""


class Object:
    """Its data members and its methods are its attributes. The data members are its items too, as in a dict."""

    __slots__ = ("__native__", "__weakref__")
    __native__: Native

    def __init__(self, native: Native) -> None:
        object.__setattr__(self, "__native__", native)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name.endswith("__"):
            raise AttributeError(name)
        native = self.__native__
        if member := native.members.get(name):
            if isinstance(member.type, Record) and not member.type.positional:
                memory = native.memory[member.offset : member.offset + member.type.size]
                return Object(Native(member.type, memory, native.classes, self))
            return _frozen(value_at(member.type, native.memory, member.offset))
        if method := native.classes.method(self, name):
            return method
        if name == "keys":
            return native.members.keys
        raise _no_member(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if not (member := self.__native__.members.get(name)):
            raise _no_member(self, name)
        self.__native__.classes.assign(self, member, value)

    def __getitem__(self, key: Any) -> Any:
        named = isinstance(key, str) or str(key) in self.__native__.members
        return getattr(self, str(key)) if named else getattr(self, "operator[]")(key)

    def __setitem__(self, name: str, value: Any) -> None:
        setattr(self, str(name), value)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(self, "operator()")(*args, **kwargs)

    def __iter__(self) -> Iterator[str]:
        return iter(self.__native__.members)

    def __eq__(self, other: object) -> bool:
        return {name: self[name] for name in self} == other if isinstance(other, Mapping) else self is other

    __hash__ = object.__hash__

    def __dir__(self) -> list[str]:
        native = self.__native__
        return [name for name in (*native.members, *native.classes.method_names(native.type)) if name.isidentifier()]

    def __repr__(self) -> str:
        return f"{self.__native__.type.name}({', '.join(f'{name}={self[name]!r}' for name in self)})"

    def __reduce__(self) -> Any:
        raise SignatureError(f"a `{self.__native__.type.name}` cannot be pickled or copied", "Construct another")


def adopt(native: Native, on_heap: bool = False) -> Object:
    """An object that is destroyed when Python lets go of it."""
    # They are compiled now, since an object may die in the midst of another compilation.
    destructors = {symbol: native.classes.destructor(symbol) for symbol in destructors_in(native.type)}

    def finalise() -> None:
        destroy(native.type, native.memory, 0, destructors.__getitem__)
        if on_heap:
            free(address(native.memory))

    weakref.finalize(made := Object(native), finalise)
    return made


def _no_member(of: Object, name: str) -> NoMember:
    type = of.__native__.type
    for member in type.members:
        if member.name == name:
            return NoMember(f"`{name}` is a `{member.type.name}`, which cannot be passed to or from Python")
    return NoMember(f"a `{type.name}` has no member `{name}`", f"It has {', '.join(dir(of))}" if dir(of) else None)


class Copy(np.ndarray):
    """A member's numbers. A write to them would be lost, so it is an error, but `m.w -= step` assigns to `m.w`."""

    __iadd__, __isub__ = np.ndarray.__add__, np.ndarray.__sub__  # type: ignore[assignment]
    __imul__, __itruediv__ = np.ndarray.__mul__, np.ndarray.__truediv__  # type: ignore[assignment]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)

    def copy(self, order: Any = "C") -> Any:
        return np.array(self, order=order)

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))


def _frozen(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        value = value.view(Copy)
        value.flags.writeable = False
    elif isinstance(value, dict):
        return {name: _frozen(member) for name, member in value.items()}
    elif isinstance(value, list | tuple):
        return value.__class__(map(_frozen, value))
    return value
