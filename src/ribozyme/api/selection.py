"""Turns `wrt` and `of` into paths."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from ..errors import SignatureError
from ..frontend.signature import VOID, FixedArray, Pointer, Record, Signature, SourceType, holds_floats
from ..prepare.entry import RESULT

Choice = str | int | Sequence[str | int] | None


@dataclass(frozen=True)
class Selection:
    paths: tuple[str, ...]
    several: bool  # it was given as a tuple, so values that go with it are tuples too

    def wrap(self, values: list[Any]) -> Any:
        return tuple(values) if self.several else values[0]

    def unwrap(self, value: Any, label: str) -> Sequence[Any]:
        if self.several and not (isinstance(value, tuple | list) and len(value) == len(self.paths)):
            raise SignatureError(f"{label} must be a tuple with one item for each of {', '.join(self.paths)}")
        return value if self.several else [value]


def inputs(signature: Signature, wrt: Choice) -> Selection:
    if (
        wrt is None
        and (wrt := next((name for name, type in signature.params.items() if holds_floats(type)), None)) is None
    ):
        raise SignatureError(f"no parameter of `{signature}` holds floats", location=signature.location)
    return _select(signature, "wrt", wrt, signature.params)


def outputs(signature: Signature, of: Choice) -> Selection:
    pointers = {name: type for name, type in signature.params.items() if isinstance(type, Pointer)}
    if of is None and not (holds_floats(signature.result) and not isinstance(signature.result, Pointer)):
        candidates = [name for name, type in pointers.items() if holds_floats(type) and not type.constant]
        remedy = f'Name the array that it writes, as in `of="{candidates[-1]}"`' if candidates else None
        raise SignatureError(f"`{signature}` returns no float to differentiate", remedy, signature.location)
    returned = {} if signature.result == VOID or isinstance(signature.result, Pointer) else {RESULT: signature.result}
    return _select(signature, "of", RESULT if of is None else of, {**pointers, **returned})


def _select(signature: Signature, option: str, choice: Choice, roots: Mapping[str, SourceType]) -> Selection:
    def refuse(cause: str, remedy: str | None = None) -> SignatureError:
        return SignatureError(f"`{option}` {cause}", remedy, signature.location)

    def path(item: object) -> str:
        if isinstance(item, Integral) and not isinstance(item, bool):
            if not -len(signature.params) <= int(item) < len(signature.params):
                raise refuse(f"is {item}, but `{signature}` has {len(signature.params)} parameters")
            item = list(signature.params)[int(item)]
        if not isinstance(item, str):
            raise refuse(f"must be a name, a position, or a tuple of them, not {item!r}")
        members, type = roots, VOID  # type: Mapping[str, SourceType], SourceType
        for name in item.split("."):
            if name not in members:
                choices = ", ".join(name for name, member in members.items() if holds_floats(member))
                raise refuse(f"cannot name `{item}` in `{signature}`", f"Choose from {choices}" if choices else None)
            type = members[name]
            members = _members(type)
        if not holds_floats(type):
            raise refuse(f"names `{item}`, a `{type.name}`, which holds no floats")
        return item

    several = isinstance(choice, tuple | list)
    paths = tuple(map(path, choice if isinstance(choice, tuple | list) else [choice]))
    if not paths or any(
        f"{b}.".startswith(f"{a}.") for i, a in enumerate(paths) for j, b in enumerate(paths) if i != j
    ):
        raise refuse("must name at least one thing, and nothing twice")
    return Selection(paths, several)


def _members(type: SourceType) -> Mapping[str, SourceType]:
    if isinstance(type, Pointer | FixedArray):
        return _members(type.target if isinstance(type, Pointer) else type.element)
    return {member.name: member.type for member in type.members} if isinstance(type, Record) else {}
