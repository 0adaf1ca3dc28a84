"""Loading sources, and calling the functions in them."""

from __future__ import annotations

import ctypes
import ctypes.util
import difflib
import inspect
import keyword
import os
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..driver.pipeline import Compiled, Unit, compiling
from ..driver.request import Areas, Mode, Request
from ..emit.entries import CALL
from ..errors import CompileError, SignatureError
from ..frontend.clang import Clang
from ..frontend.signature import Signature
from ..frontend.sources import Source
from ..llvm.syntax import unquote
from ..prepare.library import ADDRESSES, CONSTRUCTORS
from ..runtime import blocks, linker
from ..runtime.packing import Packing
from ..runtime.values import PRIMAL, address
from ..runtime.workspace import Workspace

PathName = str | os.PathLike[str]


def load(
    *paths: PathName,
    flags: Iterable[str] | str = (),
    compiler: PathName | None = None,
    signature: Iterable[str] | str = (),
) -> Library:
    """Compiles and links C, C++, `.ll` and `.bc` files.

    `flags` are clang's, and `compiler` chooses a clang other than the built-in one. For IR without debug info,
    `signature` gives the C prototypes of its functions.
    """
    if not paths:
        raise CompileError("`load` needs at least one file")
    return Library(list(map(Source.from_path, paths)), flags, compiler, signature)


def compile(
    source: str,
    language: str = "c",
    *,
    flags: Iterable[str] | str = (),
    compiler: PathName | None = None,
    signature: Iterable[str] | str = (),
) -> Library:
    """Like `load`, for source text in "c", "c++" or "llvm"."""
    return Library([Source.from_text(source, language)], flags, compiler, signature)


class UnknownFunction(SignatureError, AttributeError, KeyError):
    """Is also what `hasattr` and mappings expect."""


@dataclass(frozen=True)
class Loaded:
    compiled: Compiled
    addresses: dict[str, int]


class Library:
    """Its functions are its attributes, and its items by qualified name.

    It has one instance of each global variable.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        flags: Iterable[str] | str,
        compiler: PathName | None,
        signature: Iterable[str] | str,
    ) -> None:
        flags = shlex.split(flags) if isinstance(flags, str) else list(map(str, flags))
        _open_libraries(flags)
        clang = Clang(compiler, [flag for flag in flags if not flag.startswith(("-l", "-L"))])
        self._unit = Unit.build(sources, clang, [signature] if isinstance(signature, str) else list(signature))
        self._shared: dict[str, int] | None = None
        self._functions: dict[str, Function] = {}
        self._symbols: dict[str, list[str]] = {}
        for symbol, found in self._unit.signatures.items():
            self._symbols.setdefault(found.name if found else unquote(symbol), []).append(symbol)

    def __getitem__(self, name: str) -> Function:
        if name not in self._functions:
            self._functions[name] = Function(self, self._find(name))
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

    def _link(self, compiled: Compiled) -> Loaded:
        with compiling():
            if self._shared is None:
                self._shared = self._start()
            return Loaded(compiled, linker.link(compiled.code, self._shared))

    def _start(self) -> dict[str, int]:
        """Loads the variables, runs their constructors, and returns the addresses that all other code imports."""
        unit = self._unit
        if not unit.shared and not unit.constructors:
            return {}
        tables = linker.link(unit.core(), {})
        workspace = Workspace.acquire()
        for constructor in (ctypes.c_size_t * unit.constructors).from_address(tables[CONSTRUCTORS]):
            workspace.run(constructor)
        workspace.release()
        return dict(
            zip(map(unquote, unit.shared), (ctypes.c_size_t * len(unit.shared)).from_address(tables[ADDRESSES]))
        )


def _open_libraries(flags: list[str]) -> None:
    folders = [flag[2:] for flag in flags if flag.startswith("-L")]
    for name in (flag[2:] for flag in flags if flag.startswith("-l") and flag != "-lm"):
        local = (path for folder in folders if (path := Path(folder, f"lib{name}.so").absolute()).exists())
        try:
            ctypes.CDLL(str(next(local, None) or ctypes.util.find_library(name) or f"lib{name}.so"), ctypes.RTLD_GLOBAL)
        except OSError as error:
            raise CompileError(f"the library of `-l{name}` cannot be loaded: {error}") from None


class Function:
    """A compiled function, which takes NumPy arrays and Python numbers by position or by name."""

    def __init__(self, library: Library, signature: Signature) -> None:
        self.library, self.signature, self.__name__ = library, signature, signature.name
        self.unit = library._unit
        self.frame = self.unit.frame(signature)
        self.areas = Areas(self.frame, Request(Mode.PLAIN))
        self._loaded: dict[Request, Loaded] = {}
        self._written: frozenset[str] | None = None

    def __repr__(self) -> str:
        return f"<ribozyme function {self.signature}>"

    @property
    def __signature__(self) -> inspect.Signature:
        names = [name + "_" * keyword.iskeyword(name) for name in self.signature.params]
        return inspect.Signature([inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names])

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        packing = self.pack(args, kwargs)
        if any(block.obstacle for block in packing.blocks):
            blocks.require_writable(packing.blocks, self.written())
        self.run(packing)
        packing.copy_back(None)
        return packing.result()

    def written(self) -> frozenset[str]:
        if self._written is None:
            self._written = self.unit.written(self.frame)
        return self._written

    def run(self, packing: Packing) -> None:
        entry, workspace = self.loaded(_PLAIN).addresses[CALL], Workspace.acquire()
        blocks.fill_pointers(packing.blocks, PRIMAL)
        workspace.context.frame = address(packing.blocks[0].planes[PRIMAL])
        try:
            workspace.run(entry)
        finally:
            workspace.release()

    def loaded(self, request: Request) -> Loaded:
        if request not in self._loaded:
            self._loaded[request] = self.library._link(self.unit.compile(self.frame, request))
        return self._loaded[request]

    def pack(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Packing:
        return Packing(self.frame, self.areas, self.bind(args, kwargs))

    def bind(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Sequence[Any]:
        params = self.signature.params
        if kwargs or len(args) != len(params):
            names = list(params)
            named = {name if name in params else name.removesuffix("_"): value for name, value in kwargs.items()}
            faults = [f"{len(args)} arguments were given for {len(names)}"] * (len(args) > len(names))
            faults += [f"there is no parameter `{name}`" for name in named if name not in params]
            faults += [f"`{name}` was given twice" for name in names[: len(args)] if name in named]
            faults += [f"`{name}` is missing" for name in names[len(args) :] if name not in named]
            if faults:
                raise SignatureError(
                    f"in a call of `{self.signature}`, {' and '.join(faults)}", location=self.signature.location
                )
            args = [*args, *(named[name] for name in names[len(args) :])]
        return args


_PLAIN = Request(Mode.PLAIN)
