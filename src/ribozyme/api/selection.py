"""Turns `wrt` and `of` into paths."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from ..errors import SignatureError
from ..frontend.signature import (
    SELF,
    VOID,
    VTABLE,
    Container,
    FixedArray,
    Opaque,
    Pointer,
    Record,
    Signature,
    SourceType,
    Storage,
    contents,
    holds_floats,
)
from ..prepare.entry import RESULT
from ..runtime.arguments import STEP

Choice = str | int | Sequence[str | int] | None


@dataclass(frozen=True)
class Selection:
    paths: tuple[str, ...]
    members: tuple[str, ...]  # the same without indices into arrays, which is what is compiled for
    several: bool  # it was given as a tuple, so values that go with it are tuples too

    def wrap(self, values: list[Any]) -> Any:
        return tuple(values) if self.several else values[0]

    def unwrap(self, value: Any, label: str) -> Sequence[Any]:
        if self.several and not (isinstance(value, tuple | list) and len(value) == len(self.paths)):
            raise SignatureError(f"{label} must be a tuple with one item for each of {', '.join(self.paths)}")
        return value if self.several else [value]


def inputs(signature: Signature, wrt: Choice, bound: bool = False) -> Selection:
    """The object that a method is `bound` to has no position, and is the last choice for a default."""
    if wrt is None:
        names = [*list(signature.params)[bound:], *[SELF] * bound]
        if (wrt := next((name for name in names if holds_floats(signature.params[name])), None)) is None:
            parts = (part for type in signature.params.values() for part in contents(type, through_pointers=True))
            hidden = next((part for part in parts if isinstance(part, Opaque) and part not in (VOID, VTABLE)), None)
            cause = f"no parameter of `{signature}` holds floats"
            if hidden:
                cause += f" that Python can reach: a `{hidden.name}` cannot be passed to or from it"
            raise SignatureError(cause, "Wrap the function" if hidden else None, signature.location)
    return _select(signature, "wrt", wrt, signature.params, bound)


def outputs(signature: Signature, of: Choice, bound: bool = False) -> Selection:
    views = {
        name: type
        for name, type in signature.params.items()
        if isinstance(type, Pointer) or (isinstance(type, Container) and type.storage is Storage.BORROWED)
    }
    result = signature.result
    returned = {} if result == VOID or (isinstance(result, Pointer) and not result.reference) else {RESULT: result}
    if of is None and not (returned and holds_floats(result)):
        candidates = [name for name, type in views.items() if holds_floats(type) and not type.constant]
        remedy = f'Name the array that it writes, as in `of="{candidates[-1]}"`' if candidates else None
        raise SignatureError(f"`{signature}` returns no float to differentiate", remedy, signature.location)
    return _select(signature, "of", RESULT if of is None else of, {**views, **returned}, bound)


def _select(
    signature: Signature, option: str, choice: Choice, roots: Mapping[str, SourceType], bound: bool
) -> Selection:
    def refuse(cause: str, remedy: str | None = None) -> SignatureError:
        return SignatureError(f"`{option}` {cause}", remedy, signature.location)

    def path(item: object) -> str:
        names = list(signature.params)[bound:]
        if isinstance(item, Integral) and not isinstance(item, bool):
            if not -len(names) <= int(item) < len(names):
                raise refuse(f"is {item}, but `{signature}` has {len(names)} parameters")
            item = names[int(item)]
        if not isinstance(item, str):
            raise refuse(f"must be a name, a position, or a tuple of them, not {item!r}")
        return item

    def member(path: str) -> str:
        members, type, names = roots, VOID, []  # type: Mapping[str, SourceType], SourceType, list[str]
        for name, index in STEP.findall(path) if not STEP.sub("", path) and path[:1] not in ".[" else [(path, "")]:
            if index and (element := _element(type)):
                type = element
            elif (name or index) in members:
                names.append(name or index)
                type = members[name or index]
            else:
                choices = ", ".join(name for name, member in members.items() if holds_floats(member))
                raise refuse(f"cannot name `{path}` in `{signature}`", f"Choose from {choices}" if choices else None)
            members = _members(type)
        if not holds_floats(type):
            raise refuse(f"names `{path}`, a `{type.name}`, which holds no floats")
        return ".".join(names)

    several = isinstance(choice, tuple | list)
    paths = tuple(map(path, choice if isinstance(choice, tuple | list) else [choice]))
    if not paths or any(
        f"{b}.".startswith((f"{a}.", f"{a}[")) for i, a in enumerate(paths) for j, b in enumerate(paths) if i != j
    ):
        raise refuse("must name at least one thing, and nothing twice")
    return Selection(paths, tuple(dict.fromkeys(map(member, paths))), several)


def _element(type: SourceType) -> SourceType | None:
    """What an index leads to, unless it is a tuple's."""
    if isinstance(type, Pointer):
        return _element(type.target) if type.reference else type.target
    if isinstance(type, Container) and len(type.shape) != 1:
        return FixedArray(type.element, 0) if type.shape else _element(type.element)
    return type.element if isinstance(type, FixedArray | Container) else None


def _members(type: SourceType) -> Mapping[str, SourceType]:
    if isinstance(type, Pointer | FixedArray | Container):
        return _members(type.target if isinstance(type, Pointer) else type.element)
    return {member.name: member.type for member in type.members} if isinstance(type, Record) else {}
