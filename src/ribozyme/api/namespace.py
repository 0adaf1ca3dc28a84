"""Finding a library's functions by name."""

from __future__ import annotations

import difflib

from ..driver.pipeline import Unit
from ..errors import SignatureError
from ..frontend.signature import Signature
from ..llvm.syntax import unquote
from .function import Function, Link


class UnknownFunction(SignatureError, AttributeError, KeyError):
    """Is also what `hasattr` and mappings expect."""


class Namespace:
    def __init__(self, unit: Unit, link: Link) -> None:
        self._unit, self._linker = unit, link
        self._functions: dict[str, Function] = {}
        self._symbols: dict[str, list[str]] = {}
        for symbol, found in self._unit.signatures.items():
            self._symbols.setdefault(found.name if found else unquote(symbol), []).append(symbol)

    def __getitem__(self, name: str) -> Function:
        if name not in self._functions:
            self._functions[name] = Function(self._unit, self._linker, self._find(name))
        return self._functions[name]

    def __getattr__(self, name: str) -> Function:
        if name.startswith("__") or "_symbols" not in vars(self):
            raise AttributeError(name)
        return self[name]

    def __dir__(self) -> list[str]:
        return [name for name in self._symbols if name.isidentifier()]

    def __contains__(self, name: str) -> bool:
        return name in self._symbols

    def __repr__(self) -> str:
        return f"<ribozyme library of {', '.join(list(self._symbols)[:8])}{', ...' * (len(self._symbols) > 8)}>"

    def _find(self, name: str) -> Signature:
        signatures = self._unit.signatures
        symbols = self._symbols.get(name) or [symbol for symbol in signatures if symbol == name]
        if not symbols:
            near = difflib.get_close_matches(str(name), self._symbols, cutoff=0.5) or list(self._symbols)[:8]
            remedy = (
                f"It has {', '.join(near)}. " * bool(near)
                + "A static or inline function exists only if something uses it"
            )
            raise UnknownFunction(f"the library has no function `{name}`", remedy)
        if len(symbols) > 1:
            choices = "; ".join(f"`{symbol}` for `{signatures[symbol]}`" for symbol in symbols)
            raise SignatureError(f"`{name}` is overloaded", f"Ask for one by its symbol: {choices}")
        if not (signature := signatures[symbols[0]]):
            remedy = f'Compile it with `-g`, or give a C prototype, as in `signature="double {name}(double *x, int n)"`'
            raise SignatureError(
                f"the IR has no debug info for `{name}`, so the types of its arguments are unknown", remedy
            )
        return signature
