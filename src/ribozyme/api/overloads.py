"""Choosing a function by its arguments, or by the types of its parameters."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import host
from ..errors import SignatureError
from ..frontend.signature import Container, FixedArray, Number, Pointer, Role, Signature, SourceType
from ..llvm.syntax import unquote
from ..runtime.objects import Object
from .function import Function

_DEFAULTS = re.compile(r"\b(?:\w+::)+|\b(?:struct|class|enum)\b")
_KINDS = {bool: "b", int: "iu", float: "f", complex: "c"}


class Overloads:
    """Functions of one name. If there is a `receiver`, they are its methods."""

    def __init__(self, name: str, functions: Sequence[Function], receiver: Object | None = None) -> None:
        self.__name__, self.functions, self.receiver = name, functions, receiver

    def __repr__(self) -> str:
        return f"<ribozyme function {'; '.join(str(function.signature) for function in self.functions)}>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        function, values = self.resolve(args, kwargs)
        return function(*values)

    def __getitem__(self, types: str) -> Overloads:
        """The overload whose parameters have these types, as in `m.energy["double, int"]`."""
        chosen = spelled([function.signature for function in self.functions], f"({types})")
        functions = [function for function in self.functions if function.signature in chosen]
        if not functions:
            raise SignatureError(f"there is no `{self.__name__}({types})`", f"There are {self._choices()}")
        return Overloads(self.__name__, functions, self.receiver)

    def binds(self, function: Function) -> bool:
        return self.receiver is not None and function.signature.role is Role.METHOD

    def only(self) -> Function:
        if len(self.functions) > 1:
            raise SignatureError(f"`{self.__name__}` is overloaded", f"Choose from {self._choices()}")
        return self.functions[0]

    def resolve(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Function, Sequence[Any]]:
        """The function that these arguments fit best, and all its arguments in order."""
        fitting, faults = [], []
        for function in self.functions:
            try:
                values = function.bind([self.receiver, *args] if self.binds(function) else args, kwargs)
                function = function.specialised(values)
                if len(self.functions) == 1:
                    return function, values
                function.pack(values, {})
                fitting.append((function, values))
            except SignatureError as error:
                if len(self.functions) == 1:
                    raise
                faults.append(f"\n  {function.signature}: {error.cause}")
        if not fitting:
            raise SignatureError(f"the arguments fit no overload of `{self.__name__}`:{''.join(faults)}")
        costs = [_cost(function, values) for function, values in fitting]
        best = [found for found, cost in zip(fitting, costs) if cost == min(costs)]
        if len(best) > 1:
            choices = Overloads(self.__name__, [function for function, _ in best])._choices()
            raise SignatureError(f"the arguments fit several overloads of `{self.__name__}`", f"Choose from {choices}")
        return best[0]

    def _choices(self) -> str:
        def item(signature: Signature) -> str:
            return f"{signature.name}({', '.join(_declared(signature))})"

        return ", ".join(f'`lib["{item(function.signature)}"]`' for function in self.functions)


def _cost(function: Function, values: Sequence[Any]) -> tuple[int, int]:
    """How many conversions a call needs. Between a constant method and its twin, the constant one is taken."""
    types = list(function.signature.params.values())
    changes = function.signature.role is Role.METHOD and not getattr(types[0], "constant", True)
    return sum(map(_conversions, types, values)) + function.upcasts, changes


def _conversions(type: SourceType, value: Any) -> int:
    rank = 0
    while isinstance(type, Pointer | FixedArray | Container):
        if isinstance(type, Container) and type.text:
            return 0
        rank += len(type.shape) if isinstance(type, Container) else not getattr(type, "reference", False)
        type = type.target if isinstance(type, Pointer) else type.element
    while isinstance(value, list | tuple) and value:
        rank, value = rank - 1, value[0]
    if not isinstance(type, Number) or not isinstance(value, np.ndarray | np.generic | int | float | complex):
        return 0
    natural = np.dtype(np.intc) if value.__class__ is int else np.asarray(value).dtype
    other_kind = type.dtype.kind not in _KINDS.get(value.__class__, natural.kind)
    return 4 * (rank != np.ndim(value)) + 2 * other_kind + (type.dtype != natural)


def _declared(signature: Signature) -> list[str]:
    written = signature.declared or [type.name for type in signature.params.values()]
    return list(written[signature.role is Role.METHOD :])


def split_call(text: str) -> tuple[str, str]:
    """A function's name, and the brackets after it with whatever follows them."""
    depth = 0
    for index in reversed(range(len(text))):
        depth += (text[index] == ")") - (text[index] == "(")
        if text[index] == "(" and not depth:
            name = text[:index].strip()
            return (text, "") if name.endswith("operator") else (name, text[index:])
    return text, ""


def _types(brackets: str) -> list[str]:
    types, depth = [""], 0
    for character in brackets[1 : brackets.rindex(")")]:
        depth += (character in "<([") - (character in ">)]")
        if character == "," and not depth:
            types.append("")
        else:
            types[-1] += character
    return [type for type in types if type.strip() not in ("", "void")]


def spelled(signatures: Sequence[Signature], brackets: str) -> list[Signature]:
    """Those that a list of types means.

    Namespaces and names are optional, and so are `const` and `&` if no choice hangs on them.
    """

    def plain(type: str, strict: bool) -> str:
        constant = strict and bool(re.search(r"\bconst\b", type)) and bool(re.search("[&*]", type))
        return re.sub(r"\bconst\b|\s" + "|&" * (not strict), "", _DEFAULTS.sub("", type)) + " const" * constant

    def fits(signature: Signature, strict: bool) -> bool:
        skipped = signature.role is Role.METHOD
        symbol, ending = host.demangle(unquote(signature.symbol)), brackets.rpartition(")")[2].strip()
        params = list(signature.params.items())[skipped:]
        mangled = _types(split_call(symbol)[1] or "()")
        if len(params) != len(wanted) or ((strict or ending) and symbol.endswith(" const") != bool(ending)):
            return False
        for index, (given, (name, type), written) in enumerate(zip(wanted, params, _declared(signature))):
            known = [written, *mangled[index : index + 1], *[type.name] * (not strict)]
            if plain(re.sub(rf"(?<=[\s&*>]){name}\s*$", "", given), strict) not in (plain(k, strict) for k in known):
                return False
        return True

    wanted = _types(brackets)
    return [s for s in signatures if fits(s, True)] or [s for s in signatures if fits(s, False)]
