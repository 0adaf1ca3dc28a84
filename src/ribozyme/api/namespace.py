"""Finding a library's functions and classes by name."""

import difflib
import re
from typing import Any

from ..driver.unit import Unit
from ..errors import SignatureError
from ..frontend.signature import Record
from ..runtime.objects import Object
from .catalogue import Catalogue, key
from .function import Link
from .overloads import spelled, split_call


class UnknownFunction(SignatureError, AttributeError, KeyError):
    """Is also what `hasattr` and mappings expect."""


class Scope:
    """A namespace or a module. What is in it are its attributes, and its items by qualified name."""

    def __init__(self, catalogue: Catalogue, prefix: str) -> None:
        self._catalogue, self._prefix = catalogue, prefix
        self._found: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._found:
            self._found[name] = self._find(f"{self._prefix}{name}")
        return self._found[name]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "_found" not in vars(self):
            raise AttributeError(name)
        setattr(self, name, found := self[name])  # so that `lib.f(x)` in a loop does not come here again
        return found

    def __dir__(self) -> list[str]:
        first = (name.partition("::")[0].partition("<")[0] for name in self._names())
        return [name for name in dict.fromkeys(first) if name.isidentifier()]

    def __contains__(self, name: str) -> bool:
        return bool(self._catalogue.named(self._prefix + name)) or key(self._prefix + name) in self._catalogue.classes

    def __repr__(self) -> str:
        names, kind = self._names(), self._prefix.removesuffix("::") or "library"
        return f"<ribozyme {kind} of {', '.join(names[:8])}{', ...' * (len(names) > 8)}>"

    def _names(self) -> list[str]:
        prefix = key(self._prefix)
        return [name.removeprefix(prefix) for name in self._catalogue.symbols if name.startswith(prefix)]

    def _find(self, text: str) -> Any:
        catalogue, (name, brackets) = self._catalogue, split_call(text)
        if key(text) in catalogue.classes:
            return Class(catalogue, catalogue.classes[key(text)])
        symbols = catalogue.named(name) or [text] * (text in catalogue.unit.signatures)
        crate, _, within = name.partition("::")  # a crate is left out of names, but its symbols begin with it
        symbols = symbols or [
            s for s in catalogue.named(within) if re.match(rf'"?_(ZN|R.*?){len(crate)}{re.escape(crate)}', s)
        ]
        if symbols and brackets:
            signatures = list(map(catalogue.signature, symbols))
            if not (symbols := [signature.symbol for signature in spelled(signatures, brackets)]):
                raise UnknownFunction(f"the library has no `{text}`", f"It has {'; '.join(map(str, signatures))}")
        if symbols:
            return catalogue.callable(name, symbols)
        if any(other.startswith(f"{key(text)}::") for other in catalogue.symbols):
            return Scope(catalogue, f"{text}::")
        known = list(dict.fromkeys([*catalogue.symbols, *catalogue.classes]))
        longer = [other for other in known if other.endswith(f"::{name}") or other.startswith(f"{name}<")]
        near = longer or difflib.get_close_matches(name, known, cutoff=0.5) or known[:8]
        remedy = (
            f"It has {', '.join(near)}. " * bool(near)
            + "A C++ template exists only if it is used, or named in `instantiate`"
        )
        raise UnknownFunction(f"the library has no function `{text}`", remedy)


class Namespace(Scope):
    """The outermost scope."""

    def __init__(self, unit: Unit, link: Link) -> None:
        super().__init__(Catalogue(unit, link), "")


class Class(Scope):
    """Calling it constructs an object."""

    def __init__(self, catalogue: Catalogue, type: Record) -> None:
        super().__init__(catalogue, f"{type.name}::")
        self._type = type

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        catalogue, type = self._catalogue, self._type
        if type.abstract:
            raise SignatureError(f"`{type.name}` is abstract", "Construct a class that derives from it")
        if symbols := catalogue.symbols.get(key(type.name)):
            return catalogue.callable(type.name, symbols)(*args, **kwargs)
        return catalogue.aggregate(type, args, kwargs)

    def __instancecheck__(self, value: object) -> bool:
        return isinstance(value, Object) and any(base is self._type for _, base in value.__native__.type.ancestors())
